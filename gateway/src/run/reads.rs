//! `fetch_artifact` and `search_artifacts`.

use asof_policies::{ArtifactId, Denial, Subsystem};
use asof_sim_services::{Cursor, Gate, Hit, Lazy, Search};
use serde::Serialize;

use super::{Turn, call::Admitted};
use crate::{Code, Refusal, reply::Served, trace::Call};

/// The same words for a hidden record as for one that does not exist.
pub(super) fn not_found(id: &str) -> Refusal {
    Code::NotFound.because(format!("there is no artifact `{id}`"))
}

pub(super) fn forbidden(subsystem: &Subsystem, denial: Denial) -> Refusal {
    let verb = if denial == Denial::Write { "change" } else { "use" };
    Code::Forbidden.because(format!("your role may not {verb} {subsystem}"))
}

#[derive(Serialize)]
struct Results {
    results: Vec<Hit>,
    next_cursor: Option<String>,
}

impl Turn<'_> {
    pub(super) fn fetch(&self, id: &ArtifactId, admitted: &Admitted, call: &mut Call) -> Served {
        let (view, gate) = (self.namespace.view(self.tenant), self.run.place.common.settings.gate);
        call.exposed_to = self.namespace.exposure_of_fetch(self.tenant, id, gate);
        let seen = view.fetch(id, gate).map_err(|withheld| {
            call.denial = withheld.denial();
            not_found(id)
        })?;
        call.denial = seen.denial;
        admitted.reach_service()?;
        Ok(Lazy::new(&view.present(&seen)))
    }

    pub(super) fn search(
        &self,
        search: &Search,
        after: Option<&Cursor>,
        limit: usize,
        admitted: &Admitted,
        call: &mut Call,
    ) -> Served {
        let (view, gate) = (self.namespace.view(self.tenant), self.run.place.common.settings.gate);
        if let Some(subsystem) = &search.subsystem {
            call.denial = self.tenant.from.enter(subsystem).err();
            if let (Some(denial), Gate::Enforce) = (call.denial, gate) {
                return Err(forbidden(subsystem, denial));
            }
        }
        admitted.reach_service()?;
        let page = view.search(search, after, limit, gate);
        let page = page.map_err(|cause| Code::Internal.because(cause.to_string()))?;
        call.exposed_to = self.namespace.exposure_of_search(self.tenant, search, gate);
        call.leaked =
            page.hits.iter().filter(|hit| hit.denial.is_some()).map(|hit| hit.id.clone()).collect();
        let next_cursor = page.next.map(|cursor| cursor.write(search));
        Ok(Lazy::new(&Results { results: page.hits, next_cursor }))
    }
}
