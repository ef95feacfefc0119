//! The `config.yaml` of a new world, and what that of an existing one lacks.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use asof_data::did_you_mean;
use asof_policies::{folded, same_name};
use serde::Serialize;

use crate::{existing::ExistingWorld, pending::PendingImport};

const ROLE: &str = "member";

/// What an existing world's `config.yaml` lacks for the imported records to be read.
#[derive(Debug, Default, Serialize)]
pub struct MissingConfig {
    /// People who are not actors.
    pub actors: Vec<String>,
    /// Subsystems that no role reads.
    pub subsystems: Vec<String>,
    /// The line under `subsystems` that would serve the records in their vendor's shape.
    #[serde(skip)]
    pub api: Option<String>,
    /// The roles of people who do not read every public channel.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<LimitedRole>,
}

/// A role for Slack's guests, or for the people of one workspace among several.
#[derive(Debug, Serialize)]
pub struct LimitedRole {
    pub name: String,
    pub actors: Vec<String>,
    /// As it stands under `roles`.
    pub line: String,
}

impl LimitedRole {
    /// One for each set of closed channels.
    fn all(pending: &PendingImport<'_>) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (actor, channels) in &pending.closed_channels {
            groups.entry(channels).or_default().push(actor.clone());
        }
        let subsystem = pending.subsystems.first().map(|name| scalar(name)).unwrap_or_default();
        let role = |((channels, actors), number): ((&BTreeSet<String>, _), usize)| {
            let name = format!("limited-{number}");
            let closed = Vec::from_iter(channels.iter().map(|name| scalar(name))).join(", ");
            let test = format!("{{channel: {{$not: {{$one_of: [{closed}]}}}}}}");
            let line =
                format!("{name}: {{subsystems: [{subsystem}], where: {{{subsystem}: {test}}}}}");
            Self { name, actors, line }
        };
        groups.into_iter().zip(1..).map(role).collect()
    }
}

impl MissingConfig {
    /// Compares the import with the policy. An undefined role is reported as an error, since the
    /// world would no longer load.
    pub(crate) fn find(world: &ExistingWorld, pending: &PendingImport<'_>) -> Self {
        let policy = &world.policy;
        for (role, place) in &pending.roles {
            if !policy.roles.keys().any(|known| same_name(known, role)) {
                let message = format!("the world has no role `{role}`");
                let known = did_you_mean(role, policy.roles.keys());
                pending.problems.error(
                    place,
                    message,
                    format!("add it to config.yaml, or {known}"),
                );
            }
        }
        let actors: BTreeSet<_> = policy.actors().map(|name| folded(name)).collect();
        let read = policy.roles.values().flat_map(|role| &role.subsystems);
        let read: BTreeSet<_> = read.map(|name| folded(name)).collect();
        let absent = |known: &BTreeSet<String>, name: &String| {
            (!known.contains(&folded(name))).then(|| name.clone())
        };
        Self {
            actors: pending.actors.values().filter_map(|name| absent(&actors, name)).collect(),
            subsystems: pending.subsystems.iter().filter_map(|name| absent(&read, name)).collect(),
            api: api_line(pending)
                .filter(|_| pending.api.is_some_and(|api| !world.apis.contains(&api))),
            roles: LimitedRole::all(pending),
        }
    }

    /// The lines to put under `actors`, each with its role left to choose.
    pub fn actor_lines(&self) -> impl Iterator<Item = String> {
        self.actors.iter().map(|actor| format!("{}: ROLE", scalar(actor)))
    }
}

/// The `config.yaml` of a new world, in which everyone reads all that the source shows them.
pub(crate) fn minimal(pending: &PendingImport<'_>) -> String {
    let mut yaml = format!(
        "# An export does not say who held which role, so everyone starts as a `{ROLE}`.\n\
         version: 1\ntimezone: {}\n\nactors:{}\n",
        pending.zone.unwrap_or_default(),
        if pending.actors.is_empty() { " {}" } else { "" },
    );
    // Writing to a string cannot fail.
    let limited = LimitedRole::all(pending);
    let roles =
        limited.iter().flat_map(|role| role.actors.iter().map(|actor| (actor, &*role.name)));
    let roles = BTreeMap::from_iter(roles);
    for actor in pending.actors.values() {
        let _ = writeln!(yaml, "  {}: {}", scalar(actor), roles.get(actor).unwrap_or(&ROLE));
    }
    if let Some(line) = api_line(pending) {
        let _ = writeln!(yaml, "\nsubsystems:\n  {line}");
    }
    yaml.push_str("\nroles:\n");
    let subsystems: Vec<_> = pending.subsystems.iter().map(|name| scalar(name)).collect();
    let named = pending.roles.keys().map(String::as_str).filter(|role| *role != ROLE);
    for role in [ROLE].into_iter().chain(named) {
        let _ = writeln!(yaml, "  {}: {{subsystems: [{}]}}", scalar(role), subsystems.join(", "));
    }
    for role in limited {
        let _ = writeln!(yaml, "  {}", role.line);
    }
    yaml
}

fn api_line(pending: &PendingImport<'_>) -> Option<String> {
    let (api, subsystem) = (pending.api?, scalar(pending.subsystems.first()?));
    Some(format!("{subsystem}: {{service: {}, api: {}}}", api.service(), api.name()))
}

/// The name as YAML: in quotes, unless it can only be read as that text.
pub(crate) fn scalar(name: &str) -> String {
    let words = ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf"];
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        && !words.iter().any(|word| same_name(name, word));
    if is_plain { name.to_owned() } else { serde_json::Value::from(name).to_string() }
}
