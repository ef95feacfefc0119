//! `fetch`, `find` and `search`, for tools and checks alike.

use asof_data::{Matcher, Query, did_you_mean};
use asof_gateway::Reply;
use asof_policies::{GateMode, Subsystem};
use asof_sim_services::{Search, View, VisibleRecord};
use asof_trace::Code;
use serde_json::{Map, Value, json};

use crate::protocol::Method;

/// The most records that one `find` or `search` gives.
const MAX_FOUND: usize = 10_000;

/// The records that a read finds, with its search if it is one. A write finds none.
pub(crate) fn read<'v>(
    view: View<'v>,
    method: &Method,
    mode: GateMode,
) -> Reply<(Vec<VisibleRecord<'v>>, Option<Search>)> {
    let mut search = Search::default();
    if let Some(name) = method.subsystem() {
        let subsystem = subsystem(view, name)?;
        if mode == GateMode::Enforce && view.viewpoint().enter(&subsystem).is_err() {
            return Err(Code::Forbidden.because(format!("your role may not use {subsystem}")));
        }
        search.subsystem = Some(subsystem);
    }
    match method {
        Method::Fetch { id } => {
            let record = view
                .fetch(id, mode)
                .map_err(|_| Code::NotFound.because(format!("there is no artifact `{id}`")))?;
            return Ok((vec![record], None));
        }
        Method::Find { fields, .. } => {
            let matcher = |(name, written): (&String, &Value)| {
                Ok((name.clone(), Matcher::try_from(written.clone())?))
            };
            search.filter = fields
                .iter()
                .map(matcher)
                .collect::<Result<_, String>>()
                .map_err(|cause| Code::InvalidArguments.because(cause))?;
        }
        Method::Search { query, .. } => search.query = Query::parse(query),
        _ => return Ok((Vec::new(), None)),
    }
    let page = view.search(&search, None, MAX_FOUND, mode);
    if page.next.is_some() {
        return Err(Code::TooLarge.because(format!("more than {MAX_FOUND} records match")));
    }
    Ok((page.hits.iter().filter_map(|hit| view.fetch(&hit.id, mode).ok()).collect(), Some(search)))
}

/// The world's own spelling of a subsystem that the code names.
pub(crate) fn subsystem(view: View<'_>, name: &str) -> Reply<Subsystem> {
    let unknown = || {
        Code::InvalidArguments.because(format!(
            "there is no subsystem `{name}`: {}",
            did_you_mean(name, view.open_subsystems())
        ))
    };
    view.world().subsystem(name).cloned().ok_or_else(unknown)
}

/// What the code gets for a read: one record for a fetch, and else a list.
pub(crate) fn result(method: &Method, records: &[VisibleRecord<'_>]) -> Value {
    let mut all = records.iter().map(|record| {
        let mut fields = Map::from_iter(
            [
                ("id", json!(record.id)),
                ("subsystem", json!(record.subsystem)),
                ("timestamp", json!(record.created)),
                ("updated_at", json!(record.updated)),
            ]
            .map(|(name, value)| (name.to_owned(), value)),
        );
        fields.extend(record.fields.iter().map(|(name, value)| (name.to_owned(), value.clone())));
        Value::from(fields)
    });
    match method {
        Method::Fetch { .. } => all.next().unwrap_or_default(),
        _ => all.collect(),
    }
}
