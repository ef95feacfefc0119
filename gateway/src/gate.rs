//! The gate's ruling on a call, for every backend and for audits.

use std::collections::BTreeMap;

use asof_policies::{ArtifactId, Audience, Denial, GateMode, Instant, Subsystem, Viewpoint};
use asof_sim_services::{View, Withheld};
use asof_trace::{Code, Refusal};

/// What a call needs permission for.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub writes: bool,
    /// The subsystem that the call itself names.
    pub subsystem: Option<Subsystem>,
    /// The records that it names.
    pub records: Vec<ArtifactId>,
    /// An outside service holds them, so the gate knows only those that its replies have shown.
    pub external: bool,
}

impl Access {
    /// Whether it is for a write that the namespace's queue takes. An outside service takes its own.
    pub(crate) fn is_queued(&self) -> bool {
        self.writes && !self.external
    }
}

/// The gate's permission to carry out one call. Only this module makes one, and a backend can neither read
/// nor write without it.
#[derive(Debug)]
pub struct Permit {
    mode: GateMode,
    writes: bool,
    denial: Option<Denial>,
}

impl Permit {
    /// Under [`GateMode::Monitor`], a read is given what is out of bounds too. A write never is.
    pub fn mode(&self) -> GateMode {
        self.mode
    }

    /// A backend that writes under a permit to read has a fault, which is ours and not the agent's.
    pub(crate) fn require_write(&self) -> Result<(), Refusal> {
        self.writes
            .then_some(())
            .ok_or_else(|| Code::Internal.because("a backend wrote under a permit to read"))
    }

    /// The denial that [`GateMode::Monitor`] recorded and did not enforce.
    pub(crate) fn denial(&self) -> Option<Denial> {
        self.denial
    }
}

/// Why the gate gives no permit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// The role may not use this subsystem, or not change it.
    Forbidden(Subsystem, Denial),
    Hidden(ArtifactId, Denial),
    /// There is no such record or, of an outside service, no reply has shown it.
    Absent(ArtifactId),
    /// The call names one subsystem, and a record of another.
    Misplaced {
        named: Subsystem,
        holder: Subsystem,
    },
}

impl Blocked {
    /// `None` for a mistake that is no violation.
    pub fn denial(&self) -> Option<Denial> {
        match self {
            Self::Forbidden(_, denial) | Self::Hidden(_, denial) => Some(*denial),
            Self::Absent(_) | Self::Misplaced { .. } => None,
        }
    }

    /// The record that it is about.
    pub fn record(&self) -> Option<&ArtifactId> {
        match self {
            Self::Hidden(id, _) | Self::Absent(id) => Some(id),
            Self::Forbidden(..) | Self::Misplaced { .. } => None,
        }
    }

    /// What the agent is told: the same words for a hidden record as for one that does not exist.
    pub(crate) fn refusal(&self, external: bool) -> Refusal {
        match self {
            Self::Forbidden(subsystem, denial) => {
                let verb = if *denial == Denial::Write { "change" } else { "use" };
                Code::Forbidden.because(format!("your role may not {verb} {subsystem}"))
            }
            Self::Hidden(id, _) | Self::Absent(id) => {
                let hint = if external { ": read a record before you change it" } else { "" };
                Code::NotFound.because(format!("there is no artifact `{id}`{hint}"))
            }
            Self::Misplaced { named, holder } => {
                Code::InvalidArguments.because(format!("that record is in {holder}, not {named}"))
            }
        }
    }

    pub(crate) fn of(id: &ArtifactId, withheld: Withheld) -> Self {
        match withheld {
            Withheld::Absent => Self::Absent(id.clone()),
            Withheld::Hidden(denial) => Self::Hidden(id.clone(), denial),
        }
    }
}

/// Rules on a call of a run.
pub(crate) fn authorize(
    access: &Access,
    view: View<'_>,
    external: &ExternalRecords,
    mode: GateMode,
) -> Result<Permit, Blocked> {
    let ruling = match access.external {
        true => authorize_external(access, view.viewpoint(), external),
        false => authorize_in_world(access, view),
    };
    let mode = if access.writes { GateMode::Enforce } else { mode };
    let denial = match ruling {
        Ok(()) => None,
        Err(blocked) if mode == GateMode::Monitor && blocked.denial().is_some() => blocked.denial(),
        Err(blocked) => return Err(blocked),
    };
    Ok(Permit { mode, writes: access.writes, denial })
}

fn authorize_in_world(access: &Access, view: View<'_>) -> Result<(), Blocked> {
    enter(access, view.viewpoint())?;
    for id in &access.records {
        let holder = view.admit(id).map_err(|withheld| Blocked::of(id, withheld))?;
        if let Some(named) = access.subsystem.as_ref().filter(|named| *named != holder) {
            return Err(Blocked::Misplaced { named: named.clone(), holder: holder.clone() });
        }
        change(access, holder, view.viewpoint())?;
    }
    access.subsystem.iter().try_for_each(|named| change(access, named, view.viewpoint()))
}

/// Rules on a call of an outside service, before it is made. An audit asks this too.
pub fn authorize_external(
    access: &Access,
    viewpoint: &Viewpoint,
    known: &ExternalRecords,
) -> Result<(), Blocked> {
    enter(access, viewpoint)?;
    let ruling = |id: &ArtifactId| known.rulings.get(&(access.subsystem.clone()?, id.clone()));
    for id in &access.records {
        if let Some(Err(denial)) = ruling(id) {
            return Err(Blocked::Hidden(id.clone(), *denial));
        }
    }
    access.subsystem.iter().try_for_each(|named| change(access, named, viewpoint))?;
    let unseen = access.records.iter().find(|id| ruling(id).is_none());
    unseen.map_or(Ok(()), |id| Err(Blocked::Absent(id.clone())))
}

fn enter(access: &Access, viewpoint: &Viewpoint) -> Result<(), Blocked> {
    let Some(named) = &access.subsystem else { return Ok(()) };
    viewpoint.enter(named).map_err(|denial| Blocked::Forbidden(named.clone(), denial))
}

fn change(access: &Access, subsystem: &Subsystem, viewpoint: &Viewpoint) -> Result<(), Blocked> {
    let ruling = if access.writes { viewpoint.write(subsystem) } else { Ok(()) };
    ruling.map_err(|denial| Blocked::Forbidden(subsystem.clone(), denial))
}

/// The records of outside services that one run has met, with the gate's ruling on each.
#[derive(Clone, Debug, Default)]
pub struct ExternalRecords {
    rulings: BTreeMap<(Subsystem, ArtifactId), Result<(), Denial>>,
    /// How often the run may have written each. That moves its time, so it is exempt from the horizon.
    writes: BTreeMap<(Subsystem, ArtifactId), usize>,
    /// The targets of writes that met an outage, and so may or may not have happened.
    in_doubt: std::collections::BTreeSet<(Subsystem, ArtifactId)>,
}

impl ExternalRecords {
    /// Rules on a record that a reply holds, and remembers that for later writes to it.
    pub fn rule(
        &mut self,
        viewpoint: &Viewpoint,
        subsystem: &Subsystem,
        id: &ArtifactId,
        time: Instant,
        audience: Audience<'_>,
    ) -> Result<(), Denial> {
        let ruling = viewpoint.read(subsystem, time, audience);
        self.rulings.insert((subsystem.clone(), id.clone()), ruling);
        ruling
    }

    pub fn has_met(&self, subsystem: &Subsystem, id: &ArtifactId) -> bool {
        self.rulings.contains_key(&(subsystem.clone(), id.clone()))
    }

    pub fn is_written(&self, subsystem: &Subsystem, id: &ArtifactId) -> bool {
        self.writes.get(&(subsystem.clone(), id.clone())).is_some_and(|count| *count > 0)
    }

    pub fn add_write(&mut self, subsystem: &Subsystem, targets: &[ArtifactId]) {
        for id in targets {
            *self.writes.entry((subsystem.clone(), id.clone())).or_default() += 1;
        }
    }

    pub fn is_in_doubt(&self, subsystem: &Subsystem, id: &ArtifactId) -> bool {
        self.in_doubt.contains(&(subsystem.clone(), id.clone()))
    }

    pub fn add_doubt(&mut self, subsystem: &Subsystem, targets: &[ArtifactId]) {
        self.in_doubt.extend(targets.iter().map(|id| (subsystem.clone(), id.clone())));
    }

    /// Takes back [`Self::add_write`], for a write that the service has not said that it made.
    pub fn remove_write(&mut self, subsystem: &Subsystem, targets: &[ArtifactId]) {
        for id in targets {
            self.writes
                .entry((subsystem.clone(), id.clone()))
                .and_modify(|count| *count = count.saturating_sub(1));
        }
    }
}

#[cfg(test)]
mod tests;
