//! `asof agent llm`, against loopback mocks of each API.

mod anthropic;
mod conversation;
mod keys;
mod mock;
mod openai;
mod outages;
mod requests;
mod responses;
mod users;

use std::{fs, path::Path};

use asof_tests::{Command, Output, Value, World, asof, binary, json};

use self::mock::{Api, Mock, Move};

const APIS: [Api; 2] = [Api::OpenAi, Api::Anthropic];
const KEY: &str = "sk-canary-7f3a9c1e5b2d48f6a0c4";

const FETCH: (&str, &str) = ("fetch_artifact", r#"{"artifact_id":"ESC-1"}"#);
const ANSWER: (&str, &str) = ("submit_answer", r#"{"answer":{"status":"Open"}}"#);

/// The moves of a model that passes.
fn solves() -> Vec<Move> {
    vec![Move::Calls(vec![FETCH]), Move::Calls(vec![ANSWER])]
}

fn then_solves(moves: impl IntoIterator<Item = Move>) -> Vec<Move> {
    moves.into_iter().chain(solves()).collect()
}

fn world() -> World {
    World::new("actors: {maria: engineer}\nroles:\n  engineer: {subsystems: [jira], write: [jira]}")
        .artifacts(json!([
            {"id": "ESC-1", "subsystem": "jira", "timestamp": "2026-03-01T09:00:00Z",
             "title": "Checkout errors", "status": "Open"},
            {"id": "ESC-2", "subsystem": "jira", "timestamp": "2026-03-02T09:00:00Z",
             "title": "Slow search", "status": "Done"},
        ]))
        .tasks(
            "- id: status\n  actor: maria\n  as_of: 2026-03-03T12:00:00Z\n  \
             prompt: What is the status of ESC-1?\n  must_read: [ESC-1]\n  answer: {status: Open}\n",
        )
}

/// One run of the world's one task, against one mock.
struct Trial {
    world: World,
    mock: Mock,
    command: Command,
    agent: Vec<String>,
}

impl Trial {
    fn new(api: Api, script: Vec<Move>) -> Self {
        let (world, mock) = (world(), Mock::start(api, script));
        let mut command = world.asof("run").args(["--json", "--store", &world.beside("store.db")]);
        // The developer's keys are blanked, and no fault in the flags can lead past the mock.
        for provider in ["OPENAI", "ANTHROPIC"] {
            command = command
                .env(&format!("{provider}_API_KEY"), "")
                .env(&format!("{provider}_BASE_URL"), format!("{}/unused", mock.origin()));
        }
        let command = command.env(api.key_variable(), KEY);
        let agent = ["--", binary(), "agent", "llm", "--model", "mock-1"].into_iter();
        let base_url = mock.base_url();
        let agent = agent.chain(["--provider", api.name(), "--base-url", &base_url]);
        Self { agent: agent.map(Into::into).collect(), world, mock, command }
    }

    /// Flags of the agent.
    fn flags(mut self, flags: &[&str]) -> Self {
        self.agent.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    /// Flags of `asof run`.
    fn batch(self, flags: &[&str]) -> Self {
        Self { command: self.command.args(flags), ..self }
    }

    fn env(self, name: &str, value: &str) -> Self {
        Self { command: self.command.env(name, value), ..self }
    }

    /// `--agent llm`, which leaves every setting to the environment.
    fn by_name(self) -> Self {
        Self { agent: vec!["--agent".into(), "llm".into()], ..self }
    }

    /// Runs it, and checks the label and that the mock found no fault with any request.
    #[track_caller]
    fn ends(self, label: &str) -> Ended {
        let output = self.command.args(self.agent).output();
        let trace = asof(["trace", &self.world.beside("store.db"), "--format", "jsonl"]).succeeds();
        let result = output.json()["runs"][0].clone();
        assert_eq!(self.mock.faults(), [""; 0], "{:?}", self.mock.api);
        assert!(result["label"] == label, "{:?}: {result:#}\n{}", self.mock.api, trace.stdout);
        let output = output.exits(if label == "error" { 3 } else { 0 });
        Ended { result, output, trace, mock: self.mock, world: self.world }
    }
}

struct Ended {
    result: Value,
    output: Output,
    trace: Output,
    mock: Mock,
    world: World,
}

impl Ended {
    /// The model's calls. The loop itself asks for the brief.
    fn calls(&self) -> Vec<Value> {
        let calls = self.trace.json_lines().into_iter().filter(|entry| entry["kind"] == "call");
        calls.filter(|call| call["tool"] != "get_brief").collect()
    }

    /// Each call's tool, with the code of its refusal if it had one.
    fn steps(&self) -> Vec<String> {
        let step = |call: Value| {
            let parts = [&call["tool"], &call["reply"]["error"]["code"]];
            parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
        };
        self.calls().into_iter().map(step).collect()
    }

    /// Asserts that the agent's kept output holds the text.
    #[track_caller]
    fn logged(self, text: &str) -> Self {
        assert!(self.trace.mentions(text), "expected `{text}` in {}", self.trace.stdout);
        self
    }

    /// Asserts that the text was neither printed nor written beside the world.
    #[track_caller]
    fn never_shows(&self, text: &str) {
        assert!(!self.output.mentions(text), "{}", self.output);
        assert!(!self.trace.mentions(text), "{}", self.trace.stdout);
        assert!(!is_written(Path::new(&self.world.beside("")), text));
    }
}

fn is_written(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| is_written(&entry.path(), text)),
        Err(_) => fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text)),
    }
}
