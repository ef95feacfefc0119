//! Large values are stored once, as bodies under their hashes, and entries refer to them.
//!
//! A reference stands for a stretch of JSON text: a quote, the byte 1, the body's hash in hex, and a
//! quote. JSON holds that byte only as an escape, so no text of an agent's or a world's can pose as a
//! reference. SQLite reads one as a string, so its JSON functions work on what is stored.

use std::{ops::Range, sync::Arc};

use blake3::Hash;
use memchr::memchr2;

const MARK: &str = "\"\u{1}";
const REFERENCE_BYTES: usize = MARK.len() + 2 * blake3::OUT_LEN + 1;
/// A field of an entry is shared from this size.
const MIN_FIELD_BYTES: usize = 128;
/// So is a value within one, not counting what it has shared. Each body takes a query to read.
const MIN_VALUE_BYTES: usize = 512;
/// So is the beginning of a list, which then need not be stored again when the list has grown.
const MIN_ITEMS_BYTES: usize = 2048;
/// A conversation with a model grows with every request, so what is not shared of its end is stored many
/// times. A reply and the rest of a request are hardly ever repeated.
const MIN_MESSAGES_BYTES: usize = 512;
const MIN_MODEL_FIELD_BYTES: usize = 8192;

/// A result names its run and trial, so only the stretches between these keys repeat.
const IN_RESULT: [[&str; 2]; 2] =
    [["\"label\"", "\"isolation\""], ["\"usage\"", "\"task_digest\""]];
/// SQLite's own limit on a text. Bodies that refer to each other could stand for far more.
const MAX_ENTRY_BYTES: usize = 1_000_000_000;

/// An entry's text as it is stored, and the bodies that it needs. These may hold references too.
#[derive(Debug, Default)]
pub(crate) struct Packed {
    pub(crate) text: String,
    pub(crate) bodies: Vec<(Hash, Arc<str>)>,
}

impl Packed {
    pub(crate) fn of(kind: &str, json: &str) -> Self {
        let mut packed = Self { text: String::with_capacity(json.len()), bodies: Vec::new() };
        // Where each open object or list begins in `packed.text`.
        let mut open = Vec::new();
        let (bytes, mut at, mut copied) = (json.as_bytes(), 0, 0);
        while let Some(&byte) = bytes.get(at) {
            let here = packed.text.len() + at - copied;
            at = if byte == b'"' { string_end(bytes, at + 1) } else { at + 1 };
            let (start, least) = match (byte, open.as_slice()) {
                (b'{' | b'[', _) => {
                    open.push((here, byte));
                    continue;
                }
                (b'}' | b']', &[ref outer @ .., (start, _)]) => {
                    let least = match outer.len() {
                        0 => usize::MAX,
                        1 if kind == "result" => usize::MAX,
                        1 if kind == "model" => MIN_MODEL_FIELD_BYTES,
                        1 => MIN_FIELD_BYTES,
                        _ => MIN_VALUE_BYTES,
                    };
                    open.pop();
                    (start, least)
                }
                // An entry's own texts stay, for queries to read.
                (b'"', [_, _, ..]) => (here, MIN_VALUE_BYTES),
                (b',', &[_, _, (start, b'[')]) if kind == "model" => {
                    (start + 1, MIN_MESSAGES_BYTES)
                }
                (b',', &[_, .., (start, b'[')]) => (start + 1, MIN_ITEMS_BYTES),
                _ => continue,
            };
            let end = at - usize::from(byte == b',');
            if packed.text.len() + end - copied - start >= least {
                packed.text.push_str(&json[std::mem::replace(&mut copied, end)..end]);
                packed.share(start..packed.text.len());
            }
        }
        packed.text.push_str(&json[copied..]);
        for [first, last] in IN_RESULT.into_iter().filter(|_| kind == "result") {
            let stretch = packed.text.find(first).zip(packed.text.find(last));
            if let Some((start, end)) = stretch.filter(|(start, end)| start < end) {
                packed.share(start..end + last.len());
            }
        }
        packed
    }

    fn share(&mut self, stretch: Range<usize>) {
        let body = Arc::<str>::from(&self.text[stretch.clone()]);
        let hash = blake3::hash(body.as_bytes());
        self.text.replace_range(stretch, &[MARK, &hash.to_hex(), "\""].concat());
        self.bodies.push((hash, body));
    }
}

/// The place after the quote that closes a string.
fn string_end(json: &[u8], mut at: usize) -> usize {
    while let Some(found) = json.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    json.len()
}

/// The whole text. `find` gives the body under a hash, or `None` to leave a `""` in its place.
pub(crate) fn unpack(
    stored: String,
    mut find: impl FnMut(&str) -> Result<Option<String>, String>,
) -> Result<String, String> {
    if !stored.contains('\u{1}') {
        return Ok(stored);
    }
    // Not recursion: a long list is as deep as it is long.
    let (mut whole, mut unread, mut size) = (String::new(), vec![(stored, 0)], 0);
    while let Some((text, at)) = unread.pop() {
        let Some(mark) = text[at..].find('\u{1}').map(|mark| (at + mark).saturating_sub(1)) else {
            whole.push_str(&text[at..]);
            continue;
        };
        let reference = text.get(mark..mark + REFERENCE_BYTES).filter(|_| mark >= at);
        let hash = reference.and_then(|text| text.strip_prefix(MARK)?.strip_suffix('"'));
        let hash = hash.ok_or("was changed: it has a broken reference")?;
        whole.push_str(&text[at..mark]);
        let body = match find(hash)? {
            Some(body) if blake3::hash(body.as_bytes()).to_hex() != *hash => {
                return Err(format!("refers to the body {hash}, which was changed"));
            }
            body => body.unwrap_or_else(|| "\"\"".into()),
        };
        size += body.len();
        if size > MAX_ENTRY_BYTES {
            return Err(format!("stands for more than {MAX_ENTRY_BYTES} bytes"));
        }
        unread.extend([(text, mark + REFERENCE_BYTES), (body, 0)]);
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    /// The bodies of a store.
    #[derive(Default)]
    struct Bodies(HashMap<String, String>);

    impl Bodies {
        /// Returns the bytes that the entry adds, having seen that it reads back.
        fn add(&mut self, kind: &str, entry: &Value) -> usize {
            let (json, before) = (entry.to_string(), self.size());
            let Packed { text, bodies } = Packed::of(kind, &json);
            self.0.extend(
                bodies.into_iter().map(|(hash, body)| (hash.to_string(), body.to_string())),
            );
            assert_eq!(unpack(text.clone(), |hash| Ok(Some(self.0[hash].clone()))), Ok(json));
            serde_json::from_str::<Value>(&text.replace('\u{1}', "")).unwrap();
            text.len() + self.size() - before
        }

        fn size(&self) -> usize {
            self.0.values().map(String::len).sum()
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let text = || r#"["\\\x01,\[\]{}:é]{0,6}(a{600})?"#;
        let leaves = prop_oneof![text().prop_map(Value::from), any::<i8>().prop_map(Value::from)];
        leaves.prop_recursive(4, 200, 30, move |inner| {
            let fields = prop::collection::vec((text(), inner.clone()), 0..5);
            let items = prop::collection::vec(inner, 0..40);
            prop_oneof![fields.prop_map(Value::from_iter), items.prop_map(Value::from)]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_entry_reads_back_as_it_was_and_costs_little_the_second_time(value in values()) {
            let (mut bodies, entry) = (Bodies::default(), json!({"reply": [value]}));
            bodies.add("call", &entry);
            prop_assert!(bodies.add("call", &entry) < 2 * MIN_FIELD_BYTES);
        }
    }

    #[test]
    fn text_cannot_pose_as_a_reference() {
        let secret = json!({"key": {"answer": "secret ".repeat(20)}});
        let Packed { text, bodies: shared } = Packed::of("start", &secret.to_string());
        let mut bodies = Bodies::default();
        bodies.add("start", &secret);
        for copy in [format!("\u{1}{}", shared[0].0), text] {
            bodies.add("call", &json!({"tool": copy, "arguments": {copy.clone(): [copy]}}));
        }
    }

    #[test]
    fn a_history_that_each_request_repeats_is_stored_once() {
        let (mut bodies, mut messages, mut added) = (Bodies::default(), Vec::new(), 0);
        for turn in 0..300 {
            messages
                .push(json!({"role": "user", "content": format!("{turn} ").repeat(turn % 7 * 30)}));
            added += bodies.add("model", &json!({"request": {"messages": messages}}));
        }
        assert!(added < 300 * MIN_ITEMS_BYTES, "{added}");
    }

    #[test]
    fn results_that_differ_in_run_and_trial_share_the_rest() {
        let (mut bodies, long) = (Bodies::default(), "x".repeat(200));
        let [_, second] = [1, 2].map(|n| {
            let result = json!({"trial": n, "label": long, "isolation": {"unit": n}, "usage": long,
                "settings": {"isolation": "namespace"}, "task_digest": "d"});
            bodies.add("result", &json!({"result": result}))
        });
        assert!(second < 200, "{second}");
    }

    #[test]
    fn a_changed_body_or_a_broken_reference_is_an_error() {
        let Packed { text, .. } = Packed::of("call", &json!({"a": vec![0; 100]}).to_string());
        for stored in [&text, &text[..20], &text[6..], &text.replace(":\"", ":é")] {
            let read = unpack(stored.into(), |_| Ok(Some("[1]".into())));
            assert!(read.unwrap_err().contains("was changed"), "{stored}");
        }
    }
}
