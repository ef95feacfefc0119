//! `record`, `replay` and `draft`: the commands for live servers.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use asof_data::{text, typed};
use asof_live::{Address, HttpRecorder, Recorder, Recording, serve_replay};
use asof_store::Database;
use asof_trace::Ending;
use serde_json::json;

use super::{
    exit::{ExitStatus, complain, on_interrupt},
    options::Listening,
};
use crate::{draft, harness, output};

/// The arguments of `asof record`.
#[derive(Debug, clap::Args)]
#[command(after_help = "With --http, the first line on stdout is JSON with the proxy's url.")]
pub(super) struct Record {
    /// The server's program and its arguments
    #[arg(
        last = true,
        required_unless_present = "remote",
        conflicts_with = "remote",
        value_name = "CMD"
    )]
    command: Vec<String>,
    /// The server's URL, for streamable HTTP
    #[arg(long, group = "remote")]
    url: Option<String>,
    /// The base URL of an HTTP service, to record as a reverse proxy
    #[arg(long, value_name = "URL", group = "remote")]
    http: Option<String>,
    /// A header to send, such as 'Authorization: Bearer ${TOKEN}'. Variables come from the environment
    #[arg(long = "header", value_name = "NAME: VALUE", requires = "remote")]
    headers: Vec<String>,
    /// Whom the agent acts for; an audit holds the calls to this actor's role
    #[arg(long, default_value = "unknown")]
    actor: String,
    /// Also keep this field of arguments and replies out of the store, such as /users/*/email
    #[arg(long, value_name = "POINTER", value_parser = pointer)]
    redact: Vec<String>,
    /// How long the server has for one request
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = typed::duration)]
    timeout: Duration,
    /// Where the trace goes; a store that is there is added to [default: asof-runs/record.db]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    #[command(flatten)]
    listening: Listening,
}

fn pointer(text: &str) -> Result<String, &'static str> {
    text.starts_with('/').then(|| text.to_owned()).ok_or("a JSON pointer starts with /")
}

impl Record {
    pub(super) async fn run(self) -> Result<ExitStatus> {
        // The message does not repeat the header, which may hold a credential.
        let header = |text: &String| {
            text.split_once(':')
                .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        };
        let headers = self
            .headers
            .iter()
            .map(header)
            .collect::<Option<_>>()
            .context("write each --header as 'Name: value'")?;
        let listener = match self.http {
            Some(_) => Some(self.listening.bind().await?),
            None if self.listening.is_given() => {
                bail!(
                    "only a recorder of --http listens; an MCP client starts its recorder on stdio"
                )
            }
            None => None,
        };
        let address = match self.url.or(self.http) {
            Some(url) => Address::Url { url, headers },
            None => Address::Command { words: self.command, env: Vec::new(), folder: ".".into() },
        };
        let path = self.store.unwrap_or_else(|| Path::new(harness::STORES).join("record.db"));
        let store = harness::open_store(&path)?;
        // The client chose the working folder, so a relative path would say little.
        let path = std::path::absolute(&path).unwrap_or(path);
        output::remark(&format!("The traces go to {}.", text::inert(&path.to_string_lossy())));
        let interrupt = on_interrupt()?;
        let recording = Recording {
            address,
            actor: self.actor.into(),
            redact: self.redact,
            timeout: self.timeout,
        };
        let served = match listener {
            None => Recorder::start(recording, store.clone()).await?.serve(&interrupt).await,
            Some(listener) => {
                let recorder = HttpRecorder::start(&recording, store.clone()).await?;
                output::print(&json!({"url": listener.url()}).to_string())?;
                recorder.serve(listener, &interrupt).await
            }
        };
        let sealed = store.seal().await.inspect(|seal| output::remark(&format!("Seal: {seal}")));
        Ok(match sealed.and(served).map_err(anyhow::Error::from).inspect_err(complain) {
            Ok(Ending::Failed { .. }) | Err(_) => ExitStatus::RunsInError,
            Ok(_) => ExitStatus::Done,
        })
    }
}

/// A store's recordings, or one of them.
#[derive(Debug, clap::Args)]
struct Recorded {
    store: PathBuf,
    /// Only this recording
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

impl Recorded {
    fn load(&self) -> Result<asof_live::Replay> {
        let replay = asof_live::Replay::of(&Database::read(&self.store)?, self.run.as_deref())?;
        replay.with_context(|| {
            format!("{} holds no such recording; `asof record` makes one", self.store.display())
        })
    }
}

/// The arguments of `asof replay`.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "With --listen, it serves recorded HTTP requests, and the first line on stdout is JSON with its url."
)]
pub(super) struct ReplayArgs {
    #[command(flatten)]
    recording: Recorded,
    #[command(flatten)]
    listening: Listening,
}

impl ReplayArgs {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let replay = self.recording.load()?;
        if !self.listening.is_given() {
            ensure!(
                replay.has_mcp() || !replay.has_http(),
                "this is a recording of an HTTP service: give --listen, such as --listen 127.0.0.1:7400"
            );
            replay.serve().await?;
            return Ok(ExitStatus::Done);
        }
        ensure!(
            replay.has_http(),
            "the recording holds no HTTP request; without --listen, MCP is served on stdio"
        );
        let (listener, interrupt) = (self.listening.bind().await?, on_interrupt()?);
        output::print(&json!({"url": listener.url()}).to_string())?;
        interrupt.run_until_cancelled(serve_replay(replay, listener)).await;
        Ok(ExitStatus::Done)
    }
}

/// The arguments of `asof draft`.
#[derive(Debug, clap::Args)]
pub(super) struct Draft {
    #[command(flatten)]
    recording: Recorded,
    dir: PathBuf,
}

impl Draft {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        let Recorded { store, run } = &self.recording;
        draft::write(store, run.as_deref(), &self.recording.load()?, &self.dir)?;
        let dir = text::inert(&self.dir.to_string_lossy());
        output::print(&format!(
            "Wrote a draft to {dir}. Review config.yaml and tasks.yaml, then remove `unreviewed: true`."
        ))?;
        Ok(ExitStatus::Done)
    }
}
