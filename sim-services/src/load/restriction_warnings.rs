//! Holds each role's `where` and `hide` against the world's records and services.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::did_you_mean;
use asof_policies::Subsystem;

use crate::{
    Service, UngatedWorld,
    restriction::{HiddenFields, same_field},
    source::{Problems, same_key},
};

impl UngatedWorld {
    /// Warns of a field that nothing has, and of a service that needs a hidden one. It reads every
    /// record of the subsystems concerned, so only `asof check` calls it.
    pub fn check_restrictions(&self, problems: &Problems) {
        let mut names = BTreeMap::new();
        for (role, restrictions) in &self.config.restrictions.roles {
            let tested = restrictions.conditions.iter().flat_map(|(subsystem, all)| {
                all.iter()
                    .map(move |one| (subsystem, &one.field, &one.place, "sees no record there"))
            });
            let hidden = restrictions.hidden.iter().flat_map(|(subsystem, all)| {
                all.0
                    .iter()
                    .map(move |(name, place)| (subsystem, name, place, "hides nothing by it"))
            });
            for (subsystem, field, place, result) in tested.chain(hidden) {
                let known = names.entry(subsystem).or_insert_with(|| self.field_names(subsystem));
                // A subsystem with no records may get them from tasks or tools.
                if !known.is_empty()
                    && !same_key(field, "id")
                    && !known.iter().any(|name| same_field(name, field))
                {
                    let message = format!(
                        "no record in `{subsystem}` has a field `{field}`, so the role `{role}` {result}"
                    );
                    problems.warn(place, message, did_you_mean(field, &*known));
                }
            }
            for (subsystem, hidden) in &restrictions.hidden {
                let writes = self
                    .config
                    .policy
                    .roles
                    .get(role)
                    .is_some_and(|role| role.write.contains(subsystem));
                self.service(subsystem)
                    .filter(|_| writes)
                    .inspect(|service| check_service(service, hidden, problems));
            }
        }
    }

    /// The fields of the subsystem's service and records, and the facts of their events.
    fn field_names(&self, subsystem: &Subsystem) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        if let Some(service) = self.service(subsystem) {
            names.extend(service.fields.iter().map(|field| field.param.name.clone()));
            names.extend(
                service
                    .on_create
                    .keys()
                    .chain(service.on_update.keys())
                    .chain(&service.version)
                    .cloned(),
            );
        }
        for artifact in self.artifacts().iter().filter(|one| one.subsystem == *subsystem) {
            artifact.changes().for_each(|(_, fields)| names.extend(fields.keys().cloned()));
            for at in &artifact.homed {
                names.extend(self.events()[*at as usize].facts.peek().keys().cloned());
            }
        }
        names
    }
}

fn check_service(service: &Service, hidden: &HiddenFields, problems: &Problems) {
    for (name, place) in &hidden.0 {
        let is_it = |field: &String| same_field(field, name);
        for verb in service.verbs.iter().filter(|verb| verb.require.keys().any(is_it)) {
            let message = format!(
                "the verb `{}` requires `{name}`, and tests it as unset for this role",
                verb.name
            );
            problems.warn(
                place,
                message,
                "a refusal would tell of its value: to test it, use `ctx.system` in a toolset",
            );
        }
        let mut fields = service.fields.iter().filter(|field| is_it(&field.param.name));
        if fields.any(|field| field.param.required && field.default.is_none()) {
            let message =
                format!("`{name}` is required, so this role cannot create a record there");
            problems.warn(place, message, "give the field a `default`");
        }
    }
}
