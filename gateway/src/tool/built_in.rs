//! The tools that every world has, and the tool for a service's verb.

use asof_policies::Subsystem;
use asof_sim_services::{Action, Kind, Param, Params, Verb};

use super::{Does, Tool};

fn text(name: &str, description: &str) -> Param {
    Param::optional(name, Kind::String, description)
}

fn artifact_id() -> Param {
    Param::required("artifact_id", Kind::String, "The record's id.")
}

fn operation_id() -> Param {
    Param::required("operation_id", Kind::String, "The id that the write returned.")
}

fn idempotency_key() -> Param {
    text("idempotency_key", "Repeat a write with the same key, and it is done only once.")
}

fn object(name: &str, description: &str) -> Param {
    Param::required(name, Kind::Object(Params::default()), description)
}

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "get_brief",
            Does::Brief,
            "Get your task, your role and the form of the answer.",
            vec![],
        ),
        Tool::new(
            "fetch_artifact",
            Does::Fetch,
            "Read one record, with the events that are written down in it. Ids that an event lists \
             under `unavailable` are out of bounds: do not fetch them.",
            vec![artifact_id()],
        ),
        Tool::new(
            "search_artifacts",
            Does::Search,
            "Find records. A hit holds every word of the query, in its own fields or in one of its \
             events. Title matches come first, then the newest. Follow `next_cursor` for the rest.",
            vec![
                text(
                    "query",
                    "Words, ids, event types or \"quoted phrases\". Empty matches everything.",
                ),
                text("artifact_type", "One of your subsystems. Leave it out to search them all."),
                text("actor", "Only records with an event that this person took part in."),
                text("from_date", "Earliest date or time, such as 2026-03-14."),
                text("to_date", "Latest date or time. A date takes in the whole day."),
                Param::optional(
                    "limit",
                    Kind::Integer,
                    "Hits per page: 10 by default, at most 50.",
                ),
                text(
                    "cursor",
                    "The `next_cursor` of the page before, with the same query and filters.",
                ),
            ],
        ),
        Tool::new(
            "submit_answer",
            Does::Submit,
            "Give your final answer. This ends the run.",
            vec![object("answer", "The answer, in the form that the brief gives.")],
        ),
        Tool::new(
            "create_artifact",
            Does::Create,
            "Create a record. It shows once its operation has succeeded.",
            vec![
                Param::required("artifact_type", Kind::String, "The subsystem to create it in."),
                object("fields", "The record's fields."),
                idempotency_key(),
            ],
        ),
        Tool::new(
            "update_artifact",
            Does::Update,
            "Change a record's fields. The change shows once its operation has succeeded.",
            vec![
                artifact_id(),
                object("fields", "The fields to set. null removes one."),
                idempotency_key(),
            ],
        ),
        Tool::new(
            "delete_artifact",
            Does::Delete,
            "Delete a record. It is gone once its operation has succeeded.",
            vec![artifact_id(), idempotency_key()],
        ),
        Tool::new(
            "get_operation",
            Does::GetOperation,
            "Get a write's status: pending, succeeded, failed or cancelled.",
            vec![operation_id()],
        ),
        Tool::new(
            "cancel_operation",
            Does::CancelOperation,
            "Try to cancel a pending write. The status tells whether that worked.",
            vec![operation_id()],
        ),
        Tool::new(
            "wait",
            Does::Wait,
            "Let time pass: for some seconds, until an operation has ended, or, given both, until \
             whichever comes first.",
            vec![
                Param::optional("seconds", Kind::Number, "How long to wait."),
                Param { required: false, ..operation_id() },
            ],
        ),
    ]
}

pub(super) fn verb(subsystem: &Subsystem, verb: &Verb) -> Tool {
    let target = (verb.action != Action::Create).then(artifact_id);
    let params = target.into_iter().chain(verb.args.0.clone()).chain([idempotency_key()]);
    let does = Does::Verb { subsystem: subsystem.clone(), verb: verb.name.clone() };
    Tool::new(&format!("{subsystem}_{}", verb.name), does, &verb.description, params.collect())
}
