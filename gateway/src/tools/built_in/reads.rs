//! `fetch_artifact` and `search_artifacts`.

use asof_data::{Matcher, Matchers, Query, value};
use asof_policies::{ArtifactId, DayEdge};
use asof_sim_services::{Cursor, Hit, NEW_ID_PREFIX, Search};
use asof_store::Echo;
use asof_trace::{Act, SearchArguments};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    arguments::Args,
    reply::{reply, shown_budget},
};
use crate::{
    call::{backend::Request, reply::Response},
    gate::Access,
};

const DEFAULT_HITS: usize = 10;
const MAX_HITS: usize = 50;
const MAX_QUERY_WORDS: usize = 256;
/// The same words for every search, so that they tell of no hidden record.
const ACTOR_HINT: &str = "`actor` looks only at a record's events, and some records have none. To \
    find a person in a field such as `author`, leave `actor` out and put the name in `query`.";
const MAX_FILTER_BYTES: usize = 4096;

#[derive(Serialize)]
struct Results {
    results: Vec<Hit>,
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
}

pub(super) fn fetch(id: ArtifactId) -> Request {
    let access = Access { records: vec![id.clone()], ..Access::default() };
    Request::new(Some(Act::Fetch { artifact: id.clone() }), access, move |permit, context| {
        let calls_left = context.calls_left;
        let mut reader = context.reader(&permit);
        let (record, presented) = reader.fetch_presented(&id)?;
        // The facts of a write's event are its arguments.
        let events = record
            .events
            .iter()
            .enumerate()
            .filter(|(_, event)| event.id.starts_with(NEW_ID_PREFIX));
        let facts = events.map(|(at, _)| Echo::at(format!("/events/{at}/facts")));
        let echoes = reader
            .is_written(&id)
            .then(|| written_record("/artifact".into()))
            .into_iter()
            .chain(facts)
            .collect();
        Ok(match presented.filter(|_| shown_budget(calls_left).is_none()) {
            Some(presented) => Response { body: presented.json.clone(), echoes }.into(),
            None => reply(&reader.view().present(&record), echoes, calls_left),
        })
    })
}

pub(super) fn search(mut args: Args<'_>) -> Result<Request, String> {
    let asked = SearchArguments {
        query: args.text("query").unwrap_or_default(),
        subsystem: args.subsystem()?,
        actor: args.text("actor").map(Into::into),
        from: args.time("from_date", DayEdge::Start)?,
        to: args.time("to_date", DayEdge::End)?,
        cursor: args.text("cursor"),
        filter: args.object("where"),
        stemmed: Vec::new(),
    };
    let search = Search {
        query: Query::parse(&asked.query),
        subsystem: asked.subsystem.clone(),
        actor: asked.actor.clone(),
        from: asked.from,
        to: asked.to,
        filter: filter(&asked.filter)?,
    };
    if search.query.words().count() > MAX_QUERY_WORDS {
        return Err(format!("`query` has more than {MAX_QUERY_WORDS} words"));
    }
    let limit = match args.given.get("limit").and_then(Value::as_number) {
        None => DEFAULT_HITS,
        Some(limit) if !limit.as_str().starts_with(['-', '0']) => {
            limit.as_str().parse().unwrap_or(MAX_HITS).min(MAX_HITS)
        }
        Some(_) => return Err("`limit` must be at least 1".into()),
    };
    let foreign = "`cursor` is not from this search: repeat its query and filters";
    let after =
        asked.cursor.as_ref().map(|text| Cursor::read(text, &search).ok_or(foreign)).transpose()?;
    let access = Access { subsystem: asked.subsystem.clone(), ..Access::default() };
    Ok(Request::new(Some(Act::Search(asked)), access, move |permit, context| {
        let mut reader = context.reader(&permit);
        let (results, next_cursor) = reader.search(&search, after.as_ref(), limit);
        let written = results.iter().enumerate().filter(|(_, hit)| reader.is_written(&hit.id));
        let echoes = written.map(|(at, _)| written_record(format!("/results/{at}"))).collect();
        let hint = (search.actor.is_some() && results.is_empty()).then_some(ACTOR_HINT);
        Ok(reply(&Results { results, next_cursor, hint }, echoes, context.calls_left))
    }))
}

fn filter(written: &Map<String, Value>) -> Result<Matchers, String> {
    if !written.is_empty() && serde_json::json!(written).to_string().len() > MAX_FILTER_BYTES {
        return Err(format!("`where` is longer than {MAX_FILTER_BYTES} bytes"));
    }
    // A short pattern can take long to compile.
    if value::texts_and_keys(written).iter().any(|text| text == "$matches") {
        return Err("`where` does not take `$matches`: use `$contains` or `$word`".into());
    }
    let read = |(name, wanted): (&String, &Value)| match Matcher::try_from(wanted.clone()) {
        Ok(matcher) => Ok((name.clone(), matcher)),
        Err(cause) => Err(format!("`where.{name}`: {cause}")),
    };
    written.iter().map(read).collect()
}

fn written_record(pointer: String) -> Echo {
    Echo { except: &["/id"], ..Echo::at(pointer) }
}
