//! One worker process, which serves one call at a time.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use asof_data::{text, value};
use asof_gateway::{ChildGroup, InputLine, log_line, read_lines};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::AsyncWriteExt,
    process::{ChildStdin, Command},
    sync::mpsc,
    time::{Instant as Deadline, timeout, timeout_at},
};

use crate::{
    ToolsetConfig,
    config::Program,
    protocol::{FromWorker, PROTOCOL_VERSION, Ready},
};

/// Importing a large package takes its time.
pub(crate) const MIN_START_TIMEOUT: Duration = Duration::from_secs(120);
/// The modules of the Python package that a worker may import.
const PYTHON_SOURCES: &[(&str, &str)] = &[
    ("asof.benchmarks", include_str!("python/benchmarks/__init__.py")),
    ("asof.benchmarks._tau2_tables", include_str!("python/benchmarks/_tau2_tables.py")),
    ("asof.benchmarks._tau2_user", include_str!("python/benchmarks/_tau2_user.py")),
    ("asof.benchmarks.agentdojo", include_str!("python/benchmarks/agentdojo.py")),
    ("asof.benchmarks.tau2", include_str!("python/benchmarks/tau2.py")),
    ("asof.environments", include_str!("python/environments.py")),
    ("asof.tools", include_str!("python/__init__.py")),
    ("asof.tools._context", include_str!("python/_context.py")),
    ("asof.tools._docstring", include_str!("python/_docstring.py")),
    ("asof.tools._environment", include_str!("python/_environment.py")),
    ("asof.tools._functions", include_str!("python/_functions.py")),
    ("asof.tools._json", include_str!("python/_json.py")),
    ("asof.tools._schema", include_str!("python/_schema.py")),
    ("asof.tools._worker", include_str!("python/_worker.py")),
];

/// Dropping it kills the process, with all that it started.
pub(crate) struct Worker {
    name: String,
    process: ChildGroup,
    stdin: ChildStdin,
    lines: mpsc::Receiver<InputLine>,
    /// The last line of its stderr, which tends to say why it ended.
    last_logged: Arc<Mutex<String>>,
}

impl Worker {
    /// An error says why it could not start.
    pub(crate) async fn start(config: &ToolsetConfig) -> Result<(Self, Ready), String> {
        let (mut command, hint) = command(config);
        command.current_dir(&config.folder);
        let program = command.as_std().get_program().display().to_string();
        let (process, pipes) = ChildGroup::spawn(command)
            .map_err(|cause| format!("cannot start `{program}`{hint}: {cause}"))?;
        let (sender, lines) = mpsc::channel(16);
        tokio::spawn(read_lines(pipes.stdout, sender, |line| line));
        let (name, last_logged) = (config.name.clone(), Arc::<Mutex<String>>::default());
        tokio::spawn(log(pipes.stderr, name.clone(), last_logged.clone()));
        let mut worker = Self { name, process, stdin: pipes.stdin, lines, last_logged };
        let greeting = match config.program {
            Program::Python(_) => {
                json!(BTreeMap::from_iter(PYTHON_SOURCES.iter().copied())).to_string() + "\n"
            }
            Program::Command(_) => String::new(),
        };
        let limit = config.timeout.max(MIN_START_TIMEOUT);
        match worker.exchange(&greeting, Deadline::now() + limit, limit).await? {
            FromWorker::Ready(ready) if ready.protocol == PROTOCOL_VERSION => Ok((worker, ready)),
            FromWorker::Ready(ready) => Err(format!(
                "it speaks protocol {}, and this release {PROTOCOL_VERSION}",
                ready.protocol
            )),
            FromWorker::Error { message } => Err(message),
            _ => Err("its first message is not `ready`".into()),
        }
    }

    /// Sends a line, and gives the next message. After an error the worker is of no further use.
    pub(crate) async fn exchange(
        &mut self,
        line: &str,
        deadline: Deadline,
        limit: Duration,
    ) -> Result<FromWorker, String> {
        let exchange = async {
            // If it has ended, reading says so, and why.
            drop(self.stdin.write_all(line.as_bytes()).await);
            loop {
                match self.lines.recv().await {
                    Some(InputLine::Text(text)) => match parse(&text) {
                        Some(message) => return message,
                        None => log_line(&self.name, &text),
                    },
                    Some(InputLine::TooLong(_)) => {
                        return Err("it sent a message larger than 16 MiB".into());
                    }
                    None => return Err(self.cause_of_exit().await),
                }
            }
        };
        timeout_at(deadline, exchange)
            .await
            .unwrap_or_else(|_| Err(format!("it did not answer within {limit:?}")))
    }

    /// Whether it has closed its stdout, as it does when it dies between two calls.
    pub(crate) fn has_ended(&self) -> bool {
        self.lines.is_closed()
    }

    async fn cause_of_exit(&mut self) -> String {
        let status = match timeout(ChildGroup::EXIT_GRACE_PERIOD, self.process.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it closed its stdout".into(),
        };
        // Its last line of stderr may still be in the pipe.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let last = self.last_logged.lock();
        let said =
            if last.is_empty() { String::new() } else { format!(", after printing: {last}") };
        format!("the worker ended ({status}){said}")
    }
}

/// The command, and what to say if it is not found.
fn command(config: &ToolsetConfig) -> (Command, &'static str) {
    // A path is resolved before the change of folder, after which its meaning depends on the system.
    let resolved = |program: PathBuf, base: &Path| match program.components().count() {
        0 | 1 => program,
        _ => std::path::absolute(base.join(&program)).unwrap_or(program),
    };
    match &config.program {
        Program::Python(target) => {
            let named = std::env::var_os("ASOF_PYTHON").filter(|name| !name.is_empty());
            let mut python =
                Command::new(resolved(named.unwrap_or("python3".into()).into(), Path::new(".")));
            let main = if config.is_environment { "_environment" } else { "_worker" };
            // Without a fixed seed, the order of a set would differ between workers.
            python
                .args(["-B", "-c", include_str!("python/bootstrap.py"), target, main])
                .env("PYTHONHASHSEED", "0");
            (python, " (ASOF_PYTHON names the interpreter)")
        }
        Program::Command(words) => {
            let mut command = Command::new(resolved(
                words.first().map(Into::into).unwrap_or_default(),
                &config.folder,
            ));
            command.args(words.iter().skip(1));
            (command, "")
        }
    }
}

/// `None` for a line that is no message, but something that the code printed.
fn parse(text: &str) -> Option<Result<FromWorker, String>> {
    let Ok(message) = serde_json::from_str::<FromWorker>(text) else {
        // One with NaN in it is not JSON, but was meant as a message.
        let is_meant = text.starts_with("{\"type\"")
            || serde_json::from_str::<Value>(text).is_ok_and(|json| json["type"].is_string());
        return is_meant.then(|| {
            Err(format!(
                "it sent what is not JSON, or no message of the protocol: {}",
                text::clip(text, 200)
            ))
        });
    };
    Some(match message.depth() > value::MAX_DEPTH {
        true => Err(format!("it sent a value that nests deeper than {} levels", value::MAX_DEPTH)),
        false => Ok(message),
    })
}

async fn log(stderr: tokio::process::ChildStderr, name: String, last: Arc<Mutex<String>>) {
    let (sender, mut lines) = mpsc::channel(16);
    tokio::spawn(read_lines(stderr, sender, |line| line));
    while let Some(line) = lines.recv().await {
        if let InputLine::Text(text) = line {
            log_line(&name, &text);
            *last.lock() = text::clip(&text, 300);
        }
    }
}
