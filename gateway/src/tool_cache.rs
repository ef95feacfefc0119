//! Runs' tool lists as JSON. Building one takes longer than any call of a short run, and most runs
//! have the same as others, so they are kept.

use std::collections::HashMap;

use asof_data::Lazy;
use asof_sim_services::Param;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::{Catalog, ToolSpec, shared::RunContext};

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

/// All that a list depends on, among the runs of one gateway.
#[derive(PartialEq, Eq, Hash)]
struct CacheKey {
    role: Option<String>,
    offered: Option<Vec<String>>,
    answer: Param,
    format: ToolFormat,
}

/// The lists that one gateway's runs have asked for.
#[derive(Default)]
pub(crate) struct ToolCache(Mutex<HashMap<CacheKey, Lazy<Value>>>);

impl ToolCache {
    /// `tools` gives the run's tools, if its list has to be built.
    pub(crate) fn list(
        &self,
        run: &RunContext,
        catalog: &Catalog,
        format: ToolFormat,
        tools: impl FnOnce() -> Vec<ToolSpec>,
    ) -> Lazy<Value> {
        let offered = run.tools.as_ref();
        let key = CacheKey {
            role: run.participant.viewpoint.role().map(Into::into),
            offered: offered.map(|list| list.entries().map(|(name, _)| name.into()).collect()),
            answer: run.answer.clone(),
            format,
        };
        if let Some(list) = self.0.lock().get(&key) {
            return list.clone();
        }
        let portable = |tools, describe: fn(&ToolSpec) -> Value| {
            Lazy::<Value>::new(&Vec::from_iter(catalog.portable(tools).iter().map(describe)))
        };
        let list = match format {
            ToolFormat::Plain => Lazy::new(&tools()),
            ToolFormat::OpenAi => portable(tools(), ToolSpec::for_openai),
            ToolFormat::Anthropic => portable(tools(), ToolSpec::for_anthropic),
        };
        let mut lists = self.0.lock();
        if lists.len() >= MAX_CACHED_LISTS {
            lists.clear();
        }
        lists.insert(key, list.clone());
        list
    }
}
