//! Remembers how the records that were fetched are stored, so that each is cut and hashed once.

use std::{ops::Range, sync::Arc};

use asof_data::Memo;

use crate::bodies::Packed;

/// Past this, all that is kept is forgotten.
const MAX_KEPT_BYTES: usize = 16 << 20;

/// Redacted replies by their text, each packed as a list's only item.
#[derive(Default)]
pub(crate) struct Records(Memo<String, Arc<Packed>, MAX_KEPT_BYTES>);

impl Records {
    /// What [`Packed::of`] gives for a call whose reply stands there.
    pub(crate) fn pack(&self, json: &str, reply: Range<usize>) -> Packed {
        let text = &json[reply.clone()];
        let record =
            self.0.get(text, || (Packed::of("call", &format!("[{text}]")).into(), text.len()));
        let item = &record.text[1..record.text.len() - 1];
        let mut call =
            Packed::of("call", &[&json[..reply.start], item, &json[reply.end..]].concat());
        call.bodies.extend_from_slice(&record.bodies);
        call
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_remembered_record_is_stored_as_any_other() {
        let records = Records::default();
        for (seq, length) in [1, 200, 900, 1, 200, 900].into_iter().enumerate() {
            let reply = json!({"artifact": {"body": "x".repeat(length)}}).to_string();
            let head = format!(r#"{{"seq":{seq},"reply":"#);
            let json = format!(r#"{head}{reply},"denial":null}}"#);
            let packed = records.pack(&json, head.len()..head.len() + reply.len());
            let due = Packed::of("call", &json);
            assert_eq!((packed.text, packed.bodies), (due.text, due.bodies));
            records.0.get(&reply, || panic!("it was not remembered"));
        }
    }
}
