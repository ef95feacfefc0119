//! What the APIs remember of one run.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use asof_gateway::RunLocal;
use asof_policies::ArtifactId;
use asof_trace::Detail;
use serde_json::Value;

#[derive(Clone, Default)]
struct Memory {
    /// Of each record that has been shown in parts, those that no reply has held yet.
    unseen_parts: BTreeMap<ArtifactId, BTreeSet<u64>>,
    /// What the run has written, and a record has no place for.
    memos: BTreeMap<u64, Arc<Value>>,
}

/// How much of a record the run has read with a reply that lacks these parts of it. It is whole once each
/// part has been in some reply.
pub(crate) fn detail_without(
    run: &RunLocal,
    id: &ArtifactId,
    mut lacking: BTreeSet<u64>,
) -> Detail {
    run.with(|memory: &mut Memory| {
        if let Some(earlier) = memory.unseen_parts.remove(id) {
            lacking.retain(|part| earlier.contains(part));
        }
        if lacking.is_empty() {
            return Detail::Whole;
        }
        memory.unseen_parts.insert(id.clone(), lacking);
        Detail::Hit
    })
}

pub(crate) fn keep_memo(run: &RunLocal, key: u64, memo: Value) {
    run.with(|memory: &mut Memory| memory.memos.insert(key, memo.into()));
}

pub(crate) fn memo(run: &RunLocal, key: u64) -> Option<Arc<Value>> {
    run.with(|memory: &mut Memory| memory.memos.get(&key).cloned())
}
