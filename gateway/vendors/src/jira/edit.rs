//! A request's `fields` and `update`, as changes to a record.

use std::borrow::Cow;

use asof_data::{text, value};
use asof_formats::jira::{Field, Shape};
use asof_gateway::Reply;
use asof_policies::same_name;
use asof_sim_services::VisibleRecord;
use asof_trace::Code;
use serde_json::{Map, Value, json};

use super::{
    fields::{error, is_custom},
    keys::id_of_name,
    metadata::names_of,
    version_3::NO_DOCUMENT,
};
use crate::{
    arguments::{Args, unsupported},
    source::Source,
};

const MAX_SUMMARY_CHARACTERS: usize = 255;
/// Jira's default for `jira.text.field.character.limit`.
const MAX_TEXT_CHARACTERS: usize = 32_767;
/// Of the operations under `update`, for one field.
const MAX_OPERATIONS: usize = 100;

/// What a request sets and adds.
#[derive(Default)]
pub(super) struct Edit {
    /// By the record's names for them. `null` removes one.
    pub(super) fields: Map<String, Value>,
    pub(super) comments: Vec<String>,
}

impl Edit {
    /// `issue` is `None` for one that is being created.
    pub(super) fn of(
        args: &Args,
        issue: Option<&VisibleRecord<'_>>,
        source: &Source<'_>,
    ) -> Reply<Self> {
        let part = |name: &str| match args.get(name) {
            None => Ok(None),
            Some(Value::Object(part)) => Ok(Some(part)),
            Some(_) => Err(Code::InvalidArguments.because(format!("`{name}` must be an object"))),
        };
        let mut edit = Self::default();
        for (id, given) in part("fields")?.into_iter().flatten() {
            let is_own_name =
                id == "reporter" && Self::user(id, given, source)? == **source.actor();
            // The service sets the reporter. Clients must name a type, which a service need not have.
            let is_moot = issue.is_none()
                && (is_own_name || (id == "issuetype" && stored_name(id, None, source).is_err()));
            if !is_moot {
                edit.fields.insert(stored_name(id, issue, source)?, read(id, given, source)?);
            }
        }
        for (id, operations) in part("update")?.into_iter().flatten() {
            let operations = operations.as_array().filter(|all| all.len() <= MAX_OPERATIONS);
            let wrong = || error(id, format!("Give a list of up to {MAX_OPERATIONS} operations."));
            for operation in operations.ok_or_else(wrong)? {
                let (verb, operand) =
                    operation.as_object().and_then(|one| one.iter().next()).ok_or_else(wrong)?;
                edit.apply(id, verb, operand, issue, source)?;
            }
        }
        Ok(edit)
    }

    fn apply(
        &mut self,
        id: &str,
        verb: &str,
        operand: &Value,
        issue: Option<&VisibleRecord<'_>>,
        source: &Source<'_>,
    ) -> Reply<()> {
        let is_list = Field::by_id(id)
            .is_some_and(|field| [Shape::Labels, Shape::NamedList].contains(&field.shape));
        if (verb, id) == ("add", "comment") {
            self.comments.push(Self::comment(operand)?);
            return Ok(());
        } else if verb != "set" && !(is_list && ["add", "remove"].contains(&verb)) {
            return Err(unsupported(format!("the operation `{verb}` on `{id}`")));
        }
        let name = stored_name(id, issue, source)?;
        let value = if verb == "set" {
            read(id, operand, source)?
        } else {
            let operand = read(id, &json!([operand]), source)?;
            let mut named = value::texts([&operand]);
            let mut items =
                value::texts(self.fields.get(&name).or_else(|| issue?.fields.get(&name)));
            items.retain(|item| verb == "add" || !named.contains(item));
            named.retain(|one| verb == "add" && !items.contains(one));
            items.extend(named);
            json!((!items.is_empty()).then_some(items))
        };
        self.fields.insert(name, value);
        Ok(())
    }

    /// The text of `{"body": …}`.
    pub(super) fn comment(given: &Value) -> Reply<String> {
        // Ignoring either would show the comment to people whom it was kept from.
        let is_given =
            |name: &&str| given.get(name).is_some_and(|part| !value::texts([part]).is_empty());
        if let Some(name) = ["visibility", "properties"].into_iter().find(is_given) {
            return Err(unsupported(format!("a comment's `{name}`")));
        }
        let body = long_text("comment", given.get("body").unwrap_or(&Value::Null))?;
        body.map(Into::into).ok_or_else(|| error("comment", "Comment body can not be empty!"))
    }

    /// The actor that `{"name": …}` or `{"accountId": …}` names, or `null` for nobody.
    pub(super) fn user(field: &str, given: &Value, source: &Source<'_>) -> Reply<Value> {
        let keys = ["name", "accountId", "key", "id"];
        if given.is_object() && keys.iter().all(|key| given.get(key).is_none()) {
            return Err(error(field, "Give the user's 'name' or 'accountId', or null for nobody."));
        }
        let named = keys.iter().find_map(|key| value::text(given.get(key)?));
        // -1 is the project's default assignee, and no project has one.
        let Some(name) = named.or(value::text(given)).filter(|name| !["", "-1"].contains(&&**name))
        else {
            return Ok(Value::Null);
        };
        let missing = || error(field, format!("User '{}' does not exist.", text::clip(&name, 80)));
        Ok(json!(source.user(&name).ok_or_else(missing)?))
    }
}

/// The record's name for a field that may be set. A hidden one is refused like one that the service lacks.
fn stored_name(id: &str, issue: Option<&VisibleRecord<'_>>, source: &Source<'_>) -> Reply<String> {
    let has = |name: &str| issue.is_some_and(|issue| issue.fields.get(name).is_some());
    let name = match Field::by_id(id) {
        Some(field) if ["status", "reporter"].contains(&field.id) => None,
        Some(field) if field.shape == Shape::Text && has(id) && !has(field.stored) => Some(id),
        Some(field) => Some(field.stored),
        None => is_custom(id).then_some(id),
    };
    let is_declared = |name: &str| {
        source.service().is_some_and(|one| one.field_names().any(|known| known == name))
    };
    let name = name.filter(|name| {
        (is_declared(name) || has(name)) && !source.view.hides(source.subsystem, name)
    });
    let why = "cannot be set. It is not on the appropriate screen, or unknown.";
    name.map(Into::into).ok_or_else(|| error(id, format!("Field '{id}' {why}")))
}

/// A value as the record holds it.
fn read(id: &str, given: &Value, source: &Source<'_>) -> Reply<Value> {
    let Some(field) = Field::by_id(id) else { return Ok(given.clone()) };
    let items = || given.as_array().ok_or_else(|| error(id, "data was not an array"));
    let name = |given: &Value| {
        let by_id = || {
            let id = value::text(given.get("id")?)?;
            names_of(field, source).into_iter().find(|name| id_of_name(name).to_string() == id)
        };
        let name =
            given.get("name").unwrap_or(given).as_str().filter(|name| !name.trim().is_empty());
        let invalid = || error(id, format!("Specify a valid 'id' or 'name' for {}", field.label));
        name.map(String::from).or_else(by_id).ok_or_else(invalid)
    };
    Ok(match field.shape {
        Shape::Text if id == "summary" => {
            summary(long_text(id, given)?).map_err(|why| error(id, why))?
        }
        _ if given.is_null() => Value::Null,
        Shape::Text | Shape::Date => json!(long_text(id, given)?),
        Shape::User => Edit::user(id, given, source)?,
        // In the world's own spelling, so that a check sees the same value as from a generic tool.
        Shape::Named => {
            let name = name(given)?;
            let mut known = names_of(field, source).into_iter();
            known.find(|known| same_name(known, &name)).unwrap_or(name).into()
        }
        Shape::NamedList => items()?.iter().map(name).collect::<Reply<_>>()?,
        Shape::Labels => {
            let label = |item: &Value| match item.as_str() {
                Some(label) if !label.is_empty() && !label.contains(char::is_whitespace) => {
                    Ok(item.clone())
                }
                _ => Err(error(id, "A label is a text without spaces.")),
            };
            items()?.iter().map(label).collect::<Reply<_>>()?
        }
    })
}

fn summary(text: Option<Cow<'_, str>>) -> Result<Value, String> {
    match text.ok_or("You must specify a summary of the issue.")? {
        text if text.chars().count() > MAX_SUMMARY_CHARACTERS => {
            Err(format!("Summary must be less than {MAX_SUMMARY_CHARACTERS} characters."))
        }
        text if text.contains('\n') => {
            Err("The summary is invalid because it contains newline characters.".into())
        }
        text => Ok(text.into()),
    }
}

/// `None` if it is blank.
fn long_text<'v>(id: &str, given: &'v Value) -> Reply<Option<Cow<'v, str>>> {
    let why = match given {
        Value::Null => return Ok(None),
        Value::String(text) if text.chars().count() > MAX_TEXT_CHARACTERS => &format!(
            "The entered text is too long. It exceeds the allowed limit of {MAX_TEXT_CHARACTERS} characters."
        ),
        Value::String(text) => return Ok((!text.trim().is_empty()).then_some(text.into())),
        _ if given.get(NO_DOCUMENT).is_some() => {
            "Operation value must be an Atlassian Document (see the Atlassian Document Format)"
        }
        _ => "Operation value must be a string",
    };
    Err(error(id, why))
}
