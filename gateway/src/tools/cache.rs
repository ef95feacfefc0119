//! Runs' tool lists as JSON. Building one takes longer than any call of a short run, and most runs
//! have the same as others, so they are kept.

use asof_data::{Lazy, Memo};
use asof_sim_services::Param;
use asof_trace::Mode;
use serde::Deserialize;
use serde_json::Value;

/// What a run's conversation means for its tools.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct UserTools {
    pub(crate) has_user: bool,
    /// Those that a later turn will bring.
    pub(crate) later: Vec<String>,
}

/// Past this many, all are dropped. Each task may have an answer schema of its own.
const MAX_CACHED_LISTS: usize = 1024;

/// The form in which each tool is described.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolFormat {
    Plain,
    OpenAi,
    Anthropic,
}

/// All that a list depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct CacheKey {
    pub(crate) role: Option<String>,
    pub(crate) offered: Option<Vec<String>>,
    pub(crate) user: UserTools,
    pub(crate) answer: Param,
    pub(crate) mode: Mode,
    pub(crate) format: ToolFormat,
}

/// The lists that runs have asked for.
pub(super) type ToolCache = Memo<CacheKey, Lazy<Value>, MAX_CACHED_LISTS>;
