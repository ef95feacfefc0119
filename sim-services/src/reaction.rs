//! Further operations that a committed write sets off.

use asof_data::{Matcher, Matchers, value};
use asof_policies::{ArtifactId, Subsystem};
use serde_json::{Map, Value};

use crate::{
    Delay, Delays, Fields,
    layer::WritePlan,
    service::refuse_reserved,
    source::{Node, Place},
    template,
};

/// The services' delays, faults and reactions.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub delays: Delays,
    pub reactions: Vec<Reaction>,
}

/// A write that a service makes by itself, some time after a matching write has committed.
#[derive(Clone, Debug)]
pub struct Reaction {
    pub(crate) subsystem: Subsystem,
    pub(crate) artifact: Option<ArtifactId>,
    when: Matchers,
    pub(crate) after: Delay,
    pub(crate) effect: Effect,
    pub(crate) fields: Map<String, Value>,
    pub(crate) place: Place,
}

/// The write that a reaction makes.
#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Create(Subsystem),
    /// The template of the target's id.
    Update(String),
}

impl Reaction {
    pub fn read(node: Node<'_>) -> Option<Self> {
        let table = node.table(&["when", "after", "create", "update"]);
        let when = table.need("when")?.table(&["subsystem", "artifact", "fields"]);
        let (effect, body) = match (table.get("create"), table.get("update")) {
            (Some(create), None) => {
                let body = create.table(&["subsystem", "fields"]);
                (Effect::Create(body.need("subsystem")?.text()?.into()), body)
            }
            (None, Some(update)) => {
                let body = update.table(&["artifact", "fields"]);
                (Effect::Update(body.need("artifact")?.text()?), body)
            }
            _ => {
                node.error("a reaction needs either `create` or `update`", "give exactly one");
                return None;
            }
        };
        body.need("fields")?.entries().iter().for_each(|(name, node)| refuse_reserved(name, *node));
        Some(Self {
            subsystem: when.need("subsystem")?.text()?.into(),
            artifact: when.text("artifact").map(Into::into),
            when: when.get("fields").map(Node::matchers).unwrap_or_default(),
            after: table.get("after").and_then(Delay::read).unwrap_or(Delay::NONE),
            fields: body.fields("fields"),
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
        matches!(&self.effect, Effect::Create(created_in) if created_in == subsystem)
            && matchers.iter().all(may_hold)
    }

    /// The write must set a field under `when`, and the record must then match all of them.
    pub(crate) fn is_set_off_by(&self, plan: &WritePlan, record: &Fields<'_>) -> bool {
        self.watches(&plan.subsystem, Some(&plan.target), &plan.fields)
            && self.when.iter().all(|(name, matcher)| matcher.holds(record.get(name)))
    }

    fn watches(
        &self,
        subsystem: &Subsystem,
        id: Option<&ArtifactId>,
        set: &Map<String, Value>,
    ) -> bool {
        self.subsystem == *subsystem
            && self.artifact.as_ref().is_none_or(|wanted| Some(wanted) == id)
            && (self.when.is_empty() || self.when.keys().any(|name| set.contains_key(name)))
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
        self.watches(subsystem, id, set)
            && self.when.iter().all(|(name, matcher)| {
                set.get(name).is_none_or(|value| !is_settled(value) || matcher.holds(Some(value)))
            })
    }
}

pub(crate) fn is_template(text: &str) -> bool {
    template::placeholders(text).next().is_some()
}
