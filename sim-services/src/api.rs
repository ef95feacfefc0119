//! The `api` key of a subsystem: the vendor in whose shape it is served too.

use asof_policies::Subsystem;

use crate::{Artifact, Config, source::Problems};

/// The number in the key of the first issue that is created in a project, as in `OPS-9000001`.
pub(crate) const FIRST_NEW_KEY: u64 = 9_000_001;
const LAST_NEW_KEY: u64 = 9_999_999;

/// A vendor's REST API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Api {
    Slack,
    Jira,
}

impl Api {
    pub(crate) const ALL: [(&str, Self); 2] = [("slack", Self::Slack), ("jira", Self::Jira)];

    /// As a config writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Slack => "slack",
            Self::Jira => "jira",
        }
    }

    /// The built-in service whose records and verbs it expects.
    pub fn service(self) -> &'static str {
        match self {
            Self::Slack => "chat",
            Self::Jira => "tickets",
        }
    }

    /// The fields that a [`Selection`](crate::Selection) of its records may name.
    pub fn indexed_fields(self) -> &'static [&'static str] {
        match self {
            Self::Slack => &["channel", "thread"],
            Self::Jira => {
                &["status", "type", "priority", "assignee", "reporter", "labels", "ticket"]
            }
        }
    }
}

impl Config {
    /// The subsystem that is served in this shape, if one is.
    pub fn served_as(&self, api: Api) -> Option<&Subsystem> {
        self.subsystems.iter().find(|(_, config)| config.api == Some(api)).map(|(name, _)| name)
    }

    /// Reports the records whose ids a run could give to a new issue.
    pub(crate) fn check_reserved_keys(&self, artifacts: &[Artifact], problems: &Problems) {
        let Some(jira) = self.served_as(Api::Jira) else { return };
        for Artifact { id, place, .. } in artifacts.iter().filter(|one| one.subsystem == *jira) {
            let key = id.rsplit_once('-').filter(|(project, _)| !project.contains('-'));
            let number = key.and_then(|(_, number)| number.parse().ok());
            if number.is_some_and(|number| (FIRST_NEW_KEY..=LAST_NEW_KEY).contains(&number)) {
                problems.error(
                    place,
                    format!("the id `{id}` has a number from {FIRST_NEW_KEY} to {LAST_NEW_KEY}"),
                    "with `api: jira`, such keys are kept for the issues that runs create",
                );
            }
        }
    }
}
