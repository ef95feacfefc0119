//! `record`, `replay`, `audit` and `draft`: the commands for live servers.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use asof_data::{text, typed};
use asof_live::{Address, Auditor, Recorder, Recording};
use asof_policies::Instant;
use asof_store::Database;
use asof_trace::Ending;

use super::exit::{ExitStatus, complain, on_interrupt};
use crate::{audit::Audited, draft, harness, output, suite::Suite};

/// The arguments of `asof record`.
#[derive(Debug, clap::Args)]
pub(super) struct Record {
    /// The server's program and its arguments
    #[arg(
        last = true,
        required_unless_present = "url",
        conflicts_with = "url",
        value_name = "CMD"
    )]
    command: Vec<String>,
    /// The server's URL, for streamable HTTP
    #[arg(long)]
    url: Option<String>,
    /// A header to send, such as 'Authorization: Bearer ${TOKEN}'. Variables come from the environment
    #[arg(long = "header", value_name = "NAME: VALUE", requires = "url")]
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
        let address = match self.url {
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
        let served = Recorder::start(recording, store.clone()).await?.serve(&interrupt).await;
        let sealed = store.seal().await.inspect(|seal| output::remark(&format!("Seal: {seal}")));
        Ok(match sealed.and(served).map_err(anyhow::Error::from).inspect_err(complain) {
            Ok(Ending::Failed { .. }) | Err(_) => ExitStatus::RunsInError,
            Ok(_) => ExitStatus::Done,
        })
    }
}

/// A store's recordings, or one of them.
#[derive(Debug, clap::Args)]
pub(super) struct ReplayArgs {
    store: PathBuf,
    /// Only this recording
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

impl ReplayArgs {
    fn load(&self) -> Result<asof_live::Replay> {
        let replay = asof_live::Replay::of(&Database::read(&self.store)?, self.run.as_deref())?;
        replay.with_context(|| {
            format!("{} holds no such recording; `asof record` makes one", self.store.display())
        })
    }

    pub(super) async fn run(&self) -> Result<ExitStatus> {
        self.load()?.serve().await?;
        Ok(ExitStatus::Done)
    }
}

/// The arguments of `asof draft`.
#[derive(Debug, clap::Args)]
pub(super) struct Draft {
    #[command(flatten)]
    recording: ReplayArgs,
    dir: PathBuf,
}

impl Draft {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        let ReplayArgs { store, run } = &self.recording;
        let command = [
            "asof".into(),
            "replay".into(),
            store.canonicalize().unwrap_or(store.clone()).to_string_lossy().into_owned(),
        ];
        let command: Vec<String> =
            command.into_iter().chain(run.iter().map(|run| format!("--run={run}"))).collect();
        let replay = self.recording.load()?;
        draft::write(&Database::read(store)?, run.as_deref(), &replay, &command, &self.dir)?;
        let dir = text::inert(&self.dir.to_string_lossy());
        output::print(&format!(
            "Wrote a draft to {dir}. Review config.yaml and tasks.yaml, then remove `unreviewed: true`."
        ))?;
        Ok(ExitStatus::Done)
    }
}

/// The arguments of `asof audit`.
#[derive(Debug, clap::Args)]
pub(super) struct AuditArgs {
    store: PathBuf,
    /// Gives the policy, and under `upstreams` the meaning of each tool's reply
    world: PathBuf,
    /// Hold every call to this actor, in place of the one it was recorded for
    #[arg(long)]
    actor: Option<String>,
    /// Hold every call to this time, in place of its own
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl AuditArgs {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let suite = Suite::open_without_tasks(&self.world).await?;
        let config = &suite.world.config;
        if config.unreviewed.is_some() {
            output::remark(
                "This world is an unreviewed draft: its roles and pointers are guesses.",
            );
        }
        let as_of = self.as_of.as_ref().map(|text| suite.instant(text)).transpose()?;
        let viewpoint =
            self.actor.as_ref().map(|actor| suite.viewpoint(actor, Instant::MAX)).transpose()?;
        let auditor = Auditor {
            world: &suite.world,
            rules: &suite.rules,
            upstreams: &suite.live.upstreams,
            actor: viewpoint.map(|viewpoint| viewpoint.actor().clone()),
            as_of,
        };
        let database = Database::read(&self.store)?;
        let audited = Audited::of(auditor.audit(&database)?, database.seal()?);
        ensure!(!audited.rulings.is_empty(), "{} holds no call to audit", self.store.display());
        if self.json {
            output::print_json(&audited)?
        } else {
            output::print(&crate::audit_text::render(&audited))?
        }
        Ok(
            if audited.violating + audited.unchecked == 0
                && audited.rule_findings().next().is_none()
            {
                ExitStatus::Done
            } else {
                ExitStatus::GateFailed
            },
        )
    }
}
