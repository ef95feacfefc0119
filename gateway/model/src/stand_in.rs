//! A program that answers in place of the providers, so that an application runs with no key.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use asof_data::{text, value};
use asof_sim_services::source::Node;
use asof_trace::{Code, Refusal};
use axum::http::{HeaderValue, Response, header::CONTENT_TYPE};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, process::Command};

use crate::exchange::Request;

const MAX_CAUSE_CHARS: usize = 300;

/// It is started for each request, which it reads from stdin, and it prints the reply as JSON.
#[derive(Clone)]
pub(crate) struct StandIn {
    program: String,
    arguments: Vec<String>,
    /// The world's, in which it runs.
    folder: PathBuf,
}

impl StandIn {
    pub(crate) fn read(node: Node<'_>, folder: &Path) -> Option<Self> {
        let words = value::command(&node.json());
        let Some((program, arguments)) = words.as_deref().and_then(<[_]>::split_first) else {
            let hint = "write `[python3, stand_in.py]`; no shell reads it";
            node.error("`stand_in` must be a list of words", hint);
            return None;
        };
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Some(Self { program: program.clone(), arguments: arguments.to_vec(), folder })
    }

    /// The name and text of each script that its command names.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = (&str, String)> {
        let words = std::iter::once(&self.program).chain(&self.arguments);
        words.filter_map(|word| Some((&**word, fs::read_to_string(self.folder.join(word)).ok()?)))
    }

    /// A whole reply becomes a stream, if the request asks for one. A refusal is an outage.
    pub(crate) async fn answer(&self, request: &Request) -> Result<reqwest::Response, Refusal> {
        let failed = |cause| Code::Unavailable.because(format!("is the `stand_in`, which {cause}"));
        let reply = self.run(request).await.map_err(failed)?;
        let wants_stream =
            serde_json::from_slice(&request.body).is_ok_and(|body: Value| body["stream"] == true);
        let (kind, body) = match request.api().filter(|_| wants_stream) {
            Some(api) => ("text/event-stream", api.stream_of(&reply)),
            None => ("application/json", reply.to_string()),
        };
        let mut response = Response::new(body);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
        Ok(response.into())
    }

    async fn run(&self, request: &Request) -> Result<Value, String> {
        let mut child = Command::new(&self.program)
            .args(&self.arguments)
            .current_dir(&self.folder)
            .env("ASOF_MODEL_PATH", &request.path)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(|cause| format!("could not start `{}`: {cause}", self.program))?;
        let stdin = child.stdin.take();
        let send = async {
            if let Some(mut stdin) = stdin {
                // It need not read the request.
                drop(stdin.write_all(&request.body).await);
            }
        };
        let ((), output) = tokio::join!(send, child.wait_with_output());
        let output = output.map_err(|cause| format!("was lost: {cause}"))?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let last_line = stderr.trim().lines().next_back().map(|line| format!(": {line}"));
            let cause = text::clip(&last_line.unwrap_or_default(), MAX_CAUSE_CHARS);
            return Err(format!("failed with {}{cause}", output.status));
        }
        serde_json::from_slice(&output.stdout).map_err(|cause| format!("printed no JSON: {cause}"))
    }
}
