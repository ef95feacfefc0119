//! Version 3 of the API, as a translation: it is version 2 with documents in the place of long texts.

use asof_formats::jira::{FIELDS, Field, document};
use serde_json::{Map, Value, json};

/// Wraps what should have been a document. It is refused once the gate has ruled on the request.
pub(super) const NO_DOCUMENT: &str = "not_a_document";

/// Makes a request's arguments those of version 2.
pub(super) fn translate_request(arguments: &mut Map<String, Value>) {
    arguments.get_mut("body").into_iter().for_each(to_text);
    let takes_one = |id: &str| Field::by_id(id).is_some_and(Field::is_document);
    // A custom field may be a long text too.
    let set = |id: &str, value: &mut Value| {
        if takes_one(id) || (Field::by_id(id).is_none() && document::is_document(value)) {
            to_text(value);
        }
    };
    for (id, value) in members(arguments.get_mut("fields")) {
        set(id, value);
    }
    for (id, operations) in members(arguments.get_mut("update")) {
        for operation in items(Some(operations)) {
            operation.get_mut("set").into_iter().for_each(|value| set(id, value));
            operation.pointer_mut("/add/body").into_iter().for_each(to_text);
        }
    }
}

fn to_text(value: &mut Value) {
    *value = match value.take() {
        Value::Null => Value::Null,
        // An account's id is its actor's name.
        given if document::is_document(&given) => {
            document::plain(&given, &|id| Some(id.into())).into()
        }
        other => json!({NO_DOCUMENT: other}),
    };
}

/// Makes a reply of version 2 one of version 3. `name` is its route's.
pub(super) fn translate_reply(name: &str, reply: &mut Value, is_user: &dyn Fn(&str) -> bool) {
    let to_document = |value: Option<&mut Value>| {
        if let Some(value) = value
            && let Some(text) = value.as_str()
        {
            *value = document::of_plain(text, is_user);
        }
    };
    let comments =
        |page: Option<&mut Value>| items(page).for_each(|one| to_document(one.get_mut("body")));
    let issue = |issue: &mut Value| {
        for field in FIELDS.iter().filter(|field| field.is_document()) {
            to_document(issue.get_mut("fields").and_then(|fields| fields.get_mut(field.id)));
        }
        comments(issue.pointer_mut("/fields/comment/comments"));
        // Cloud puts the latest change first.
        if let Some(Value::Array(histories)) = issue.pointer_mut("/changelog/histories") {
            histories.reverse();
        }
    };
    match name {
        "get_issue" => issue(reply),
        "search" | "search_jql" => items(reply.get_mut("issues")).for_each(issue),
        "list_comments" => comments(reply.get_mut("comments")),
        "get_comment" | "add_comment" => to_document(reply.get_mut("body")),
        "project_issue_types" => reply["issueTypes"] = reply["values"].clone(),
        "server_info" => reply["deploymentType"] = "Cloud".into(),
        _ => {}
    }
}

fn members(object: Option<&mut Value>) -> impl Iterator<Item = (&String, &mut Value)> {
    object.and_then(Value::as_object_mut).into_iter().flatten()
}

fn items(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten()
}
