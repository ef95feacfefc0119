//! A running `asof serve`, and its control routes.

use serde_json::{Value, json};

use crate::{Expect, Output, Process, Reply, Request, Run, Signal};

/// Killed on drop.
pub struct Server {
    pub url: String,
    pub admin_token: String,
    pub process: Process,
}

impl Server {
    pub(crate) fn of(mut process: Process) -> Self {
        let first: Value = serde_json::from_str(&process.line()).expect("the first line is JSON");
        let [url, admin_token] = ["url", "admin_token"].map(|name| first[name].text().to_owned());
        Self { url, admin_token, process }
    }

    /// With the admin token.
    pub fn get(&self, path: &str) -> Reply {
        Request::get(&format!("{}{path}", self.url)).header("authorization", &self.bearer()).send()
    }

    /// With the admin token.
    pub fn post(&self, path: &str, body: impl Into<Value>) -> Reply {
        let request = Request::post(&format!("{}{path}", self.url), body.into().to_string());
        request.header("authorization", &self.bearer()).send()
    }

    /// The briefs.
    pub fn tasks(&self) -> Vec<Value> {
        self.get("/v1/tasks").ok()["tasks"].items().to_vec()
    }

    /// Opens a run of a task.
    #[track_caller]
    pub fn start(&self, task_id: &str) -> Run<'_> {
        self.open(json!({"task_id": task_id}))
    }

    /// Opens an unscored run.
    #[track_caller]
    pub fn explore(&self, actor: &str, as_of: &str) -> Run<'_> {
        self.open(json!({"actor": actor, "as_of": as_of}))
    }

    /// Opens a run with this body for `POST /v1/runs`.
    #[track_caller]
    pub fn open(&self, request: Value) -> Run<'_> {
        let opened = self.post("/v1/runs", request).ok();
        let [id, url] = ["run_id", "url"].map(|name| opened[name].text().to_owned());
        Run { id, url, env: opened["env"].clone(), server: self }
    }

    /// Sends SIGTERM, and waits for the end.
    pub fn stop(self) -> Output {
        self.end(Signal::SIGTERM)
    }

    pub fn end(mut self, signal: Signal) -> Output {
        self.process.signal(signal);
        self.process.wait()
    }

    fn bearer(&self) -> String {
        format!("Bearer {}", self.admin_token)
    }
}
