//! The control routes.

use std::sync::Arc;

use asof_gateway::{HttpRefusal, parse_body};
use asof_store::Database;
use asof_trace::{Code, Ending, Entry, RunResult, VERSION};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        Path, Query, Request, State,
        rejection::{BytesRejection, QueryRejection},
    },
    http::header,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;

use super::{
    Control,
    bodies::{Abort, EntryList, Included, NewRun, RunList, RunStatus, StartedRun, TaskList},
    internal, openapi,
    played::Played,
};

type Answer<T = RunStatus> = Result<Json<T>, HttpRefusal>;

#[derive(Deserialize)]
struct Paging {
    cursor: Option<i64>,
    limit: Option<u32>,
}

impl Control {
    pub(crate) fn router(self: &Arc<Self>) -> Router {
        Router::new()
            .route("/v1/tasks", get(tasks))
            .route("/v1/runs", post(start).get(list))
            .route("/v1/runs/{id}", get(show))
            .route("/v1/runs/{id}/finish", post(finish))
            .route("/v1/runs/{id}/peek", post(peek))
            .route("/v1/runs/{id}/abort", post(abort))
            .route("/v1/runs/{id}/trace", get(trace))
            .route("/v1/plays", post(play))
            .route("/v1/leaks", super::leaks::route())
            .route_layer(middleware::from_fn_with_state(self.clone(), authorize))
            .route("/openapi.json", get(async || Json(openapi::document())))
            .with_state(self.clone())
    }
}

async fn authorize(State(control): State<Arc<Control>>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION);
    let given = given.and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    // `Hash` compares in constant time.
    if token.is_some_and(|(_, token)| blake3::hash(token.trim().as_bytes()) == control.token) {
        return next.run(request).await;
    }
    let refusal =
        Code::Unauthorized.because("this route needs `Authorization: Bearer ADMIN_TOKEN`");
    HttpRefusal::from(refusal).into_response()
}

async fn tasks(State(control): State<Arc<Control>>) -> Answer<TaskList> {
    let (suite, brief_options) = (&control.harness.suite, control.harness.brief_options());
    let suitable = suite.tasks.iter().filter(|task| task.suits(brief_options.mode));
    let briefs = suitable.map(|task| task.brief(&suite.world, brief_options));
    Ok(Json(TaskList { version: VERSION, tasks: briefs.collect() }))
}

async fn start(
    State(control): State<Arc<Control>>,
    included: Result<Query<Included>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Answer<StartedRun> {
    let Query(included) = included?;
    let asked: NewRun = parse_body(&body?, "this does not describe a run")?;
    // In a task of its own, so that a caller who hangs up leaves no run unwatched.
    let run =
        tokio::spawn(control.clone().open(asked, included.brief)).await.map_err(internal)??;
    if run.has_ended() {
        let cause = match control.end(run.id(), Ending::Finished).await? {
            RunStatus::Graded(result) => {
                result.findings.into_iter().next().map(|first| first.message)
            }
            RunStatus::Open(_) => None,
        };
        let cause = cause.as_deref().unwrap_or("it ended at once");
        return Err(internal(format!("{} did not start: {cause}", run.id())).into());
    }
    let url = format!("{}{}", control.url, run.path());
    Ok(Json(StartedRun {
        run_id: run.id().clone(),
        env: control.harness.variables(&run, &url).into_iter().collect(),
        url,
        trial: run.trial(),
        brief: included.brief.then(|| run.brief()),
        tools: included.tools.map(|format| run.tool_list(format)),
    }))
}

async fn play(
    State(control): State<Arc<Control>>,
    body: Result<Bytes, BytesRejection>,
) -> Answer<Played> {
    let asked = parse_body(&body?, "this does not describe a task to play")?;
    // In a task of its own, so that a caller who hangs up leaves no run unwatched.
    Ok(Json(tokio::spawn(control.play(asked)).await.map_err(internal)??))
}

async fn list(
    State(control): State<Arc<Control>>,
    paging: Result<Query<Paging>, QueryRejection>,
) -> Answer<RunList> {
    let Query(paging) = paging?;
    let limit = paging.limit.unwrap_or(100).clamp(1, 1000);
    let store = control.harness.gateway.store();
    let page =
        store.read(move |database| database.runs(paging.cursor.unwrap_or(0), Some(limit + 1)));
    let mut page = page.await.map_err(internal)?;
    let more = page.drain(page.len().min(limit as usize)..).count() > 0;
    let mut runs = Vec::new();
    for (_, id) in &page {
        runs.push(control.status(id).await?);
    }
    let next = page.last().filter(|_| more).map(|(position, _)| position.to_string());
    Ok(Json(RunList { runs, next_cursor: next }))
}

async fn show(State(control): State<Arc<Control>>, Path(id): Path<String>) -> Answer {
    Ok(Json(control.status(&id).await?))
}

/// A body that means nothing. It is read all the same, or the connection would have to be closed.
type UnusedBody = Result<Bytes, BytesRejection>;

async fn finish(
    State(control): State<Arc<Control>>,
    Path(id): Path<String>,
    _: UnusedBody,
) -> Answer {
    Ok(Json(control.end(&id, Ending::Finished).await?))
}

async fn peek(
    State(control): State<Arc<Control>>,
    Path(id): Path<String>,
    _: UnusedBody,
) -> Answer<RunResult> {
    // In a task of its own, so that a caller who hangs up does not cut off a check in code.
    Ok(Json(tokio::spawn(control.peek(id)).await.map_err(internal)??))
}

/// Like a crash under `asof run`: the agent had no chance to finish, so it has not failed.
async fn abort(
    State(control): State<Arc<Control>>,
    Path(id): Path<String>,
    body: Result<Bytes, BytesRejection>,
) -> Answer {
    let Abort { cause } = parse_body(&body?, "this does not give a cause")?;
    Ok(Json(control.end(&id, Ending::Crashed { cause }).await?))
}

async fn trace(State(control): State<Arc<Control>>, Path(id): Path<String>) -> Answer<EntryList> {
    let entries = control.entries(&id, Database::trace).await?.into_iter().map(Entry::without_key);
    Ok(Json(EntryList { version: VERSION, entries: entries.collect() }))
}
