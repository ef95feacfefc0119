//! Grades an open run again and again, for the price of what it has done since the last time.

use std::borrow::Cow;

use asof_trace::{Body, Entry, RunResult};

use crate::{reads::Reads, run_trace::RunTrace, score::result_of};

/// What grading needs of the entries that a run has so far.
#[derive(Default)]
pub struct Progress {
    reads: Reads,
    notable: Vec<Entry>,
}

impl Progress {
    /// Adds the run's next entry. The first must be its start.
    pub fn add(&mut self, entry: Entry) {
        if let Body::Start(start) = &self.notable.first().unwrap_or(&entry).body
            && self.reads.add(&entry, start)
        {
            self.notable.push(entry);
        }
    }

    /// What [`score`](crate::score) gives for the entries so far and then `ending`, which holds no call.
    pub fn score(&self, ending: &[Entry]) -> Option<RunResult> {
        let mut reads = Cow::Borrowed(&self.reads);
        if ending.first().is_some_and(|next| next.seq != reads.entries) {
            reads.to_mut().has_gaps = true;
        }
        Some(result_of(&RunTrace::new(self.notable.iter().chain(ending), reads)?))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::*;

    #[test]
    fn plain_reads_are_counted_and_not_kept() {
        let reads =
            (0..50).flat_map(|n| [fetch(&format!("A-{n}")), search(json!({"query": "a"}), &["B"])]);
        let (entries, mut progress) = (Trace::of(reads).entries(), Progress::default());
        let (so_far, ending) = entries.split_at(entries.len() - 2);
        so_far.iter().for_each(|entry| progress.add(entry.clone()));
        assert!(progress.notable.len() <= 2, "only the start and the answer");
        assert_eq!(progress.score(ending).unwrap().calls, 100);
    }
}
