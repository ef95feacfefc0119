//! ATIF and OTLP, held against their owners' own readers.

use std::collections::BTreeSet;

use asof_tests::{Command, Expect, Value, asof, json};

use super::{PYTHON, entries, tracker::Tracker};

/// A recording, a graded run with a malformed and a refused call, and a run with no call.
fn traces() -> Tracker {
    let tracker = Tracker::new();
    tracker.record(&[], &["ISS-1", "ISS-9"].map(|key| ("get_issue", json!({"key": key}))));
    let world = tracker.world("");
    let server = world.serve(&["--store", &tracker.store()]);
    let run = server.start("leak");
    run.post("/tools/get_issue", "{not json");
    run.call("get_issue", json!({"key": "ISS-2"}));
    run.call("get_issue", json!({"key": "ISS-1"})).ok();
    run.post("/usage", r#"{"input_tokens": 12, "cost_usd": 0.5}"#).ok();
    run.answer(json!({"part": "pump"}));
    server.start("leak").finish();
    server.stop();
    tracker
}

#[test]
fn harbors_validator_accepts_every_trajectory() {
    let tracker = traces();
    let validate = |trajectory: &Value| {
        let file = tracker.0.write("trajectory.json", trajectory.to_string());
        Command::new(&*PYTHON).args(["-m", "harbor.utils.trajectory_validator", &file]).output()
    };
    let mut trajectories =
        asof(["trace", &tracker.store(), "--format", "atif"]).succeeds().json_lines();
    assert_eq!(
        Vec::from_iter(trajectories.iter().map(|one| one["steps"].items().len())),
        [3, 5, 1]
    );
    trajectories.iter().for_each(|trajectory| drop(validate(trajectory).exits(0)));
    let graded = &mut trajectories[1];
    assert_eq!(graded["steps"][2]["extra"]["denial"], "actor");
    assert!(
        graded["steps"][3]["observation"]["results"][0]["content"].text().contains("Pump leaks")
    );
    assert_eq!(graded["final_metrics"]["total_prompt_tokens"], 12);
    graded["steps"][2]["denial"] = json!("actor");
    validate(graded).exits(1).says(&["denial"]);
}

fn attribute<'a>(holder: &'a Value, key: &str) -> &'a Value {
    let found = holder["attributes"].items().iter().find(|one| one["key"] == key);
    found.map_or(&Value::Null, |one| &one["value"])
}

#[test]
fn otlp_follows_the_protocols_schema_and_its_json_encoding() {
    let tracker = traces();
    let export = || asof(["trace", &tracker.store(), "--format", "otlp"]).succeeds();
    let document = export().json();
    assert_eq!(export().json(), document);
    let parse = "
import sys
from google.protobuf.json_format import Parse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
print(len(Parse(sys.argv[1], ExportTraceServiceRequest()).resource_spans[0].scope_spans[0].spans))
";
    let parsed = Command::new(&*PYTHON).args(["-c", parse, &document.to_string()]).succeeds();
    assert_eq!(parsed.stdout.trim(), "9");

    // Where OTLP is stricter than protobuf: ids in hex, enums as numbers, 64-bit integers as text.
    let spans = &document["resourceSpans"][0]["scopeSpans"][0]["spans"];
    let (roots, calls): (Vec<_>, Vec<_>) =
        spans.items().iter().partition(|span| span["parentSpanId"].is_null());
    for span in spans.items() {
        for (id, digits) in [(span["traceId"].text(), 32), (span["spanId"].text(), 16)] {
            assert!(id.len() == digits && u128::from_str_radix(id, 16).unwrap() != 0, "{id}");
        }
        let [start, end] = ["startTimeUnixNano", "endTimeUnixNano"]
            .map(|at| span[at].text().parse::<u64>().unwrap());
        assert!(1_700_000_000_000_000_000 < start && start < end && span["kind"] == 1, "{span}");
    }
    assert_eq!(BTreeSet::from_iter(spans.each("spanId")).len(), 9);
    assert_eq!(BTreeSet::from_iter(spans.each("traceId")).len(), 3);
    for (span, call) in calls.iter().zip(entries(&tracker.store(), "call").items()) {
        let root = roots.iter().find(|root| root["spanId"] == span["parentSpanId"]).unwrap();
        assert_eq!(root["traceId"], span["traceId"]);
        assert_eq!(attribute(root, "gen_ai.conversation.id")["stringValue"], call["run_id"]);
        assert_eq!(span["name"], format!("execute_tool {}", call["tool"].text()));
        assert_eq!(
            attribute(span, "gen_ai.tool.call.result")["stringValue"],
            call["reply"].to_string()
        );
        assert_eq!(span["status"]["code"] == 2, !attribute(span, "error.type").is_null());
    }
    for root in &roots {
        let label = &attribute(root, "asof.label")["stringValue"];
        assert_eq!(root["status"]["code"] == 2, label == "fail", "{label}");
    }
    assert_eq!(attribute(roots[2], "error.type")["stringValue"], "fail");
    let errors: Value =
        calls.iter().map(|span| attribute(span, "error.type")["stringValue"].clone()).collect();
    assert_eq!(errors, json!([null, "tool_error", "invalid_arguments", "not_found", null, null]));
    assert_eq!(
        attribute(&roots[1]["events"][0], "gen_ai.evaluation.score.value"),
        &json!({"doubleValue": 0.0})
    );
}
