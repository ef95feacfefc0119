//! Reads a role's `where` and `hide`, and fills in each holder's `attributes`.

use std::collections::BTreeMap;

use asof_data::{Matcher, did_you_mean, value};
use asof_policies::{Role, Subsystem, Tenure};
use serde_json::{Map, Value};

use super::spelled;
use crate::{
    restriction::{Condition, FieldTest, HiddenFields, Restrictions, RoleRestrictions, same_field},
    service::{is_reserved, requirement},
    source::{Node, Table, same_key},
    template,
};

impl RoleRestrictions {
    /// `None` if the role has neither key.
    pub(super) fn read(table: &Table<'_>, role: &Role) -> Option<Self> {
        let mut read = Self::default();
        for (subsystem, node) in by_subsystem(table, "where", role) {
            let entries = node.entries();
            if entries.is_empty() && (node.is_map() || node.json().is_null()) {
                node.error(
                    format!("`where` names no field of `{subsystem}`"),
                    "add one, or remove this entry",
                );
            }
            let conditions = entries.into_iter().filter_map(Condition::read);
            read.conditions.entry(subsystem).or_default().extend(conditions);
        }
        for (subsystem, node) in by_subsystem(table, "hide", role) {
            for (name, node) in node.names() {
                if is_reserved(&name) {
                    node.error(
                        format!("`{name}` is reserved, and cannot be hidden"),
                        "list only the records' own fields",
                    );
                }
                let HiddenFields(names) = read.hidden.entry(subsystem.clone()).or_default();
                names.push((name, node.place()));
            }
        }
        (!read.conditions.is_empty() || !read.hidden.is_empty()).then_some(read)
    }
}

fn by_subsystem<'a>(table: &Table<'a>, key: &str, role: &Role) -> Vec<(Subsystem, Node<'a>)> {
    let known = |(name, node): (&str, Node<'a>)| {
        let found = spelled::<Subsystem>(name, role.subsystems.iter());
        if found.is_none() {
            let message =
                format!("`{key}` names `{name}`, which is not among the role's `subsystems`");
            node.error(message, did_you_mean(name, &role.subsystems));
        }
        Some((found?.clone(), node))
    };
    table.entries(key).into_iter().filter_map(known).collect()
}

impl Condition {
    fn read((field, node): (&str, Node<'_>)) -> Option<Self> {
        let template = node.json();
        let fail = |message: String, hint: &str| {
            node.error(message, hint);
            None
        };
        if is_reserved(field) && !same_key(field, "id") {
            return fail(
                format!("`{field}` is reserved, and `where` cannot test it"),
                "test `id`, or one of the records' own fields",
            );
        }
        if template.is_null() {
            return fail(
                format!("`{field}` has no value, so no record would be visible"),
                "give a value, a list of values, or a matcher",
            );
        }
        if has_bare_placeholder(&template) {
            return fail(
                format!("YAML reads the placeholder of `{field}` as a mapping"),
                "put it in quotes, like \"{actor.region}\"",
            );
        }
        for text in value::texts([&template]) {
            if let Some(unknown) =
                template::placeholders(&text).find(|name| is_unknown(name, &template))
            {
                return fail(
                    format!("nothing fills `{{{unknown}}}`"),
                    "write `{actor}` for the actor's name, or `{actor.NAME}` for an attribute",
                );
            }
        }
        // One with a placeholder is tried for each actor. Here a list stands in where one must.
        let example = |stand_in: Value| {
            let filled = template::fill(&template, &|_| Some(stand_in.clone()));
            requirement(&template, filled.unwrap_or_default())
        };
        if let Err(cause) = example(vec![1].into()).or_else(|_| example(1.into())) {
            return fail(cause, "give a value, a list of values, or a matcher");
        }
        Some(Self { field: field.trim().to_owned(), template, place: node.place() })
    }

    /// The attributes that its placeholders name.
    pub(crate) fn attributes(&self) -> Vec<String> {
        let texts = value::texts([&self.template]);
        let names = texts.iter().flat_map(|text| template::placeholders(text));
        names.filter_map(|name| Some(attribute_in(name)?.to_owned())).collect()
    }

    /// The test for one actor. What keeps it from ever holding is reported at `node`, the actor's entry.
    fn test(
        &self,
        actor: &str,
        subsystem: &Subsystem,
        attributes: &Map<String, Value>,
        node: Node<'_>,
    ) -> FieldTest {
        let attribute = |name: &str| attributes.iter().find(|(known, _)| same_field(known, name));
        let lookup = |name: &str| match attribute_in(name) {
            Some(name) => attribute(name).map(|(_, value)| value.clone()),
            None if same_key(name, "actor") => Some(actor.into()),
            None => Some(format!("{{{name}}}").into()),
        };
        let is_empty =
            |value: &Value| value::texts([value]).iter().all(|text| text.trim().is_empty());
        let lacking = self
            .attributes()
            .into_iter()
            .find(|name| attribute(name).is_none_or(|(_, value)| is_empty(value)));
        let matcher = match lacking {
            Some(name) => {
                let message = format!(
                    "actor `{actor}` has no attribute `{name}`, and so sees no record in `{subsystem}`"
                );
                let hint = match asof_data::nearest(&name, attributes.keys())
                    .filter(|near| !same_field(near, &name))
                {
                    Some(near) => format!("is `{near}` meant to be `{name}`?"),
                    None => format!("add `attributes: {{{name}: …}}`"),
                };
                node.problems().warn(&node.place(), message, hint);
                None
            }
            None => {
                let filled = match template::fill(&self.template, &lookup).unwrap_or_default() {
                    // An attribute that is a list adds its items to the choices.
                    Value::Array(options) => options.into_iter().flat_map(items).collect(),
                    other => other,
                };
                let report = |cause| {
                    let hint =
                        format!("check the attributes against the `where` at {}", self.place);
                    node.error(format!("for actor `{actor}`, {cause}"), hint);
                };
                requirement(&self.template, filled).map_err(report).ok()
            }
        };
        FieldTest {
            field: self.field.clone(),
            matcher,
            is_literal: !Matcher::is_operators(&self.template),
        }
    }
}

fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        one => vec![one],
    }
}

/// The `region` of `actor.region`.
fn attribute_in(placeholder: &str) -> Option<&str> {
    let (owner, name) = placeholder.split_once('.')?;
    same_key(owner, "actor").then_some(name)
}

/// In a matcher, `{3}` may be part of a regular expression.
fn is_unknown(placeholder: &str, template: &Value) -> bool {
    let is_count =
        Matcher::is_operators(template) && placeholder.bytes().all(|byte| byte.is_ascii_digit());
    !same_key(placeholder, "actor") && attribute_in(placeholder).is_none() && !is_count
}

/// Without quotes, `{actor.region}` is a mapping with one key and no value.
fn has_bare_placeholder(template: &Value) -> bool {
    match template {
        Value::Object(map) => map.iter().any(|(key, inner)| {
            (inner.is_null() && !key.starts_with('$')) || has_bare_placeholder(inner)
        }),
        Value::Array(items) => items.iter().any(has_bare_placeholder),
        _ => false,
    }
}

/// Reads an actor's `attributes`.
pub(super) fn attributes(table: &Table<'_>) -> Map<String, Value> {
    let read = |(name, node): (&str, Node<'_>)| {
        let written = node.json();
        if value::depth(&written) > usize::from(written.is_array()) {
            node.error(
                format!("the attribute `{name}` must be a value or a list of values"),
                "for example, `region: eu` or `regions: [eu, uk]`",
            );
        }
        (name.to_owned(), written)
    };
    table.entries("attributes").into_iter().map(read).collect()
}

impl Restrictions {
    /// Fills in the `where` of a role that the actor holds for a time. `node` is the actor's entry.
    pub(super) fn add_holder(
        &mut self,
        actor: &str,
        tenure: &Tenure,
        attributes: &Map<String, Value>,
        node: Node<'_>,
    ) {
        if !attributes.is_empty() {
            let held = (tenure.from..tenure.until, attributes.clone());
            self.attributes.entry(actor.into()).or_default().push(held);
        }
        let Some(role) = self.roles.get(&tenure.role) else { return };
        let mut filters = BTreeMap::new();
        for (subsystem, conditions) in &role.conditions {
            let tests = conditions.iter().map(|one| one.test(actor, subsystem, attributes, node));
            filters.insert(subsystem.clone(), tests.collect());
        }
        self.filters.entry(actor.into()).or_default().push((tenure.from..tenure.until, filters));
    }
}
