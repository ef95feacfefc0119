//! Users, statuses, projects and times as Jira writes them.

use std::borrow::Cow;

use asof_formats::slack::markup::escaped;
use asof_policies::{Instant, Tz, folded};
use chrono::{DateTime, SecondsFormat};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::keys::id_of_name;

/// A link without the run's URL, which the response adds.
pub(super) fn link(path: impl std::fmt::Display) -> String {
    format!("/rest/api/2/{path}")
}

/// As `2026-03-14T09:30:00.000+0100`.
pub(super) fn time(at: Instant, zone: Tz) -> String {
    let local =
        DateTime::from_timestamp_micros(at.micros()).unwrap_or_default().with_timezone(&zone);
    // A page has many, and RFC 3339 is written several times as fast as a pattern.
    let mut written = local.to_rfc3339_opts(SecondsFormat::Millis, false);
    written.remove(written.len() - ":00".len());
    written
}

/// A plain text as Jira would render it.
pub(super) fn html(text: &str) -> String {
    format!("<p>{}</p>", escaped(text).replace('\n', "<br/>\n"))
}

/// A person, for clients of Server and of Cloud alike.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct User {
    #[serde(rename = "self")]
    link: String,
    name: String,
    key: String,
    account_id: String,
    display_name: String,
    /// A world has none, and clients read it.
    email_address: &'static str,
    active: bool,
}

impl User {
    pub(super) fn new(name: &str) -> Self {
        let encoded = utf8_percent_encode(name, NON_ALPHANUMERIC);
        Self {
            link: link(format_args!("user?username={encoded}")),
            name: name.into(),
            key: name.into(),
            account_id: name.into(),
            display_name: name.into(),
            email_address: "",
            active: true,
        }
    }
}

/// A status, a priority, a project or the like.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Named<'a> {
    #[serde(rename = "self")]
    link: String,
    pub(super) id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Cow<'a, str>>,
    pub(super) name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subtask: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) status_category: Option<Category>,
}

impl<'a> Named<'a> {
    /// `kind` is the id of its field.
    pub(super) fn new(kind: &str, name: Cow<'a, str>) -> Self {
        let id = id_of_name(&name).to_string();
        let resource = match kind {
            "components" => "component",
            "versions" | "fixVersions" => "version",
            other => other,
        };
        Self {
            link: link(format_args!("{resource}/{id}")),
            key: (kind == "project").then(|| name.clone()),
            subtask: (kind == "issuetype").then_some(false),
            status_category: (kind == "status").then(|| Category::of(&name)),
            id,
            name,
        }
    }
}

/// One of Jira's kinds of status.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Category {
    pub(super) id: u8,
    pub(super) key: &'static str,
    pub(super) name: &'static str,
    color_name: &'static str,
}

impl Category {
    pub(super) const UNKNOWN: Self =
        Self { id: 1, key: "undefined", name: "No Category", color_name: "medium-gray" };
    const TO_DO: Self = Self { id: 2, key: "new", name: "To Do", color_name: "blue-gray" };
    pub(super) const DONE: Self = Self { id: 3, key: "done", name: "Done", color_name: "green" };
    const IN_PROGRESS: Self =
        Self { id: 4, key: "indeterminate", name: "In Progress", color_name: "yellow" };

    /// A world does not say, so it goes by the status's name.
    pub(super) fn of(status: &str) -> Self {
        const TO_DO: &str = "open,new,to do,todo,backlog,reopened,selected for development";
        const DONE: &str = "done,closed,resolved,solved,fixed,complete,completed,released,cancelled,\
            canceled,rejected,declined,duplicate,won't do,won't fix";
        const UNDER_WAY: &str = "progress,review,testing,qa,blocked,waiting,pending,hold,escalated,\
            investigating,investigation,development";
        let (name, has) =
            (folded(status.trim()), |all: &str, one: &str| all.split(',').any(|n| n == one));
        match &name {
            name if has(TO_DO, name) => Self::TO_DO,
            name if has(DONE, name) => Self::DONE,
            name if name.split([' ', '-', '_']).any(|word| has(UNDER_WAY, word)) => {
                Self::IN_PROGRESS
            }
            _ => Self::UNKNOWN,
        }
    }

    /// Whether it is known that work remains.
    pub(super) fn is_open(self) -> bool {
        [Self::TO_DO, Self::IN_PROGRESS].contains(&self)
    }

    /// By which JQL may name it.
    pub(super) fn names(self) -> [Cow<'static, str>; 3] {
        [self.name.into(), self.key.into(), self.id.to_string().into()]
    }
}
