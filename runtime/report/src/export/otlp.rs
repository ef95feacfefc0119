//! OTLP's JSON encoding, with OpenTelemetry's conventions for generative AI.

use asof_data::text;
use asof_dialects::Part;
use asof_policies::Instant;
use asof_trace::{Body, Call, Entry, Label, ModelCall};
use serde_json::{Value, json};

use super::SelectedRun;
use crate::model;

const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;
const ERROR: u8 = 2;

pub fn request(spans: Vec<Value>) -> Value {
    let scope = json!({"name": "asof", "version": env!("CARGO_PKG_VERSION")});
    let resource = json!({"attributes": attributes([("service.name", json!("asof"))])});
    json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": scope, "spans": Value::from(spans)}]}]})
}

/// One span for the run, and one under it for each call and each request to a model.
pub fn spans(run: &SelectedRun<'_>) -> Vec<Value> {
    let result = &run.result;
    let scores = [
        ("reward", result.reward),
        ("answer_score", result.answer_score),
        ("trajectory_score", result.trajectory_score),
        ("adjusted_score", result.adjusted_score),
    ];
    let evaluation = |(name, score): (&str, Option<f64>)| {
        let attributes = attributes([
            ("gen_ai.evaluation.name", json!(name)),
            ("gen_ai.evaluation.score.value", json!(score?)),
            ("gen_ai.evaluation.score.label", json!(result.label)),
        ]);
        Some(
            json!({"timeUnixNano": nanos(run.last.at), "name": "gen_ai.evaluation.result", "attributes": attributes}),
        )
    };
    let mut root = span(run, run.first, "invoke_agent", [run.first.at, run.last.at]);
    root["events"] = scores.into_iter().filter_map(evaluation).collect();
    let failure = result.label.filter(|label| matches!(label, Label::Fail | Label::Error));
    if let Some(label) = failure {
        root["status"] = json!({"code": ERROR, "message": format!("the run's label is `{label}`")});
    }
    root["attributes"] = attributes([
        ("gen_ai.operation.name", json!("invoke_agent")),
        ("gen_ai.conversation.id", json!(result.run_id)),
        ("error.type", json!(failure)),
        ("asof.task_id", json!(result.task_id)),
        ("asof.forked_from", json!(result.forked_from)),
        ("asof.actor", json!(run.start.actor)),
        ("asof.as_of", json!(run.start.as_of)),
        ("asof.label", json!(result.label)),
    ]);
    let calls: Vec<_> =
        run.calls().map(|(entry, call)| call_span(run, entry, call, &root["spanId"])).collect();
    let requests = run
        .entries
        .iter()
        .filter_map(|entry| Some(model_span(run, entry, model::of_entry(entry)?, &root["spanId"])));
    let requests = requests.collect();
    [vec![root], calls, requests].concat()
}

fn model_span(run: &SelectedRun<'_>, entry: &Entry, call: &ModelCall, parent: &Value) -> Value {
    let operation = if call.path.contains("embeddings") { "embeddings" } else { "chat" };
    let name = format!("{operation} {}", call.model.as_deref().unwrap_or_default());
    let began = entry.at.minus(std::time::Duration::from_millis(call.ms));
    let mut span = span(run, entry, name.trim_end(), [began, entry.at]);
    let failure = (!call.was_answered()).then(|| {
        call.status
            .filter(|status| *status >= 300)
            .map_or("_OTHER".into(), |status| status.to_string())
    });
    (span["parentSpanId"], span["kind"]) = (parent.clone(), CLIENT.into());
    span["attributes"] = attributes([
        ("gen_ai.operation.name", json!(operation)),
        ("gen_ai.provider.name", json!(call.provider)),
        ("gen_ai.request.model", json!(call.model)),
        ("gen_ai.input.messages", messages(&model::asked(call))),
        ("gen_ai.output.messages", messages(&model::said(call))),
        ("error.type", json!(failure)),
        ("asof.cost_usd", json!(call.cost_usd)),
    ]);
    let counts =
        call.tokens.iter().flat_map(|tokens| [("input", tokens.input), ("output", tokens.output)]);
    let counts = counts.map(|(way, count)| json!({"key": format!("gen_ai.usage.{way}_tokens"), "value": {"intValue": count.to_string()}}));
    span["attributes"].as_array_mut().into_iter().for_each(|all| all.extend(counts.clone()));
    if failure.is_some() {
        span["status"] = json!({"code": ERROR});
    }
    span
}

/// As the conventions' JSON, with one message for each run of parts that one role says.
fn messages(parts: &[Part<'_>]) -> Value {
    let each = Vec::from_iter(parts.iter().map(|part| match part {
        Part::Text { role, text } => (*role, json!({"type": "text", "content": text})),
        Part::Reasoning(text) => ("assistant", json!({"type": "reasoning", "content": text})),
        Part::Call(call) => ("assistant", json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.parsed()})),
        Part::Result { id, content, .. } => ("tool", json!({"type": "tool_call_response", "id": id, "response": content})),
        Part::Other(_) => ("user", json!({"type": model::spelled(part).1})),
    }));
    let message = |said: &[(&str, Value)]| json!({"role": said[0].0, "parts": Value::from_iter(said.iter().map(|(_, part)| part.clone()))});
    let all = Value::from_iter(each.chunk_by(|a, b| a.0 == b.0).map(message));
    if each.is_empty() { Value::Null } else { all.to_string().into() }
}

fn call_span(run: &SelectedRun<'_>, entry: &Entry, call: &Call, parent: &Value) -> Value {
    // Only a recording's clock is the wall clock.
    let began = if run.start.recorded.is_some() { call.clock } else { turn_start(run, entry) };
    let began = began.min(entry.at);
    let mut span = span(run, entry, &format!("execute_tool {}", call.tool), [began, entry.at]);
    let status = call.http_reply().map(|reply| reply.status.to_string());
    let server_error = || status.clone().unwrap_or_else(|| "tool_error".into());
    let failure =
        call.refusal_code().map(text::name).or(call.outcome.server_error.then(server_error));
    span["parentSpanId"] = parent.clone();
    span["attributes"] = attributes([
        ("gen_ai.operation.name", json!("execute_tool")),
        ("gen_ai.tool.name", json!(call.tool)),
        ("gen_ai.tool.call.id", json!(format!("call-{}", entry.seq))),
        ("gen_ai.tool.call.arguments", json!(call.arguments.to_string())),
        ("gen_ai.tool.call.result", json!(call.reply.json())),
        ("error.type", json!(failure)),
        ("asof.denial", json!(call.denial)),
    ]);
    if let Some((status, all)) = status.zip(span["attributes"].as_array_mut()) {
        all.push(json!({"key": "http.response.status_code", "value": {"intValue": status}}));
    }
    if failure.is_some() {
        span["status"] = json!({"code": ERROR});
    }
    span
}

/// The trace has the time of a reply, but not of its request. So a call's span begins when the agent
/// was last heard from.
fn turn_start(run: &SelectedRun<'_>, call: &Entry) -> Instant {
    let before = &run.trace[..run.trace.partition_point(|entry| entry.seq < call.seq)];
    let heard = before
        .iter()
        .rfind(|entry| matches!(entry.body, Body::Call(_) | Body::Model(_) | Body::Usage(_)));
    heard.unwrap_or(run.first).at
}

/// Ids follow from the run and the entry, so that a second export gives the same ones.
fn span(run: &SelectedRun<'_>, entry: &Entry, name: &str, [start, end]: [Instant; 2]) -> Value {
    let id = |of: String, digits: usize| blake3::hash(of.as_bytes()).to_hex()[..digits].to_owned();
    json!({
        "traceId": id(run.result.run_id.to_string(), 32),
        "spanId": id(format!("{} {}", run.result.run_id, entry.seq), 16),
        "name": name,
        "kind": INTERNAL,
        "startTimeUnixNano": nanos(start),
        "endTimeUnixNano": nanos(end),
    })
}

/// The encoding writes 64-bit integers as text.
fn nanos(at: Instant) -> String {
    (i128::from(at.micros()) * 1000).to_string()
}

fn attributes<const N: usize>(pairs: [(&str, Value); N]) -> Value {
    let set = pairs.into_iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| json!({"key": key, "value": {if value.is_number() { "doubleValue" } else { "stringValue" }: value}})).collect()
}
