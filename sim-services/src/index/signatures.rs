//! A bit-sliced signature file: a Bloom filter of each piece's words, stored so that one bit of
//! every filter lies in one row.
//!
//! A look-up reads the same number of rows, whole, whatever the word and whoever holds it. An
//! inverted index would walk the word's list of records, hidden ones too.

use std::collections::BTreeMap;

use asof_data::bits::{Bits, intersect, ones};
use serde::{Deserialize, Serialize};

/// With these, fewer than one piece in 1,400 seems to hold a word that it lacks.
const MIN_BITS_PER_WORD: usize = 16;
const BITS_SET_PER_WORD: u64 = 7;
const MIN_ROWS: usize = 128;
/// A piece with more words than fit is a candidate more often.
const MAX_ROWS: usize = 1 << 20;

/// Words of one record that come and go together, and are hidden from the same roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Piece {
    /// The record's position in the world.
    pub(super) record: u32,
    /// In microseconds.
    pub(super) from: i64,
    pub(super) until: i64,
    /// The number of the set of roles.
    pub(super) hidden_from: u32,
}

/// A word's hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Token(u64);

impl Token {
    /// FNV-1a.
    pub(super) fn of(word: &str) -> Self {
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(word.bytes().fold(0xcbf2_9ce4_8422_2325, step))
    }

    /// The rows in which it sets a bit, by SplitMix64. `count` is a power of two.
    fn rows(self, count: usize) -> impl Iterator<Item = usize> {
        (1..=BITS_SET_PER_WORD).map(move |nth| {
            let mixed = self.0.wrapping_add(nth.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            (mixed ^ mixed >> 31) as usize & (count - 1)
        })
    }
}

/// The pieces whose filters have one size, in the order of their records.
#[derive(Default, Serialize, Deserialize)]
struct Shard {
    pieces: Vec<Piece>,
    /// The record of each, which is all that a look-up reads of it.
    records: Vec<u32>,
    /// A block has one bit for each of 64 pieces.
    blocks: Vec<u64>,
}

/// Takes pieces in the order of their records. Until it is finished, the blocks of the same 64
/// pieces lie together.
#[derive(Default)]
pub(super) struct SignatureWriter(BTreeMap<usize, Shard>);

impl SignatureWriter {
    pub(super) fn add(&mut self, piece: Piece, mut tokens: Vec<Token>) {
        tokens.sort_unstable();
        tokens.dedup();
        if tokens.is_empty() {
            return;
        }
        let rows = (tokens.len() * MIN_BITS_PER_WORD).clamp(MIN_ROWS, MAX_ROWS).next_power_of_two();
        let Shard { pieces, records, blocks } = self.0.entry(rows).or_default();
        let (start, bit) = (pieces.len() / 64 * rows, 1 << (pieces.len() % 64));
        blocks.resize(start + rows, 0);
        for token in tokens {
            token.rows(rows).for_each(|row| blocks[start + row] |= bit);
        }
        records.push(piece.record);
        pieces.push(piece);
    }

    pub(super) fn finish(mut self) -> Signatures {
        for (rows, Shard { blocks, .. }) in &mut self.0 {
            let mut by_row = Vec::with_capacity(blocks.len());
            (0..*rows).for_each(|row| by_row.extend(blocks[row..].iter().step_by(*rows)));
            *blocks = by_row;
        }
        Signatures(self.0)
    }
}

/// Shards by their number of rows.
#[derive(Serialize, Deserialize)]
pub(super) struct Signatures(BTreeMap<usize, Shard>);

/// Some of the pieces: for each shard, the last blocks of a row.
pub(super) struct Mask(Vec<Vec<u64>>);

impl Signatures {
    /// The `wanted` pieces, of which none belongs to a record before the position `start`.
    pub(super) fn mask(&self, start: usize, wanted: impl Fn(&Piece) -> bool) -> Mask {
        let block = |pieces: &[Piece]| {
            pieces.iter().rev().fold(0, |block, piece| block << 1 | u64::from(wanted(piece)))
        };
        let of_shard = |Shard { pieces, .. }: &Shard| {
            let first = pieces.partition_point(|piece| (piece.record as usize) < start);
            pieces.chunks(64).skip(first / 64).map(block).collect()
        };
        Mask(self.0.values().map(of_shard).collect())
    }

    /// Adds the records that have a piece within the mask which may hold the word.
    pub(super) fn find(&self, token: Token, mask: &Mask, records: &mut Bits) {
        for ((rows, shard), mask) in self.0.iter().zip(&mask.0) {
            let (width, mut found) = (shard.blocks.len() / rows, mask.clone());
            let skipped = width - mask.len();
            for row in token.rows(*rows) {
                intersect(&mut found, &shard.blocks[row * width + skipped..]);
            }
            for (at, block) in found.into_iter().enumerate().filter(|(_, block)| *block != 0) {
                ones(skipped + at, block)
                    .for_each(|piece| records.insert(shard.records[piece] as usize));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_in_every_piece_of_the_mask_that_holds_it_and_in_few_others() {
        const RECORDS: usize = 2000;
        let words = |record: usize| (0..record % 90).map(move |n| (record * 7 + n * n) % 500);
        let token = |word: usize| Token::of(&format!("word{word}"));
        let mut writer = SignatureWriter::default();
        for record in 0..RECORDS {
            let piece = Piece { record: record as u32, from: 0, until: 1, hidden_from: 0 };
            writer.add(piece, words(record).map(token).collect());
        }
        let (signatures, is_wanted) =
            (writer.finish(), |at: usize| at >= 700 && !at.is_multiple_of(3));
        let mask = signatures.mask(700, |piece| is_wanted(piece.record as usize));
        let mut strays = 0;
        for word in 0..500 {
            let mut found = Bits::of(RECORDS, []);
            signatures.find(token(word), &mask, &mut found);
            for record in 0..RECORDS {
                match (is_wanted(record), words(record).any(|held| held == word)) {
                    (true, false) => strays += usize::from(found.has(record)),
                    (is_wanted, _) => assert_eq!(found.has(record), is_wanted, "{word} {record}"),
                }
            }
        }
        assert!(strays < 200, "{strays} of about 400,000");
    }
}
