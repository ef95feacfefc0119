//! Mixes the kinds of near miss, and matches each with a yes that looks like it.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{AUDITOR, Instant};
use asof_sim_services::source::Place;
use asof_trace::NearMiss;

use super::{
    candidate::{BalancedGroup, TaskCandidate},
    round_robin,
};

/// How many of every 20 noes are of each kind, while the log has enough of them. Only a late event
/// shows that an agent ignores the gap, while a yes also shows that it ignores the join or rivals.
const SHARES: [(NearMiss, u32); 3] =
    [(NearMiss::Late, 15), (NearMiss::Rival, 3), (NearMiss::Neighbour, 2)];

/// What the two tasks of a pair have in common: the rule, the hints in the wording, and whether the
/// auditor is asked.
type Stratum<'a> = (&'a Place, [bool; 2], bool);

/// Pairs the candidates, so that any number of the first pairs has the kinds in their shares.
/// Returns the pairs, and the count of candidates left over.
pub(super) fn paired(candidates: &[TaskCandidate]) -> (Vec<BalancedGroup<'_>>, usize) {
    let mut yeses = UnpairedYeses::of(candidates);
    let mut kinds = Vec::from(SHARES.map(|(kind, share)| {
        let mut by_rule: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for no in candidates.iter().filter(|one| one.task.key.near_miss == Some(kind)) {
            by_rule.entry(&no.rule).or_default().push(no);
        }
        KindQueue { noes: round_robin(by_rule.into_values()).into_iter(), share, taken: 0 }
    }));
    let mut pairs = Vec::new();
    while !kinds.is_empty() {
        kinds.sort_by(|a, b| a.turn().total_cmp(&b.turn()).then(b.share.cmp(&a.share)));
        match kinds[0].noes.find_map(|no| Some(vec![yeses.take_for(no)?, no])) {
            Some(pair) => {
                kinds[0].taken += 1;
                pairs.push(pair);
            }
            None => drop(kinds.remove(0)),
        }
    }
    let left_over = candidates.len() - 2 * pairs.len();
    (pairs, left_over)
}

/// The noes of one kind that have not been tried yet.
struct KindQueue<'a> {
    noes: std::vec::IntoIter<&'a TaskCandidate>,
    share: u32,
    taken: u32,
}

impl KindQueue<'_> {
    /// The kind for which this is lowest is the furthest behind its share.
    fn turn(&self) -> f64 {
        (f64::from(self.taken) + 0.5) / f64::from(self.share)
    }
}

/// The yeses that no pair has taken, by stratum and whether they are contested, in time order.
struct UnpairedYeses<'a> {
    candidates: &'a [TaskCandidate],
    left: BTreeMap<(Stratum<'a>, bool), BTreeSet<(Instant, usize)>>,
}

impl<'a> UnpairedYeses<'a> {
    fn of(candidates: &'a [TaskCandidate]) -> Self {
        let mut left: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (position, yes) in candidates.iter().enumerate().filter(|(_, one)| one.yes) {
            left.entry((stratum(yes), yes.is_contested)).or_default().insert((yes.at, position));
        }
        Self { candidates, left }
    }

    /// Prefers a contested yes, and then the nearest in time: late events gather towards the end of
    /// a log, so a date would otherwise hint at the label.
    fn take_for(&mut self, no: &'a TaskCandidate) -> Option<&'a TaskCandidate> {
        let (_, position) = [true, false].into_iter().find_map(|is_contested| {
            let times = self.left.get_mut(&(stratum(no), is_contested))?;
            let around = [times.range(..(no.at, 0)).next_back(), times.range((no.at, 0)..).next()];
            let distance = |(at, _): &(Instant, usize)| at.since(no.at).max(no.at.since(*at));
            let nearest = around.into_iter().flatten().copied().min_by_key(distance)?;
            times.take(&nearest)
        })?;
        self.candidates.get(position)
    }
}

fn stratum(one: &TaskCandidate) -> Stratum<'_> {
    (&one.rule, one.label_hints, &**one.task.viewpoint.actor() == AUDITOR)
}
