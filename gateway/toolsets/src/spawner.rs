//! Makes the workers of one toolset or environment. Each runs the code as it was first loaded.
//!
//! The first Python worker becomes a template, which runs no call and forks the others. Where that
//! cannot be, each worker is a new process, which is refused if a source file has been edited.

use std::{sync::Arc, time::Duration};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{Sources, ToolsetConfig, config::Program, protocol::FromWorker, worker::Worker};

/// Forking, or telling how a fork ended, runs none of the user's code.
const TEMPLATE_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Spawner {
    pub(crate) config: ToolsetConfig,
    /// What a new process is sent once it is ready.
    load: Option<String>,
    sources: Sources,
    first: Mutex<First>,
}

/// What has become of the worker that loaded the code first.
#[derive(Default)]
enum First {
    Template(Worker),
    /// It cannot fork, and is kept for the first who needs one.
    Unused(Worker),
    #[default]
    Gone,
}

impl Spawner {
    /// `first` has loaded `sources`, and has run no call.
    pub(crate) async fn new(
        config: ToolsetConfig,
        load: Option<String>,
        sources: Sources,
        mut first: Worker,
    ) -> Result<Arc<Self>, String> {
        // Each worker takes a few descriptors, and the usual soft limit would allow only 200 open runs.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        let can_fork = matches!(config.program, Program::Python(_)) && {
            let line = json!({"type": "template"}).to_string() + "\n";
            returned(first.ask(&line, TEMPLATE_TIMEOUT).await?)? == true
        };
        let first = if can_fork { First::Template(first) } else { First::Unused(first) };
        Ok(Arc::new(Self { config, load, sources, first: Mutex::new(first) }))
    }

    /// An error says why there is none.
    pub(crate) async fn spawn(&self) -> Result<Worker, String> {
        let mut first = self.first.lock().await;
        // It stays `Gone` unless the exchange ends in good order, even if this future is dropped.
        match std::mem::take(&mut *first) {
            First::Template(mut template) if !template.has_ended() => {
                let forked = template.fork(TEMPLATE_TIMEOUT).await?;
                *first = First::Template(template);
                return forked.map_err(|cause| format!("cannot start a worker: {cause}"));
            }
            First::Unused(worker) if !worker.has_ended() => return Ok(worker),
            _ => drop(first),
        }
        let (mut worker, _) = Worker::start(&self.config).await?;
        if let Some(load) = &self.load {
            returned(worker.ask(load, self.config.start_timeout()).await?)?;
        }
        match self.sources.edited() {
            Some(name) => Err(format!("{name} was edited after it was loaded: start asof again")),
            None => Ok(worker),
        }
    }

    /// Sends a line to one of its workers, and gives the next message. After an error the worker is of
    /// no further use.
    pub(crate) async fn exchange(
        &self,
        worker: &mut Worker,
        line: &str,
        deadline: tokio::time::Instant,
    ) -> Result<FromWorker, String> {
        match worker.exchange(line, deadline, self.config.timeout).await? {
            Some(message) => Ok(message),
            None => Err(match worker.forked_id() {
                Some(id) => worker.ended_with(self.exit_of(id).await).await,
                None => worker.ended().await,
            }),
        }
    }

    /// Only its parent can tell how a process ended.
    async fn exit_of(&self, id: i32) -> Option<String> {
        let mut first = self.first.lock().await;
        let First::Template(mut template) = std::mem::take(&mut *first) else { return None };
        let code = returned(template.ask(&id.to_string(), TEMPLATE_TIMEOUT).await.ok()?).ok()?;
        *first = First::Template(template);
        Some(match code.as_i64()? {
            signal @ ..0 => format!("signal: {}", -signal),
            code => format!("exit status: {code}"),
        })
    }
}

/// The value of a message that had to be a `return`.
pub(crate) fn returned(message: FromWorker) -> Result<Value, String> {
    match message {
        FromWorker::Return { value } => Ok(value),
        FromWorker::Refusal(refusal) => Err(refusal.message),
        FromWorker::Error { message } => Err(message),
        FromWorker::Ready(_) | FromWorker::Request(_) => {
            Err("it answered with neither `return`, `refusal` nor `error`".into())
        }
    }
}
