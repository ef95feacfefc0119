//! The user whom an environment's own state plays.

use std::sync::Arc;

use asof_gateway::{CallContext, Execution, Heard, Reply, SimulatedUser};
use serde_json::Value;

use super::{
    tool::{answered, foresee_refusals, with_states},
    workers::{Failure, Workers},
};

pub(super) struct EnvironmentUser(pub(super) Arc<Workers>);

impl SimulatedUser for EnvironmentUser {
    fn reply(&self, said: String, then: Heard, context: &mut CallContext<'_>) -> Reply<Execution> {
        with_states(&self.0, context, move |mut states, context| {
            let now = context.now();
            let asked = async move { (states.tell_user(&said, now).await, states) };
            Ok(Execution::after(asked, |(reply, states), context| {
                foresee_refusals(&states, context);
                let reply = reply.and_then(|reply| match reply {
                    Ok(Value::String(_) | Value::Null) | Err(_) => Ok(reply),
                    Ok(_) => Err(Failure::Raised("its user must give a text, or nothing".into())),
                });
                then(answered(reply, context)?.as_str().map(Into::into), context)
            }))
        })
    }
}
