//! Live MCP servers: recorded, gated, audited and replayed.

mod audit;
mod environment;
mod lens;
mod link;
mod peer;
mod recorder;
mod replay;

use std::collections::BTreeMap;

use asof_sim_services::Upstream;
pub use audit::{Audit, Auditor, Ruling};
pub(crate) use environment::Environment;
pub(crate) use lens::{Lens, Stop};
use peer::Peer;
pub use recorder::{Recorder, Recording};
pub use replay::Replay;
use serde_json::{Value, json};

use crate::{Code, Refusal, ToolSpec, redact::Redactor};

/// What is wrong with an upstream, or with the way to it. It holds no credential.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LiveError(String);

/// The connections of a world's upstreams. The tools of one that is not among them are unavailable.
#[derive(Default)]
pub struct Upstreams {
    peers: Vec<Peer>,
    /// Each mapped tool, as its server describes it, with that server's place among the peers.
    tools: BTreeMap<String, (ToolSpec, usize)>,
    pub(crate) environment: Environment,
}

/// What came of a call that was passed on.
pub(crate) struct Relayed {
    pub(crate) upstream: String,
    /// The server's result, or its JSON-RPC error under `error`.
    pub(crate) outcome: Result<Value, Refusal>,
    /// What the server has done wrong since the call before.
    pub(crate) faults: Vec<String>,
}

impl Upstreams {
    /// Starts or reaches each of them.
    pub async fn connect(configs: &[Upstream]) -> Result<Self, LiveError> {
        let mut upstreams = Self::default();
        for config in configs {
            if let Err(LiveError(cause)) = upstreams.add(config).await {
                upstreams.disconnect().await;
                let cause = Redactor::new(&upstreams.environment.secrets).text(&cause);
                return Err(LiveError(format!(
                    "cannot use the upstream `{}`: {cause}",
                    config.name
                )));
            }
        }
        Ok(upstreams)
    }

    async fn add(&mut self, config: &Upstream) -> Result<(), LiveError> {
        let address = self.environment.resolve(&config.address)?;
        let index = self.peers.len();
        self.peers.push(Peer::new(config, address, &self.environment.secrets));
        let offered =
            self.peers[index].tools().await.map_err(|refusal| LiveError(refusal.message))?;
        for mapping in &config.tools {
            let Some(spec) = offered.iter().find(|spec| spec.name == mapping.tool) else {
                let hint = asof_sim_services::source::did_you_mean(
                    &mapping.tool,
                    offered.iter().map(|spec| &spec.name),
                );
                return Err(LiveError(format!("it has no tool `{}`: {hint}", mapping.tool)));
            };
            self.tools.insert(mapping.tool.clone(), (spec.clone(), index));
        }
        Ok(())
    }

    pub(crate) fn spec(&self, tool: &str) -> Option<&ToolSpec> {
        self.tools.get(tool).map(|(spec, _)| spec)
    }

    pub(crate) async fn call(&self, tool: &str, arguments: &Value) -> Relayed {
        let Some(peer) = self.tools.get(tool).map(|(_, index)| &self.peers[*index]) else {
            let outcome = Err(Code::Unavailable.because("the upstream is not connected"));
            return Relayed { upstream: String::new(), outcome, faults: Vec::new() };
        };
        let outcome = peer
            .request("tools/call", json!({"name": tool, "arguments": arguments}))
            .await
            .and_then(|result| match result["resultType"].as_str() {
                None | Some("complete") => Ok(result),
                Some(_) => Err(Code::Unavailable
                    .because("the upstream wants further input, which a gated run cannot give")),
            });
        Relayed { upstream: peer.name.clone(), outcome, faults: peer.take_faults() }
    }

    /// Ends every server that was started.
    pub(crate) async fn disconnect(&self) {
        futures_util::future::join_all(self.peers.iter().map(Peer::close)).await;
    }
}

/// Whether the server's reply is a tool error or a JSON-RPC error.
pub fn is_refusal(reply: &Value) -> bool {
    reply["isError"] == true || reply.get("error").is_some()
}

/// What a mapping's pointers may point into: the structured content, and the text if that is JSON.
pub fn payloads(result: &Value) -> Vec<Value> {
    let texts =
        result["content"].as_array().into_iter().flatten().filter_map(|item| item["text"].as_str());
    let mut texts: Vec<Value> = texts.filter_map(|text| serde_json::from_str(text).ok()).collect();
    // Some servers send a list as one block of text for each item.
    if texts.len() > 1 {
        texts = vec![texts.into()];
    }
    result
        .get("structuredContent")
        .filter(|content| !content.is_null())
        .cloned()
        .into_iter()
        .chain(texts)
        .collect()
}

/// A refusal as a tool's result. It has no structured content, which some clients would hold to
/// the tool's output schema even so.
fn tool_error(refusal: &Value) -> Value {
    let content = json!([{"type": "text", "text": refusal.to_string()}]);
    json!({"resultType": "complete", "content": content, "isError": true})
}

fn timed_out(after: std::time::Duration) -> Refusal {
    Code::Timeout.because(format!("the upstream did not answer within {after:?}"))
}

/// Cut only after redaction, or half a credential would stay.
pub(crate) fn excerpt(text: &str) -> String {
    text[..text.floor_char_boundary(2048)].to_owned()
}

/// Passes on a line of a server's stderr.
fn log(upstream: &str, line: &str) {
    use std::io::Write;
    let line: String = line.chars().filter(|c| !c.is_control() || *c == '\t').collect();
    // There is nowhere to report that this failed.
    drop(writeln!(std::io::stderr().lock(), "{upstream}: {line}"));
}
