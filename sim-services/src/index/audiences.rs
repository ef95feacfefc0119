//! Who each record is meant for, and when, so that the gate rules once on all that share a reader.

use std::{collections::HashMap, iter, slice};

use asof_data::{Event, bits::Bits};
use asof_policies::{Audience, EventType, Instant, Member, Subsystem, Viewpoint};
use serde::{Deserialize, Serialize};

use super::pieces::NEVER;
use crate::Artifact;

/// One way of being in an audience.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Reader {
    Everyone,
    /// Only the auditor.
    Nobody,
    Member(Member),
    /// The roles to which events of this type are broadcast.
    Listener(EventType),
}

/// A time in which a record is meant for a reader, in microseconds.
#[derive(Serialize, Deserialize)]
struct Grant {
    record: u32,
    from: i64,
    until: i64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Audiences(HashMap<(Subsystem, Reader), Vec<Grant>>);

impl Audiences {
    pub(super) fn of(artifacts: &[Artifact], events: &[Event]) -> Self {
        let mut grants = HashMap::<_, Vec<_>>::new();
        for (artifact, record) in artifacts.iter().zip(0..) {
            let mut until = artifact.deleted.map_or(NEVER, Instant::micros);
            for same in artifact.revisions.chunk_by(|a, b| a.visible_to == b.visible_to).rev() {
                let mut grant = |reader: Reader, since: Instant| {
                    let from = since.max(same[0].at).micros();
                    let list = grants.entry((artifact.subsystem.clone(), reader)).or_default();
                    list.push(Grant { record, from, until });
                };
                if same[0].visible_to.is_some() || artifact.referenced_by.is_some() {
                    grant(Reader::Nobody, Instant::MIN);
                }
                match (&same[0].visible_to, &artifact.referenced_by) {
                    (Some(members), _) => {
                        members
                            .iter()
                            .for_each(|one| grant(Reader::Member(one.clone()), Instant::MIN));
                    }
                    (None, Some(references)) => {
                        for event in references.iter().map(|at| &events[*at as usize]) {
                            let members = event.actors.iter().cloned().map(Member::Actor);
                            members.for_each(|one| grant(Reader::Member(one), event.at));
                            grant(Reader::Listener(event.kind.clone()), event.at);
                        }
                    }
                    (None, None) => grant(Reader::Everyone, Instant::MIN),
                }
                until = until.min(same[0].at.micros());
            }
        }
        Self(grants)
    }

    /// The records that pass every gate but the role's `where`, of `size` in all.
    pub(super) fn admitted(&self, viewpoint: &Viewpoint, size: usize) -> Bits {
        let now = viewpoint.as_of().micros();
        let open = self.0.iter().filter(|((subsystem, reader), _)| reader.is(viewpoint, subsystem));
        let grants = open.flat_map(|(_, grants)| grants);
        let current = grants.filter(|grant| grant.from <= now && now < grant.until);
        Bits::of(size, current.map(|grant| grant.record as usize))
    }
}

impl Reader {
    fn is(&self, viewpoint: &Viewpoint, subsystem: &Subsystem) -> bool {
        let admits =
            |audience: Audience<'_>| viewpoint.read(subsystem, Instant::MIN, audience).is_ok();
        match self {
            Self::Everyone => admits(Audience::Everyone),
            Self::Nobody => admits(Audience::Listed(&[])),
            Self::Member(member) => admits(Audience::Listed(slice::from_ref(member))),
            Self::Listener(kind) => {
                admits(Audience::Participants(&mut iter::once((Instant::MIN, kind, &[][..]))))
            }
        }
    }
}
