//! Reads `config.yaml`.

use asof_policies::{Subsystem, Tz};
use serde_json::Value;

use super::{Layout, Loader};
use crate::{
    Alias, Behaviour, Config, Delays, Quotas, Reaction, Service, SubsystemConfig,
    source::{ARTIFACTS, Node, Table, did_you_mean, same_key},
};

const KEYS: [&str; 23] = [
    "version",
    "timezone",
    "actors",
    "roles",
    "subsystems",
    "delays",
    "reactions",
    "tool_aliases",
    "upstreams",
    "unreviewed",
    "causal_links",
    "silence_pairs",
    "answer_weights",
    "artifacts_dir",
    "events_file",
    "perspective_actors",
    "max_perspective_questions",
    "max_counterfactual_questions",
    "max_silence_questions",
    "max_questions_per_actor",
    "max_questions_per_event_type",
    "max_links_per_spec",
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

const TRACKS: [&str; 4] = ["perspective", "counterfactual", "silence", "authored"];

impl Loader<'_> {
    /// Also returns the settings that make this world what it is, for its digest.
    pub(super) fn config(&mut self, root: Node<'_>) -> (Config, Layout, Value) {
        let table = root.table(&[&KEYS[..], &IGNORED[..]].concat());
        let ignored: Vec<_> = IGNORED.into_iter().filter(|key| table.get(key).is_some()).collect();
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
            config.subsystems.insert(name, self.subsystem(node));
        }
        self.policy(&table, &mut config);
        self.rules(&table, &mut config);
        let upstreams = table.entries("upstreams").into_iter();
        config.upstreams = upstreams.filter_map(|(name, node)| self.upstream(name, node)).collect();
        config.unreviewed =
            table.get("unreviewed").filter(|_| table.flag("unreviewed")).map(Node::place);
        for name in self.subsystems.0.values() {
            config.subsystems.entry(name.as_str().into()).or_default();
        }
        config.behaviour = Behaviour::read(&table);
        config.aliases = table.entries("tool_aliases").into_iter().filter_map(alias).collect();
        config.quotas = quotas(&table, &config);
        if let Some(weights) = table.get("answer_weights").map(|node| node.table(&TRACKS)) {
            let weight =
                |track: &str| Some((track.to_owned(), weights.get(track)?.number_up_to(1.0)?));
            config.answer_weights = TRACKS.into_iter().filter_map(weight).collect();
        }

        let layout = Layout {
            artifacts: table.text("artifacts_dir").unwrap_or_else(|| ARTIFACTS.into()),
            events: table.text("events_file"),
        };
        let mut settings = root.fields();
        let incidental = IGNORED.iter().chain(&["version", "artifacts_dir", "events_file"]);
        settings.retain(|name, _| !incidental.clone().any(|key| same_key(name, key)));
        (config, layout, settings.into())
    }

    fn subsystem(&self, node: Node<'_>) -> SubsystemConfig {
        let table = node.table(&["service", "audience", "survives_reset"]);
        let audiences = [("participants", true), ("everyone", false)];
        SubsystemConfig {
            service: table.get("service").and_then(|node| Service::open(node, self.folder)),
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

fn alias((name, node): (&str, Node<'_>)) -> Option<Alias> {
    let table = node.table(&["use", "args", "fixed", "description"]);
    let rename = |(theirs, ours): (&str, Node<'_>)| Some((theirs.to_owned(), ours.text()?));
    Some(Alias {
        name: name.to_owned(),
        tool: table.need("use")?.text()?,
        description: table.text("description"),
        renames: table.entries("args").into_iter().filter_map(rename).collect(),
        fixed: table.fields("fixed"),
        place: node.place(),
    })
}

fn quotas(table: &Table<'_>, config: &Config) -> Quotas {
    let count = |key| table.get(key).and_then(Node::count);
    let actor = |(name, node): (String, Node<'_>)| {
        let found = config.policy.actor(&name);
        if found.is_none() {
            let hint = did_you_mean(&name, config.policy.actors());
            node.error(format!("there is no actor `{name}`"), hint);
        }
        found.cloned()
    };
    Quotas {
        perspective: count("max_perspective_questions"),
        counterfactual: count("max_counterfactual_questions"),
        silence: count("max_silence_questions"),
        per_actor: count("max_questions_per_actor"),
        per_event_type: count("max_questions_per_event_type"),
        links_per_rule: count("max_links_per_spec"),
        perspective_actors: table
            .names("perspective_actors")
            .into_iter()
            .filter_map(actor)
            .collect(),
    }
}
