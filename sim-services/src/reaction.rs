//! What the world does by itself: after a write, at a time, or after a call.

use std::time::Duration;

use asof_data::{CallPattern, Matcher, Matchers, value};
use asof_policies::{ArtifactId, Instant, Subsystem};
use serde_json::{Map, Value};

use crate::{
    Delay, Delays, Fields,
    layer::WritePlan,
    service::refuse_reserved,
    source::{Node, Place},
    template,
};

/// The services' delays, faults and reactions, and how far the world's history goes on.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub delays: Delays,
    pub reactions: Vec<Reaction>,
    /// Records, revisions and events up to this time arrive as the run's clock reaches them.
    pub until: Option<Instant>,
}

/// A write or a notice that comes some time after its trigger.
#[derive(Clone, Debug)]
pub struct Reaction {
    pub trigger: Trigger,
    pub(crate) after: Delay,
    pub(crate) effect: Option<Effect>,
    pub(crate) fields: Map<String, Value>,
    /// The template of what the agent is told.
    pub(crate) notice: Option<String>,
    pub place: Place,
}

/// What sets a reaction off.
#[derive(Clone, Debug)]
pub enum Trigger {
    /// Each commit of such a write.
    Write { subsystem: Subsystem, artifact: Option<ArtifactId>, fields: Matchers },
    /// This long after the start of the run.
    At(Duration),
    /// The first answered call that fits.
    Call(CallPattern),
}

/// The write that a reaction makes.
#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Create(Subsystem),
    /// The template of the target's id.
    Update(String),
}

impl Trigger {
    fn read(node: Node<'_>) -> Option<Self> {
        const KEYS: [&str; 5] = ["at", "call", "subsystem", "artifact", "fields"];
        let table = node.table(&KEYS);
        match KEYS.map(|key| table.get(key)) {
            [Some(at), None, None, None, None] => Some(Self::At(at.duration()?)),
            [None, Some(call), None, None, None] => Some(Self::Call(call.call_pattern()?)),
            [None, None, .., fields] => Some(Self::Write {
                subsystem: table.need("subsystem")?.text()?.into(),
                artifact: table.text("artifact").map(Into::into),
                fields: fields.map(Node::matchers).unwrap_or_default(),
            }),
            _ => {
                let hint =
                    "write `{subsystem, artifact, fields}`, `{at: 20m}` or `{call: PATTERN}`";
                node.error("`when` has more than one trigger", hint);
                None
            }
        }
    }
}

impl Reaction {
    pub fn read(node: Node<'_>) -> Option<Self> {
        let table = node.table(&["when", "after", "create", "update", "notify"]);
        let trigger = Trigger::read(table.need("when")?);
        let (effect, body) = match ["create", "update", "notify"].map(|key| table.get(key)) {
            [Some(create), None, _] => {
                let body = create.table(&["subsystem", "fields"]);
                (Some(Effect::Create(body.need("subsystem")?.text()?.into())), Some(body))
            }
            [None, Some(update), _] => {
                let body = update.table(&["artifact", "fields"]);
                (Some(Effect::Update(body.need("artifact")?.text()?)), Some(body))
            }
            [None, None, Some(_)] => (None, None),
            _ => {
                let hint = "give one of the two, or only `notify`";
                node.error("a reaction needs either `create` or `update`", hint);
                return None;
            }
        };
        if let Some(body) = &body {
            let fields = body.need("fields")?.entries();
            fields.iter().for_each(|(name, node)| refuse_reserved(name, *node));
        }
        Some(Self {
            trigger: trigger?,
            after: table.get("after").and_then(Delay::read).unwrap_or(Delay::NONE),
            fields: body.map(|body| body.fields("fields")).unwrap_or_default(),
            notice: table.text("notify"),
            place: node.place(),
            effect,
        })
    }

    /// Whether it could create a record in `subsystem` that meets the matchers. A template may.
    pub fn may_create(&self, subsystem: &Subsystem, matchers: &Matchers) -> bool {
        let may_hold = |(name, matcher): (&String, &Matcher)| {
            let field = self.fields.get(name);
            value::texts(field).iter().any(|text| is_template(text)) || matcher.holds(field)
        };
        matches!(&self.effect, Some(Effect::Create(created_in)) if created_in == subsystem)
            && matchers.iter().all(may_hold)
    }

    /// The write must set a field under `when`, and the record must then match all of them.
    pub(crate) fn is_set_off_by(&self, plan: &WritePlan, record: &Fields<'_>) -> bool {
        self.watching(&plan.subsystem, Some(&plan.target), &plan.fields)
            .is_some_and(|when| when.iter().all(|(name, matcher)| matcher.holds(record.get(name))))
    }

    /// The fields under `when`, if it watches such a write.
    fn watching(
        &self,
        written: &Subsystem,
        id: Option<&ArtifactId>,
        set: &Map<String, Value>,
    ) -> Option<&Matchers> {
        let Trigger::Write { subsystem, artifact, fields } = &self.trigger else { return None };
        let watches = subsystem == written
            && artifact.as_ref().is_none_or(|wanted| Some(wanted) == id)
            && (fields.is_empty() || fields.keys().any(|name| set.contains_key(name)));
        watches.then_some(fields)
    }

    /// Like [`Self::is_set_off_by`], but for a write yet to come: what is unknown may match.
    pub(crate) fn may_follow(
        &self,
        subsystem: &Subsystem,
        id: Option<&ArtifactId>,
        set: &Map<String, Value>,
    ) -> bool {
        // A list may have grown by the time an append commits.
        let is_settled = |value: &Value| match value {
            Value::String(text) => !is_template(text),
            other => other.is_number() || other.is_boolean(),
        };
        self.watching(subsystem, id, set).is_some_and(|when| {
            when.iter().all(|(name, matcher)| {
                set.get(name).is_none_or(|value| !is_settled(value) || matcher.holds(Some(value)))
            })
        })
    }
}

pub(crate) fn is_template(text: &str) -> bool {
    template::placeholders(text).next().is_some()
}
