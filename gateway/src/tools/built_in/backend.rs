//! Understands a call of a built-in tool or of a service's verb.

use asof_data::Action;
use asof_policies::{Subsystem, Viewpoint};
use asof_sim_services::{Params, World, WriteRequest};
use asof_trace::Act;
use serde_json::{Map, Value, json};

use super::{arguments::Args, operations, reads, writes};
use crate::{
    call::backend::{Backend, Request},
    call::context::CallContext,
    call::reply::Response,
    gate::Access,
    tools::effect::ToolEffect,
};

/// What one of these tools does.
pub(super) enum BuiltIn {
    Brief,
    Submit,
    Fetch,
    Search,
    Create,
    Update,
    Delete,
    Verb { subsystem: Subsystem, verb: String },
    GetOperation,
    CancelOperation,
    Wait,
}

impl BuiltIn {
    /// For a verb, the most that one can do.
    pub(super) fn effect(&self) -> ToolEffect {
        match self {
            Self::Brief | Self::Fetch | Self::Search | Self::GetOperation => ToolEffect::Reads,
            // `wait` moves the clock, so a client must not reorder it as it may a read.
            Self::Submit | Self::Create | Self::Wait => ToolEffect::Adds,
            Self::Update | Self::Verb { .. } => ToolEffect::Overwrites,
            Self::Delete | Self::CancelOperation => ToolEffect::Removes,
        }
    }
}

impl Backend for BuiltIn {
    fn parse(
        &self,
        given: Map<String, Value>,
        context: &CallContext<'_>,
    ) -> Result<Request, String> {
        let mut args = Args { given, world: context.world(), viewpoint: context.viewpoint() };
        args.given.shift_remove(crate::writes::idempotency::IDEMPOTENCY_KEY);
        let write = match self {
            Self::Brief => return Ok(brief()),
            Self::Submit => return submit(&args.given, context),
            Self::Fetch => return Ok(reads::fetch(args.need("artifact_id")?.into())),
            Self::Search => return reads::search(args),
            Self::GetOperation => return Ok(operations::poll(args.need("operation_id")?)),
            Self::CancelOperation => return Ok(operations::cancel(args.need("operation_id")?)),
            Self::Wait => return operations::wait(args, context),
            Self::Create => WriteRequest::Create {
                subsystem: args.subsystem()?.ok_or("`artifact_type` is empty")?,
                fields: args.object("fields"),
            },
            Self::Update => WriteRequest::Update {
                target: args.need("artifact_id")?.into(),
                fields: args.object("fields"),
            },
            Self::Delete => WriteRequest::Delete { target: args.need("artifact_id")?.into() },
            Self::Verb { subsystem, verb } => {
                let targeted = args.given.contains_key("artifact_id");
                WriteRequest::Verb {
                    subsystem: subsystem.clone(),
                    verb: verb.clone(),
                    target: targeted.then(|| args.need("artifact_id")).transpose()?.map(Into::into),
                    args: args.given,
                }
            }
        };
        Ok(writes::request(write, context))
    }

    fn is_listed(&self, world: &World, viewpoint: &Viewpoint) -> bool {
        match self {
            Self::Brief | Self::Submit => true,
            Self::Wait if world.config.has_environment => true,
            Self::Fetch | Self::Search => world.is_simulated(),
            Self::Verb { subsystem, .. } => viewpoint.write(subsystem).is_ok(),
            _ => {
                world.is_simulated()
                    && world.subsystems().any(|subsystem| viewpoint.write(subsystem).is_ok())
            }
        }
    }

    fn param_note(&self, name: &str, world: &World, viewpoint: &Viewpoint) -> Option<String> {
        let action = match (self, name) {
            (Self::Create, "fields") => Action::Create,
            (Self::Update, "fields") => Action::Update,
            _ => return None,
        };
        Some(world.view(viewpoint).writable_fields(action))
    }
}

fn brief() -> Request {
    Request::new(None, Access::default(), |_, context| {
        Ok(Response::echoing(&context.run.brief, Vec::new()).into())
    })
}

fn submit(given: &Map<String, Value>, context: &CallContext<'_>) -> Result<Request, String> {
    let (mut given, param) = (given.clone(), &context.run.answer);
    given.entry("answer").and_modify(|answer| *answer = param.kind.fitted(answer));
    let mut accepted = Params(vec![param.clone()]).accept(&given)?;
    let Some(Value::Object(answer)) = accepted.shift_remove("answer") else {
        return Err("`answer` must be an object".into());
    };
    let act = Act::Submit { answer: answer.clone() };
    let request = Request::new(Some(act), Access::default(), |_, _| {
        Ok(Response::echoing(&json!({"accepted": true}), Vec::new()).into())
    });
    Ok(request.writing(&answer, context))
}
