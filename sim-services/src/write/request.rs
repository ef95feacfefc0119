//! A write as the agent asked for it, and the policy's ruling on it.

use asof_data::Action;
use asof_policies::{ArtifactId, Denial, Subsystem};
use serde_json::{Map, Value};

use crate::{View, Withheld};

/// A write as the agent asked for it.
#[derive(Clone, Debug, PartialEq)]
pub enum WriteRequest {
    Create {
        subsystem: Subsystem,
        fields: Map<String, Value>,
    },
    Update {
        target: ArtifactId,
        fields: Map<String, Value>,
    },
    Delete {
        target: ArtifactId,
    },
    Verb {
        subsystem: Subsystem,
        verb: String,
        target: Option<ArtifactId>,
        args: Map<String, Value>,
    },
}

/// Why a service does not accept a write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The target cannot be read.
    Withheld(Withheld),
    Forbidden(Subsystem, Denial),
    Invalid(String),
    /// The record's present state does not allow the write.
    Conflict(String),
}

impl WriteRequest {
    pub fn target(&self) -> Option<&ArtifactId> {
        match self {
            Self::Create { .. } => None,
            Self::Update { target, .. } | Self::Delete { target } => Some(target),
            Self::Verb { target, .. } => target.as_ref(),
        }
    }

    /// A verb counts as an update.
    pub fn action(&self) -> Action {
        match self {
            Self::Create { .. } => Action::Create,
            Self::Update { .. } | Self::Verb { .. } => Action::Update,
            Self::Delete { .. } => Action::Delete,
        }
    }

    /// The values that the agent supplied.
    pub fn fields(&self) -> Option<&Map<String, Value>> {
        match self {
            Self::Create { fields, .. } | Self::Update { fields, .. } => Some(fields),
            Self::Verb { args, .. } => Some(args),
            Self::Delete { .. } => None,
        }
    }

    /// The subsystem that the call itself names.
    pub fn subsystem(&self) -> Option<&Subsystem> {
        match self {
            Self::Create { subsystem, .. } | Self::Verb { subsystem, .. } => Some(subsystem),
            Self::Update { .. } | Self::Delete { .. } => None,
        }
    }
}

impl View<'_> {
    /// The gate's ruling on a write, and the subsystem it would change. Always enforced.
    pub(super) fn authorize_write(&self, request: &WriteRequest) -> Result<Subsystem, Rejection> {
        let forbidden = |name: &Subsystem, denial| Rejection::Forbidden(name.clone(), denial);
        if let Some(named) = request.subsystem() {
            self.viewpoint.enter(named).map_err(|denial| forbidden(named, denial))?;
        }
        let holder = request.target().map(|id| self.admit(id)).transpose();
        let subsystem = match (holder.map_err(Rejection::Withheld)?, request.subsystem()) {
            (Some(holder), Some(named)) if holder != named => {
                return Err(Rejection::Invalid(format!("that record is in {holder}, not {named}")));
            }
            (Some(subsystem), _) | (None, Some(subsystem)) => subsystem,
            (None, None) => return Err(Rejection::Withheld(Withheld::Absent)),
        };
        self.viewpoint.write(subsystem).map_err(|denial| forbidden(subsystem, denial))?;
        Ok(subsystem.clone())
    }
}
