//! Finds the parts of a text that could be ids of a world, without an automaton over all of them.

use asof_data::value;

use crate::NEW_ID_PREFIX;

/// The longest id that a run is expected to create.
const MAX_NEW_ID_BYTES: usize = 64;

/// For each first byte, the lengths of the ids that start with it, in ascending order.
#[derive(Debug)]
pub(crate) struct IdFinder(Vec<Vec<usize>>);

impl IdFinder {
    pub(crate) fn new<'a>(ids: impl Iterator<Item = &'a str>) -> Self {
        let mut lengths = vec![Vec::new(); 256];
        for id in ids {
            let Some(first) = id.bytes().next() else { continue };
            let known = &mut lengths[usize::from(first)];
            if let Err(at) = known.binary_search(&id.len()) {
                known.insert(at, id.len());
            }
        }
        Self(lengths)
    }

    /// Visits each part that stands alone, and that has the first byte and the length of some id.
    pub(crate) fn candidates<'t>(&self, text: &'t str, mut visit: impl FnMut(&'t str)) {
        let bytes = text.as_bytes();
        let is_in_word = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let mut follows_letter = false;
        for (start, byte) in bytes.iter().enumerate() {
            if std::mem::replace(&mut follows_letter, byte.is_ascii_alphanumeric()) {
                continue;
            }
            let mut try_length = |length: usize| {
                let span = start..start + length;
                if !is_in_word(span.end)
                    && let Some(part) = text.get(span.clone())
                    && value::stands_alone(text, span)
                {
                    visit(part);
                }
            };
            match bytes[start..].starts_with(NEW_ID_PREFIX.as_bytes()) {
                true => (NEW_ID_PREFIX.len()..=MAX_NEW_ID_BYTES).for_each(try_length),
                false => self.0[usize::from(*byte)].iter().for_each(|length| try_length(*length)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use asof_data::Chance;

    use super::*;

    #[test]
    fn it_finds_the_ids_that_a_plain_scan_finds() {
        let draw = |chance: Chance, length| -> String {
            let signs = ['a', 'b', '1', '-', '.', ' ', 'é'];
            (0..length).map(|at| signs[chance.nth(at).bits() as usize % signs.len()]).collect()
        };
        let mut found = 0;
        for chance in (0..3000).map(Chance::seeded) {
            let ids = [1, 2, 3].map(|length| draw(chance.of("id").nth(length), length));
            let (text, mut candidates) = (draw(chance, 30), Vec::new());
            IdFinder::new(ids.iter().map(String::as_str))
                .candidates(&text, |id| candidates.push(id));
            for id in &ids {
                let stands_at = |at: usize| {
                    text[at..].starts_with(id) && value::stands_alone(&text, at..at + id.len())
                };
                let is_there = text.char_indices().any(|(at, _)| stands_at(at));
                assert_eq!(candidates.contains(&id.as_str()), is_there, "{id:?} in {text:?}");
                found += usize::from(is_there);
            }
        }
        assert!(found > 1000, "{found}");
    }
}
