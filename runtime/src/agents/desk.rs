//! A run's tools, as the rule-based agents use them.

use std::{cell::RefCell, collections::BTreeMap};

use anyhow::Result;
use asof_gateway::{Client, Code};
use asof_policies::{Instant, Subsystem, Tz};
use asof_sim_services::Event;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::task::Brief;

/// How often a call is tried while the service turns it away.
const TRIES: usize = 8;

pub(super) struct Desk<'a> {
    client: &'a Client,
    pub(super) brief: Brief,
    pub(super) zone: Tz,
    pub(super) has_tools: bool,
    fetched: RefCell<BTreeMap<String, Vec<Sighting>>>,
}

#[derive(Deserialize)]
pub(super) struct Hit {
    pub(super) id: String,
    pub(super) timestamp: Instant,
}

/// An event, and the record in which it was read.
#[derive(Clone)]
pub(super) struct Sighting {
    pub(super) event: Event,
    pub(super) home: String,
    pub(super) subsystem: Subsystem,
}

impl<'a> Desk<'a> {
    pub(super) async fn open(client: &'a Client) -> Result<Self> {
        let brief: Brief = serde_json::from_value(client.brief().await?)?;
        let has_tools = client.tools().await?.iter().any(|tool| tool.name == "fetch_artifact");
        let zone = brief.timezone.parse().unwrap_or_default();
        Ok(Self { client, brief, zone, has_tools, fetched: RefCell::default() })
    }

    /// `null` if the call is refused.
    pub(super) async fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        for _ in 0..TRIES {
            match self.client.call(tool, arguments).await? {
                Err(refusal) if matches!(refusal.code, Code::RateLimited | Code::Unavailable) => {}
                reply => return Ok(reply.unwrap_or_default()),
            }
        }
        Ok(Value::Null)
    }

    /// Every page.
    pub(super) async fn search(&self, mut arguments: Value) -> Result<Vec<Hit>> {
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
    pub(super) async fn read(&self, id: &str) -> Result<Vec<Sighting>> {
        if let Some(known) = self.fetched.borrow().get(id) {
            return Ok(known.clone());
        }
        let sightings = sightings(&self.call("fetch_artifact", &json!({"artifact_id": id})).await?);
        self.fetched.borrow_mut().insert(id.to_owned(), sightings.clone());
        Ok(sightings)
    }

    /// The first event that is `wanted` in the hits of a search or, in context mode, in the brief.
    /// A hit is opened only if it `may_open`.
    pub(super) async fn find(
        &self,
        arguments: Value,
        may_open: impl Fn(&Hit) -> bool,
        wanted: impl Fn(&Event) -> bool,
    ) -> Result<Option<Sighting>> {
        if let Some(records) = &self.brief.records {
            return Ok(records.iter().flat_map(sightings).find(|seen| wanted(&seen.event)));
        }
        for hit in self.search(arguments).await?.iter().filter(|hit| may_open(hit)) {
            if let Some(seen) =
                self.read(&hit.id).await?.into_iter().find(|seen| wanted(&seen.event))
            {
                return Ok(Some(seen));
            }
        }
        Ok(None)
    }
}

fn sightings(record: &Value) -> Vec<Sighting> {
    let text = |field: &str| record["artifact"][field].as_str().unwrap_or_default();
    let events: Vec<Event> = Vec::deserialize(&record["events"]).unwrap_or_default();
    events
        .into_iter()
        .map(|event| Sighting {
            event,
            home: text("id").into(),
            subsystem: text("subsystem").into(),
        })
        .collect()
}
