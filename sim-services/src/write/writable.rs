//! Which fields a write may set, and the same in words for an agent.

use asof_data::{Action, did_you_mean, listed};
use asof_policies::Subsystem;
use serde_json::{Map, Value};

use crate::{Fields, Param, ParamType, Rejection, Service, View, is_reserved};

impl View<'_> {
    /// A hidden field is refused in the words for a reserved one, whether or not the record has it.
    pub(super) fn check_settable(
        &self,
        subsystem: &Subsystem,
        fields: &Map<String, Value>,
    ) -> Result<(), Rejection> {
        match fields.keys().find(|name| is_reserved(name) || self.hides(subsystem, name)) {
            Some(name) => Err(Rejection::Invalid(format!(
                "the field `{name}` is reserved, and no write may set it"
            ))),
            None => Ok(()),
        }
    }

    /// Holds a call of a generic tool against what the service lets those do.
    pub(super) fn check_generic(
        &self,
        subsystem: &Subsystem,
        service: Option<&Service>,
        action: Action,
        fields: &Map<String, Value>,
        record: &Fields<'_>,
    ) -> Result<(), Rejection> {
        self.check_settable(subsystem, fields)?;
        let Some(service) = service else { return Ok(()) };
        let invalid = |cause: String| Err(Rejection::Invalid(cause));
        let verbs = || listed(service.verbs.iter().map(|verb| &verb.name));
        if !service.generic.contains(&action) {
            return invalid(format!("this service does not allow that; its verbs are {}", verbs()));
        }
        for name in fields.keys() {
            let field = service.field(name);
            if service.stamps(name) || field.is_some_and(|field| field.managed) {
                return invalid(format!(
                    "only the service sets `{name}`; its verbs are {}",
                    verbs()
                ));
            }
            if field.is_none() && record.get(name).is_none() {
                let open = service.fields.iter().filter(|field| !field.managed);
                let names = open.map(|field| &field.param.name);
                let hint = did_you_mean(name, names.filter(|name| !self.hides(subsystem, name)));
                return invalid(format!("there is no field `{name}`: {hint}"));
            }
        }
        Ok(())
    }

    /// A sentence for each subsystem that the viewpoint may write to. It depends on no record.
    pub fn writable_fields(&self, action: Action) -> String {
        let open = self.open_subsystems().into_iter();
        let sentences = open.filter(|name| self.viewpoint.write(name).is_ok()).map(|subsystem| {
            let Some(service) = self.world.service(subsystem) else {
                return format!("In {subsystem}: any.");
            };
            if !service.generic.contains(&action) {
                return format!("In {subsystem}: none, since it does not allow this tool.");
            }
            let fields =
                service.fields.iter().filter(|field| !self.hides(subsystem, &field.param.name));
            let mut names: Vec<_> = fields
                .filter(|field| !field.managed && !service.stamps(&field.param.name))
                .map(|field| {
                    let is_due =
                        action == Action::Create && field.param.required && field.default.is_none();
                    describe(&field.param, is_due)
                })
                .collect();
            if action == Action::Update {
                names.push("other fields that the record has, unless the service sets them".into());
            }
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            format!("In {subsystem}: {names}.")
        });
        sentences.collect::<Vec<_>>().join(" ")
    }
}

/// As in `status (Open | Done)` or `title (required)`.
fn describe(param: &Param, is_required: bool) -> String {
    let kind = match &param.kind {
        _ if !param.one_of.is_empty() => Some(param.one_of.join(" | ")),
        ParamType::String | ParamType::Any => None,
        ParamType::Actor => Some("an actor".into()),
        other => Some(other.noun().into()),
    };
    let notes: Vec<_> = is_required.then(|| "required".into()).into_iter().chain(kind).collect();
    if notes.is_empty() {
        param.name.clone()
    } else {
        format!("{} ({})", param.name, notes.join(", "))
    }
}
