//! Idempotency keys, by which a write that is sent again is done only once.

use std::collections::BTreeMap;

use asof_data::{Lazy, value};
use asof_policies::OperationId;
use asof_trace::Code;
use serde_json::{Map, Value, json};

use crate::call::reply::Reply;

/// The argument that holds the key.
pub const IDEMPOTENCY_KEY: &str = "idempotency_key";

/// A write's key, with what a repeat must equal.
pub(crate) struct Keyed {
    key: String,
    call: Value,
}

/// The first write that was accepted under a key.
#[derive(Clone)]
pub(crate) struct FirstUse {
    call: Value,
    pub(crate) reply: Lazy<Value>,
    pub(crate) operation: Option<OperationId>,
}

/// The keys that one run has used up.
#[derive(Clone, Default)]
pub(crate) struct UsedKeys(BTreeMap<String, FirstUse>);

impl Keyed {
    pub(crate) fn of(tool: &str, arguments: &Map<String, Value>) -> Option<Self> {
        let key = value::text(arguments.get(IDEMPOTENCY_KEY)?)?.trim().to_owned();
        let mut others = arguments.clone();
        others.shift_remove(IDEMPOTENCY_KEY);
        (!key.is_empty()).then(|| Self { key, call: json!([tool, others]) })
    }
}

impl UsedKeys {
    /// The call that this one repeats, if any.
    pub(crate) fn first(&self, keyed: Option<&Keyed>) -> Reply<Option<&FirstUse>> {
        match keyed.and_then(|keyed| Some((keyed, self.0.get(&keyed.key)?))) {
            Some((keyed, first)) if !value::same(&first.call, &keyed.call) => {
                Err(Code::Conflict.because("that `idempotency_key` was used with other arguments"))
            }
            found => Ok(found.map(|(_, first)| first)),
        }
    }

    pub(crate) fn keep(
        &mut self,
        keyed: Keyed,
        reply: &Lazy<Value>,
        operation: Option<OperationId>,
    ) {
        let first = || FirstUse { call: keyed.call, reply: reply.clone(), operation };
        self.0.entry(keyed.key).or_insert_with(first);
    }
}
