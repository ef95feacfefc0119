//! One request to a model, and its reply.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Not,
};

use asof_policies::{ArtifactId, Instant};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A request that went to a model's provider, or that a replay answered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelCall {
    /// `openai` or `anthropic`.
    pub provider: String,
    /// `None` for `POST`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// What follows the provider's base URL, with any query.
    pub path: String,
    /// As the request names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub request: Value,
    #[serde(skip_serializing_if = "Encoding::is_json")]
    pub request_as: Encoding,
    /// `None` if no reply began.
    pub status: Option<u16>,
    /// A stream that was understood stands here as the reply that it adds up to.
    pub reply: Value,
    #[serde(skip_serializing_if = "Encoding::is_json")]
    pub reply_as: Encoding,
    /// Of a reply that is not JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub streamed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The run's, when the request came.
    pub clock: Instant,
    /// From the request to the end of its reply.
    pub ms: u64,
    /// How the provider failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outage: Option<String>,
    /// The entries of the same request's earlier outages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recovers: Vec<u64>,
    /// The application hung up, or the run ended, before the reply was whole.
    #[serde(skip_serializing_if = "Not::not")]
    pub abandoned: bool,
    /// It may hold a prompt or tool calls, and asof could not read it.
    #[serde(skip_serializing_if = "Not::not")]
    pub unread: bool,
    /// The model replied, and did not say how many tokens that took.
    #[serde(skip_serializing_if = "Not::not")]
    pub uncounted: bool,
    /// Hidden records that have a secret in what the request is the first to say.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub disclosed: BTreeSet<ArtifactId>,
    /// The world's `app_tools` that it is the run's first request to offer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offered: Vec<String>,
    /// A simulated user made it, and not the agent.
    #[serde(skip_serializing_if = "Not::not")]
    pub by_user: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub replayed: bool,
    /// A salted hash of each part of the request that was redacted.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fingerprints: BTreeMap<String, String>,
}

/// How a body is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    #[default]
    Json,
    Text,
    Base64,
    /// It was too large, or in a content coding that asof does not know.
    Omitted,
}

/// What one reply used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// All that the model read, the two cached parts included.
    pub input: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_read: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
}

impl Encoding {
    pub fn is_json(&self) -> bool {
        *self == Self::Json
    }
}

impl ModelCall {
    /// Whether the application got a whole reply, and no error.
    pub fn was_answered(&self) -> bool {
        self.status.is_some_and(|status| status < 300) && self.outage.is_none() && !self.abandoned
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
