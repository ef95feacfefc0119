//! Which fields the generic write tools take, in words for an agent.

use asof_data::Action;

use crate::{Param, ParamType, View};

impl View<'_> {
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
            let fields = service.fields.iter();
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
