//! Reads `config.yaml`.

use asof_policies::{Policy, Subsystem, Tz};
use serde_json::Value;

use super::{Layout, Loader, Spellings};
use crate::{
    Api, Artifact, Behaviour, Config, Delays, Reaction, Service, SubsystemConfig, TableShape,
    restriction::same_field,
    source::{ARTIFACTS, Node, Problems, Skipped, Table, same_key},
};

const KEYS: [&str; 13] = [
    "version",
    "timezone",
    "actors",
    "roles",
    "subsystems",
    "delays",
    "reactions",
    "unreviewed",
    "causal_links",
    "silence_pairs",
    "artifacts_dir",
    "events_file",
    "use_event_log_policy",
];

/// GroundEval's keys that have no bearing here.
const IGNORED: [&str; 18] = [
    "output_dir",
    "perspective",
    "easy_ratio",
    "medium_ratio",
    "hard_ratio",
    "provider",
    "provider_path",
    "model",
    "api_key",
    "api_key_env",
    "base_url",
    "temperature",
    "max_tokens",
    "max_retries",
    "llm_question_prose",
    "llm_model",
    "seed",
    "trivial_search_space",
];

/// A config, for those who read the sections that this crate does not know.
pub struct OtherSections<'a> {
    pub table: &'a Table<'a>,
    /// The world's folder.
    pub folder: &'a std::path::Path,
    config: &'a mut Config,
    subsystems: &'a mut Spellings,
    rows: &'a mut Vec<Artifact>,
}

impl OtherSections<'_> {
    pub fn policy(&self) -> &Policy {
        &self.config.policy
    }

    /// Adds a subsystem to the world if it is new, and gives the world's spelling of it.
    pub fn subsystem(&mut self, name: &str) -> Subsystem {
        self.subsystems.of(name).into()
    }

    /// Says that an outside service holds records, so that the world needs none of its own.
    pub fn declare_external_records(&mut self) {
        self.config.has_external_records = true;
    }

    /// Says that the agent is an application. Unless the config has roles, nothing is hidden from it.
    pub fn declare_application(&mut self) {
        self.config.has_application = true;
        self.config.policy.is_open = self.table.get("roles").is_none();
    }

    pub fn timezone(&self) -> Tz {
        self.config.timezone
    }

    pub fn has_table(&self, name: &str) -> bool {
        self.config.table(name).is_some()
    }

    /// Makes a subsystem a table, which has these rows. Reports a `where` on a column that it lacks,
    /// which would put every row out of bounds.
    pub fn add_table(
        &mut self,
        name: Subsystem,
        shape: TableShape,
        rows: Vec<Artifact>,
        problems: &Problems,
    ) {
        let roles = self.config.restrictions.roles.values();
        for test in roles.filter_map(|role| role.conditions.get(&name)).flatten() {
            let is_column = shape.columns.iter().any(|(column, _)| same_field(column, &test.field));
            if let Some((message, hint)) = shape.lacks(&name, &test.field).filter(|_| !is_column) {
                problems.error(&test.place, message, hint);
            }
        }
        self.config.subsystems.entry(name).or_default().table = Some(shape);
        self.rows.extend(rows);
    }

    /// Says that code with state of its own takes the place of records, and adds the actor of its tasks.
    pub fn declare_environment(&mut self, actor: &str) {
        self.config.has_environment = true;
        if self.config.policy.actor(actor).is_none() {
            self.config.policy.add_actor(actor.into(), Vec::new());
        }
    }
}

impl Loader<'_> {
    /// Also returns the settings that make this world what it is, for its digest.
    pub(super) fn config<T>(
        &mut self,
        root: Node<'_>,
        other_keys: &[&'static str],
        read_others: impl FnOnce(&mut OtherSections<'_>) -> T,
    ) -> (Config, Layout, Value, T) {
        let table = root.table(&[&KEYS[..], other_keys, &IGNORED[..]].concat());
        // GroundEval's `model` is a name, and ours a section.
        let is_theirs =
            |key: &&str| table.get(key).is_some_and(|node| *key != "model" || !node.is_map());
        let ignored: Vec<_> = IGNORED.into_iter().filter(is_theirs).collect();
        if let Some(first) = ignored.first().and_then(|key| table.get(key)) {
            let message =
                format!("these GroundEval keys change nothing here: {}", ignored.join(", "));
            let hint =
                "tracks are always balanced; the seed and the agent are given on the command line";
            self.problems.note(&first.place(), message, hint);
        }
        if let Some(node) = table.get("version").filter(|node| node.count().is_some_and(|n| n != 1))
        {
            node.error("this release reads only worlds of version 1", "use a newer asof");
        }

        let timezone = table.get("timezone").and_then(timezone).unwrap_or_default();
        let mut config = Config { timezone, ..Config::default() };
        for (name, node) in table.entries("subsystems") {
            let name = Subsystem::from(self.subsystems.of(name));
            let subsystem = self.subsystem(node);
            if let Some((api, first)) =
                subsystem.api.and_then(|api| Some((api, config.served_as(api)?)))
            {
                let message = format!("`{first}` has `api: {}` already", api.name());
                node.error(message, "an API serves one subsystem");
            }
            config.subsystems.insert(name, subsystem);
        }
        self.policy(&table, &mut config);
        self.rules(&table, &mut config);
        let others = read_others(&mut OtherSections {
            table: &table,
            folder: self.folder,
            config: &mut config,
            subsystems: &mut self.subsystems,
            rows: &mut self.rows,
        });
        if !config.has_environment && !config.policy.is_open {
            table.need("actors");
        }
        config.unreviewed =
            table.get("unreviewed").filter(|_| table.flag("unreviewed")).map(Node::place);
        for name in self.subsystems.0.values() {
            config.subsystems.entry(name.as_str().into()).or_default();
        }
        config.behaviour = Behaviour::read(&table);

        let layout = Layout {
            artifacts: table.text("artifacts_dir").unwrap_or_else(|| ARTIFACTS.into()),
            events: table.text("events_file"),
        };
        let mut settings = root.fields();
        let incidental = IGNORED.iter().chain(&["version", "artifacts_dir", "events_file"]);
        settings.retain(|name, _| !incidental.clone().any(|key| same_key(name, key)));
        (config, layout, settings.into(), others)
    }

    fn subsystem(&self, node: Node<'_>) -> SubsystemConfig {
        let table = node.table(&["service", "api", "audience", "survives_reset"]);
        let audiences = [("participants", true), ("everyone", false)];
        let api = table.get("api").and_then(|node| node.choice(&Api::ALL));
        SubsystemConfig {
            service: match table.get("service") {
                Some(node) => Service::open(node, self.folder).or_else(|| {
                    self.problems.skip(Skipped::Service);
                    None
                }),
                None => api.and_then(|api| Service::built_in(api.service(), self.problems)),
            },
            api,
            table: None,
            participants_only: table.get("audience").and_then(|n| n.choice(&audiences))
                == Some(true),
            survives_reset: table.flag("survives_reset"),
        }
    }
}

impl Behaviour {
    /// Reads the keys `delays` and `reactions`.
    pub fn read(table: &Table<'_>) -> Self {
        Self {
            delays: table.get("delays").map(Delays::read).unwrap_or_default(),
            reactions: table.items("reactions").into_iter().filter_map(Reaction::read).collect(),
            until: None,
        }
    }
}

fn timezone(node: Node<'_>) -> Option<Tz> {
    let name = node.text()?;
    let zone = asof_policies::timezones().find(|zone| same_key(&name, zone.name()));
    if zone.is_none() {
        let hint = "give an IANA name, such as `Europe/Berlin` or `UTC`";
        node.error(format!("there is no time zone `{name}`"), hint);
    }
    zone
}
