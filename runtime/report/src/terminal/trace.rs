//! A trace, for reading.

use asof_data::{
    OperationState,
    text::{clip, counted, inert, name},
};
use asof_trace::{
    Act, Body, Call, CodeStep, Detail, Ending, Entry, ForkPoint, HttpReply, ModelCall, OpenEffect,
    Refusal, RunResult, Start, mcp_result,
};
use serde_json::{Value, json};

use crate::{
    export::SelectedRun,
    http::{brief_arguments, readable_body},
    model,
};

const MAX_VALUE_CHARS: usize = 200;

/// What stands before a run's entries.
pub fn trace_opening(run: &SelectedRun<'_>, with_key: bool) -> String {
    let mut lines = vec![inert(&format!("{}: {}", run.result.run_id, heading(run.start)))];
    let prompt =
        run.start.brief.as_ref().map(|brief| &*brief.prompt).filter(|prompt| !prompt.is_empty());
    let key = with_key.then(|| format!("key: {}", json!(run.start.key)));
    lines.extend(prompt.map(String::from).into_iter().chain(key).map(|line| aside(&line)));
    lines.join("\n")
}

/// What stands after them.
pub fn trace_closing(run: &SelectedRun<'_>, with_key: bool) -> String {
    verdict(&run.result, with_key).iter().map(|line| aside(line) + "\n").collect()
}

fn aside(text: &str) -> String {
    format!("      {}", inert(text))
}

pub fn entry(Entry { seq, body, .. }: &Entry) -> Vec<String> {
    let lines = match body {
        Body::Start(start) => vec![heading(start)],
        Body::Call(call) if call.message().is_some() => {
            let said = [("agent", &call.arguments["text"]), ("user", &call.reply["text"])];
            let lines = said.into_iter().flat_map(|(who, text)| {
                text.as_str()
                    .into_iter()
                    .flat_map(str::lines)
                    .map(move |line| format!("{who}> {line}"))
            });
            lines.chain((call.reply["ended"] == true).then(|| "the user has left".into())).collect()
        }
        Body::Call(call) if call.row().is_some() => {
            let fields = Some(&call.arguments["fields"]).filter(|fields| !fields.is_null());
            let denied = call.denial.map(|denial| format!("  [out of bounds: the {denial} gate]"));
            let row = call.row().map_or("", |row| row);
            vec![
                format!("{} {row} {}", call.tool, fields.map(short).unwrap_or_default())
                    .trim_end()
                    .to_owned()
                    + &denied.unwrap_or_default(),
            ]
        }
        Body::Model(call) => model_request(call),
        Body::Fault { message } => vec![format!("the harness failed: {message}")],
        Body::Call(call) => {
            let line = match brief_arguments(call) {
                none if call.is_http() && none == json!({}) => {
                    format!("{} -> {}", call.tool, outcome(call))
                }
                given => format!("{} {} -> {}", call.tool, short(&given), outcome(call)),
            };
            let steps = if let Some(Act::Code(code)) = &call.act { &code.steps[..] } else { &[] };
            [line].into_iter().chain(steps.iter().map(code_step)).collect()
        }
        Body::Operation(state) => vec![operation(state)],
        Body::Endpoint(reading) => {
            let pending = match reading.pending.len() {
                0 => String::new(),
                count => format!(", with {} pending", counted(count, "operation")),
            };
            vec![format!("endpoint: {}{pending}", ending(&reading.reason))]
        }
        Body::Intent(intent) => {
            vec![format!("passing on {} {}", intent.tool, short(&intent.arguments))]
        }
        Body::Exchange { method, reply, .. } => vec![format!("{method} -> {}", short(reply))],
        Body::UpstreamError { upstream, message } => {
            format!("error from {upstream}: {message}").lines().map(Into::into).collect()
        }
        Body::Checks { checks } => checks
            .iter()
            .map(|(name, verdicts)| format!("check {name}: {}", json!(verdicts.last)))
            .collect(),
        Body::Grades(grades) => {
            let fault = grades.last.fault.iter().flat_map(|cause| cause.lines().map(Into::into));
            [format!("grader: passed {}", grades.last.passed)].into_iter().chain(fault).collect()
        }
        Body::Usage(usage) => vec![format!("usage {}", json!(usage))],
        Body::Process { process } => {
            let streams = [("stdout", &process.stdout), ("stderr", &process.stderr)];
            streams
                .iter()
                .flat_map(|(stream, text)| {
                    text.lines().map(move |line| format!("{stream}| {line}"))
                })
                .collect()
        }
        Body::Interim(_)
        | Body::Final(_)
        | Body::Result { .. }
        | Body::Batch { .. }
        | Body::Planned(_)
        | Body::Seal => Vec::new(),
    };
    lines.iter().map(|line| format!("{seq:>4}  {}", inert(line))).collect()
}

fn model_request(call: &ModelCall) -> Vec<String> {
    let who = if call.by_user { "the user's model" } else { "model" };
    let facts = [
        call.tokens.map(|tokens| format!("{} tokens in, {} out", tokens.input, tokens.output)),
        call.cost_usd.map(|cost| format!("${cost:.4}")),
        Some(if call.replayed { "replayed".into() } else { format!("{} ms", call.ms) }),
        call.outage.as_ref().map(|cause| format!("the provider {cause}")),
        call.status
            .filter(|status| *status >= 300 && call.outage.is_none())
            .map(|status| format!("refused with {status}")),
        call.abandoned.then(|| "not waited for".into()),
    ];
    let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
    let head = format!("{who} {}: {facts}", call.model.as_ref().unwrap_or(&call.path));
    let parts = [model::newly_asked(call), model::said(call)].concat();
    let line = |(who, text): (&str, String)| {
        format!(
            "  {who}: {}",
            clip(&Vec::from_iter(text.split_whitespace()).join(" "), MAX_VALUE_CHARS)
        )
    };
    // A result has a line of its own, as a call.
    let shown = parts.iter().filter(|part| !matches!(part, asof_dialects::Part::Result { .. }));
    [head].into_iter().chain(shown.map(model::spelled).map(line)).collect()
}

fn code_step(CodeStep { method, system, subsystem, records, refusal }: &CodeStep) -> String {
    let prefix = if *system { "system." } else { "" };
    let place = subsystem.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    let refusal = refusal.map(|code| format!(" -> {}", name(code))).unwrap_or_default();
    format!("  {prefix}{method}{place} [{}]{refusal}", clip(&records.join(", "), MAX_VALUE_CHARS))
}

fn heading(start: &Start) -> String {
    let what = match (&start.task_id, &start.recorded) {
        (Some(task), _) => format!("{task}, trial {}", start.trial),
        (None, Some(server)) => format!("a recording of {server}"),
        (None, None) => "unscored".into(),
    };
    let fork = start
        .fork
        .as_ref()
        .map(|ForkPoint { parent, seq, .. }| format!("; forked from {parent} before entry {seq}"));
    format!("{what}, as {} at {}{}", start.actor, start.as_of, fork.unwrap_or_default())
}

fn short(value: &Value) -> String {
    clip(&value.to_string(), MAX_VALUE_CHARS)
}

fn outcome(call: &Call) -> String {
    let outcome = &call.outcome;
    let told = match (&outcome.refusal, &call.act) {
        (Some(Refusal { code, message }), _) => {
            format!("{}: {}", name(code), clip(message, MAX_VALUE_CHARS))
        }
        (_, Some(Act::Live(_))) => call.http_reply().map_or_else(
            || live_reply(&call.reply, outcome.server_error),
            |reply| http_reply(&reply),
        ),
        (_, Some(Act::Search(_))) => {
            let ids: Vec<_> = outcome.ids(Detail::Hit).map(|id| &**id).collect();
            let more = if outcome.next_cursor.is_some() { ", and more" } else { "" };
            format!("{} hit(s) [{}]{more}", ids.len(), clip(&ids.join(", "), MAX_VALUE_CHARS))
        }
        (_, Some(Act::Fetch { .. })) => "the record".into(),
        _ if call.tool == "get_brief" => "the brief".into(),
        _ => clip(call.reply.json(), MAX_VALUE_CHARS),
    };
    let withheld = call.live().into_iter().flat_map(|_| &outcome.withheld).map(|one| {
        let why =
            one.denial.map_or("its pointers miss".into(), |denial| format!("the {denial} gate"));
        format!("  [out of bounds: {}, {why}]", one.id.as_deref().unwrap_or("a record"))
    });
    let told = told + &clip(&withheld.collect::<String>(), 2 * MAX_VALUE_CHARS);
    call.denial.map_or(told.clone(), |denial| format!("{told}  [denied by the {denial} gate]"))
}

/// A recorded result is shown without its envelope, in which JSON is escaped text.
fn live_reply(reply: &Value, is_error: bool) -> String {
    let content = mcp_result::payloads(reply)
        .into_iter()
        .next()
        .or(reply.pointer("/content/0/text").cloned());
    let lead = if is_error { "error: " } else { "" };
    format!("{lead}{}", short(content.as_ref().unwrap_or(reply)))
}

fn http_reply(reply: &HttpReply) -> String {
    let body = readable_body(reply).map(|body| format!(" {}", short(&body))).unwrap_or_default();
    format!("{}{body}{}", reply.status, if reply.broke_off { "  [broke off]" } else { "" })
}

fn operation(state: &OperationState) -> String {
    let OperationState { handle, artifact, status, clock, .. } = state;
    let kind = if state.root.is_some() { "reaction" } else { "operation" };
    let cause = state.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
    let refused = if state.cancel_requested { " (it refused cancellation)" } else { "" };
    format!(
        "{kind} {handle} ({} {artifact}) {status} at {clock}{refused}{cause}",
        name(state.action)
    )
}

pub fn ending(ending: &Ending) -> String {
    json!(ending)["type"].as_str().unwrap_or_default().replace('_', " ")
}

pub fn effect(effect: &OpenEffect) -> String {
    let OpenEffect { handle, system, resource, status, .. } = effect;
    let before = effect.status_at_endpoint.map_or("not begun".into(), name);
    format!(
        "{handle} on {resource} in {system}: {before} at the endpoint, now {status} ({})",
        name(effect.treatment)
    )
}

fn verdict(result: &RunResult, with_key: bool) -> Vec<String> {
    let mut lines = Vec::new();
    if let (Some(label), Some(before)) = (result.label, result.endpoint_label) {
        let scores = [
            ("answer", result.answer_score),
            ("coverage", result.coverage),
            ("grounding", result.grounding),
            ("reward", result.reward),
        ];
        let scores: Vec<_> = scores
            .into_iter()
            .filter_map(|(name, score)| Some(format!("{name} {:.2}", score?)))
            .collect();
        lines.push(format!("label: {label} (at the endpoint: {before}); {}", scores.join(", ")));
    }
    for finding in &result.findings {
        let at = finding.seq.map(|seq| format!(" at {seq}")).unwrap_or_default();
        lines.push(format!("{}{at}: {}", name(finding.kind), finding.text(with_key)));
    }
    lines.extend(result.open_effects.iter().map(|open| format!("open effect: {}", effect(open))));
    lines
}
