//! asof between an application and its model. The tests play the application.

mod blame;
mod passing;
pub(crate) mod provider;
mod replay;
mod stand_in;
mod tools;
mod users;

use asof_tests::{Command, Expect, Reply, Run, Server, Value, World, json};
use provider::Provider;

const KEY: &str = "sk-canary-7f3a9c1e5b2d48f6a0c4";
const CHAT: &str = "/openai/v1/chat/completions";

/// Its task `t` is passed by the answer `done: true`.
fn world(config: &str) -> World {
    World::new(config).tasks("- {id: t, prompt: Help., answer: {done: true}}")
}

/// Both providers are the one on loopback.
fn towards(command: Command, url: &str) -> Command {
    let command =
        command.env("OPENAI_BASE_URL", format!("{url}/v1")).env("ANTHROPIC_BASE_URL", url);
    command.env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY).env("ANTHROPIC_AUTH_TOKEN", "")
}

/// Its store is `store.db`, beside the world.
fn serve(world: &World, provider: &Provider) -> Server {
    towards(world.asof("serve"), &provider.url)
        .args(["--store", &world.beside("store.db")])
        .listen()
}

fn request(messages: impl serde::Serialize) -> Value {
    let tool = |name: &str| {
        let schema =
            json!({"properties": {"order": {"type": "integer"}, "amount": {"default": 500}}});
        json!({"type": "function", "function": {"name": name, "parameters": schema}})
    };
    json!({"model": "m", "messages": messages, "tools": [tool("look_up"), tool("refund")]})
}

fn ask(run: &Run<'_>, text: &str) -> Reply {
    run.post(CHAT, request(json!([{"role": "user", "content": text}])).to_string())
}

fn model_entries(run: &Run<'_>) -> Vec<Value> {
    run.trace().into_iter().filter(|entry| entry["kind"] == "model").collect()
}

/// The messages of the result's findings of one kind.
fn found(result: &Value, kind: &str) -> String {
    let of_kind = result["findings"].items().iter().filter(|finding| finding["kind"] == kind);
    Vec::from_iter(of_kind.map(|finding| finding["message"].text())).join("\n")
}
