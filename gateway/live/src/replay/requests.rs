//! Recorded requests, and which of them answers a new one. It knows no protocol.
//!
//! A request is known by its *key*: an object with the part `request`, and any others. A part counts
//! only if both keys have it, since an older store or a gated run may not know it.

use std::{collections::HashMap, sync::Arc};

use asof_data::{number, value};
use asof_store::REDACTED;
use asof_trace::{Code, Refusal};
use parking_lot::Mutex;
use serde_json::Value;

use super::fingerprint::{Fingerprinter, Fingerprints};

/// The part that every key has.
pub(super) const REQUEST: &str = "request";

/// A request as a store holds it, and its reply.
pub struct Recorded {
    pub key: Value,
    /// `None` in an older store, where a redacted value matches anything.
    pub fingerprints: Option<Fingerprints>,
    pub recording: Arc<Fingerprinter>,
    pub reply: Value,
}

const AMBIGUOUS: &str = "this request fits several different recorded ones, which it takes \
     a redacted value, a header or --run to tell apart";

/// The recorded requests of one kind, with their replies.
#[derive(Default)]
pub(super) struct RecordedRequests {
    /// In the order of the recording.
    pub(super) all: Vec<Recorded>,
    /// Positions in `all` by the normalized part `request`, where nothing of that is redacted.
    exact: HashMap<Value, Vec<usize>>,
    /// The other positions.
    redacted: Vec<usize>,
    /// How often each run has had each request answered, by its first match.
    served: Mutex<HashMap<(String, usize), usize>>,
}

impl RecordedRequests {
    pub(super) fn add(&mut self, recorded: Recorded) {
        let request = &recorded.key[REQUEST];
        let positions = match request.to_string().contains(REDACTED) {
            true => &mut self.redacted,
            false => self.exact.entry(number::normalized(request)).or_default(),
        };
        positions.push(self.all.len());
        self.all.push(recorded);
    }

    /// A request that was recorded several times gets those replies in turn, and then the last again.
    /// Each `run` starts at the first. `None` if it was never recorded.
    pub(super) fn reply(&self, key: &Value, run: &str) -> Result<Option<&Value>, Refusal> {
        let exact = self.exact.get(&number::normalized(&key[REQUEST])).into_iter().flatten();
        let mut fitting: Vec<_> =
            exact.chain(&self.redacted).copied().filter(|at| self.all[*at].fits(key)).collect();
        fitting.sort_unstable();
        let Some(&first) = fitting.first() else { return Ok(None) };
        let told = fitting.iter().map(|at| &self.all[*at]).filter(|one| one.fingerprints.is_some());
        if told.clone().zip(told.skip(1)).any(|(one, next)| one.differs_from(next)) {
            return Err(Code::Unavailable.because(AMBIGUOUS));
        }
        let mut served = self.served.lock();
        let times = served.entry((run.to_owned(), first)).or_default();
        *times += 1;
        Ok(Some(&self.all[fitting[(*times).min(fitting.len()) - 1]].reply))
    }
}

impl Recorded {
    /// Whether a request with this key is the same one.
    pub fn fits(&self, key: &Value) -> bool {
        let mut parts = self.key.as_object().into_iter().flatten();
        parts.all(|(name, part)| {
            key.get(name)
                .is_none_or(|given| self.is_at(part, given, &value::pointer_to_field("", name)))
        })
    }

    /// Whether `given` is what was sent where the store holds `stored`. It may also be just what the
    /// store holds, since a client sends back the `[redacted]` that a replayed reply gave it.
    fn is_at(&self, stored: &Value, given: &Value, pointer: &str) -> bool {
        let fingerprint = self.fingerprints.as_ref().and_then(|all| all.get(pointer));
        match (stored, given, fingerprint) {
            _ if stored == given => true,
            (.., Some(fingerprint)) => self.recording.is_of(fingerprint, given),
            (Value::String(pattern), ..) if self.fingerprints.is_none() => {
                pattern == REDACTED || given.as_str().is_some_and(|given| fills(pattern, given))
            }
            (Value::Array(a), Value::Array(b), _) => {
                let mut pairs = a.iter().zip(b).enumerate();
                a.len() == b.len()
                    && pairs.all(|(at, (a, b))| self.is_at(a, b, &format!("{pointer}/{at}")))
            }
            (Value::Object(a), Value::Object(b), _) => {
                let is_there = |(name, a): (&String, _)| {
                    b.get(name)
                        .is_some_and(|b| self.is_at(a, b, &value::pointer_to_field(pointer, name)))
                };
                a.len() == b.len() && a.iter().all(is_there)
            }
            (Value::Number(a), Value::Number(b), _) => number::equal(a, b),
            _ => false,
        }
    }

    /// Of two that fit one request. What was redacted in one may stand in the other, and the
    /// fingerprints of two recordings cannot be compared.
    fn differs_from(&self, other: &Self) -> bool {
        let mut parts = self.key.as_object().into_iter().flatten();
        let is_whole = |part: &Value| !part.to_string().contains(REDACTED);
        let has_other_part = parts.any(|(name, part)| {
            let other = &other.key[name];
            !value::same(part, other) && (name != REQUEST || (is_whole(part) && is_whole(other)))
        });
        let mut own = self.fingerprints.iter().flatten();
        let is_other = |(pointer, own): (&String, &String)| {
            other
                .fingerprints
                .as_ref()
                .and_then(|all| all.get(pointer))
                .is_some_and(|other| other != own)
        };
        has_other_part || (Arc::ptr_eq(&self.recording, &other.recording) && own.any(is_other))
    }
}

/// Whether `given` is the pattern with any text in place of each `[redacted]`.
fn fills(pattern: &str, given: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(REDACTED) else { return false };
    let (inner, end) = rest.rsplit_once(REDACTED).unwrap_or(("", rest));
    let between = given.strip_prefix(start).and_then(|given| given.strip_suffix(end));
    let mut pieces = inner.split(REDACTED);
    between
        .and_then(|all| pieces.try_fold(all, |left, piece| Some(left.split_once(piece)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn in_an_older_store_only_what_was_redacted_may_differ() {
        for (recorded, given, fit) in [
            (json!({"a": 1, "key": "[redacted]"}), json!({"key": {"x": 2}, "a": 1}), true),
            (json!([2.0, "[redacted]"]), json!([2, "x"]), true),
            (json!({"a": 1}), json!({"a": 1, "b": 2}), false),
            (json!("t=[redacted]&u=[redacted]&v"), json!("t=abc&u=def&v"), true),
            (json!("t=[redacted]&u=[redacted]&v"), json!("t=abc&w=def&v"), false),
            (json!("ab[redacted]bc"), json!("abc"), false),
        ] {
            let (key, recording) = (json!({REQUEST: recorded}), Fingerprinter::new("").into());
            let old = Recorded { key, fingerprints: None, recording, reply: Value::Null };
            assert_eq!(old.fits(&json!({REQUEST: given})), fit, "{recorded} and {given}");
        }
    }

    #[test]
    fn a_redacted_value_that_is_sent_back_fits_only_if_it_can_mean_one_request() {
        let (mut requests, recording) =
            (RecordedRequests::default(), Arc::new(Fingerprinter::new("r")));
        let key = |token: &str, pin: &str| json!({REQUEST: {"token": token, "pin": pin}});
        for (token, pin, reply) in [("a", "1", 1), ("a", "1", 2), ("a", "2", 3), ("b", "2", 4)] {
            let stored = key(REDACTED, REDACTED);
            let fingerprints = Some(recording.of(&key(token, pin), &stored));
            requests.add(Recorded {
                key: stored,
                fingerprints,
                recording: recording.clone(),
                reply: reply.into(),
            });
        }
        let reply = |token, pin, run| {
            let reply = requests.reply(&key(token, pin), run).map_err(|refusal| refusal.code)?;
            reply.cloned().ok_or(Code::NotFound)
        };
        assert_eq!(
            ["x", "x", "y", "x"].map(|run| reply(REDACTED, "1", run).unwrap()),
            [1, 2, 1, 2]
        );
        assert_eq!(reply(REDACTED, "2", "x"), Err(Code::Unavailable));
        assert_eq!(reply(REDACTED, "3", "x"), Err(Code::NotFound));
    }
}
