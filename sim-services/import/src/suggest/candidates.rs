//! Finds the pairs of event types that share values, with one type nearly always first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use asof_data::{Join, LinkRule, value};
use asof_policies::{EventType, Instant, folded};
use asof_sim_services::UngatedWorld;
use serde_json::Value;

use super::MIN_FOLLOWED;

/// A value that stands in more places than this identifies nothing.
const MAX_PLACES_PER_VALUE: usize = 32;
/// Events that share a value by coincidence come in either order. A cause must be first this many
/// times as often as it is second.
const MIN_ORDER_RATIO: usize = 4;

/// Where a value can stand: a type of event, and a path into it.
type EventField<'a> = (&'a EventType, String);

/// For each pair of types the best rule, without a gap, and the number of values that it joins on.
/// The rules with the most come first.
pub(super) fn find(world: &UngatedWorld) -> impl Iterator<Item = (LinkRule, usize)> {
    let (fields, first_times) = first_times(world);
    // For two fields, the number of values that stand in the one before they do in the other.
    let mut orders: HashMap<(usize, usize), usize> = HashMap::new();
    for places in first_times.values().filter(|places| places.len() <= MAX_PLACES_PER_VALUE) {
        for (cause, earlier) in places {
            for (effect, _) in places.iter().filter(|(_, later)| earlier < later) {
                *orders.entry((*cause, *effect)).or_default() += 1;
            }
        }
    }
    let is_ordered = |&(&(cause, effect), &values): &(&(usize, usize), &usize)| {
        let reversed = orders.get(&(effect, cause)).copied().unwrap_or(0);
        fields[cause].0 != fields[effect].0
            && values >= MIN_FOLLOWED.max(MIN_ORDER_RATIO * reversed)
    };
    let mut ordered: Vec<_> = orders
        .iter()
        .filter(is_ordered)
        .map(|(&(cause, effect), &values)| (Reverse(values), &fields[cause], &fields[effect]))
        .collect();
    // Among equals, `artifact_ids` sorts before `facts`.
    ordered.sort_unstable();
    let mut types = BTreeSet::new();
    ordered.retain(|(_, cause, effect)| types.insert((cause.0, effect.0)));
    let rule = |(Reverse(values), cause, effect): (_, &EventField<'_>, &EventField<'_>)| {
        let rule = LinkRule {
            cause_event_type: cause.0.clone(),
            effect_event_type: effect.0.clone(),
            max_gap_days: None,
            join: vec![Join { cause: cause.1.clone(), effect: effect.1.clone() }],
            match_field: None,
            match_value: Value::Null,
        };
        (rule, values)
    };
    ordered.into_iter().map(rule).collect::<Vec<_>>().into_iter()
}

/// For each id and each fact's value, the fields in which it stands, by their positions, and when
/// it first does.
type FirstTimes = HashMap<String, Vec<(usize, Instant)>>;

fn first_times(world: &UngatedWorld) -> (Vec<EventField<'_>>, FirstTimes) {
    let (mut fields, mut positions, mut times) = (Vec::new(), BTreeMap::new(), FirstTimes::new());
    for event in world.events() {
        let (ids, facts) = (event.artifact_ids.peek(), event.facts.peek());
        let ids = ids.as_object().into_iter().flatten().map(|field| ("artifact_ids", field));
        for (part, (name, held)) in ids.chain(facts.iter().map(|field| ("facts", field))) {
            let field = (&event.kind, format!("{part}.{name}"));
            let position = *positions.entry(field).or_insert_with_key(|field| {
                fields.push(field.clone());
                fields.len() - 1
            });
            for text in value::texts([held]) {
                let places = times.entry(folded(text.trim())).or_default();
                if places.len() <= MAX_PLACES_PER_VALUE
                    && places.iter().all(|(p, _)| *p != position)
                {
                    places.push((position, event.at));
                }
            }
        }
    }
    (fields, times)
}
