//! What `asof check` counts, and what it warns of in a world that loads.

use std::collections::BTreeSet;

use asof_data::{LinkRule, did_you_mean, listed, nearest, value};
use asof_sim_services::{
    UngatedWorld,
    source::{CONFIG, Place, Problems, Skipped},
};
use futures_util::{StreamExt, stream};
use serde::Serialize;

use crate::suite::Suite;

/// How much a world holds, as `asof check` prints it.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Counts {
    artifacts: usize,
    events: usize,
    actors: usize,
    links: usize,
    responses: usize,
    absences: usize,
    undecidable: usize,
}

/// `generated` says whether tasks were drawn, which they are not from a world with errors.
pub(crate) fn lint(suite: &Suite, generated: bool, problems: &Problems) -> Counts {
    let world = &suite.world;
    let mut counts = Counts {
        artifacts: world.artifacts().len(),
        events: world.events().len(),
        actors: world.config.policy.actors().len(),
        ..Counts::default()
    };
    for causal in &world.config.causal_rules {
        undecidable(&causal.rule, &causal.place, world, problems);
        counts.links +=
            world.links(&causal.rule).iter().filter(|link| link.effect.is_some()).count();
    }
    for silence in &world.config.silence_rules {
        counts.undecidable += undecidable(&silence.rule, &silence.place, world, problems);
        for link in
            world.links(&silence.rule).iter().filter(|link| silence.rule.can_decide(link.cause))
        {
            *if link.effect.is_some() { &mut counts.responses } else { &mut counts.absences } += 1;
        }
    }
    if generated {
        rules_without_tasks(suite, problems);
        wording_that_hints(suite, problems);
    }
    if let Some(place) = &world.config.unreviewed {
        problems.warn(
            place,
            "this world is an unreviewed draft, so it is not served",
            "review it, then remove this line",
        );
    }
    // These warn of what the world lacks, which an error may have left out.
    if problems.is_complete() {
        roles_that_see_nothing(suite, problems);
        world.check_restrictions(problems);
    }
    unreachable_records(world, problems);
    misspelt_actors(world, problems);
    mentions_of_later_records(world, problems);
    counts
}

/// An environment's tasks are other people's, so one that an idle agent passes is still run.
pub(crate) async fn weak_tasks(suite: &Suite, problems: &Problems) {
    let Some(environment) = suite.catalog.environment() else { return };
    let at_once = std::thread::available_parallelism().map_or(1, usize::from);
    let grades = stream::iter(&suite.tasks).map(|task| environment.idle_grade(&task.id));
    let grades: Vec<_> = grades.buffered(at_once).collect().await;
    for (task, _) in suite.tasks.iter().zip(grades).filter(|(_, grade)| grade.is_pass()) {
        let message = format!("an idle agent would pass task `{}`", task.id);
        let hint = "its runs will have the finding `weak_task`";
        problems.warn(&Place::file(CONFIG), message, hint);
    }
}

fn undecidable(rule: &LinkRule, place: &Place, world: &UngatedWorld, problems: &Problems) -> usize {
    let lacking =
        world.events().iter().filter(|event| rule.applies_to(event) && !rule.can_decide(event));
    let ids: Vec<_> = lacking.map(|event| &event.id).collect();
    if !ids.is_empty() {
        let message = format!(
            "undecidable, and never asked about, for lack of a join field: {}",
            listed(&ids)
        );
        let hint = format!(
            "give each {} event {}",
            rule.cause_event_type,
            listed(rule.join.iter().map(|join| &join.cause))
        );
        problems.warn(place, message, hint);
    }
    ids.len()
}

fn rules_without_tasks(suite: &Suite, problems: &Problems) {
    let config = &suite.world.config;
    let causal = config.causal_rules.iter().map(|causal| (&causal.rule, &causal.place));
    let silence = config.silence_rules.iter().map(|silence| (&silence.rule, &silence.place));
    let types: BTreeSet<_> = suite.world.event_types().collect();
    for (rule, place) in
        causal.chain(silence).filter(|(_, place)| !suite.used_rules.contains(place))
    {
        let hint = match [&rule.cause_event_type, &rule.effect_event_type].into_iter().find(|kind| !types.contains(kind)) {
            Some(kind) => format!("no event has the type `{kind}`: {}", did_you_mean(kind, &types)),
            None => "a rule needs both cases in the log, with events that can be told apart; see what was dropped".into(),
        };
        let message = format!(
            "the rule from `{}` to `{}` yields no task",
            rule.cause_event_type, rule.effect_event_type
        );
        problems.warn(place, message, hint);
    }
}

fn wording_that_hints(suite: &Suite, problems: &Problems) {
    if let pairs @ 1.. = suite.unlike_pairs {
        let message = format!(
            "the wording of {} counterfactual tasks may hint at their answers, since the log has \
             too few links and decoys that look alike",
            2 * pairs
        );
        let hint = "add decoys that share a person or a fact with the effect, as its cause does";
        problems.warn(&Place::file(CONFIG), message, hint);
    }
}

fn roles_that_see_nothing(suite: &Suite, problems: &Problems) {
    let world = &suite.world;
    let live = suite
        .live
        .upstreams
        .iter()
        .flat_map(|upstream| &upstream.tools)
        .filter_map(|tool| tool.subsystem.as_ref());
    let with_records: BTreeSet<_> =
        world.artifacts().iter().map(|artifact| &artifact.subsystem).chain(live).collect();
    for (name, place) in &world.config.role_places {
        let role = world.config.policy.roles.get(name);
        if role.is_some_and(|role| {
            !role.subsystems.iter().any(|subsystem| with_records.contains(subsystem))
        }) {
            let hint = format!("list a subsystem that holds records: {}", listed(&with_records));
            problems.warn(place, format!("the role `{name}` sees nothing"), hint);
        }
    }
}

fn unreachable_records(world: &UngatedWorld, problems: &Problems) {
    let roles = &world.config.policy.roles;
    let mut reported = BTreeSet::new();
    for artifact in world.artifacts() {
        let subsystem = &artifact.subsystem;
        if !world.config.policy.is_open
            && roles.values().all(|role| !role.subsystems.contains(subsystem))
            && reported.insert(subsystem)
        {
            let hint = did_you_mean(
                subsystem,
                roles.values().flat_map(|role| &role.subsystems).collect::<BTreeSet<_>>(),
            );
            problems.warn(
                &artifact.place,
                format!("no role lists the subsystem `{subsystem}`"),
                hint,
            );
        } else if artifact.has_no_audience() && !problems.has_skipped(&Skipped::Event) {
            let message =
                format!("`{}` is for its participants, and no event names any", artifact.id);
            problems.warn(
                &artifact.place,
                message,
                "reference it from an event, or give it `visible_to`",
            );
        }
    }
}

/// Outsiders take part in events too, so only a name that is nearly an actor's is reported.
fn misspelt_actors(world: &UngatedWorld, problems: &Problems) {
    let policy = &world.config.policy;
    let names: BTreeSet<_> = world.events().iter().flat_map(|event| &event.actors).collect();
    for name in names.into_iter().filter(|name| policy.actor(name).is_none()) {
        if let Some(meant) = nearest(name, policy.actors()) {
            let message = format!("events name `{name}`, who is not an actor");
            problems.warn(&Place::file(CONFIG), message, format!("did you mean `{meant}`?"));
        }
    }
}

fn mentions_of_later_records(world: &UngatedWorld, problems: &Problems) {
    for artifact in world.artifacts() {
        let mut reported = BTreeSet::new();
        for (at, fields) in artifact.changes() {
            let texts = value::texts(fields.values());
            let named = texts.iter().flat_map(|text| world.named_in(text));
            for later in named.filter(|named| named.created > at && reported.insert(&named.id)) {
                let message = format!(
                    "`{}` as of {at} names `{}`, which is created later, at {}",
                    artifact.id, later.id, later.created
                );
                problems.warn(
                    &artifact.place,
                    message,
                    "this leaks the future: move that text into a later revision",
                );
            }
        }
    }
}
