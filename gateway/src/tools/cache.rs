//! Runs' tool lists as JSON. Building one takes longer than any call of a short run, and most runs
//! have the same as others, so they are kept.

use std::collections::HashMap;

use asof_data::Lazy;
use asof_sim_services::Param;
use asof_trace::Mode;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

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
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct CacheKey {
    pub(crate) role: Option<String>,
    pub(crate) offered: Option<Vec<String>>,
    pub(crate) answer: Param,
    pub(crate) mode: Mode,
    pub(crate) format: ToolFormat,
}

/// The lists that runs have asked for.
#[derive(Default)]
pub(super) struct ToolCache(Mutex<HashMap<CacheKey, Lazy<Value>>>);

impl ToolCache {
    pub(super) fn get(
        &self,
        key: CacheKey,
        build: impl FnOnce(ToolFormat) -> Lazy<Value>,
    ) -> Lazy<Value> {
        if let Some(list) = self.0.lock().get(&key) {
            return list.clone();
        }
        let (list, mut lists) = (build(key.format), self.0.lock());
        if lists.len() >= MAX_CACHED_LISTS {
            lists.clear();
        }
        lists.insert(key, list.clone());
        list
    }
}
