//! Creating, editing, assigning, commenting on, transitioning and deleting an issue.

use asof_data::{text, value};
use asof_gateway::{Reply, Request};
use asof_policies::ArtifactId;
use asof_sim_services::{Step, VisibleRecord, WriteRequest, comment_number};
use asof_trace::Code;
use serde_json::{Map, Value, json};

use super::{
    comments::Comment,
    edit::Edit,
    fields::{category, error},
    issue::next_statuses,
    keys::{self, id_of_name, issue_id},
    metadata::find_project,
    values::{Category, link},
};
use crate::{
    route::{Incoming, Write},
    source::{Source, items_of},
};

pub(super) fn create(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.write(None, written(incoming), creation(incoming, incoming.committed()))
}

fn creation(incoming: &Incoming<'_>, source: Source<'_>) -> Reply<Write> {
    incoming.args.refuse(&["transition", "properties"])?;
    let mut args = incoming.args.clone();
    let fields = args.0.get_mut("fields").and_then(Value::as_object_mut);
    let project = fields.and_then(|fields| fields.shift_remove("project")).unwrap_or_default();
    let project = value::text(project.get("key").or(project.get("id")).unwrap_or(&project));
    let project = project.and_then(|given| find_project(&source, &given));
    let project = project.ok_or_else(|| error("project", "valid project is required"))?;
    let Edit { mut fields, comments } = Edit::of(&args, None, &source)?;
    if !comments.is_empty() {
        return Err(error("comment", "A comment cannot be added while the issue is created."));
    }
    fields.retain(|_, value| !value.is_null());
    let title = fields.shift_remove("title");
    let title =
        title.ok_or_else(|| error("summary", "You must specify a summary of the issue."))?;
    let mut verb_args = json!({"title": title});
    for name in ["body", "priority", "assignee"] {
        verb_args[name] = fields.shift_remove(name).into();
    }
    let step = Step {
        further_fields: fields,
        project: Some(project),
        ..incoming.verb("create", None, verb_args)
    };
    Ok(Write {
        steps: vec![step],
        answer: Box::new(|_, _, key, _| {
            let id = issue_id(key).to_string();
            json!({"id": id, "key": key, "self": link(format_args!("issue/{id}"))})
        }),
    })
}

pub(super) fn update(incoming: &Incoming<'_>) -> Reply<Request> {
    change(incoming, |issue, source| {
        incoming.args.refuse(&["returnIssue", "properties"])?;
        let Edit { fields, comments } = Edit::of(&incoming.args, Some(issue), source)?;
        let steps =
            set(incoming, issue.id, fields).into_iter().chain(add(incoming, issue.id, &comments));
        match Vec::from_iter(steps) {
            steps if steps.is_empty() => {
                Err(Code::InvalidArguments.because("one of 'fields' or 'update' required"))
            }
            steps => Ok(unanswered(steps)),
        }
    })
}

pub(super) fn assign(incoming: &Incoming<'_>) -> Reply<Request> {
    change(incoming, |issue, source| {
        let assignee = Edit::user("assignee", &incoming.args.0.clone().into(), source)?;
        let fields = Map::from_iter([("assignee".to_owned(), assignee)]);
        Ok(unanswered(Vec::from_iter(set(incoming, issue.id, fields))))
    })
}

pub(super) fn transition(incoming: &Incoming<'_>) -> Reply<Request> {
    change(incoming, |issue, source| {
        let id = incoming.args.get("transition").and_then(|one| value::text(one.get("id")?));
        let id =
            id.ok_or_else(|| Code::InvalidArguments.because("Missing 'transition' identifier"))?;
        let mut next = next_statuses(issue, source).into_iter();
        let status = next.find(|status| id_of_name(status).to_string() == id).ok_or_else(|| {
            Code::Conflict.because(format!(
                "Transition id '{}' is not valid for this issue.",
                text::clip(&id, 40)
            ))
        })?;
        let Edit { fields, comments } = Edit::of(&incoming.args, Some(issue), source)?;
        // The fields come first, so that a reaction to the new status finds them set.
        let mut moved = incoming.verb("transition", Some(issue.id), json!({"status": status}));
        // Jira's workflows take an issue's resolution away as they reopen it.
        let reopens =
            Category::of(status).is_open() && category(issue).is_some_and(|from| !from.is_open());
        if reopens && !fields.contains_key("resolution") {
            moved.stamps.insert("resolution".into(), Value::Null);
        }
        let steps = set(incoming, issue.id, fields).into_iter().chain([moved]);
        Ok(unanswered(steps.chain(add(incoming, issue.id, &comments)).collect()))
    })
}

pub(super) fn comment(incoming: &Incoming<'_>) -> Reply<Request> {
    change(incoming, |issue, _| {
        let text = Edit::comment(&incoming.args.0.clone().into())?;
        let id = Comment::id_at(issue.id, items_of(issue.fields.get("comments")).len());
        Ok(Write {
            steps: add(incoming, issue.id, std::slice::from_ref(&text)),
            answer: Box::new(move |source, _, issue, at| {
                let author = Some((&**source.actor()).into());
                json!(
                    Comment { id, author, text: text.into(), at, record: None }
                        .body(issue, &source)
                )
            }),
        })
    })
}

pub(super) fn delete(incoming: &Incoming<'_>) -> Reply<Request> {
    change(incoming, |issue, _| {
        Ok(unanswered(vec![WriteRequest::Delete { target: issue.id.clone() }.into()]))
    })
}

fn change(
    incoming: &Incoming<'_>,
    plan: impl for<'a> FnOnce(&VisibleRecord<'a>, &Source<'a>) -> Reply<Write>,
) -> Reply<Request> {
    let source = incoming.accepted();
    let target = keys::target(source, &incoming.args.text("issue").unwrap_or_default());
    let issue = source.record(&target.id).filter(|issue| comment_number(issue.id).is_none());
    let write = issue.ok_or(target.not_found.clone()).and_then(|issue| plan(&issue, &source));
    incoming.write(Some(target), written(incoming), write)
}

fn written(incoming: &Incoming<'_>) -> Value {
    let texts = value::texts(
        ["fields", "update", "body"].iter().filter_map(|name| incoming.args.get(name)),
    );
    json!(texts)
}

/// One that Jira answers with 204.
fn unanswered(steps: Vec<Step>) -> Write {
    Write { steps, answer: Box::new(|_, _, _, _| Value::Null) }
}

fn set(incoming: &Incoming<'_>, id: &ArtifactId, fields: Map<String, Value>) -> Option<Step> {
    match fields.get("assignee") {
        _ if fields.is_empty() => None,
        Some(Value::String(_)) if fields.len() == 1 => {
            Some(incoming.verb("assign", Some(id), fields.into()))
        }
        _ => Some(WriteRequest::Update { target: id.clone(), fields }.into()),
    }
}

fn add(incoming: &Incoming<'_>, id: &ArtifactId, comments: &[String]) -> Vec<Step> {
    comments.iter().map(|text| incoming.verb("comment", Some(id), json!({"text": text}))).collect()
}
