//! The words by which the page's search finds a run: its tools, and the records that it touched,
//! missed or saw named.

use std::collections::BTreeSet;

use asof_data::value;
use asof_trace::{Act, Body, Entry};
use serde_json::Value;

const MAX_WORD_CHARS: usize = 200;
/// Of a call whose arguments or reply the page cuts short.
const MAX_WORDS_OF_A_CALL: usize = 2000;

/// One line, in lower case: the ids of records, a tab, and the other words. Tools and ids come from
/// every entry, even one that the page leaves out. `besides` are records that no entry need name.
pub(super) fn of_run<'a>(
    entries: &'a [Entry],
    besides: impl Iterator<Item = &'a str>,
    words: impl Iterator<Item = &'a str>,
) -> String {
    let mut records = BTreeSet::from_iter(besides);
    let mut others = BTreeSet::from_iter(words);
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
                records.extend(ids.map(|id| &**id));
                others.insert(&call.tool);
            }
            Body::Operation(state) => {
                let further = state.further.iter().map(|change| &*change.artifact);
                records.extend(further.chain([&*state.artifact]));
            }
            Body::Exchange { method, .. } => drop(others.insert(method)),
            _ => {}
        }
    }
    let spaced = |texts: BTreeSet<&str>| {
        Vec::from_iter(texts.into_iter().flat_map(str::split_whitespace)).join(" ")
    };
    [records, others].map(spaced).join("\t").to_lowercase()
}

/// The distinct words of the values, so that a record past the end of an excerpt can be found.
pub(super) fn of_values(values: [&Value; 2], is_live: bool) -> String {
    let (texts, mut seen) = (value::texts(values), BTreeSet::new());
    let distinct =
        texts.iter().flat_map(|text| of_text(text, is_live)).filter(|word| seen.insert(*word));
    Vec::from_iter(distinct.take(MAX_WORDS_OF_A_CALL)).join(" ")
}

/// All words count of a message, a changed row, and a live call, in which no policy says which parts are
/// records. Of any other step those count that look like ids, since one record's text may name another.
pub(super) fn of_text(text: &str, takes_all: bool) -> impl Iterator<Item = &str> {
    let ends_id = move |c: char| !(takes_all || c.is_ascii_alphanumeric() || c == '-' || c == '_');
    let is_id = |word: &str| {
        word.starts_with(char::is_alphabetic) && word.ends_with(|c: char| c.is_ascii_digit())
    };
    words(text)
        .flat_map(move |word| word.split(ends_id))
        .filter(move |word| takes_all || is_id(word))
}

/// What stands between spaces and the punctuation of JSON.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_between = |c: char| c.is_whitespace() || "\"\\{}[],".contains(c);
    // The letter of an escape such as `\n` is no part of the next word, unless this is not JSON.
    let after_escapes = text
        .split('\\')
        .skip(1)
        .filter_map(move |piece| piece.strip_prefix(['n', 'r', 't'])?.split(is_between).next());
    text.split(is_between)
        .chain(after_escapes)
        .filter(|word| !word.is_empty() && word.chars().nth(MAX_WORD_CHARS).is_none())
}
