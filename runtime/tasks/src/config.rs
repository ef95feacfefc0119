//! The sections of a config that concern tasks.

use std::collections::BTreeMap;

use asof_data::did_you_mean;
use asof_policies::{Actor, Policy};
use asof_sim_services::source::{Node, Table};
use asof_trace::{Evidence, Key, Track};
use serde_json::{Map, Value};

use crate::WrittenRules;

/// How a world's tasks are drawn and weighed.
#[derive(Debug, Default)]
pub struct TaskConfig {
    pub quotas: Quotas,
    /// They apply to every run.
    pub rules: WrittenRules,
    /// A folder of further files like `tasks.yaml`, relative to the config.
    pub tasks_dir: Option<String>,
    answer_weights: BTreeMap<Track, f64>,
}

/// How many questions to ask, and of whom.
#[derive(Clone, Debug, Default)]
pub struct Quotas {
    pub perspective: Option<usize>,
    pub counterfactual: Option<usize>,
    pub silence: Option<usize>,
    pub per_actor: Option<usize>,
    pub per_event_type: Option<usize>,
    pub links_per_rule: Option<usize>,
    /// Empty means everyone.
    pub perspective_actors: Vec<Actor>,
}

impl TaskConfig {
    /// The config's keys.
    pub const KEYS: [&str; 10] = [
        "tasks_dir",
        "rules",
        "answer_weights",
        "perspective_actors",
        "max_perspective_questions",
        "max_counterfactual_questions",
        "max_silence_questions",
        "max_questions_per_actor",
        "max_questions_per_event_type",
        "max_links_per_spec",
    ];

    pub fn read(table: &Table<'_>, policy: &Policy) -> Self {
        let weights =
            table.get("answer_weights").map(|node| node.table(&Track::ALL.map(Into::into)));
        let weight =
            |track: Track| Some((track, weights.as_ref()?.get(track.into())?.number_up_to(1.0)?));
        Self {
            quotas: quotas(table, policy),
            rules: WrittenRules::read(table, &WrittenRules::default()),
            tasks_dir: table.text("tasks_dir"),
            answer_weights: Track::ALL.into_iter().filter_map(weight).collect(),
        }
    }

    /// A key with no checks, weighed as the world asks.
    pub fn key(&self, track: Track, answer: Map<String, Value>, evidence: Vec<Evidence>) -> Key {
        let key = Key::new(track, answer, evidence);
        Key {
            answer_weight: self.answer_weights.get(&track).copied().unwrap_or(key.answer_weight),
            ..key
        }
    }
}

fn quotas(table: &Table<'_>, policy: &Policy) -> Quotas {
    let count = |key| table.get(key).and_then(Node::count);
    let actor = |(name, node): (String, Node<'_>)| {
        let found = policy.actor(&name);
        if found.is_none() {
            let hint = did_you_mean(&name, policy.actors());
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
