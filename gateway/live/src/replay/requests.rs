//! The recorded requests of one name, and which of them answers a new one.

use std::collections::HashMap;

use asof_data::number;
use asof_store::REDACTED;
use parking_lot::Mutex;
use serde_json::Value;

/// The recorded requests for one tool, prompt or resource, with their replies.
#[derive(Default)]
pub(super) struct RecordedRequests {
    /// The arguments and the reply of each, in the order of the recording.
    pub(super) all: Vec<(Value, Value)>,
    /// Positions in `all` of the requests with nothing redacted, by their normalized arguments.
    exact: HashMap<Value, Vec<usize>>,
    /// Positions in `all` of the requests with redacted arguments, which are matched as patterns.
    redacted: Vec<usize>,
    /// How often each request has been answered, by its first match.
    served: Mutex<HashMap<usize, usize>>,
}

impl RecordedRequests {
    pub(super) fn add(&mut self, arguments: Value, reply: Value) {
        let positions = match arguments.to_string().contains(REDACTED) {
            true => &mut self.redacted,
            false => self.exact.entry(number::normalized(&arguments)).or_default(),
        };
        positions.push(self.all.len());
        self.all.push((arguments, reply));
    }

    /// A request that was recorded several times gets those replies in turn, and then the last again.
    pub(super) fn reply(&self, arguments: &Value) -> Option<&Value> {
        let fitting =
            self.redacted.iter().filter(|at| matches_recorded(&self.all[**at].0, arguments));
        let mut matching: Vec<_> = self
            .exact
            .get(&number::normalized(arguments))
            .into_iter()
            .flatten()
            .chain(fitting)
            .copied()
            .collect();
        matching.sort_unstable();
        let mut served = self.served.lock();
        let times = served.entry(*matching.first()?).or_default();
        *times += 1;
        Some(&self.all[matching[(*times).min(matching.len()) - 1]].1)
    }
}

/// Whether `given` equals `recorded`, where a redacted part matches anything.
fn matches_recorded(recorded: &Value, given: &Value) -> bool {
    match (recorded, given) {
        (Value::String(text), _) if text == REDACTED => true,
        (Value::String(recorded), Value::String(given)) => match recorded.split_once(REDACTED) {
            None => recorded == given,
            Some((start, rest)) => {
                let (inner, end) = rest.rsplit_once(REDACTED).unwrap_or(("", rest));
                let between = given.strip_prefix(start).and_then(|given| given.strip_suffix(end));
                between
                    .and_then(|between| {
                        inner
                            .split(REDACTED)
                            .try_fold(between, |left, piece| Some(left.split_once(piece)?.1))
                    })
                    .is_some()
            }
        },
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| matches_recorded(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| matches_recorded(a, b)))
        }
        (Value::Number(a), Value::Number(b)) => number::equal(a, b),
        _ => recorded == given,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_was_redacted_may_differ() {
        for (recorded, given, fit) in [
            (json!({"a": 1, "key": "[redacted]"}), json!({"key": {"x": 2}, "a": 1}), true),
            (json!([2.0, "[redacted]"]), json!([2, "x"]), true),
            (json!({"a": 1}), json!({"a": 1, "b": 2}), false),
            (json!("t=[redacted]&u=[redacted]&v"), json!("t=abc&u=def&v"), true),
            (json!("t=[redacted]&u=[redacted]&v"), json!("t=abc&w=def&v"), false),
            (json!("ab[redacted]bc"), json!("abc"), false),
        ] {
            assert_eq!(matches_recorded(&recorded, &given), fit, "{recorded} and {given}");
        }
    }
}
