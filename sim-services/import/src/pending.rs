//! The records, people and caveats that a reader collects before anything is written.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use asof_policies::{AUDITOR, Member, Tz, folded, same_name};
use asof_sim_services::{
    Api, NEW_ID_PREFIX,
    source::{MAX_RECORD_BYTES, Place, Problems},
};
use serde::Serialize;

use crate::{error::ImportError, record::ImportedRecord};

const MAX_EXAMPLES: usize = 5;

/// Information that the source lacks, and what the import did in its place.
#[derive(Debug, Serialize)]
pub struct Caveat {
    pub message: &'static str,
    /// How often it applied. Zero for one about the whole source.
    pub count: usize,
    pub examples: Vec<String>,
}

/// A record and its events, as the lines that would be written.
pub(crate) struct RecordLines {
    pub(crate) id: String,
    pub(crate) place: Place,
    pub(crate) line: String,
    /// Each event's id and line.
    pub(crate) events: Vec<(String, String)>,
}

/// Everything that a source would add to a world.
pub(crate) struct PendingImport<'a> {
    pub(crate) problems: &'a Problems,
    /// `None` if neither a flag nor a world gives one.
    pub(crate) zone: Option<Tz>,
    pub(crate) entries: Vec<RecordLines>,
    pub(crate) subsystems: BTreeSet<String>,
    /// The vendor that the records come from, if they can be served in its shape.
    pub(crate) api: Option<Api>,
    /// By their folded names, as a world compares them.
    pub(crate) actors: BTreeMap<String, String>,
    /// The roles that audiences name, and where each is first named.
    pub(crate) roles: BTreeMap<String, Place>,
    /// The public channels that each actor may not read, if there are any.
    pub(crate) closed_channels: BTreeMap<String, BTreeSet<String>>,
    pub(crate) caveats: Vec<Caveat>,
    /// Why the first unreadable part was left out. It is the error if nothing else is readable.
    pub(crate) first_skipped: Option<ImportError>,
    /// For each folded old name, the new name and whether it has been used.
    renames: BTreeMap<String, (&'a str, bool)>,
    /// The index in `entries` of each id.
    positions: HashMap<String, usize>,
}

impl<'a> PendingImport<'a> {
    pub(crate) fn new(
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
            api: None,
            actors: BTreeMap::new(),
            roles: BTreeMap::new(),
            closed_channels: BTreeMap::new(),
            caveats: Vec::new(),
            first_skipped: None,
            renames: renames.collect(),
            positions: HashMap::new(),
        }
    }

    /// Adds a record, or reports why a world cannot hold it.
    pub(crate) fn add(&mut self, record: ImportedRecord) {
        let line = record.artifact().to_string();
        let ImportedRecord { id, place, subsystem, events, .. } = record;
        let error = |message: String, hint: &str| self.problems.error(&place, message, hint);
        if id.starts_with(NEW_ID_PREFIX) {
            let hint = "such ids are kept for what runs create";
            return error(format!("the id `{id}` starts with `{NEW_ID_PREFIX}`"), hint);
        }
        let events: Vec<_> = events
            .iter()
            .map(|event| (event["id"].as_str().unwrap_or_default().to_owned(), event.to_string()))
            .collect();
        if events.iter().map(|(_, line)| line).chain([&line]).any(|l| l.len() >= MAX_RECORD_BYTES) {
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
                self.entries.push(RecordLines { id, place, line, events });
            }
        }
    }

    /// Registers a person as an actor, and returns their name in the world.
    pub(crate) fn actor(&mut self, name: &str) -> String {
        let name = self.renames.get_mut(&folded(name)).map_or(name, |(new, used)| {
            *used = true;
            new
        });
        // An audience would read these characters as the end of a name, or of the word `role`.
        let words = name.split(|c: char| c.is_whitespace() || c.is_control() || ",;:".contains(c));
        let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if name.is_empty() || same_name(&name, AUDITOR) {
            name.push_str("_user");
        }
        self.actors.entry(folded(&name)).or_insert(name).clone()
    }

    /// Registers an actor for each account, given as id and name, and returns the actors by id.
    /// Accounts that share a name get their ids appended, or each would read the other's private
    /// records.
    pub(crate) fn accounts(
        &mut self,
        names: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        let mut name_counts: BTreeMap<String, usize> = BTreeMap::new();
        names.values().for_each(|name| *name_counts.entry(folded(name)).or_default() += 1);
        let actor = |(id, name): (&String, &String)| {
            if name_counts.get(&folded(name)) == Some(&1) {
                return (id.clone(), self.actor(name));
            }
            let actor = self.actor(&format!("{name}.{}", id.replace(':', "-")));
            self.caveat("Accounts that share a name have their ids added to it", &actor);
            (id.clone(), actor)
        };
        names.iter().map(actor).collect()
    }

    /// Reads a list such as `maria, role:support`.
    pub(crate) fn audience(&mut self, written: &str, place: &Place) -> Vec<String> {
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

    pub(crate) fn unused_renames(&self) -> Vec<String> {
        self.renames.iter().filter(|(_, (_, used))| !used).map(|(old, _)| old.clone()).collect()
    }

    /// Leaves out an unreadable part of the source, with a caveat that gives the cause.
    pub(crate) fn skip(&mut self, error: ImportError) -> Result<(), ImportError> {
        if error.is_past_limit {
            return Err(error);
        }
        let caveat =
            "Files and entries that cannot be read are left out, with any changes they log";
        self.caveat(caveat, &format!("{} ({})", error.place, error.message));
        self.first_skipped.get_or_insert(error);
        Ok(())
    }

    /// Adds a caveat about the whole source.
    pub(crate) fn general_caveat(&mut self, message: &'static str) {
        if !self.caveats.iter().any(|caveat| caveat.message == message) {
            self.caveats.push(Caveat { message, count: 0, examples: Vec::new() });
        }
    }

    /// Adds a caveat about one item, or counts one more item for it.
    pub(crate) fn caveat(&mut self, message: &'static str, example: &str) {
        self.general_caveat(message);
        for caveat in self.caveats.iter_mut().filter(|caveat| caveat.message == message) {
            caveat.count += 1;
            if caveat.examples.len() < MAX_EXAMPLES {
                caveat.examples.push(example.to_owned());
            }
        }
    }
}

/// The names in a list, which a script may have written as `['maria', 'sam']`.
pub(crate) fn names<'t>(list: &'t str, separators: &'t [char]) -> impl Iterator<Item = &'t str> {
    let wrapping = |c: char| c.is_whitespace() || "[]'\"".contains(c);
    list.split(separators)
        .map(move |name| name.trim_matches(wrapping))
        .filter(|name| !name.is_empty())
}
