//! An issue as Jira writes it, with the fields and expansions that were asked for.

use std::{borrow::Cow, collections::BTreeSet};

use asof_data::value;
use asof_formats::jira::{FIELDS, Field, Shape};
use asof_gateway::{Reader, Reply};
use asof_policies::same_name;
use asof_sim_services::VisibleRecord;
use asof_trace::Detail;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{
    changelog::{History, resolved_at},
    comments::{Comment, CommentPage},
    fields::{DERIVED, category, creator, is_custom, value_of},
    keys::{issue_id, key_of, project_of},
    values::{Named, User, html, link, time},
};
use crate::{
    arguments::{Args, unsupported},
    memory,
    source::{Source, text_of},
};

/// An issue is read whole with each of these that it has, and its comments.
const ESSENTIAL: [&str; 8] =
    ["summary", "description", "issuetype", "status", "priority", "assignee", "reporter", "labels"];

/// Lists that a world lacks, and that clients loop over without a check.
const ALWAYS_EMPTY: [&str; 3] = ["issuelinks", "subtasks", "attachment"];

const UNSUPPORTED_EXPANSIONS: [&str; 4] =
    ["editmeta", "operations", "schema", "versionedRepresentations"];

/// A request's `fields` and `expand`.
pub(super) struct Wanted {
    all: bool,
    /// All but the comments.
    navigable: bool,
    named: BTreeSet<String>,
    excluded: BTreeSet<String>,
    expand: Vec<String>,
}

impl Wanted {
    /// `default` stands in for `fields` if that names none to include.
    pub(super) fn of(args: &Args, default: &str) -> Reply<Self> {
        let expand = args.list("expand");
        if let Some(name) =
            expand.iter().find(|name| UNSUPPORTED_EXPANSIONS.contains(&name.as_str()))
        {
            return Err(unsupported(format!("`expand={name}`")));
        }
        let (excluded, mut named): (BTreeSet<_>, _) =
            args.list("fields").into_iter().partition(|f| f.starts_with('-'));
        named.extend(named.is_empty().then(|| default.to_owned()));
        Ok(Self {
            all: named.contains("*all"),
            navigable: named.contains("*navigable"),
            excluded: excluded.iter().map(|name| name[1..].to_owned()).collect(),
            named,
            expand,
        })
    }

    fn has(&self, id: &str) -> bool {
        (self.all || (self.navigable && id != "comment") || self.named.contains(id))
            && !self.excluded.contains(id)
    }

    fn expands(&self, name: &str) -> bool {
        self.expand.iter().any(|one| one == name)
    }

    /// The labels of the system fields, if they were asked for.
    pub(super) fn names(&self) -> Option<Value> {
        let stored = FIELDS.iter().map(|field| (field.id, field.label));
        let all = stored.chain(DERIVED.map(|[id, label, ..]| (id, label)));
        self.expands("names").then(|| all.filter(|(id, _)| self.has(id)).collect())
    }
}

/// An issue in a reply.
#[derive(Serialize)]
pub(super) struct Issue<'a> {
    id: String,
    #[serde(rename = "self")]
    link: String,
    key: Cow<'a, str>,
    #[serde(serialize_with = "as_map")]
    fields: Vec<(&'a str, FieldValue<'a>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changelog: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transitions: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) names: Option<Value>,
    #[serde(rename = "renderedFields", skip_serializing_if = "Option::is_none")]
    rendered: Option<Value>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum FieldValue<'a> {
    Text(Option<Cow<'a, str>>),
    Texts(Vec<Cow<'a, str>>),
    Named(Option<Named<'a>>),
    NamedList(Vec<Named<'a>>),
    User(Option<User>),
    Comments(CommentPage<'a>),
    Custom(&'a Value),
}

fn as_map<S: Serializer>(
    fields: &[(&str, FieldValue<'_>)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, value)| (name, value)))
}

impl<'a> FieldValue<'a> {
    fn new(field: &Field, stored: Option<&'a Value>, issue: &VisibleRecord<'_>) -> Self {
        let named = |name| {
            let mut named = Named::new(field.id, name);
            named.status_category = named.status_category.and_then(|_| category(issue));
            named
        };
        match field.shape {
            Shape::Text | Shape::Date => Self::Text(text_of(stored)),
            Shape::Labels => Self::Texts(value::texts(stored)),
            Shape::Named => Self::Named(text_of(stored).map(named)),
            Shape::NamedList => {
                Self::NamedList(value::texts(stored).into_iter().map(named).collect())
            }
            Shape::User => Self::User(text_of(stored).as_deref().map(User::new)),
        }
    }
}

impl<'a> Issue<'a> {
    /// Notes in the call's outcome how much of the record this shows.
    pub(super) fn show(
        record: &VisibleRecord<'a>,
        wanted: &Wanted,
        source: &Source<'a>,
        reader: &mut Reader<'_>,
    ) -> Self {
        let (mut fields, mut texts) = (Vec::new(), Vec::new());
        for (field, stored) in FIELDS.iter().map(|field| (field, value_of(field, record))) {
            if wanted.has(field.id) {
                fields.push((field.id, FieldValue::new(field, stored, record)));
                texts.extend(value::texts(stored));
            }
        }
        let date = |at: Option<_>| FieldValue::Text(at.map(|at| time(at, source.zone()).into()));
        for [id, ..] in DERIVED.into_iter().filter(|[id, ..]| wanted.has(id)) {
            let value = match id {
                "project" => {
                    let key = project_of(record.id, source.subsystem);
                    FieldValue::Named(Some(Named::new(id, key.into())))
                }
                "creator" => FieldValue::User(creator(record, source).as_deref().map(User::new)),
                "created" => date(Some(record.created)),
                "updated" => date(Some(record.updated)),
                "resolutiondate" => date(resolved_at(record, source)),
                _ => {
                    let all = Comment::all(record, source);
                    texts.extend(
                        all.iter().filter(|one| one.record.is_none()).map(|one| one.text.clone()),
                    );
                    let comments =
                        all.iter().map(|one| one.show(record.id, source, reader)).collect();
                    FieldValue::Comments(CommentPage {
                        start_at: 0,
                        max_results: all.len(),
                        total: all.len(),
                        comments,
                    })
                }
            };
            fields.push((id, value));
        }
        for (name, value) in
            record.fields.iter().filter(|(name, _)| is_custom(name) && wanted.has(name))
        {
            fields.push((name, FieldValue::Custom(value)));
            texts.extend(value::texts([value]));
        }
        let is_missing = |id: &&str| wanted.has(id) && record.fields.get(id).is_none();
        let empty = ALWAYS_EMPTY.into_iter().filter(is_missing);
        fields.extend(empty.map(|id| (id, FieldValue::Texts(Vec::new()))));
        let histories = wanted.expands("changelog").then(|| History::of(record, source));
        texts.extend(histories.iter().flatten().flat_map(History::texts));
        let detail = detail(record, |id| wanted.has(id), |_| wanted.has("comment"), reader);
        reader.show(record, detail, texts);

        let id = issue_id(record.id).to_string();
        Self {
            link: link(format_args!("issue/{id}")),
            id,
            key: key_of(record.id),
            fields,
            changelog: histories.map(|all| {
                json!({"startAt": 0, "maxResults": all.len(), "total": all.len(), "histories": all})
            }),
            transitions: wanted.expands("transitions").then(|| transitions(record, source)),
            names: None,
            rendered: wanted.expands("renderedFields").then(|| rendered(record, wanted)),
        }
    }
}

/// How much of the issue the run has read, with a reply that holds these fields and comments.
pub(super) fn detail(
    issue: &VisibleRecord<'_>,
    has_field: impl Fn(&str) -> bool,
    has_comment: impl Fn(u64) -> bool,
    reader: &mut Reader<'_>,
) -> Detail {
    let is_lacking = |field: &Field| {
        ESSENTIAL.contains(&field.id) && !has_field(field.id) && value_of(field, issue).is_some()
    };
    // A comment's part is its id, and those of fields count down from the other end.
    let fields = FIELDS.iter().zip((0..=u64::MAX).rev()).filter(|(field, _)| is_lacking(field));
    let comments = Comment::items(issue).map(|(id, _)| id).filter(|id| !has_comment(*id));
    memory::detail_without(
        reader.local(),
        issue.id,
        fields.map(|(_, part)| part).chain(comments).collect(),
    )
}

fn rendered(issue: &VisibleRecord<'_>, wanted: &Wanted) -> Value {
    let fields = FIELDS.iter().filter(|field| field.is_document() && wanted.has(field.id));
    fields
        .map(|field| (field.id, text_of(value_of(field, issue)).map(|text| html(&text))))
        .collect()
}

/// The statuses that the service's workflow lets the issue move to.
pub(super) fn next_statuses<'a>(issue: &VisibleRecord<'_>, source: &Source<'a>) -> Vec<&'a str> {
    let status = text_of(issue.fields.get("status")).unwrap_or_default();
    let mut next =
        source.service().map(|service| service.states_after("status", &status)).unwrap_or_default();
    next.retain(|next| !same_name(next, &status));
    next
}

/// A transition has the name and the id of the status that it leads to.
pub(super) fn transitions(issue: &VisibleRecord<'_>, source: &Source<'_>) -> Vec<Value> {
    let may_write = source.view.viewpoint().write(source.subsystem).is_ok();
    let statuses = next_statuses(issue, source).into_iter().filter(|_| may_write);
    let statuses = statuses.map(|status| Named::new("status", status.into()));
    statuses.map(|to| json!({"id": to.id, "name": to.name, "to": to})).collect()
}
