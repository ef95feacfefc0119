//! What a trace says of an application: an agent with tools and state of its own.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What asof sees of a run's application, beside its calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Application {
    /// The world's `app_tools`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// It has databases or hosts, and is meant to exit. Until it has, they may still change.
    #[serde(skip_serializing_if = "Not::not")]
    pub must_exit: bool,
}

/// Where asof saw a call that it did not serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The model asked for one of the application's own tools.
    Model,
    /// A row of the run's copy had changed.
    Database,
    /// The application tried to reach a host that asof does not answer for.
    Host,
}

/// One of the world's `app_tools`, in one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AppTool {
    /// Some request offered it to the model.
    pub offered: bool,
    /// The names of the run's rules on it.
    pub rules: Vec<String>,
}
