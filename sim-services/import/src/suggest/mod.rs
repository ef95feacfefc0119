//! Suggests the rules that a world's event log supports.

mod candidates;
mod yaml;

use std::{cmp::Reverse, collections::BTreeSet};

use asof_data::LinkRule;
use asof_sim_services::UngatedWorld;
use serde::Serialize;

pub(crate) use self::yaml::yaml;

const MAX_SUGGESTIONS: usize = 5;
/// A rule is suggested only if it is followed in this many cases.
const MIN_FOLLOWED: usize = 3;
/// The gaps to choose from, in days.
const GAPS: [u32; 11] = [1, 2, 3, 5, 7, 14, 30, 60, 90, 180, 365];
/// The gap is the shortest that takes in this share of the effects. The others are near misses.
const PERCENT_IN_GAP: usize = 80;

/// A rule that the config lacks, and how often the log follows it.
#[derive(Debug, Serialize)]
pub struct SuggestedRule {
    #[serde(flatten)]
    rule: LinkRule,
    /// The causes that have the join's field.
    cases: usize,
    /// Those of them that an effect followed within the gap.
    followed: usize,
}

/// At most one rule for two event types, the most often followed first.
pub(crate) fn rules(world: &UngatedWorld) -> Vec<SuggestedRule> {
    let types = |rule: &LinkRule| (rule.cause_event_type.clone(), rule.effect_event_type.clone());
    let config = &world.config;
    let causal = config.causal_rules.iter().map(|causal| types(&causal.rule));
    let known: BTreeSet<_> =
        causal.chain(config.silence_rules.iter().map(|silence| types(&silence.rule))).collect();
    let candidates = candidates::find(world).filter(|(rule, _)| !known.contains(&types(rule)));
    let measured = candidates.take(4 * MAX_SUGGESTIONS).filter_map(|(rule, values)| {
        // A join on a few common values, such as priorities, ties events that have nothing to do
        // with each other.
        measure(world, rule).filter(|suggested| suggested.followed <= 3 * values)
    });
    let mut suggested: Vec<_> = measured.collect();
    suggested.sort_by_key(|one| Reverse(one.followed));
    suggested.truncate(MAX_SUGGESTIONS);
    suggested
}

/// Gives a rule its gap, and counts as `asof check` will.
fn measure(world: &UngatedWorld, mut rule: LinkRule) -> Option<SuggestedRule> {
    let mut links = world.links(&rule);
    links.retain(|link| rule.can_decide(link.cause));
    let mut delays: Vec<_> =
        links.iter().filter_map(|link| Some(link.effect?.at.since(link.cause.at))).collect();
    delays.sort_unstable();
    let within = |days: u32| {
        delays.partition_point(|delay| delay.as_secs_f64() <= f64::from(days) * 86_400.0)
    };
    let days =
        GAPS.into_iter().find(|days| 100 * within(*days) >= PERCENT_IN_GAP * delays.len())?;
    rule.max_gap_days = Some(days.into());
    let followed = within(days);
    (followed >= MIN_FOLLOWED).then_some(SuggestedRule { rule, cases: links.len(), followed })
}
