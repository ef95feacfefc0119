//! The Agent Trajectory Interchange Format, version 1.8. It refuses unknown keys, so ours go in `extra`.

use asof_trace::{Body, Brief, Call, Entry, ModelCall};
use serde_json::{Value, json};

use super::SelectedRun;
use crate::model;

/// `agent` is the batch's name, where there is one.
pub fn trajectory(run: &SelectedRun<'_>, agent: Option<&str>) -> Value {
    let opening = match &run.start.recorded {
        Some(server) => {
            json!({"source": "system", "message": format!("A recording of calls to {server}.")})
        }
        None => {
            let brief = run.start.brief.as_ref();
            let source =
                if brief.is_some_and(|brief| brief.conversation) { "system" } else { "user" };
            json!({"source": source, "message": brief.map(Brief::text)})
        }
    };
    let calls = run.entries.iter().flat_map(|entry| {
        let (steps, extra) = match &entry.body {
            Body::Call(call) => {
                (steps_of(entry, call), json!({"seq": entry.seq, "denial": call.denial, "clock": call.clock}))
            }
            Body::Model(call) if !call.by_user => {
                let extra = json!({"seq": entry.seq, "clock": call.clock, "outage": call.outage, "request": call.request});
                (vec![model_step(call)], extra)
            }
            _ => Default::default(),
        };
        steps.into_iter().map(move |mut step| {
            step["extra"] = extra.clone();
            (entry, step)
        })
    });
    let numbered = [(run.first, opening)].into_iter().chain(calls).zip(1..).map(
        |((entry, mut step), number)| {
            (step["step_id"], step["timestamp"]) = (json!(number), json!(entry.at));
            if run.start.fork.as_ref().is_some_and(|fork| entry.seq < fork.seq) {
                step["is_copied_context"] = true.into();
            }
            step
        },
    );
    let (steps, usage): (Vec<_>, _) = (numbered.collect(), run.result.usage.unwrap_or_default());
    json!({
        "schema_version": "ATIF-v1.8",
        "session_id": run.result.run_id,
        "agent": {"name": agent.unwrap_or("unknown"), "version": "unknown"},
        "steps": steps,
        "final_metrics": {
            "total_prompt_tokens": usage.input_tokens,
            "total_completion_tokens": usage.output_tokens,
            "total_cost_usd": usage.cost_usd,
            "total_steps": steps.len(),
        },
        "extra": {"actor": run.start.actor, "as_of": run.start.as_of, "result": run.result},
    })
}

/// Its calls are steps of their own, which have their results.
fn model_step(call: &ModelCall) -> Value {
    let parts = model::said(call);
    let spelled = Vec::from_iter(parts.iter().map(model::spelled));
    let text = |role| {
        Vec::from_iter(spelled.iter().filter(|(who, _)| *who == role).map(|(_, text)| &**text))
            .join("\n")
    };
    let metrics = call.tokens.map(|tokens| {
        json!({"prompt_tokens": tokens.input, "completion_tokens": tokens.output, "cached_tokens": tokens.cache_read, "cost_usd": call.cost_usd})
    });
    let reasoning = Some(text("reasoning")).filter(|text| !text.is_empty());
    json!({"source": "agent", "model_name": call.model, "message": text("assistant"), "reasoning_content": reasoning, "metrics": metrics})
}

fn steps_of(entry: &Entry, call: &Call) -> Vec<Value> {
    if call.message().is_some() {
        let said = [("agent", &call.arguments["text"]), ("user", &call.reply["text"])];
        let said =
            said.into_iter().filter(|(_, text)| text.as_str().is_some_and(|t| !t.is_empty()));
        return said.map(|(source, text)| json!({"source": source, "message": text})).collect();
    }
    let id = format!("call-{}", entry.seq);
    // The format takes only an object, which a malformed call did not send.
    let arguments = match &call.arguments {
        object @ Value::Object(_) => object.clone(),
        other => json!({"malformed": other}),
    };
    vec![json!({
        "source": "agent",
        "message": "",
        "tool_calls": [{"tool_call_id": id, "function_name": call.tool, "arguments": arguments}],
        "observation": {"results": [{"source_call_id": id, "content": call.reply.json()}]},
    })]
}
