//! Writes a model out as a world. Times get mixed offsets, so that their text sorts wrongly.

use asof_tests::{Value, World, json};

use super::{ACTORS, Career, Event, Model, ROLES, Record, State, written};

const OFFSETS: [i32; 3] = [0, 9, -7];

impl Model {
    pub(crate) fn world(&self) -> World {
        let roles = ROLES.iter().zip(&self.roles).map(|(name, role)| {
            let role = json!({
                "subsystems": role.subsystems,
                "write": role.subsystems[1..],
                "broadcast_event_types": role.broadcasts,
            });
            (*name, role)
        });
        let actors = ACTORS.into_iter().zip(self.careers.iter().map(tenures));
        let config = json!({
            "actors": actors.collect::<Value>(),
            "roles": roles.collect::<Value>(),
            "subsystems": {"tickets": {}, "wiki": {}, "mail": {"audience": "participants"}},
            "delays": {"tickets": {"latency": "3s"}, "wiki": {"latency": "50s"}},
        });
        let offsets = || OFFSETS.into_iter().cycle();
        World::new(&format!("{config:#}"))
            .artifacts(self.records.iter().zip(offsets()).map(artifact).collect::<Value>())
            .events(self.events.iter().zip(offsets()).map(event).collect::<Value>())
    }
}

fn tenures(career: &Career) -> Value {
    let until = |role: usize| json!({"role": ROLES[role], "until": written(career.change, 9)});
    let from = json!({"role": ROLES[career.after], "from": written(career.change, -7)});
    career.before.map(until).into_iter().chain([from]).collect()
}

/// Only the fields that differ from the state before.
fn changes(before: Option<&State>, state: &State) -> Value {
    let mut set = json!({"body": state.body});
    if before.map(|before| &before.title) != Some(&state.title) {
        set["title"] = json!(state.title);
    }
    if before.and_then(|before| before.visible_to.as_ref()) != state.visible_to.as_ref() {
        set["visible_to"] = json!(state.visible_to);
    }
    set
}

fn artifact((record, offset): (&Record, i32)) -> Value {
    let revisions = record.states.windows(2).map(|pair| {
        json!({"timestamp": written(pair[1].at, -offset), "set": changes(Some(&pair[0]), &pair[1])})
    });
    let deletion = record.deleted.map(|at| json!({"timestamp": written(at, 0), "deleted": true}));
    let mut artifact = changes(None, &record.states[0]);
    artifact["id"] = json!(record.id);
    artifact["subsystem"] = json!(record.subsystem);
    artifact["timestamp"] = json!(written(record.created(), offset));
    artifact["revisions"] = revisions.chain(deletion).collect();
    artifact
}

fn event((event, offset): (&Event, i32)) -> Value {
    json!({
        "id": event.id,
        "type": event.kind,
        "timestamp": written(event.at, offset),
        "actors": event.actors,
        "artifact_ids": {"tickets": event.references},
        "facts": {"about": event.fact},
        "home": event.home,
    })
}
