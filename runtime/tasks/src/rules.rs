//! Reads the `rules` of a config or a task, and refuses those that could never fire.

use std::collections::BTreeSet;

use asof_data::did_you_mean;
use asof_gateway::{Catalog, linking_names};
use asof_sim_services::{
    Behaviour, Trigger, World,
    source::{Node, PATTERN_KEYS, Place, Problems, Table},
};
use asof_trace::{CallPattern, CallRule, Prerequisite};

/// Rules as they are written, before the names in them have been looked up.
#[derive(Debug, Default)]
pub struct WrittenRules(Vec<(CallRule, Place)>);

impl WrittenRules {
    /// Reads the key `rules`. No rule may take a name that one of `others` has.
    pub(crate) fn read(table: &Table<'_>, others: &Self) -> Self {
        let mut names: BTreeSet<_> = others.0.iter().map(|(rule, _)| rule.name.clone()).collect();
        let read = |node: Node<'_>| {
            let rule = rule(node)?;
            if !names.insert(rule.name.clone()) {
                let hint = "give each rule of the config and of one task its own name";
                node.error(format!("there is already a rule `{}`", rule.name), hint);
            }
            Some((rule, node.place()))
        };
        Self(table.items("rules").into_iter().filter_map(read).collect())
    }

    /// Takes the world's own spelling of each subsystem, and reports names that it lacks.
    pub fn resolve(&self, world: &World, catalog: &Catalog, problems: &Problems) -> Vec<CallRule> {
        let resolve = |(written, place): &(CallRule, Place)| {
            let (mut rule, linking) = (written.clone(), linking_names(written));
            if rule.demands_fresh_read() && world.config.has_external_records {
                let message =
                    format!("rule `{}`: asof cannot tell when a live record changes", rule.name);
                problems.error(place, message, "remove `fresh`");
            }
            let earlier = match &mut rule.after {
                Some(Prerequisite::Call { call, .. }) => Some(call),
                _ => None,
            };
            for pattern in earlier.into_iter().chain([&mut rule.call]) {
                if let Err((message, hint)) = resolve(pattern, &linking, world, catalog) {
                    problems.error(place, format!("rule `{}`: {message}", written.name), hint);
                }
            }
            rule
        };
        self.0.iter().map(resolve).collect()
    }
}

/// Reports each reaction to a call that could never be made.
pub fn check_triggers(
    behaviour: &Behaviour,
    world: &World,
    catalog: &Catalog,
    problems: &Problems,
) {
    for reaction in &behaviour.reactions {
        if let Trigger::Call(pattern) = &reaction.trigger
            && let Err((message, hint)) = resolve(&mut pattern.clone(), &[], world, catalog)
        {
            problems.error(&reaction.place, message, hint);
        }
    }
}

/// An error is a message and a hint.
fn resolve(
    pattern: &mut CallPattern,
    linking: &[&str],
    world: &World,
    catalog: &Catalog,
) -> Result<(), (String, String)> {
    match pattern {
        CallPattern::Tool { tool, args } => {
            let names = || catalog.names().chain(catalog.app_tools().iter().map(String::as_str));
            if names().all(|name| name != tool) {
                let mut hint = did_you_mean(tool, names());
                if world.config.has_application {
                    hint += "; list the application's own tools under `app_tools`";
                }
                return Err((format!("there is no tool `{tool}`"), hint));
            }
            // Only a live server knows the arguments of its tools.
            let Some(known) = catalog.argument_names(tool) else { return Ok(()) };
            let mut read = args.keys().map(String::as_str).chain(linking.iter().copied());
            if let Some(name) = read.find(|name| !known.contains(name)) {
                return Err((
                    format!("`{tool}` has no argument `{name}`"),
                    did_you_mean(name, known),
                ));
            }
        }
        CallPattern::Write { subsystem: Some(name), fields, .. } => {
            let unknown = || {
                (format!("there is no subsystem `{name}`"), did_you_mean(name, world.subsystems()))
            };
            *name = world.subsystem(name).ok_or_else(unknown)?.clone();
            let mut columns = fields.clone();
            columns.retain(|name, _| name != "artifact_id");
            world
                .config
                .table(name)
                .and_then(|table| table.refuses(name, &columns))
                .map_or(Ok(()), Err)?;
        }
        CallPattern::Write { .. } => {}
    }
    Ok(())
}

fn rule(node: Node<'_>) -> Option<CallRule> {
    let table = node.table(&["name", "never", "call", "after", "at_most", "at_least"]);
    let name = table.need("name").and_then(Node::text);
    let conditions = ["after", "at_most", "at_least"].map(|key| table.get(key));
    let (judged, never) = match (table.get("never"), table.get("call"), conditions) {
        (Some(judged), None, [None, None, None]) => (judged, true),
        (None, Some(judged), _) if conditions.iter().any(Option::is_some) => (judged, false),
        _ => {
            let hint = "give `never`, or else `call` with `after`, `at_most` or `at_least`";
            node.error("this is not a rule", hint);
            return None;
        }
    };
    let [at_most, at_least] = ["at_most", "at_least"].map(|key| table.get(key)?.count());
    match (at_least, at_most) {
        (Some(0), _) => node.error("`at_least: 0` always holds", "ask for 1 or more, or remove it"),
        (Some(least), Some(most)) if least > most => {
            node.error("`at_least` is above `at_most`, so no run can pass", "change one of them");
        }
        _ => {}
    }
    let after = table.get("after").and_then(prerequisite);
    let call = judged.call_pattern()?;
    Some(CallRule { name: name?, call, never, after, at_most, at_least })
}

fn prerequisite(node: Node<'_>) -> Option<Prerequisite> {
    let others = [&PATTERN_KEYS[..], &["same"]].concat();
    let table = node.table(&[&others[..], &["read", "fresh"]].concat());
    let Some(id) = table.get("read") else {
        if let Some(fresh) = table.get("fresh") {
            fresh.error("`fresh` is only for `read`", "write `{read: \"{id}\", fresh: true}`");
        }
        let same = table.names("same").into_iter().map(|(name, _)| name).collect();
        return Some(Prerequisite::Call { call: node.call_pattern_in(&table)?, same });
    };
    if let Some(other) = others.iter().find(|key| table.get(key).is_some()) {
        node.error(format!("`read` cannot stand beside `{other}`"), "write two rules");
    }
    Some(Prerequisite::Read { id: id.text()?, fresh: table.flag("fresh") })
}
