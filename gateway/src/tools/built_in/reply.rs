//! What the replies of all tools that count against the budget have in common.

use asof_store::Echo;
use serde::Serialize;

use crate::{call::backend::Execution, call::reply::Response};

/// The budget is mentioned only once it runs low, so that other replies do not depend on it.
const MAX_CALLS_LEFT_SHOWN: u32 = 20;

#[derive(Serialize)]
struct Counted<'a, T> {
    #[serde(flatten)]
    body: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls_left: Option<u32>,
}

/// `body` must serialize to an object.
pub(super) fn reply(
    body: &impl Serialize,
    echoes: Vec<Echo>,
    calls_left: Option<u32>,
) -> Execution {
    Response::echoing(&Counted { body, calls_left: shown_budget(calls_left) }, echoes).into()
}

pub(super) fn shown_budget(calls_left: Option<u32>) -> Option<u32> {
    calls_left.filter(|left| *left <= MAX_CALLS_LEFT_SHOWN)
}
