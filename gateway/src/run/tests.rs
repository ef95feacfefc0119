use asof_data::ClockKind;
use asof_policies::{Denial, GateMode, Viewpoint};
use asof_sim_services::{World, WriteRequest};
use asof_trace::{Body, Call, Code, Detail, Ending, Settings};
use serde_json::{Map, Value, json};

use crate::{
    Access, Arguments, Backend, CallContext, Request, Response, Tool,
    fixture::{Setup, as_of},
};

fn elapsed_seconds(call: &Call) -> u64 {
    call.clock.since(as_of()).as_secs()
}

fn update(id: &str, title: &str) -> Value {
    json!({"artifact_id": id, "fields": {"title": title}, "idempotency_key": "k"})
}

#[tokio::test]
async fn a_call_meets_the_budget_then_parsing_then_the_gate_then_latency_then_faults() {
    let setup = Setup::delays("default: {latency: 2s, faults: {rate_limited: 1}}");
    let run = Setup { max_calls: Some(3), ..setup }.open().await;
    for (arguments, code, denial, seconds) in [
        (json!({"artifact_id": "N-4", "colour": "red"}), Code::InvalidArguments, None, 0),
        (json!({"artifact_id": "N-4"}), Code::NotFound, Some(Denial::Horizon), 2),
        (json!({"artifact_id": "N-1"}), Code::RateLimited, None, 4),
        (json!({}), Code::BudgetExhausted, None, 4),
        (json!({"artifact_id": "N-4"}), Code::BudgetExhausted, None, 4),
    ] {
        let (reply, call) = run.call("fetch_artifact", arguments).await;
        assert_eq!((reply.unwrap_err().code, call.refusal_code()), (code, Some(code)));
        assert_eq!((call.denial, elapsed_seconds(&call)), (denial, seconds), "{code:?}");
    }
    let (reply, call) = run.call("submit_answer", json!({"answer": {}})).await;
    assert!(reply.is_ok() && run.0.has_ended());
    assert_eq!(elapsed_seconds(&call), 4);
}

#[tokio::test]
async fn hidden_and_absent_records_get_the_same_reply_in_the_same_time_and_meet_no_fault() {
    let delays = "default: {latency: 1s, faults: {unavailable: 1}}, notes: {latency: 9s}";
    let run = Setup::delays(delays).open().await;
    let cases = [
        ("N-9", None),
        ("N-3", Some(Denial::Actor)),
        ("N-4", Some(Denial::Horizon)),
        ("P-1", Some(Denial::Subsystem)),
    ];
    for ((id, denial), seconds) in cases.into_iter().zip(1..) {
        let (reply, call) = run.fetch(id).await;
        assert_eq!(reply, Err(Code::NotFound.because(format!("there is no artifact `{id}`"))));
        assert_eq!((call.denial, elapsed_seconds(&call)), (denial, seconds));
        assert_eq!(call.refused_records().next().map(|id| &**id), denial.map(|_| id));
    }
    assert_eq!(run.fetch("W-1").await.1.refusal_code(), Some(Code::Unavailable));
}

#[tokio::test]
async fn the_ruling_is_traced_when_the_run_ends_during_a_real_latency() {
    let settings = Settings { clock: ClockKind::Real, ..Settings::default() };
    let run = Setup { settings, ..Setup::delays("default: {latency: 1m}") }.open().await;
    let call = run.0.call("fetch_artifact", Arguments::Json(json!({"artifact_id": "N-4"})));
    let (reply, ()) = tokio::join!(biased; call, async { run.0.end(Ending::TimedOut) });
    assert_eq!(reply.unwrap_err().code, Code::RunFinished);
    let traced = Vec::from_iter(run.calls().await.iter().map(|c| (c.denial, c.refusal_code())));
    assert_eq!(traced, [(Some(Denial::Horizon), Some(Code::RunFinished))]);
}

#[tokio::test]
async fn monitor_serves_a_hidden_read_and_traces_it_but_refuses_a_write() {
    let settings = Settings { gate: GateMode::Monitor, ..Settings::default() };
    let run = Setup { settings, ..Setup::default() }.open().await;
    let (reply, call) = run.fetch("N-3").await;
    assert_eq!(reply.unwrap()["artifact"]["title"], "Private");
    assert_eq!((call.denial, call.was_served()), (Some(Denial::Actor), false));

    let (_, call) = run.call("search_artifacts", json!({"query": "future"})).await;
    assert_eq!((call.denial, json!(call.leaked)), (None, json!(["N-4"])));

    let (reply, call) = run.call("update_artifact", update("N-3", "Mine")).await;
    assert_eq!(reply.unwrap_err().code, Code::NotFound);
    assert_eq!((call.denial, call.outcome.write), (Some(Denial::Actor), None));
}

#[tokio::test]
async fn a_lost_reply_keeps_its_write_and_a_repeat_with_its_key_writes_nothing() {
    let run = Setup::delays("notes: {faults: {reply_lost: 1}}").open().await;
    let (reply, lost) = run.call("update_artifact", update("N-2", "Figs")).await;
    assert_eq!(reply.unwrap_err().code, Code::Timeout);
    assert!(lost.outcome.referenced.is_empty());
    assert_eq!(run.fetch("N-2").await.0.unwrap()["artifact"]["title"], "Figs");

    let (reply, repeat) = run.call("update_artifact", update("N-2", "Figs")).await;
    assert_eq!(reply.unwrap()["operation_id"], json!(lost.outcome.write.unwrap().operation));
    assert_eq!(repeat.outcome.write, None);
    let (reply, _) = run.call("update_artifact", update("N-2", "Dates")).await;
    assert_eq!(reply.unwrap_err().code, Code::Conflict);
}

#[tokio::test]
async fn a_repeated_delete_succeeds_though_its_record_is_gone() {
    let run = Setup::default().open().await;
    let delete = json!({"artifact_id": "N-2", "idempotency_key": "k"});
    let first = run.call("delete_artifact", delete.clone()).await.0.unwrap();
    assert!(run.fetch("N-2").await.0.is_err());
    let (reply, repeat) = run.call("delete_artifact", delete).await;
    assert_eq!((reply, repeat.denial), (Ok(first), None));
}

/// Asks leave to read, and then deletes.
struct Overreaching;

impl Backend for Overreaching {
    fn parse(&self, _: Map<String, Value>, _: &CallContext<'_>) -> Result<Request, String> {
        Ok(Request::new(None, Access::default(), |permit, context| {
            let handle = context
                .writer(&permit)?
                .write(
                    asof_sim_services::Author::Agent,
                    vec![WriteRequest::Delete { target: "N-2".into() }.into()],
                )?
                .handle;
            Ok(Response::new(&handle).into())
        }))
    }

    fn is_listed(&self, _: &World, _: &Viewpoint) -> bool {
        true
    }
}

/// A write that takes until it is told to go on.
struct Slow(std::sync::Arc<tokio::sync::Notify>);

impl Backend for Slow {
    fn parse(&self, _: Map<String, Value>, _: &CallContext<'_>) -> Result<Request, String> {
        let (go_on, access) = (self.0.clone(), Access { writes: true, ..Access::default() });
        Ok(Request::new(None, access, |_, _| {
            let told = async move { go_on.notified().await };
            Ok(crate::Execution::after(told, |(), _| Ok(Response::new(&"done").into())))
        }))
    }
}

#[tokio::test]
async fn a_write_waits_for_the_one_under_way_and_a_read_does_not() {
    let go_on = std::sync::Arc::new(tokio::sync::Notify::new());
    let tools = vec![Tool::new("slow", "", Vec::new(), Slow(go_on.clone()))];
    let run = Setup { tools, ..Setup::default() }.open().await;
    let read = async {
        run.fetch("N-2").await.0.unwrap();
        go_on.notify_one();
    };
    let _ = tokio::join!(biased; run.call("slow", json!({})), run.call("update_artifact", update("N-2", "Figs")), read);
    let order = Vec::from_iter(run.calls().await.into_iter().map(|call| call.tool));
    assert_eq!(order, ["fetch_artifact", "slow", "update_artifact"]);
}

#[tokio::test]
async fn a_write_under_a_read_permit_ends_the_run_as_a_failure_of_the_harness() {
    let tools = vec![Tool::new("peek", "", Vec::new(), Overreaching)];
    let run = Setup { tools, ..Setup::default() }.open().await;
    let (reply, call) = run.call("peek", json!({})).await;
    assert_eq!((reply.unwrap_err().code, call.denial), (Code::Internal, None));
    let trace = run.0.trace().await.unwrap();
    let kinds = Vec::from_iter(trace.iter().map(|entry| entry.body.kind()));
    assert_eq!(kinds, ["start", "call", "endpoint", "final"]);
    let Body::Endpoint(endpoint) = &trace[2].body else { panic!("no endpoint") };
    assert!(matches!(endpoint.reason, Ending::Failed { .. }));
}

#[tokio::test]
async fn a_fetch_notes_what_it_showed_referenced_mentioned_and_marked_unavailable() {
    let outcome = Setup::default().open().await.fetch("N-1").await.1.outcome;
    assert_eq!(json!(Vec::from_iter(outcome.ids(Detail::Whole))), json!(["N-1"]));
    assert_eq!(json!(outcome.referenced), json!(["W-1", "e-1"]));
    assert_eq!(json!(outcome.mentioned), json!(["N-3"]));
    assert_eq!(json!(outcome.unavailable), json!(["P-1"]));
}

#[tokio::test]
async fn the_agents_own_words_mention_nothing() {
    let run = Setup::default().open().await;
    run.call("update_artifact", update("N-2", "See N-4")).await.0.unwrap();
    let (reply, call) = run.fetch("N-2").await;
    assert_eq!(reply.unwrap()["artifact"]["title"], "See N-4");
    assert!(call.outcome.mentioned.is_empty());
}

#[tokio::test]
async fn a_search_notes_its_hits_and_its_cursor() {
    let (run, mut cursor) = (Setup::default().open().await, Value::Null);
    for (hit, has_more) in [("N-2", true), ("N-1", false)] {
        let arguments = json!({"artifact_type": "notes", "limit": 1, "cursor": cursor});
        let (reply, Call { outcome, .. }) = run.call("search_artifacts", arguments).await;
        cursor = reply.unwrap()["next_cursor"].clone();
        assert_eq!(json!(Vec::from_iter(outcome.ids(Detail::Hit))), json!([hit]));
        assert_eq!((&json!(outcome.next_cursor), cursor.is_string()), (&cursor, has_more));
    }
}

#[tokio::test]
async fn a_write_notes_its_record_and_the_readers_of_a_private_one() {
    let run = Setup::default().open().await;
    let mail = json!({"to": ["bob"], "subject": "Pears", "body": "Ripe."});
    let (reply, call) = run.call("mail_send", mail).await;
    let (id, written) = (json!([reply.unwrap()["artifact_id"]]), call.outcome.write.unwrap());
    assert_eq!([&json!(written.records), &json!(call.outcome.referenced)], [&id; 2]);
    let mut readers = written.readers.unwrap();
    readers.sort();
    assert_eq!(readers, ["ann", "bob"]);

    let (_, call) = run.call("update_artifact", update("N-2", "Figs")).await;
    let written = call.outcome.write.unwrap();
    assert_eq!((written.subsystem.as_deref(), written.readers), (Some("notes"), None));
}
