//! One run's agent process, from its start to the endpoint and its end.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use asof_confine::{AgentProcess, Hosts, Launch, Stopped};
use asof_data::text;
use asof_databases::Exposure;
use asof_gateway::{Arguments, Run};
use asof_trace::{AnswerFrom, Body, Brief, Ending, Exit};
use axum::http::Uri;
use parking_lot::Mutex;
use serde_json::json;

use super::{AgentCommand, Runner, hiding::Hiding, runner::Agent, stdout::AnswerFinder};

/// How long an agent has to exit by itself once it has submitted.
const GRACE: Duration = Duration::from_secs(3);

const INSTALL_THE_PACKAGE: &str = "install asof's Python package for the agent's Python, with `pip install ./python` \
    in asof's repository, or activate the environment that has it; ";

impl Runner {
    /// An error is ours. What the agent does wrong is in the run's trace.
    pub(super) async fn start(
        &self,
        Agent { command, launcher, hiding }: &Agent,
        run: &Arc<Run>,
        brief: &Brief,
    ) -> Result<()> {
        let (out, config) =
            (self.outputs.join(&**run.id()), self.outputs.join(format!("{}.mcp.json", run.id())));
        // Kept until the agent is dead, or its late requests could reach the next run on this port.
        let _hosts = self.harness.serve_hosts(run)?;
        let launch = self
            .launch(command, run, brief, out.clone(), &config)
            .context("cannot prepare the agent's files")?;
        let finder = (self.plan.answer_from == AnswerFrom::Stdout).then(AnswerFinder::default);
        let finder = Arc::new(Mutex::new(finder));
        let on_stdout = {
            let finder = finder.clone();
            move |bytes: &[u8]| finder.lock().iter_mut().for_each(|finder| finder.push(bytes))
        };
        let hosted = match launcher.start(launch, on_stdout).await {
            Ok(agent) => {
                self.supervise(run, agent, &finder, launcher.hides().then_some(hiding)).await
            }
            Err(cause) => {
                run.end(Ending::Crashed { cause: format!("the agent could not start: {cause:#}") });
                Ok(())
            }
        };
        // Either may be missing, and the folder is removed only if it is empty.
        drop((fs::remove_file(config), fs::remove_dir(out)));
        hosted
    }

    fn launch(
        &self,
        command: &AgentCommand,
        run: &Run,
        brief: &Brief,
        out: PathBuf,
        config: &Path,
    ) -> std::io::Result<Launch> {
        let url = format!("{}{}", self.url, run.path());
        let mcp_url = format!("{url}/mcp");
        // An argument or a variable cannot hold a NUL.
        let question = brief.prompt.replace('\0', " ");
        let prompt = brief.text().replace('\0', " ");
        fs::create_dir(&out)?;
        let mut readable = Vec::new();
        if command.uses("mcp_config") {
            fs::write(
                config,
                json!({"mcpServers": {"asof": {"type": "http", "url": mcp_url}}}).to_string(),
            )?;
            readable.push(config.to_owned());
        }
        let mut unset = Vec::from_iter(self.harness.credential_variables.iter().cloned());
        let hosts = self.harness.hosts.as_ref().and_then(|hosts| {
            readable.push(hosts.certificate().to_owned());
            unset.extend(asof_hosts::Hosts::UNSET.map(Into::into));
            Some(Hosts { names: hosts.names(), listener: hosts.address(run)? })
        });
        let own = [
            ("prompt", &*prompt),
            ("mcp_url", &mcp_url),
            ("mcp_config", &config.to_string_lossy()),
        ];
        let mut values = self.harness.addresses(run, &url);
        values.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let folder = command.other_folder().map(|folder| ("PWD".to_owned(), folder.into()));
        let command = command.filled(&values);
        let apis =
            self.harness.variables(run, &url).into_iter().map(|(name, value)| (name, value.into()));
        let exposure = self.harness.suite.databases.as_ref().map(|all| all.exposure(run.id()));
        let Exposure { writable, links, reachable } = exposure.unwrap_or_default();
        let env = [
            ("ASOF_URL", url.into()),
            ("ASOF_MCP_URL", mcp_url.into()),
            ("ASOF_PROMPT", prompt.into()),
            ("ASOF_QUESTION", question.into()),
            ("ASOF_RUN_ID", run.id().to_string().into()),
            ("ASOF_OUT", out.clone().into()),
            ("ASOF_TIMEOUT_MS", self.plan.timeout_ms.to_string().into()),
        ];
        Ok(Launch {
            command,
            unset,
            env: env
                .map(|(name, value)| (name.to_owned(), value))
                .into_iter()
                .chain(folder)
                .chain(proxy_exemption(&self.url))
                .chain(apis)
                .collect(),
            out,
            readable,
            writable,
            links,
            reachable: [
                vec![self.address],
                reachable,
                hosts.iter().map(|hosts| hosts.listener).collect(),
            ]
            .concat(),
            hosts,
        })
    }

    /// Gives an application and its descendants, any of which may still write, their time to exit.
    /// `None` if the batch was halted meanwhile.
    async fn let_finish(&self, agent: &mut AgentProcess) -> Option<()> {
        let wait = tokio::time::timeout(self.harness.suite.agent.exit_timeout, agent.all_exited());
        self.halt.run_until_cancelled(wait).await.map(drop)
    }

    async fn supervise(
        &self,
        run: &Arc<Run>,
        mut agent: AgentProcess,
        finder: &Mutex<Option<AnswerFinder>>,
        hiding: Option<&Hiding>,
    ) -> Result<()> {
        let suite = &self.harness.suite;
        tokio::select! {
            biased;
            () = run.ended() => {
                if run.is_held() && suite.has_outside_state() {
                    self.let_finish(&mut agent).await;
                } else {
                    self.halt.run_until_cancelled(tokio::time::timeout(GRACE, agent.exited())).await;
                }
            }
            () = self.halt.cancelled() => run.end(Ending::Interrupted),
            _ = agent.exited() => {
                if suite.has_outside_state() && self.let_finish(&mut agent).await.is_none() {
                    run.end(Ending::Interrupted);
                }
            }
            () = tokio::time::sleep(Duration::from_millis(self.plan.timeout_ms)) => run.finish(Ending::TimedOut).await,
        }
        let Stopped { report, replaced_links } = agent.stop().await;
        if let Some(path) = replaced_links.first() {
            run.fail(format!(
                "the application has removed or replaced {}, so its changes cannot be told",
                path.display()
            ));
        }
        match &report.exit {
            _ if run.has_ended() => {}
            Some(Exit { code: Some(0), .. }) => {
                let printed = finder.lock().take().and_then(AnswerFinder::finish);
                if let Some(answer) = printed {
                    // If it breaks the schema, the trace says so, and the run has no answer.
                    drop(
                        run.call("submit_answer", Arguments::Json(json!({"answer": answer}))).await,
                    );
                }
                run.finish(Ending::Exited).await;
            }
            exit => {
                let missed = hiding.and_then(|hiding| hiding.missed_module(&report.stderr));
                let lacks_package = report.stderr.contains("No module named 'asof'");
                let hint = missed.map(hidden_module);
                let hint = hint.or(lacks_package.then(|| INSTALL_THE_PACKAGE.into()));
                let hint = hint.unwrap_or_default();
                run.finish(Ending::Crashed { cause: hint + &crash(exit.as_ref(), &report.stderr) })
                    .await;
            }
        }
        Ok(run.record(Body::Process { process: report.into() }).await?)
    }
}

/// Or this machine's proxy would get the agent's requests to asof, with its prompts and the run's secret.
fn proxy_exemption(url: &str) -> Vec<(String, OsString)> {
    let spellings = |name: &str| [name.to_owned(), name.to_uppercase()];
    let get = |name| {
        spellings(name)
            .iter()
            .find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
    };
    let (exempt, url) = (get("no_proxy"), url.parse::<Uri>().unwrap_or_default());
    if get("http_proxy").or(get("all_proxy")).is_none() || exempt.as_deref() == Some("*") {
        return Vec::new();
    }
    let own = url.host().map(|host| host.trim_matches(['[', ']']));
    let hosts = Vec::from_iter(exempt.as_deref().into_iter().chain(own)).join(",");
    spellings("no_proxy").map(|name| (name, (&hosts).into())).into()
}

fn hidden_module(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(here).unwrap_or(path).display();
    format!("confinement hides the world's module {path}, unless you add `--show {path}`; ")
}

fn crash(exit: Option<&Exit>, stderr: &str) -> String {
    let how = match exit {
        Some(Exit { code: Some(code), .. }) => format!("exited with status {code}"),
        Some(Exit { signal: Some(signal), .. }) => format!("was ended by signal {signal}"),
        _ => "was lost".into(),
    };
    let lines = || stderr.lines().filter(|line| !line.trim().is_empty());
    // After a usage error, the last line only says where to find help.
    let last_line = lines().rfind(|line| line.starts_with("error")).or(lines().next_back());
    let last_line =
        last_line.map(|line| format!(": {}", text::clip(line.trim(), 2000))).unwrap_or_default();
    format!("the agent {how} before it submitted{last_line}")
}
