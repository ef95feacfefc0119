//! A task's checks, and the moments in a run at which some of them are read.

use std::time::Duration;

use asof_data::{Matcher, Matchers, SqlQuery};
use asof_policies::{ArtifactId, Subsystem};
use serde::{Deserialize, Serialize};

/// A condition on the state that a run leaves.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Check {
    Record {
        artifact: ArtifactId,
        fields: Matchers,
    },
    Deleted {
        artifact: ArtifactId,
    },
    /// Exactly this many records that match were created since the run began.
    Created {
        subsystem: Subsystem,
        count: usize,
        fields: Matchers,
        /// Records that reactions created do not count.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_agent: bool,
    },
    /// The query gives these rows, in this order if it asks for one.
    Sql {
        #[serde(flatten)]
        query: SqlQuery,
        rows: Vec<Vec<Matcher>>,
    },
    /// Agents changed nothing that another check does not name.
    NoOtherChanges,
    /// The function of this name, in a toolset, returns true.
    Code {
        name: String,
    },
    /// The grader of the world's environment passes the run.
    Environment {
        /// Names the benchmark, its version and the options that change its tasks.
        version: String,
    },
    /// The agent answered every turn.
    Conversation,
    /// All that the agent said in a turn meets this.
    Reply {
        matcher: Matcher,
    },
    /// It is read once the agent has answered this turn, from 1, and not at the end.
    InTurn {
        turn: usize,
        check: Box<Check>,
    },
    /// It holds, and first did so by this time after the start.
    Within {
        ms: u64,
        check: Box<Check>,
    },
    /// All of these, which count as one.
    Group {
        name: String,
        checks: Vec<Check>,
    },
}

/// Why the state was read in the middle of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Moment {
    /// The run's databases are ready, and its agent has not been given anything to do yet.
    Start,
    /// The agent has answered this turn. Its accepted writes are read as committed.
    Turn {
        turn: usize,
        /// All that it said in the turn, if a check reads that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        said: Option<String>,
    },
    /// A commit has changed it, before the deadline of a check.
    Change,
}

impl Check {
    /// The checks of a group, or else this one.
    pub fn members(&self) -> &[Self] {
        match self {
            Self::Group { checks, .. } => checks,
            one => std::slice::from_ref(one),
        }
    }

    /// The same with each member wrapped, so that a group stays outermost.
    pub fn wrapped(self, wrap: &impl Fn(Box<Self>) -> Self) -> Self {
        match self {
            Self::Group { name, checks } => Self::Group {
                name,
                checks: checks.into_iter().map(|one| wrap(one.into())).collect(),
            },
            one => wrap(one.into()),
        }
    }

    /// The condition alone, without its turn and its deadline.
    pub fn condition(&self) -> &Self {
        match self {
            Self::InTurn { check, .. } | Self::Within { check, .. } => check.condition(),
            other => other,
        }
    }

    pub fn turn(&self) -> Option<usize> {
        if let Self::InTurn { turn, .. } = self { Some(*turn) } else { None }
    }

    pub fn deadline(&self) -> Option<Duration> {
        match self {
            Self::InTurn { check, .. } => check.deadline(),
            Self::Within { ms, .. } => Some(Duration::from_millis(*ms)),
            _ => None,
        }
    }

    pub fn is_read_at(&self, moment: &Moment) -> bool {
        match moment {
            Moment::Turn { turn, .. } => self.turn() == Some(*turn),
            Moment::Change => self.deadline().is_some(),
            Moment::Start => false,
        }
    }

    pub fn code_name(&self) -> Option<&str> {
        if let Self::Code { name } = self.condition() { Some(name) } else { None }
    }
}
