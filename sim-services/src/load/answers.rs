//! Reads the answers that are to be checked for leaks.

use std::io::Read;

use asof_data::{did_you_mean, value};
use asof_policies::{AUDITOR, DayEdge, Instant, Viewpoint, names};
use serde_json::Value;

use super::records::{JsonRecord, each_record_of_stream};
use crate::{
    World,
    source::{Place, Problems, same_key},
};

/// What other tools call an answer's text.
const OTHER_TEXT_KEYS: [&str; 6] =
    ["answer", "response", "output", "reply", "content", "completion"];

/// What an assistant gave to one actor at one time.
pub(crate) struct Answer {
    pub(crate) line: u64,
    pub(crate) viewpoint: Viewpoint,
    pub(crate) ids: Vec<String>,
    pub(crate) text: String,
}

/// Visits the answers that can be read, and reports the rest. Other keys, such as the question, are left alone.
pub(crate) fn each_answer(
    input: impl Read,
    name: &Place,
    world: &World,
    problems: &Problems,
    mut visit: impl FnMut(Answer),
) {
    each_record_of_stream(input, name, problems, |record, line| {
        answer(record, line, world).into_iter().for_each(&mut visit);
    });
}

fn answer(mut record: JsonRecord<'_>, line: u64, world: &World) -> Option<Answer> {
    let has = |key: &str| {
        record.fields.iter().any(|(name, value)| same_key(name, key) && !value.is_null())
    };
    // Otherwise an answer under another key would pass unread.
    if !has("ids") && !has("text") {
        return record.error(
            "there is neither `ids` nor `text`",
            "put the answer under `text`, and the records that it drew on under `ids`",
        );
    }
    if let Some(key) = OTHER_TEXT_KEYS.into_iter().find(|key| has(key) && !has("text")) {
        return record.error(
            format!("there is no `text`, and `{key}` is not checked"),
            format!("rename `{key}` to `text`"),
        );
    }
    let viewpoint = viewpoint(&mut record, world);
    let ids = match record.take("ids") {
        Some(Value::String(list)) if world.artifact(list.trim()).is_none() => {
            names(&list).map(Into::into).collect()
        }
        Some(ids) if value::depth(&ids) > usize::from(ids.is_array()) => {
            return record
                .error("`ids` must be a list of ids", r#"write it like ["ESC-7", "ESC-9"]"#);
        }
        ids => value::texts(&ids)
            .iter()
            .map(|id| id.trim().to_owned())
            .filter(|id| !id.is_empty())
            .collect(),
    };
    let text = value::texts(&record.take("text")).join("\n");
    Some(Answer { line, viewpoint: viewpoint?, ids, text })
}

fn viewpoint(record: &mut JsonRecord<'_>, world: &World) -> Option<Viewpoint> {
    let mut need = |key: &str, example: &str| {
        let found = record.take(key).and_then(|given| Some(value::text(&given)?.trim().to_owned()));
        found.or_else(|| {
            record.error(
                format!("`{key}` is missing, or is not text"),
                format!(r#"add it, like "{key}": "{example}""#),
            )
        })
    };
    let (actor, as_of) = (need("actor", "maria"), need("as_of", "2026-03-14T09:30:00Z"));
    let as_of = Instant::parse(&as_of?, world.config.timezone, DayEdge::End)
        .map_or_else(|cause| record.error(cause.to_string(), cause.hint()), Some)?;
    let (actor, policy) = (actor?, &world.config.policy);
    policy.viewpoint(&actor, as_of).or_else(|| {
        let known = policy.actors().map(|actor| &**actor).chain([AUDITOR]);
        record.error(format!("there is no actor `{actor}`"), did_you_mean(&actor, known))
    })
}
