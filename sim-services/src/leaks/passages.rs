//! Finds the runs of words in a text that stand only in what is out of bounds.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use asof_data::each_word;

use super::{
    Leak, LeakKind, LeakReason, LeakSource,
    index::{PassageIndex, WordRun, hash_of_run, hash_of_word},
};
use crate::{View, load::Answer};

/// How far a visible quote is followed from a passage, in runs.
const MAX_QUOTE_RUNS: usize = 100;

/// An answer's text, as runs of words. A run's position is that of its first word.
struct Runs<'a> {
    index: &'a PassageIndex,
    text: &'a str,
    /// The bytes of each word.
    spans: Vec<Range<usize>>,
    hashes: Vec<u64>,
    /// For each hash that stands only out of bounds, where it was most likely copied from.
    sources: HashMap<u64, WordRun>,
}

/// Overlapping runs from one record.
struct Passage {
    runs: Range<usize>,
    source: WordRun,
    cause: (LeakReason, LeakSource),
}

pub(super) fn passages(index: &PassageIndex, view: View<'_>, answer: &Answer) -> Vec<Leak> {
    let (mut words, mut spans) = (Vec::new(), Vec::new());
    each_word(&answer.text, |word, span| {
        words.push(hash_of_word(word));
        spans.push(span);
    });
    let hashes: Vec<_> = words.windows(index.words).map(hash_of_run).collect();
    let runs =
        Runs { index, text: &answer.text, spans, sources: sources(index, view, &hashes), hashes };

    let mut passages: Vec<Passage> = Vec::new();
    for (at, hash) in runs.hashes.iter().enumerate() {
        let Some(source) = runs.sources.get(hash) else { continue };
        let Some(cause) = index.cause(view, source) else { continue };
        let continues = |last: &&mut Passage| {
            (last.source.artifact, last.cause) == (source.artifact, cause)
                && at + 1 < last.runs.end + index.words
        };
        match passages.last_mut().filter(continues) {
            Some(last) => last.runs.end = at + 1,
            None => passages.push(Passage { runs: at..at + 1, source: *source, cause }),
        }
    }
    let leak = |Passage { runs: range, source, cause }: &Passage| {
        let bytes = runs.spans[range.start].start..runs.spans[range.end + index.words - 2].end;
        let artifact = &view.world.artifacts[source.artifact as usize];
        Leak::new(answer.line, artifact, LeakKind::Passage, *cause, answer.text.get(bytes))
    };
    passages.iter().filter(|passage| !runs.is_chance_join(passage)).map(leak).collect()
}

/// The likeliest source is the record that holds the most of the leaked runs, and of several the oldest.
fn sources(index: &PassageIndex, view: View<'_>, hashes: &[u64]) -> HashMap<u64, WordRun> {
    let (artifacts, mut distinct) = (&view.world.artifacts, hashes.to_vec());
    distinct.sort_unstable();
    distinct.dedup();
    // The newest come first, and those lie beyond the horizon.
    let future = artifacts.partition_point(|artifact| artifact.created > view.viewpoint.as_of());
    // Neighbouring runs stand in the same records, so a ruling against one is kept.
    let mut is_withheld = vec![false; artifacts.len()];
    let is_out_of_bounds = |places: &&[WordRun]| {
        !places.is_empty()
            && places.iter().take_while(|run| run.artifact as usize >= future).all(|run| {
                let known = &mut is_withheld[run.artifact as usize];
                *known
                    || index.cause(view, run).is_some_and(|(_, source)| {
                        *known = source == LeakSource::Record;
                        true
                    })
            })
    };
    let leaked: Vec<_> =
        distinct.iter().map(|hash| index.places_of(*hash)).filter(is_out_of_bounds).collect();
    let mut counts = vec![0_u32; if leaked.is_empty() { 0 } else { artifacts.len() }];
    for in_one_record in
        leaked.iter().flat_map(|places| places.chunk_by(|a, b| a.artifact == b.artifact))
    {
        counts[in_one_record[0].artifact as usize] += 1;
    }
    let likeliest = leaked.iter().filter_map(|places| {
        places.iter().min_by_key(|run| Reverse(counts[run.artifact as usize]))
    });
    likeliest.map(|run| (run.hash, *run)).collect()
}

impl Runs<'_> {
    /// Where a visible quote meets other text, the runs across the join may stand in some hidden record by
    /// chance. They are excused if few of their words lie outside visible quotes, and something shows that
    /// they were not copied: a line break that the record lacks, or a quote that goes on where it does not.
    fn is_chance_join(&self, Passage { runs, source, .. }: &Passage) -> bool {
        let (words, holders) = (self.index.words, self.index.places_of(source.hash));
        // Each word at which the text could be cut so that all of the runs cross the cut.
        (runs.end..runs.start + words).any(|cut| {
            let (before, after) =
                ((0..(cut + 1).saturating_sub(words)).rev(), cut..self.hashes.len());
            let is_quote = |run: Option<usize>| run.is_some_and(|run| self.visible(run).is_some());
            let unquoted = usize::from(!is_quote(before.clone().next())) * (cut - runs.start)
                + usize::from(!is_quote(Some(cut))) * (runs.end + words - 1 - cut);
            let gap =
                self.text.get(self.spans[cut - 1].end..self.spans[cut].start).unwrap_or_default();
            unquoted <= words / 2
                && ((gap.contains('\n') && !self.index.has_line_break(source))
                    || self.quotes_other_record(before, holders)
                    || self.quotes_other_record(after, holders))
        })
    }

    /// Whether these runs begin with a visible quote, some of which none of the `holders`' records has.
    fn quotes_other_record(&self, runs: impl Iterator<Item = usize>, holders: &[WordRun]) -> bool {
        runs.take(MAX_QUOTE_RUNS).map_while(|run| self.visible(run)).any(|places| {
            let holds = |holder: &WordRun| {
                places
                    .binary_search_by_key(&Reverse(holder.artifact), |run| Reverse(run.artifact))
                    .is_ok()
            };
            !holders.iter().any(holds)
        })
    }

    /// Where the run stands, if that is anywhere visible.
    fn visible(&self, run: usize) -> Option<&[WordRun]> {
        let hash = self.hashes.get(run).filter(|hash| !self.sources.contains_key(hash))?;
        Some(self.index.places_of(*hash)).filter(|places| !places.is_empty())
    }
}
