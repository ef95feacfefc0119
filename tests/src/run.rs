//! One run on a server: the agent's side of it, and the operator's.

use reqwest::blocking::Body;
use serde_json::{Value, json};

use crate::{Expect, Reply, Request, Server};

pub struct Run<'a> {
    pub id: String,
    pub url: String,
    /// The variables for its application.
    pub env: Value,
    pub(crate) server: &'a Server,
}

impl<'a> Run<'a> {
    pub fn call(&self, tool: &str, arguments: impl Into<Value>) -> Reply {
        self.post(&format!("/tools/{tool}"), arguments.into().to_string())
    }

    /// A route under the run's URL.
    pub fn get(&self, path: &str) -> Reply {
        Request::get(&format!("{}{path}", self.url)).send()
    }

    /// A route under the run's URL. The body goes as it is.
    pub fn post(&self, path: &str, body: impl Into<Body>) -> Reply {
        Request::post(&format!("{}{path}", self.url), body).send()
    }

    #[track_caller]
    pub fn brief(&self) -> Value {
        self.get("/brief").ok()
    }

    pub fn fetch(&self, id: &str) -> Reply {
        self.call("fetch_artifact", json!({"artifact_id": id}))
    }

    /// One page.
    pub fn search(&self, arguments: Value) -> Reply {
        self.call("search_artifacts", arguments)
    }

    /// The ids on every page, in order.
    #[track_caller]
    pub fn find(&self, mut arguments: Value) -> Vec<String> {
        let mut ids = Vec::new();
        loop {
            let page = self.search(arguments.clone()).ok();
            ids.extend(page["results"].each("id").into_iter().map(String::from));
            if page["next_cursor"].is_null() {
                return ids;
            }
            arguments["cursor"] = page["next_cursor"].clone();
        }
    }

    /// Says this to the user, and gives the reply.
    #[track_caller]
    pub fn say(&self, text: &str) -> Value {
        self.call("message_user", json!({"text": text})).ok()
    }

    pub fn submit(&self, answer: impl Into<Value>) -> Reply {
        self.call("submit_answer", json!({"answer": answer.into()}))
    }

    /// Submits an answer that must be accepted, and gives the result.
    #[track_caller]
    pub fn answer(&self, answer: impl Into<Value>) -> Value {
        self.submit(answer).ok();
        self.finish()
    }

    /// Ends the run if it is open, and gives the result.
    #[track_caller]
    pub fn finish(&self) -> Value {
        self.server.post(&format!("/v1/runs/{}/finish", self.id), json!({})).ok()
    }

    /// Opens a run in this one's present state.
    #[track_caller]
    pub fn fork(&self) -> Run<'a> {
        self.server.open(json!({"fork": self.id}))
    }

    /// Asks for the result that the run would have if it were finished now.
    pub fn peek(&self) -> Reply {
        self.server.post(&format!("/v1/runs/{}/peek", self.id), json!({}))
    }

    /// The run's state or, once it is graded, its result.
    #[track_caller]
    pub fn state(&self) -> Value {
        self.server.get(&format!("/v1/runs/{}", self.id)).ok()
    }

    #[track_caller]
    pub fn trace(&self) -> Vec<Value> {
        self.server.get(&format!("/v1/runs/{}/trace", self.id)).ok()["entries"].items().to_vec()
    }

    /// The trace's entries of kind `call`.
    #[track_caller]
    pub fn calls(&self) -> Vec<Value> {
        self.trace().into_iter().filter(|entry| entry["kind"] == "call").collect()
    }
}
