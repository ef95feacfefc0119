//! Finds the answer in what an agent prints: the last JSON object, whatever stands around it.
//!
//! The output is read as it comes, in bounded memory and in time that is linear in its length.

use std::collections::BTreeSet;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Deserializer, Map, Value};

/// As for the arguments of any call.
const MAX_OBJECT_BYTES: usize = 1 << 20;

/// Keeps the last JSON object of an output.
#[derive(Default)]
pub(super) struct AnswerFinder {
    /// What has not been searched, or begins an object that has not ended.
    pending: Vec<u8>,
    /// The place within an object that is too large to keep. Those inside it are not answers.
    skipping: Option<Nesting>,
    /// Empty if there was none, or if the last one was too large.
    last: Vec<u8>,
}

impl AnswerFinder {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        // A search leaves at most half of this, so no byte is searched more than twice.
        if self.pending.len() > 2 * MAX_OBJECT_BYTES {
            self.search(false);
        }
    }

    /// `None` if the last object cannot be read: an earlier one is never taken in its place.
    pub(super) fn finish(mut self) -> Option<Map<String, Value>> {
        self.search(true);
        let last: Map<_, _> = asof_data::json::parse(&*String::from_utf8_lossy(&self.last)).ok()?;
        // As it would have been passed to submit_answer.
        let wrapped = last.get("answer").and_then(Value::as_object).filter(|_| last.len() == 1);
        wrapped.cloned().or(Some(last))
    }

    fn search(&mut self, is_complete: bool) {
        let text = std::mem::take(&mut self.pending);
        // Braces that are known to begin no object. Trying each would take quadratic time.
        let mut unclosed = BTreeSet::new();
        let mut at = 0;
        while let Some(&byte) = text.get(at) {
            if let Some(nesting) = &mut self.skipping {
                self.skipping = nesting.advance(byte).then_some(*nesting);
            } else if byte == b'{' && !unclosed.remove(&at) {
                let mut rest = &text[at..];
                let parsed = IgnoredAny::deserialize(&mut Deserializer::from_reader(&mut rest));
                let read = &text[at..text.len() - rest.len()];
                match parsed {
                    _ if read.len() > MAX_OBJECT_BYTES => {
                        self.last.clear();
                        self.skipping = Some(Nesting::default());
                        continue;
                    }
                    Ok(_) => {
                        read.clone_into(&mut self.last);
                        at += read.len();
                        continue;
                    }
                    Err(cause) if cause.is_eof() && !is_complete => {
                        self.pending = read.to_vec();
                        return;
                    }
                    // The last byte is the one that does not fit, and may begin an object.
                    Err(_) => unclosed.extend(open_braces(&read[..read.len() - 1], at)),
                }
            }
            at += 1;
        }
    }
}

/// A place in JSON text: how many objects are open, and whether it is within a string.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// Moves past a byte, and says whether an object is still open.
    fn advance(&mut self, byte: u8) -> bool {
        match (self.in_string, byte) {
            _ if self.is_escaped => self.is_escaped = false,
            (_, b'"') => self.in_string = !self.in_string,
            (true, b'\\') => self.is_escaped = true,
            (false, b'{') => self.depth += 1,
            (false, b'}') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.depth > 0
    }
}

/// Where the objects begin that are open at the end of `json`, which itself begins at `offset`.
fn open_braces(json: &[u8], offset: usize) -> Vec<usize> {
    let (mut nesting, mut open) = (Nesting::default(), Vec::new());
    for (at, &byte) in (offset..).zip(json) {
        nesting.advance(byte);
        open.resize(nesting.depth, at);
    }
    open
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn answer(text: &str) -> Option<Value> {
        let mut finder = AnswerFinder::default();
        for chunk in text.as_bytes().chunks(1 << 14) {
            finder.push(chunk);
            assert!(finder.pending.len() <= 2 * MAX_OBJECT_BYTES);
        }
        finder.finish().map(Value::from)
    }

    #[test]
    fn the_last_whole_object_is_the_answer() {
        for (text, expected) in [
            (r#"{"exists": true}"#, Some(json!({"exists": true}))),
            (
                "{\"a\": 1} so {maybe}:\n```json\n{\"b\": {\"c\": \"}\"}}\n```\nbye {",
                Some(json!({"b": {"c": "}"}})),
            ),
            (r#"{"answer": {"exists": false}}"#, Some(json!({"exists": false}))),
            (r#"{"answer": 42}"#, Some(json!({"answer": 42}))),
            (r#"{{"a": 1}{"b": 2}}"#, Some(json!({"b": 2}))),
            (r#"{"unclosed": {"a": 1}, oops"#, Some(json!({"a": 1}))),
            (r#"{"stray {"a": "\"{"}"#, Some(json!({"a": "\"{"}))),
            ("no {object} here", None),
        ] {
            assert_eq!(answer(text), expected, "{text}");
        }
    }

    #[test]
    fn it_is_found_however_much_is_printed_around_it() {
        let (log, long) = ("log line\n".repeat(200_000), "x".repeat(600_000));
        // The second object lies across the end of the first search.
        let text = format!(r#"{{"a": 1}}{log}{{"a": "{long}", "b": {{}}}}{log}{log}"#);
        assert_eq!(answer(&text), Some(json!({"a": long, "b": {}})));
    }

    #[test]
    fn an_object_that_cannot_be_read_gives_way_to_no_earlier_or_inner_one() {
        let large = |bytes| format!(r#"{{"text": "{}\"}}", "in": {{"a": 2}}}}"#, "x".repeat(bytes));
        let deep = format!("{}1{}", r#"{"a":"#.repeat(500), "}".repeat(500));
        for unreadable in [large(MAX_OBJECT_BYTES), large(3 * MAX_OBJECT_BYTES), deep] {
            assert_eq!(answer(&format!(r#"{{"a": 1}} {unreadable}"#)), None);
            assert_eq!(answer(&format!(r#"{unreadable} {{"a": 3}}"#)), Some(json!({"a": 3})));
        }
    }

    #[test]
    fn objects_that_never_close_are_each_read_once() {
        let text = format!(r#"{} oops {{"a": 1}}"#, r#"{"a":"#.repeat(200_000));
        assert_eq!(answer(&text), Some(json!({"a": 1})));
    }
}
