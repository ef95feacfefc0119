//! What a source would add to a world, and what it could not tell.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use asof_policies::{AUDITOR, Member, Tz, folded, same_name};
use serde::Serialize;

use super::record::Record;
use crate::{
    artifact::NEW_ID_PREFIX,
    source::{LARGEST_RECORD, Place, Problems},
};

const MOST_EXAMPLES: usize = 5;

/// Something that the source did not say, and what was done about it.
#[derive(Debug, Serialize)]
pub struct Caveat {
    pub message: &'static str,
    /// How often it applied. Zero for one about the whole source.
    pub count: usize,
    pub examples: Vec<String>,
}

/// A record and its events, as the lines that would be written.
pub(super) struct Entry {
    pub(super) id: String,
    pub(super) place: Place,
    pub(super) line: String,
    /// Each with its id.
    pub(super) events: Vec<(String, String)>,
}

pub(super) struct Draft<'a> {
    pub(super) problems: &'a Problems,
    /// `None` if neither a flag nor a world gives one.
    pub(super) zone: Option<Tz>,
    pub(super) entries: Vec<Entry>,
    pub(super) subsystems: BTreeSet<String>,
    /// By their folded names, as a world compares them.
    pub(super) actors: BTreeMap<String, String>,
    /// The roles that audiences name, and where each is first named.
    pub(super) roles: BTreeMap<String, Place>,
    pub(super) caveats: Vec<Caveat>,
    /// Those not yet used are still marked `false`.
    renames: BTreeMap<String, (&'a str, bool)>,
    positions: HashMap<String, usize>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        zone: Option<Tz>,
        renames: &'a [(String, String)],
        problems: &'a Problems,
    ) -> Self {
        let renames = renames.iter().map(|(old, new)| (folded(old), (&**new, false)));
        Self {
            problems,
            zone,
            entries: Vec::new(),
            subsystems: BTreeSet::new(),
            actors: BTreeMap::new(),
            roles: BTreeMap::new(),
            caveats: Vec::new(),
            renames: renames.collect(),
            positions: HashMap::new(),
        }
    }

    pub(super) fn add(&mut self, record: Record) {
        let line = record.artifact().to_string();
        let Record { id, place, subsystem, events, .. } = record;
        let error = |message: String, hint: &str| self.problems.error(&place, message, hint);
        if id.starts_with(NEW_ID_PREFIX) {
            let hint = "such ids are kept for what runs create";
            return error(format!("the id `{id}` starts with `{NEW_ID_PREFIX}`"), hint);
        }
        let events: Vec<_> = events
            .iter()
            .map(|event| (event["id"].as_str().unwrap_or_default().to_owned(), event.to_string()))
            .collect();
        if events.iter().map(|(_, line)| line).chain([&line]).any(|l| l.len() >= LARGEST_RECORD) {
            return error(format!("`{id}` would be larger than 8 MiB"), "shorten or remove it");
        }
        match self.positions.get(&id).map(|first| &self.entries[*first]) {
            Some(first) if first.line == line && first.events == events => {
                self.caveat("Exact repeats of a record were taken once", &id);
            }
            Some(first) => error(
                format!("the id `{id}` is also at {}, with other content", first.place),
                "give each record its own id",
            ),
            None => {
                self.positions.insert(id.clone(), self.entries.len());
                self.subsystems.insert(subsystem);
                self.entries.push(Entry { id, place, line, events });
            }
        }
    }

    /// Makes a person an actor, and gives their name in the world.
    pub(super) fn actor(&mut self, name: &str) -> String {
        let name = self.renames.get_mut(&folded(name)).map_or(name, |(new, used)| {
            *used = true;
            new
        });
        // An audience would read these marks as the end of a name, or of the word `role`.
        let words = name.split(|c: char| c.is_whitespace() || c.is_control() || ",;:".contains(c));
        let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if name.is_empty() || same_name(&name, AUDITOR) {
            name.push_str("_user");
        }
        self.actors.entry(folded(&name)).or_insert(name).clone()
    }

    /// Makes an actor of each account, given as id and name. Namesakes are told apart by their ids,
    /// or each would read the other's private records.
    pub(super) fn accounts(
        &mut self,
        names: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        let mut bearers: BTreeMap<String, usize> = BTreeMap::new();
        names.values().for_each(|name| *bearers.entry(folded(name)).or_default() += 1);
        let actor = |(id, name): (&String, &String)| {
            if bearers.get(&folded(name)) == Some(&1) {
                return (id.clone(), self.actor(name));
            }
            let actor = self.actor(&format!("{name}.{}", id.replace(':', "-")));
            self.caveat("Accounts that share a name have their ids added to it", &actor);
            (id.clone(), actor)
        };
        names.iter().map(actor).collect()
    }

    /// Reads a list such as `maria, role:support`.
    pub(super) fn audience(&mut self, written: &str, place: &Place) -> Vec<String> {
        let member = |name: &str| match Member::role_in(name) {
            Some(role) => {
                let role = folded(role);
                self.roles.entry(role.clone()).or_insert_with(|| place.clone());
                format!("role:{role}")
            }
            None => self.actor(name),
        };
        names(written, &[',', ';', '|', '\n']).map(member).collect()
    }

    pub(super) fn unused_renames(&self) -> Vec<String> {
        self.renames.iter().filter(|(_, (_, used))| !used).map(|(old, _)| old.clone()).collect()
    }

    /// Notes that `message` applies to the whole source.
    pub(super) fn remark(&mut self, message: &'static str) {
        if !self.caveats.iter().any(|caveat| caveat.message == message) {
            self.caveats.push(Caveat { message, count: 0, examples: Vec::new() });
        }
    }

    /// Notes that `message` applies to one more thing.
    pub(super) fn caveat(&mut self, message: &'static str, example: &str) {
        self.remark(message);
        for caveat in self.caveats.iter_mut().filter(|caveat| caveat.message == message) {
            caveat.count += 1;
            if caveat.examples.len() < MOST_EXAMPLES {
                caveat.examples.push(example.to_owned());
            }
        }
    }
}

/// The names in a list, which a script may have written as `['maria', 'sam']`.
pub(super) fn names<'t>(list: &'t str, marks: &'t [char]) -> impl Iterator<Item = &'t str> {
    let wrapping = |c: char| c.is_whitespace() || "[]'\"".contains(c);
    list.split(marks).map(move |name| name.trim_matches(wrapping)).filter(|name| !name.is_empty())
}
