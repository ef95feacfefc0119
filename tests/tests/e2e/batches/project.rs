//! A user's working directory with a small world in it, and batches run from there.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use asof_tests::{Command, Expect, Value, asof, json};
use tempfile::TempDir;

use super::script_server::ScriptServer;

pub(super) const STORE: &str = "runs.db";

pub(super) const CONFIG: &str = "
actors: {maria: engineer}
roles:
  engineer: {subsystems: [jira], write: [jira]}
  manager: {subsystems: [jira, hr]}
";

/// What every script may use. The right answer is split, so that no script holds the key's text.
const WORDS: &str = r#"
post() { curl -s "$ASOF_URL/$1" -H 'content-type: application/json' -d "$2"; echo; }
call() { post "tools/$1" "$2"; }
fetch() { call fetch_artifact '{"artifact_id": "'$1'"}'; }
answer() { call submit_answer '{"answer": {"word": "'$1'"}}' >/dev/null; }
right=wal'rus'
pass() { answer $right; }
fail() { answer otter; }
crash() { exit 7; }
hang() { sleep 600; }
run_next_script() { eval "$(curl -s "$SCRIPT_SERVER/$ASOF_URL")"; }
"#;

pub(super) struct Project(TempDir);

impl Project {
    /// Its tasks are `t01`, `t02` and so on, each with its id for a prompt.
    pub(super) fn new(tasks: usize) -> Self {
        Self::under(&env::temp_dir(), tasks)
    }

    pub(super) fn under(parent: &Path, tasks: usize) -> Self {
        let project = Self(TempDir::with_prefix_in("asof-test-", parent).unwrap());
        project.write("world/config.yaml", CONFIG);
        project.artifacts(&[
            record("T-1", "jira", json!({"title": "Checkout errors", "status": "Open"})),
            record("HR-1", "hr", json!({"title": "A raise for the walrus"})),
        ]);
        project.tasks((1..=tasks).map(|n| task(&format!("t{n:02}"), json!({}))));
        project
    }

    pub(super) fn artifacts(&self, records: &[Value]) {
        self.write("world/artifacts/all.json", &json!(records).to_string());
    }

    pub(super) fn tasks(&self, tasks: impl IntoIterator<Item = Value>) {
        self.write("world/tasks.yaml", &Value::from_iter(tasks).to_string());
    }

    /// Holds the working directory, and nothing else unless a test puts it there.
    pub(super) fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub(super) fn folder(&self) -> String {
        format!("{}/work", self.root())
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        Path::new(&self.folder()).join(name)
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// `asof`, with arguments that hold no spaces.
    pub(super) fn asof(&self, words: &str) -> Command {
        asof(words.split_whitespace()).in_folder(&self.folder())
    }

    /// A batch into [`STORE`], which prints JSON.
    pub(super) fn run(&self, flags: &str, script: &str) -> Command {
        self.asof(&format!("run world --json --store {STORE} {flags}")).args(shell(script))
    }

    /// A batch whose agents do as they are cued.
    pub(super) fn scripted(&self, flags: &str, scripts: &ScriptServer) -> Command {
        self.run(flags, "run_next_script").env("SCRIPT_SERVER", &scripts.url)
    }

    /// A run's entries of one kind.
    pub(super) fn entries(&self, run: &Value, kind: &str) -> Vec<Value> {
        let trace = self.asof(&format!("trace {STORE} --format jsonl --run"));
        let entries = trace.arg(run["run_id"].text()).succeeds().json_lines();
        entries.into_iter().filter(|entry| entry["kind"] == kind).collect()
    }

    /// What the store holds of a run's process.
    pub(super) fn process(&self, run: &Value) -> Value {
        self.entries(run, "process").remove(0)["process"].take()
    }

    pub(super) fn stdout(&self, run: &Value) -> String {
        self.process(run)["stdout"].text().to_owned()
    }

    /// A file that a run left in `ASOF_OUT`.
    pub(super) fn output(&self, run: &Value, name: &str) -> PathBuf {
        self.path(&format!("{STORE}.out/{}/{name}", run["run_id"].text()))
    }

    pub(super) fn read_output(&self, run: &Value, name: &str) -> String {
        fs::read_to_string(self.output(run, name)).unwrap()
    }

    pub(super) fn forget_batch(&self) {
        fs::remove_file(self.path(STORE)).unwrap();
    }
}

/// The end of a command line that makes this script the agent.
pub(super) fn shell(script: &str) -> [String; 4] {
    ["--".into(), "sh".into(), "-c".into(), format!("{WORDS}{script}")]
}

pub(super) fn record(id: &str, subsystem: &str, fields: Value) -> Value {
    merged(json!({"id": id, "subsystem": subsystem, "timestamp": "2026-03-01T09:00:00Z"}), fields)
}

/// A task that `pass` passes, unless `fields` ask for more. A null takes a field away.
pub(super) fn task(id: &str, fields: Value) -> Value {
    let usual = json!({
        "id": id, "actor": "maria", "as_of": "2026-03-03T12:00:00Z", "prompt": id,
        "answer": {"word": "walrus"},
    });
    merged(usual, fields)
}

fn merged(usual: Value, changes: Value) -> Value {
    let (Value::Object(mut fields), Value::Object(changes)) = (usual, changes) else {
        panic!("both are objects")
    };
    fields.extend(changes);
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

pub(super) fn labels(batch: &Value) -> Vec<&str> {
    batch["runs"].each("label")
}

pub(super) fn findings(run: &Value) -> Vec<&str> {
    run["findings"].each("kind")
}

/// The task and the trial of each run, as `t01/0`.
pub(super) fn slots(batch: &Value) -> Vec<String> {
    let slot = |run: &Value| format!("{}/{}", run["task_id"].text(), run["trial"]);
    batch["runs"].items().iter().map(slot).collect()
}

pub(super) fn planned(tasks: usize, trials: usize) -> Vec<String> {
    let of_task = |task| (0..trials).map(move |trial| format!("t{task:02}/{trial}"));
    (1..=tasks).flat_map(of_task).collect()
}

/// Asserts the fields that `expected` has, at any depth, and numbers up to rounding.
#[track_caller]
pub(super) fn assert_has(actual: &Value, expected: &Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(actual), Value::Object(expected)) => expected
                .iter()
                .all(|(name, value)| actual.get(name).is_some_and(|actual| has(actual, value))),
            (Value::Array(actual), Value::Array(expected)) => {
                actual.len() == expected.len()
                    && actual.iter().zip(expected).all(|(a, b)| has(a, b))
            }
            (Value::Number(_), Value::Number(_)) => {
                (actual.number() - expected.number()).abs() < 1e-4
            }
            _ => actual == expected,
        }
    }
    assert!(has(actual, expected), "expected {expected}\nin {actual}");
}
