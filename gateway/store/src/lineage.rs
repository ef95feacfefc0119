//! Finds the entries of a run's trace, which for a fork begin with those of its ancestors.

use asof_trace::{Body, Entry, ForkPoint, derive_outcomes};

use crate::{Database, StoreError};

impl Database {
    /// Every entry whole. Empty if there is no such run. Grading needs only [`Self::outline`].
    pub fn trace(&self, run: &str) -> Result<Vec<Entry>, StoreError> {
        Ok(self.read_run(run, |_| ())?.0)
    }

    /// A run's entries and their positions. `trim` is applied to each entry as it is read.
    pub(super) fn read_run(
        &self,
        run: &str,
        trim: impl Fn(&mut Entry),
    ) -> Result<(Vec<Entry>, Vec<i64>), StoreError> {
        let Some((start, positions)) = self.lineage(run)? else { return Ok(Default::default()) };
        let fork = start.fork_point().map(|_| run.into());
        let mut entries = Vec::with_capacity(positions.len());
        let later = positions[1..].iter().map(|position| self.entry(*position));
        for entry in [Ok(start)].into_iter().chain(later) {
            let mut entry = entry?;
            fork.iter().for_each(|fork| entry.assign_to(fork));
            trim(&mut entry);
            entries.push(entry);
        }
        derive_outcomes(&mut entries);
        Ok((entries, positions))
    }

    /// The first entry of a run's trace, and the positions of all of them.
    ///
    /// Where an ancestor is missing, the trace has gaps and no key, which the scorer calls an error.
    fn lineage(&self, run: &str) -> Result<Option<(Entry, Vec<i64>)>, StoreError> {
        let own = self.positions(run, 0)?;
        let Some(mut first) = own.first().copied() else { return Ok(None) };
        let mut start = self.entry(first)?;
        let Some(own_point) = start.fork_point().cloned() else { return Ok(Some((start, own))) };

        let mut parts = vec![own[1..].to_vec()];
        while let Some(point) = start.fork_point().cloned() {
            let theirs = self.positions(point.source(), 0)?;
            // A parent starts before its fork, so not even a forged store can make this loop.
            let Some((at, later)) = theirs.split_first().filter(|(at, _)| **at < first) else {
                break;
            };
            (first, start) = (*at, self.entry(*at)?);
            let count = point.seq.saturating_sub(start.fork_point().map_or(1, |point| point.seq));
            parts.push(later.iter().copied().take(count as usize).collect());
        }
        if let Body::Start(start) = &mut start.body {
            start.fork = Some(ForkPoint { skips_to: None, ..own_point });
        }
        Ok(Some((start, [first].into_iter().chain(parts.into_iter().rev().flatten()).collect())))
    }
}
