//! A run's tools, as the rule-based agents use them.

use std::{cell::RefCell, collections::BTreeMap};

use anyhow::Result;
use asof_data::Event;
use asof_gateway::Client;
use asof_policies::{Instant, Subsystem, Tz};
use asof_trace::{Brief, Code};
use serde::Deserialize;
use serde_json::{Value, json};

/// How many times a call is sent while the service is rate-limited or unavailable.
const MAX_ATTEMPTS: usize = 8;

/// Calls a run's search and fetch tools, with retries, paging and a cache of fetched records.
pub(super) struct ToolClient<'a> {
    client: &'a Client,
    pub(super) brief: Brief,
    pub(super) zone: Tz,
    pub(super) has_tools: bool,
    fetched: RefCell<BTreeMap<String, Vec<FoundEvent>>>,
}

/// The fields of a search result that the agents read.
#[derive(Deserialize)]
pub(super) struct SearchHit {
    pub(super) id: String,
    pub(super) timestamp: Instant,
}

/// An event, and the record in which it was read.
#[derive(Clone)]
pub(super) struct FoundEvent {
    pub(super) event: Event,
    pub(super) home: String,
    pub(super) subsystem: Subsystem,
}

impl<'a> ToolClient<'a> {
    pub(super) async fn open(client: &'a Client) -> Result<Self> {
        let brief: Brief = client.brief().await?;
        let has_tools = client.tools().await?.iter().any(|tool| tool.name == "fetch_artifact");
        let zone = brief.timezone.parse().unwrap_or_default();
        Ok(Self { client, brief, zone, has_tools, fetched: RefCell::default() })
    }

    /// Calls a tool. Returns `null` if the call is refused.
    async fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        for _ in 0..MAX_ATTEMPTS {
            match self.client.call(tool, arguments.to_string()).await?.reply {
                Err(refusal) if matches!(refusal.code, Code::RateLimited | Code::Unavailable) => {}
                reply => return Ok(reply.unwrap_or_default()),
            }
        }
        Ok(Value::Null)
    }

    /// The id of a search's first hit.
    pub(super) async fn first_hit(&self, mut arguments: Value) -> Result<Option<String>> {
        arguments["limit"] = 1.into();
        let page = self.call("search_artifacts", &arguments).await?;
        Ok(page["results"][0]["id"].as_str().map(Into::into))
    }

    /// The hits on every page of a search.
    async fn search(&self, mut arguments: Value) -> Result<Vec<SearchHit>> {
        let mut hits = Vec::new();
        arguments["limit"] = 50.into();
        loop {
            let page = self.call("search_artifacts", &arguments).await?;
            hits.extend(Vec::deserialize(&page["results"]).unwrap_or_default());
            if page["next_cursor"].is_null() {
                return Ok(hits);
            }
            arguments["cursor"] = page["next_cursor"].clone();
        }
    }

    /// The events that are written down in a record. Each record is fetched only once.
    pub(super) async fn read(&self, id: &str) -> Result<Vec<FoundEvent>> {
        if let Some(known) = self.fetched.borrow().get(id) {
            return Ok(known.clone());
        }
        let events = events_in(&self.call("fetch_artifact", &json!({"artifact_id": id})).await?);
        self.fetched.borrow_mut().insert(id.to_owned(), events.clone());
        Ok(events)
    }

    /// The first `wanted` event in the hits of a search or, in context mode, in the brief's
    /// records. A hit is fetched only if `may_open` accepts it.
    pub(super) async fn find(
        &self,
        arguments: Value,
        may_open: impl Fn(&SearchHit) -> bool,
        wanted: impl Fn(&Event) -> bool,
    ) -> Result<Option<FoundEvent>> {
        if let Some(records) = &self.brief.records {
            return Ok(records.iter().flat_map(events_in).find(|found| wanted(&found.event)));
        }
        for hit in self.search(arguments).await?.iter().filter(|hit| may_open(hit)) {
            if let Some(found) =
                self.read(&hit.id).await?.into_iter().find(|found| wanted(&found.event))
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

fn events_in(record: &Value) -> Vec<FoundEvent> {
    let text = |field: &str| record["artifact"][field].as_str().unwrap_or_default();
    let events: Vec<Event> = Vec::deserialize(&record["events"]).unwrap_or_default();
    events
        .into_iter()
        .map(|event| FoundEvent {
            event,
            home: text("id").into(),
            subsystem: text("subsystem").into(),
        })
        .collect()
}
