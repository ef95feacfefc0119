//! `POST /v1/leaks`.

use std::sync::Arc;

use asof_gateway::HttpRefusal;
use asof_sim_services::{
    LeakChecker, LeakReport,
    source::{Place, Problems, Severity},
};
use asof_trace::{Code, Refusal};
use axum::{
    Json,
    body::Bytes,
    extract::{
        DefaultBodyLimit, Query, State,
        rejection::{BytesRejection, QueryRejection},
    },
    http::StatusCode,
    routing::{MethodRouter, post},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Control, internal};

const MAX_BODY_BYTES: usize = 64 << 20;

/// What an assistant gave to one actor at one time. The body is an array of these, or one on each line.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it describes the body, which the reader of `asof leaks` reads")]
pub(super) struct AssistantAnswer {
    actor: String,
    as_of: String,
    /// The records that it drew on.
    ids: Option<Vec<String>>,
    text: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    words: Option<usize>,
}

pub(super) fn route() -> MethodRouter<Arc<Control>> {
    post(leaks).layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

async fn leaks(
    State(control): State<Arc<Control>>,
    options: Result<Query<Options>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<LeakReport>, HttpRefusal> {
    let Query(options) = options?;
    if body.as_ref().is_err_and(|cause| cause.status() == StatusCode::PAYLOAD_TOO_LARGE) {
        let message = format!(
            "the body is larger than {} MiB: send fewer answers at once",
            MAX_BODY_BYTES >> 20
        );
        return Err(Code::TooLarge.because(message).into());
    }
    let (body, words) = (body?, options.words.unwrap_or(LeakChecker::DEFAULT_WORDS));
    let report = tokio::task::spawn_blocking(move || check(&control, &body, words));
    Ok(Json(report.await.map_err(internal)??))
}

fn check(control: &Control, body: &[u8], words: usize) -> Result<LeakReport, Refusal> {
    let invalid = |message: String| Err(Code::InvalidArguments.because(message));
    if !LeakChecker::WORDS.contains(&words) {
        let (least, most) = LeakChecker::WORDS.into_inner();
        return invalid(format!("`words` must be from {least} to {most}"));
    }
    if control.harness.suite.world.artifacts().is_empty() {
        return invalid("the world holds no records to check answers against".into());
    }
    let problems = Problems::default();
    let report = control.leak_checker.check(body, &Place::file("body"), words, &problems);
    match problems.of(Severity::Error).first() {
        Some(first) => invalid(format!(
            "line {}: {}; {}",
            first.place.line.unwrap_or(1),
            first.message,
            first.hint
        )),
        None => Ok(report),
    }
}
