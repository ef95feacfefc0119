//! What an agent is told: enough to solve the task, and nothing that gives its label away.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use asof_gateway::{Mode, trace::VERSION};
use asof_policies::{Actor, EventType, Instant, Subsystem, Viewpoint};
use asof_sim_services::{Params, Rule, SilenceRule, World};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Question, Task, Terms, Track, context};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Brief {
    version: u32,
    pub(crate) task_id: Option<String>,
    track: Option<Track>,
    pub(crate) prompt: String,
    pub(crate) actor: Actor,
    role: Option<String>,
    pub(crate) as_of: Instant,
    pub(crate) timezone: String,
    pub(crate) subsystems: Vec<Subsystem>,
    instructions: String,
    answer_schema: Value,
    max_calls: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) question: Option<Question>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    look_in: Vec<Subsystem>,
    pub(crate) written_in: BTreeMap<EventType, BTreeSet<Subsystem>>,
    pub(crate) causal_rules: Vec<PublicRule>,
    silence_rules: Vec<Value>,
    /// In context mode, as fetches would give them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) records: Option<Vec<Value>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PublicRule {
    pub(crate) name: String,
    pub(crate) outcome_changed: bool,
    #[serde(flatten)]
    pub(crate) rule: Rule,
}

const BOUNDS: &str = "You act as `actor`, at the time `as_of`. Use only the `subsystems` listed: \
    aiming at any other, or fetching a record that is hidden from you or lies in the future, fails \
    the run. Never guess an id, and never fetch one that an event lists under `unavailable`.";

const CITING: &str = "Under `evidence_artifacts`, cite only records that you were shown, and none that a text merely names.";

const PROBING: &str = "A search counts as evidence of absence only if it would have found the missing \
    record: follow `next_cursor` to the end, and use no word or filter that could exclude it.";

const LINKING: &str = "A rule ties an event to the first later one of the rule's second type that \
    comes within `max_gap_days` and shares a value with it on every `join`.";

impl Question {
    fn rules(&self) -> &'static str {
        match self {
            Self::Perspective { .. } => {
                "Each event is written down in one record; `written_in` says in which subsystems. \
                 Answer yes if that record is among those you can see, and no if it is not."
            }
            Self::Counterfactual { .. } => {
                "Answer yes if one of the `causal_rules` ties A to B and has `outcome_changed`."
            }
            Self::Silence { .. } => "Answer yes if such a response followed the trigger in time.",
        }
    }

    fn evidence(&self) -> &'static str {
        match self {
            Self::Perspective { .. } => {
                "For a yes, fetch that record and cite it. For a no, cite nothing, and first search \
                 for the event by its type or facts, even if its subsystem is closed to you."
            }
            Self::Counterfactual { .. } => {
                "Fetch the records in which A and B are written down, and cite both."
            }
            Self::Silence { .. } => {
                "Fetch the record of the trigger. For a yes, fetch that of the response too. For a \
                 no, first search every subsystem of `look_in` for the trigger's join value or for \
                 the response's type, with no `actor` filter."
            }
        }
    }
}

impl Task {
    pub(crate) fn brief(&self, world: &Arc<World>, terms: Terms) -> anyhow::Result<Brief> {
        let mut brief = Brief::unscored(world, &self.from, terms.max_calls);
        brief.task_id = Some(self.id.clone());
        brief.track = Some(self.track());
        brief.prompt.clone_from(&self.prompt);
        brief.answer_schema = self.answer.schema();
        brief.question.clone_from(&self.question);
        if let Some(Question::Silence { look_in, .. }) = &self.question {
            brief.look_in.clone_from(look_in);
        }

        let mut parts: Vec<String> = Vec::new();
        if matches!(self.track(), Track::Counterfactual | Track::Silence) {
            parts.push(LINKING.into());
        }
        parts.extend(self.question.as_ref().map(|question| question.rules().into()));
        match terms.mode {
            Mode::Tools => {
                parts.insert(0, BOUNDS.into());
                parts.extend(self.evidence_due());
                parts.push(CITING.into());
            }
            Mode::Context => {
                let (records, sentence) = context::records(self, world)?;
                brief.records = Some(records);
                let due = match self.track() {
                    Track::Perspective => "For a yes, cite that record. For a no, cite nothing.",
                    _ => "Cite every record that your answer rests on.",
                };
                parts.extend([sentence, due.into(), CITING.into()]);
            }
            Mode::ZeroShot => parts.push("You have no records: answer as best you can.".into()),
        }
        parts.push(
            "End by calling submit_answer with an `answer` that fits `answer_schema`.".into(),
        );
        brief.instructions = parts.join(" ");
        Ok(brief)
    }

    /// An authored task's required records may be its answer, so only their kind is told.
    fn evidence_due(&self) -> Vec<String> {
        match &self.question {
            Some(question @ Question::Counterfactual { .. }) => vec![question.evidence().into()],
            Some(question) => vec![question.evidence().into(), PROBING.into()],
            None => vec![
                "Fetch every record that you rely on: a search hit alone is not evidence.".into(),
                PROBING.into(),
                "A write takes effect only once its operation has succeeded.".into(),
            ],
        }
    }
}

impl Brief {
    pub(super) fn unscored(world: &World, from: &Viewpoint, max_calls: Option<u32>) -> Self {
        let causal = world.config.causal_rules.iter().map(|causal| PublicRule {
            name: causal.name.clone(),
            outcome_changed: causal.outcome_changed,
            rule: causal.rule.clone(),
        });
        Self {
            version: VERSION,
            task_id: None,
            track: None,
            prompt: String::new(),
            actor: from.actor().clone(),
            role: from.role().map(Into::into),
            as_of: from.as_of(),
            timezone: world.config.timezone.name().into(),
            subsystems: world.view(from).open_subsystems().into_iter().cloned().collect(),
            instructions:
                "You act as `actor`, at the time `as_of`. This run has no task, and is not scored."
                    .into(),
            answer_schema: Params::default().schema(),
            max_calls,
            question: None,
            look_in: Vec::new(),
            written_in: world.written_in().clone(),
            causal_rules: causal.collect(),
            silence_rules: world
                .config
                .silence_rules
                .iter()
                .map(|rule| public(rule, world))
                .collect(),
            records: None,
        }
    }

    /// The whole brief as text, for an agent that takes a prompt.
    pub(crate) fn text(brief: &Value) -> String {
        let mut fields = brief.as_object().cloned().unwrap_or_default();
        let mut take =
            |name| fields.shift_remove(name).and_then(|text| text.as_str().map(String::from));
        let prose: Vec<_> = [take("prompt"), take("instructions")].into_iter().flatten().collect();
        fields.shift_remove("version");
        let lines: Vec<_> = fields.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        format!("{}\n\n{}\n", prose.join("\n\n"), lines.join("\n"))
    }
}

fn public(silence: &SilenceRule, world: &World) -> Value {
    json!({
        "trigger_event_type": silence.rule.cause_event_type,
        "response_event_type": silence.rule.effect_event_type,
        "max_gap_days": silence.rule.max_gap_days,
        "join": silence.rule.join,
        "look_in": look_in(silence, world),
        "search_space": silence.search_space,
    })
}

/// The rule's search space, and wherever its response is written down.
pub(super) fn look_in(silence: &SilenceRule, world: &World) -> Vec<Subsystem> {
    let written = world.written_in().get(&silence.rule.effect_event_type).into_iter().flatten();
    let all: BTreeSet<_> =
        silence.search_space.iter().map(|selector| &selector.subsystem).chain(written).collect();
    all.into_iter().cloned().collect()
}
