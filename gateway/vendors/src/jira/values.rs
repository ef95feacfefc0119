//! Users, statuses, projects and times as Jira writes them.

use std::borrow::Cow;

use asof_policies::{Instant, Tz, folded};
use chrono::DateTime;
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
    local.format("%Y-%m-%dT%H:%M:%S%.3f%z").to_string()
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
        Self {
            link: link(format_args!(
                "user?username={}",
                utf8_percent_encode(name, NON_ALPHANUMERIC)
            )),
            name: name.into(),
            key: name.into(),
            account_id: name.into(),
            display_name: name.into(),
            email_address: "",
            active: true,
        }
    }

    pub(super) fn active(self, active: bool) -> Self {
        Self { active, ..self }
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
    status_category: Option<Category>,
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

/// One of Jira's three kinds of status.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Category {
    pub(super) id: u8,
    pub(super) key: &'static str,
    pub(super) name: &'static str,
    color_name: &'static str,
}

impl Category {
    /// A world does not say, so it goes by the status's name.
    pub(super) fn of(status: &str) -> Self {
        let (id, key, name, color_name) = match folded(status.trim()).as_str() {
            "open"
            | "new"
            | "to do"
            | "todo"
            | "backlog"
            | "reopened"
            | "selected for development" => (2, "new", "To Do", "blue-gray"),
            "done" | "closed" | "resolved" | "solved" | "completed" | "cancelled" | "canceled"
            | "rejected" | "declined" | "won't do" => (3, "done", "Done", "green"),
            _ => (4, "indeterminate", "In Progress", "yellow"),
        };
        Self { id, key, name, color_name }
    }
}

/// Higher is more urgent. `None` for a name that is in none of the usual schemes.
pub(super) fn priority_rank(name: &str) -> Option<i64> {
    Some(match folded(name.trim()).as_str() {
        "lowest" | "trivial" | "p5" => 1,
        "low" | "minor" | "p4" => 2,
        "medium" | "normal" | "major" | "p3" => 3,
        "high" | "p2" => 4,
        "critical" | "p1" => 5,
        "highest" | "urgent" | "blocker" | "p0" => 6,
        _ => return None,
    })
}
