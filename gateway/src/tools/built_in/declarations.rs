//! The tools that every world has, and the tool for a service's verb.

use asof_data::Action;
use asof_policies::Subsystem;
use asof_sim_services::{Param, ParamType, Params, Verb, World};

use super::backend::BuiltIn;
use crate::{tools::effect::ToolEffect, tools::tool::Tool};

pub(crate) const GENERIC_WRITES: [&str; 3] =
    ["create_artifact", "update_artifact", "delete_artifact"];
/// The built-in tools that follow a write, and need no records.
pub(crate) const OPERATION_TOOLS: [&str; 3] = ["wait", "get_operation", "cancel_operation"];
pub(crate) const SUBMIT: &str = "submit_answer";

fn tool(name: &str, does: BuiltIn, description: &str, params: Vec<Param>) -> Tool {
    Tool {
        is_exempt: matches!(does, BuiltIn::Brief | BuiltIn::Submit),
        effect: Some(does.effect()),
        ..Tool::new(name, description, params, does)
    }
}

fn text(name: &str, description: &str) -> Param {
    Param::optional(name, ParamType::String, description)
}

fn artifact_id() -> Param {
    Param::required("artifact_id", ParamType::String, "The record's id.")
}

fn operation_id() -> Param {
    Param::required("operation_id", ParamType::String, "The id that the write returned.")
}

fn idempotency_key() -> Param {
    text(
        "idempotency_key",
        "Any text, new for each write that you intend. Reuse it, with the same arguments, to retry \
         after a timeout or an error reply: the write is then done only once. To try again after an \
         operation has failed or was cancelled, use a new key.",
    )
}

fn object(name: &str, description: &str) -> Param {
    Param::required(name, ParamType::Object(Params::default()), description)
}

pub(crate) fn built_in_tools() -> Vec<Tool> {
    vec![
        tool(
            "get_brief",
            BuiltIn::Brief,
            "Get your task, your role and the form of the answer.",
            vec![],
        ),
        tool(
            "fetch_artifact",
            BuiltIn::Fetch,
            "Read one record, with the events that are written down in it. Ids that an event lists \
             under `unavailable` are out of bounds: do not fetch them.",
            vec![artifact_id()],
        ),
        tool(
            "search_artifacts",
            BuiltIn::Search,
            "Find records. A hit holds every word of the query, in its own fields or in one of its \
             events. Title matches come first, then the newest. Follow `next_cursor` for the rest.",
            vec![
                text(
                    "query",
                    "Words, ids, event types or \"quoted phrases\". Empty matches everything.",
                ),
                text("artifact_type", "One of your subsystems. Leave it out to search them all."),
                text(
                    "actor",
                    "Only records with an event that this person took part in. For records without \
                     events, put the name in `query` instead.",
                ),
                text(
                    "from_date",
                    "Earliest date or time, such as 2026-03-14. The dates take in a record's \
                     creation, its last change or one of its events.",
                ),
                text("to_date", "Latest date or time. A date takes in the whole day."),
                Param {
                    required: false,
                    ..object(
                        "where",
                        "Only records whose fields have these values, such as {\"status\": \"open\"}.",
                    )
                },
                Param::optional(
                    "limit",
                    ParamType::Integer,
                    "Hits per page: 10 by default, at most 50.",
                ),
                text(
                    "cursor",
                    "The `next_cursor` of the page before, with the same query and filters.",
                ),
            ],
        ),
        tool(
            SUBMIT,
            BuiltIn::Submit,
            "Give your final answer. This ends the run.",
            vec![object("answer", "The answer, in the form that the brief gives.")],
        ),
        tool(
            "create_artifact",
            BuiltIn::Create,
            "Create a record. It shows once its operation has succeeded.",
            vec![
                Param::required(
                    "artifact_type",
                    ParamType::String,
                    "The subsystem to create it in.",
                ),
                object("fields", "The record's fields."),
                idempotency_key(),
            ],
        ),
        tool(
            "update_artifact",
            BuiltIn::Update,
            "Change a record's fields. The change shows once its operation has succeeded.",
            vec![
                artifact_id(),
                object("fields", "The fields to set. null removes one."),
                idempotency_key(),
            ],
        ),
        tool(
            "delete_artifact",
            BuiltIn::Delete,
            "Delete a record. It is gone once its operation has succeeded.",
            vec![artifact_id(), idempotency_key()],
        ),
        tool(
            "get_operation",
            BuiltIn::GetOperation,
            "Get a write's status: pending, succeeded, failed or cancelled.",
            vec![operation_id()],
        ),
        tool(
            "cancel_operation",
            BuiltIn::CancelOperation,
            "Try to cancel a pending write. The status tells whether that worked.",
            vec![operation_id()],
        ),
        tool(
            "wait",
            BuiltIn::Wait,
            "Let time pass: for some seconds, until an operation has ended, or, given both, until \
             whichever comes first. The reply lists your writes that are still `pending`, and any \
             that have `failed` since your last wait. It ends early if `notifications` come.",
            vec![
                Param::optional("seconds", ParamType::Number, "How long to wait."),
                Param { required: false, ..operation_id() },
            ],
        ),
    ]
}

pub(crate) fn verb_tools(world: &World) -> impl Iterator<Item = Tool> {
    world.config.subsystems.iter().flat_map(|(subsystem, config)| {
        config
            .service
            .iter()
            .flat_map(|service| &service.verbs)
            .map(|verb| verb_tool(subsystem, verb))
    })
}

fn verb_tool(subsystem: &Subsystem, verb: &Verb) -> Tool {
    let target = (verb.action != Action::Create).then(artifact_id);
    let params = target.into_iter().chain(verb.args.0.clone()).chain([idempotency_key()]);
    let does = BuiltIn::Verb { subsystem: subsystem.clone(), verb: verb.name.clone() };
    let effect = match verb.action {
        Action::Delete => ToolEffect::Removes,
        Action::Update if verb.sets_fields() => ToolEffect::Overwrites,
        Action::Create | Action::Update => ToolEffect::Adds,
    };
    tool(&format!("{subsystem}_{}", verb.name), does, &verb.description, params.collect())
        .with_effect(effect)
}
