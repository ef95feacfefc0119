//! The words by which the page's search finds a run: its tools, and the records that it touched.

use std::collections::BTreeSet;

use asof_data::value;
use asof_trace::{Act, Body, Entry};
use serde_json::Value;

const MAX_WORD_CHARS: usize = 200;
/// Of a live call whose arguments or reply the page cuts short.
const MAX_WORDS_OF_A_CALL: usize = 2000;

/// One line, in lower case. Tools and ids come from every entry, even one that the page leaves out.
///
/// No policy says which parts of a live call are records, so all of its words count.
pub(super) fn of_run<'a>(entries: &'a [Entry], live: impl Iterator<Item = &'a String>) -> String {
    let mut texts: BTreeSet<&str> = BTreeSet::new();
    for entry in entries {
        match &entry.body {
            Body::Call(call) => {
                let named = call.act.as_ref().and_then(|act| act.subject().0);
                let shown = call.outcome.shown.iter().map(|record| &record.id);
                let withheld = call.outcome.withheld.iter().filter_map(|one| one.id.as_ref());
                let targets = call.live().into_iter().flat_map(|live| &live.targets);
                let inner =
                    if let Some(Act::Code(code)) = &call.act { &code.steps[..] } else { &[] };
                let inner = inner.iter().flat_map(|step| &step.records);
                let ids = shown.chain(named).chain(withheld).chain(targets).chain(inner);
                texts.extend(ids.map(|id| &**id).chain([&*call.tool]));
            }
            Body::Operation(state) => {
                let further = state.further.iter().map(|change| &*change.artifact);
                texts.extend(further.chain([&*state.artifact]));
            }
            Body::Exchange { method, .. } => drop(texts.insert(method)),
            _ => {}
        }
    }
    let all =
        texts.into_iter().flat_map(str::split_whitespace).chain(live.flat_map(|text| words(text)));
    Vec::from_iter(BTreeSet::from_iter(all)).join(" ").to_lowercase()
}

/// The distinct words of the values, so that a record past the end of an excerpt can be found.
pub(super) fn of_values(values: [&Value; 2]) -> String {
    let (texts, mut seen) = (value::texts(values), BTreeSet::new());
    let distinct = texts.iter().flat_map(|text| words(text)).filter(|word| seen.insert(*word));
    Vec::from_iter(distinct.take(MAX_WORDS_OF_A_CALL)).join(" ")
}

/// What stands between spaces and the punctuation of JSON.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"\\{}[],".contains(c))
        .filter(|word| !word.is_empty() && word.chars().nth(MAX_WORD_CHARS).is_none())
}
