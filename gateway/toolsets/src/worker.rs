//! One worker process, which serves one call at a time.

use std::{
    collections::BTreeMap,
    io::{self, IoSlice},
    os::fd::{AsFd, AsRawFd, OwnedFd},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use asof_data::{text, value};
use asof_gateway::{ChildGroup, InputLine, ProcessGroup, log_line, read_lines};
use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::socket::{ControlMessage, MsgFlags, sendmsg},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    net::{UnixStream, unix::pipe},
    process::Command,
    sync::mpsc,
    time::{Instant as Deadline, timeout, timeout_at},
};

use crate::{
    ToolsetConfig,
    config::Program,
    protocol::{FromWorker, PROTOCOL_VERSION, Ready},
};

/// The modules of the Python package that a worker may import.
const PYTHON_SOURCES: &[(&str, &str)] = &[
    ("asof.benchmarks", include_str!("python/benchmarks/__init__.py")),
    ("asof.benchmarks._bfcl_services", include_str!("python/benchmarks/_bfcl_services.py")),
    ("asof.benchmarks._call_order", include_str!("python/benchmarks/_call_order.py")),
    ("asof.benchmarks._tau2_limits", include_str!("python/benchmarks/_tau2_limits.py")),
    ("asof.benchmarks._tau2_tables", include_str!("python/benchmarks/_tau2_tables.py")),
    ("asof.benchmarks._tau2_user", include_str!("python/benchmarks/_tau2_user.py")),
    ("asof.benchmarks.agentdojo", include_str!("python/benchmarks/agentdojo.py")),
    ("asof.benchmarks.bfcl", include_str!("python/benchmarks/bfcl.py")),
    ("asof.benchmarks.tau2", include_str!("python/benchmarks/tau2.py")),
    ("asof.environments", include_str!("python/environments.py")),
    ("asof.tools", include_str!("python/__init__.py")),
    ("asof.tools._context", include_str!("python/_context.py")),
    ("asof.tools._docstring", include_str!("python/_docstring.py")),
    ("asof.tools._environment", include_str!("python/_environment.py")),
    ("asof.tools._functions", include_str!("python/_functions.py")),
    ("asof.tools._json", include_str!("python/_json.py")),
    ("asof.tools._pydantic", include_str!("python/_pydantic.py")),
    ("asof.tools._schema", include_str!("python/_schema.py")),
    ("asof.tools._shape", include_str!("python/_shape.py")),
    ("asof.tools._sources", include_str!("python/_sources.py")),
    ("asof.tools._template", include_str!("python/_template.py")),
    ("asof.tools._worker", include_str!("python/_worker.py")),
];

/// Dropping it kills the process, with all that it started.
pub(crate) struct Worker {
    process: Process,
    streams: Streams,
}

enum Process {
    Started(Box<ChildGroup>),
    Forked { id: i32, _group: ProcessGroup },
}

/// Our ends of a worker's standard streams.
struct Streams {
    name: String,
    stdin: Input,
    lines: mpsc::Receiver<InputLine>,
    /// The last line of its stderr, which tends to say why it ended.
    last_logged: Arc<Mutex<String>>,
}

enum Input {
    Pipe(pipe::Sender),
    /// A template is sent its forks' streams through it.
    Socket(UnixStream),
}

impl Streams {
    /// With the worker's ends.
    fn new(name: &str, may_fork: bool) -> io::Result<(Self, [OwnedFd; 3])> {
        let (stdin, its_stdin) = if may_fork {
            let (ours, its) = std::os::unix::net::UnixStream::pair()?;
            ours.set_nonblocking(true)?;
            (Input::Socket(UnixStream::from_std(ours)?), its.into())
        } else {
            let (ours, its) = pipe::pipe()?;
            (Input::Pipe(ours), its.into_blocking_fd()?)
        };
        let [(its_stdout, stdout), (its_stderr, stderr)] = [pipe::pipe()?, pipe::pipe()?];
        let (sender, lines) = mpsc::channel(16);
        tokio::spawn(read_lines(stdout, sender, |line| line));
        let (name, last_logged) = (name.to_owned(), Arc::<Mutex<String>>::default());
        tokio::spawn(log(stderr, name.clone(), last_logged.clone()));
        let its = [its_stdin, its_stdout.into_blocking_fd()?, its_stderr.into_blocking_fd()?];
        Ok((Self { name, stdin, lines, last_logged }, its))
    }
}

impl Worker {
    /// Starts a new process. An error says why it could not.
    pub(crate) async fn start(config: &ToolsetConfig) -> Result<(Self, Ready), String> {
        let (mut command, hint) = command(config);
        let program = command.as_std().get_program().display().to_string();
        let is_python = matches!(config.program, Program::Python(_));
        let started = Streams::new(&config.name, is_python).and_then(|(streams, its)| {
            let [stdin, stdout, stderr] = its;
            command.current_dir(&config.folder).stdin(stdin).stdout(stdout).stderr(stderr);
            Ok(Self { process: Process::Started(ChildGroup::start(command)?.into()), streams })
        });
        let mut worker =
            started.map_err(|cause| format!("cannot start `{program}`{hint}: {cause}"))?;
        let greeting = match is_python {
            true => json!(BTreeMap::from_iter(PYTHON_SOURCES.iter().copied())).to_string() + "\n",
            false => String::new(),
        };
        match worker.ask(&greeting, config.start_timeout()).await? {
            FromWorker::Ready(ready) if ready.protocol == PROTOCOL_VERSION => Ok((worker, ready)),
            FromWorker::Ready(ready) => Err(format!(
                "it speaks protocol {}, and this release {PROTOCOL_VERSION}",
                ready.protocol
            )),
            FromWorker::Error { message } => Err(message),
            _ => Err("its first message is not `ready`".into()),
        }
    }

    /// Has a template make a worker. After the outer error the template is of no further use.
    pub(crate) async fn fork(&mut self, limit: Duration) -> Result<io::Result<Self>, String> {
        let Input::Socket(socket) = &self.streams.stdin else {
            return Err("it cannot fork".into());
        };
        let sent = Streams::new(&self.streams.name, false).and_then(|(streams, its)| {
            let numbers = its.each_ref().map(AsRawFd::as_raw_fd);
            let (request, rights) = (IoSlice::new(b"fork"), ControlMessage::ScmRights(&numbers));
            sendmsg::<()>(socket.as_raw_fd(), &[request], &[rights], MsgFlags::empty(), None)?;
            Ok(streams)
        });
        let streams = match sent {
            Ok(streams) => streams,
            Err(cause) => return Ok(Err(cause)),
        };
        let id = match self.ask("", limit).await? {
            FromWorker::Return { value } => value.as_i64().and_then(|id| id.try_into().ok()),
            _ => None,
        };
        let id = id.filter(|id| *id > 1).ok_or("it did not fork")?;
        Ok(Ok(Self { process: Process::Forked { id, _group: ProcessGroup::watch(id) }, streams }))
    }

    /// One exchange, under a time limit of its own.
    pub(crate) async fn ask(&mut self, line: &str, limit: Duration) -> Result<FromWorker, String> {
        match self.exchange(line, Deadline::now() + limit, limit).await? {
            Some(message) => Ok(message),
            None => Err(self.ended().await),
        }
    }

    /// Sends a line, and gives the next message, or `None` if the worker has ended.
    pub(crate) async fn exchange(
        &mut self,
        line: &str,
        deadline: Deadline,
        limit: Duration,
    ) -> Result<Option<FromWorker>, String> {
        let Streams { name, stdin, lines, .. } = &mut self.streams;
        let stdin: &mut (dyn AsyncWrite + Unpin + Send) = match stdin {
            Input::Pipe(pipe) => pipe,
            Input::Socket(socket) => socket,
        };
        let exchange = async {
            // If it has ended, reading says so.
            drop(stdin.write_all(line.as_bytes()).await);
            loop {
                match lines.recv().await {
                    Some(InputLine::Text(text)) => match parse(&text) {
                        Some(message) => return message.map(Some),
                        None => log_line(name, &text),
                    },
                    Some(InputLine::TooLong(_)) => {
                        return Err("it sent a message larger than 16 MiB".into());
                    }
                    None => return Ok(None),
                }
            }
        };
        timeout_at(deadline, exchange)
            .await
            .unwrap_or_else(|_| Err(format!("it did not answer within {limit:?}")))
    }

    /// Whether it has closed its stdin or its stdout, as it does when it dies between two calls.
    pub(crate) fn has_ended(&self) -> bool {
        let stdin = match &self.streams.stdin {
            Input::Pipe(pipe) => pipe.as_fd(),
            Input::Socket(socket) => socket.as_fd(),
        };
        // The task that reads its lines may not have had its turn yet.
        let hung_up = poll(&mut [PollFd::new(stdin, PollFlags::empty())], PollTimeout::ZERO);
        hung_up == Ok(1) || self.streams.lines.is_closed()
    }

    /// Its process id, if a template is its parent.
    pub(crate) fn forked_id(&self) -> Option<i32> {
        match self.process {
            Process::Forked { id, .. } => Some(id),
            Process::Started(_) => None,
        }
    }

    /// Says how it ended, as far as this process can tell.
    pub(crate) async fn ended(&mut self) -> String {
        let status = match &mut self.process {
            Process::Started(child) => {
                timeout(ChildGroup::EXIT_GRACE_PERIOD, child.wait()).await.ok()
            }
            Process::Forked { .. } => None,
        };
        self.ended_with(status.and_then(Result::ok).map(|status| status.to_string())).await
    }

    pub(crate) async fn ended_with(&mut self, status: Option<String>) -> String {
        // Its last line of stderr may still be in the pipe.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let last = self.streams.last_logged.lock();
        let said =
            if last.is_empty() { String::new() } else { format!(", after printing: {last}") };
        format!("the worker ended ({}){said}", status.as_deref().unwrap_or("it closed its stdout"))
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

async fn log(stderr: pipe::Receiver, name: String, last: Arc<Mutex<String>>) {
    let (sender, mut lines) = mpsc::channel(16);
    tokio::spawn(read_lines(stderr, sender, |line| line));
    while let Some(line) = lines.recv().await {
        if let InputLine::Text(text) = line {
            log_line(&name, &text);
            *last.lock() = text::clip(&text, 300);
        }
    }
}
