//! What a run's checks read, and which other runs' writes it has met.

use std::collections::BTreeSet;

use asof_data::{Observation, WatchList};
use asof_policies::{ArtifactId, GateMode, RunId};

use super::{participant::Participant, state::Namespace};
use crate::{Search, View, layer::WrittenRecord};

impl Namespace {
    pub fn observe(&self, participant: &Participant, watch: &WatchList) -> Observation {
        let view = self.view(participant);
        let queries =
            self.participants.get(&participant.ordinal).map(|state| state.queries.clone());
        let mut observation =
            Observation { queries: queries.unwrap_or_default(), ..Observation::default() };
        let mut writers = BTreeSet::new();
        for (id, names) in &watch.records {
            if let Some(written) = self.layer.get(id) {
                writers.extend(names.iter().filter_map(|name| written.writer_of(name)));
                writers.extend(&written.deleted_by);
            }
            if let Some(visible) = view.state(id) {
                let mut fields = visible.fields.to_map();
                fields.retain(|name, _| names.contains(name));
                observation.records.insert(id.clone(), fields);
            }
        }
        let records =
            self.participants.get(&participant.ordinal).into_iter().flat_map(|p| &p.changes.0);
        for (id, changed) in records {
            let Some(change) = changed.change(id, view.state(id).map(|visible| visible.fields))
            else {
                continue;
            };
            let counted = changed.created && watch.subsystems.contains_key(&changed.subsystem);
            if let Some(written) = self.layer.get(id).filter(|_| watch.everything || counted) {
                writers.extend(change.fields.keys().filter_map(|name| written.writer_of(name)));
                writers.extend(&written.deleted_by);
            }
            observation.changes.push(change);
        }
        writers.remove(&participant.run);
        observation.exposed_to = writers.into_iter().cloned().collect();
        observation
    }

    /// The other runs whose writes shape what a fetch of `id` gives.
    pub fn exposure_of_fetch(
        &self,
        participant: &Participant,
        id: &str,
        gate: GateMode,
    ) -> BTreeSet<RunId> {
        self.exposure(participant, self.layer.get_with_id(id), |view, id| {
            view.fetch(id, gate).is_ok()
        })
    }

    /// The other runs that wrote to a record that the search finds, or would find but for them.
    pub fn exposure_of_search(
        &self,
        participant: &Participant,
        search: &Search,
        gate: GateMode,
    ) -> BTreeSet<RunId> {
        self.exposure(participant, self.layer.iter(), |view, id| {
            view.fetch(id, gate).is_ok_and(|visible| search.matches(&visible).is_some())
        })
    }

    fn exposure<'a>(
        &'a self,
        participant: &Participant,
        written: impl IntoIterator<Item = (&'a ArtifactId, &'a WrittenRecord)>,
        meets: impl Fn(View<'_>, &str) -> bool,
    ) -> BTreeSet<RunId> {
        let mut runs = BTreeSet::new();
        // No other run has been here. One that finds what a reset left behind makes no call.
        if self.joined == 1 {
            return runs;
        }
        for (id, written) in written {
            let mut others = written.writers();
            others.remove(&participant.run);
            let views = [self.view(participant), self.world.view(&participant.viewpoint)];
            if !others.is_empty() && views.into_iter().any(|view| meets(view, id)) {
                runs.extend(others.into_iter().cloned());
            }
        }
        runs
    }
}
