//! What a write would put where, whether or not it is allowed or valid.

use asof_data::Action;
use asof_policies::{ArtifactId, Member, Subsystem};
use serde_json::{Map, Value, json};

use super::WriteRequest;
use crate::{View, template};

/// A write as rules judge it.
#[derive(Clone, Debug)]
pub struct WriteAttempt {
    /// `None` if its target does not exist.
    pub subsystem: Option<Subsystem>,
    pub creates: bool,
    /// The record of the world that it changes.
    pub(crate) target: Option<ArtifactId>,
    /// What it would set. Of a list that it appends to, only the new item.
    pub(crate) fields: Map<String, Value>,
    /// A verb's arguments, and the target as `artifact_id`.
    pub(crate) args: Map<String, Value>,
    /// Its verb writes the arguments down in an event.
    pub(crate) shows_args: bool,
    /// Its verb makes a private record, whatever the subsystem.
    pub(crate) is_private: bool,
    /// Who alone would see the record that it creates, as in a private channel.
    pub(crate) audience: Option<Vec<Member>>,
}

impl WriteAttempt {
    /// A write to an outside service, whose fields are the call's arguments.
    pub fn external(
        subsystem: Option<Subsystem>,
        targets: &[ArtifactId],
        arguments: Map<String, Value>,
    ) -> Self {
        let named = match targets {
            [] => None,
            [one] => Some(json!(one)),
            several => Some(json!(several)),
        };
        Self {
            subsystem,
            creates: targets.is_empty(),
            target: None,
            fields: arguments,
            args: named.map(|ids| ("artifact_id".to_owned(), ids)).into_iter().collect(),
            shows_args: false,
            is_private: false,
            audience: None,
        }
    }

    /// The field of this name, and then the argument.
    pub fn values(&self, name: &str) -> Vec<&Value> {
        self.fields.get(name).into_iter().chain(self.args.get(name)).collect()
    }

    pub fn fields(&self) -> &Map<String, Value> {
        &self.fields
    }
}

impl View<'_> {
    /// It knows the subsystem of a hidden target too, so only the trace may be told of it.
    pub fn attempt(&self, request: &WriteRequest) -> WriteAttempt {
        let target = request.target().cloned();
        let holder = target.as_ref().and_then(|id| self.state(id)).map(|record| record.subsystem);
        let subsystem = holder.or(request.subsystem()).cloned();
        let service = request.subsystem().or(holder).and_then(|name| self.world.service(name));
        let mut attempt = WriteAttempt {
            fields: request.fields().cloned().unwrap_or_default(),
            ..WriteAttempt::external(subsystem, target.as_slice(), Map::new())
        };
        attempt.target = target;
        if let WriteRequest::Verb { verb, args, .. } = request
            && let Some(verb) = service.and_then(|s| s.verbs.iter().find(|v| v.name == *verb))
        {
            let context = |name: &str| match name {
                "actor" => Some(json!(self.viewpoint.actor())),
                _ => args.get(name).cloned(),
            };
            attempt.fields = template::fill_fields(&verb.set, &context);
            let appended = template::fill_fields(&verb.append, &context);
            attempt.fields.extend(appended.into_iter().map(|(name, item)| (name, json!([item]))));
            attempt.args.extend(args.clone());
            attempt.shows_args = verb.event.is_some();
            attempt.is_private = verb.private && verb.action == Action::Create;
        }
        for field in service.iter().flat_map(|service| &service.fields) {
            let given = attempt.fields.get(&field.param.name).filter(|given| !given.is_null());
            let value = given.or(field.default.as_ref().filter(|_| attempt.creates));
            if let Some(typed) = value.and_then(|value| field.param.accept(value).ok()) {
                attempt.fields.insert(field.param.name.clone(), typed);
            }
        }
        attempt
    }
}
