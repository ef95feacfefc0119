//! Finds the id of a JSON-RPC request that no parser accepts, so that it can still be answered.

use serde_json::Value;

const MAX_ID_BYTES: usize = 1024;

/// The outermost fields of a message. It is read in pieces of any size, in constant memory, and
/// what lies deeper may be anything.
#[derive(Default)]
pub struct Envelope {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    /// The outermost key or value that is being read, up to one byte past `MAX_ID_BYTES`.
    token: Vec<u8>,
    is_at_id: bool,
    id: Option<Value>,
    has_method: bool,
    has_outcome: bool,
}

impl Envelope {
    pub fn of(message: &[u8]) -> Self {
        let mut envelope = Self::default();
        envelope.read(message);
        envelope
    }

    /// Reads the next piece of the message.
    pub(crate) fn read(&mut self, piece: &[u8]) {
        for &byte in piece {
            match (self.in_string, byte, self.depth) {
                (true, ..) => {
                    self.in_string = self.is_escaped || byte != b'"';
                    self.is_escaped = !self.is_escaped && byte == b'\\';
                    self.keep(byte);
                }
                (_, b'{' | b'[', _) => self.depth += 1,
                (_, b'}' | b']', depth) => {
                    if depth == 1 {
                        self.end_value();
                    }
                    self.depth = depth.saturating_sub(1);
                }
                (_, b':', 1) => self.end_key(),
                (_, b',', 1) => self.end_value(),
                _ => {
                    self.in_string = byte == b'"';
                    self.keep(byte);
                }
            }
        }
    }

    /// The id that a reply must carry. A response has none, since nothing answers it.
    pub fn request_id(&self) -> Option<&Value> {
        self.id.as_ref().filter(|id| !id.is_null() && self.expects_reply())
    }

    /// Whether it has named a method, and its id may still follow.
    pub(crate) fn awaits_id(&self) -> bool {
        self.has_method && self.id.is_none()
    }

    /// Whether it is neither a notification nor a response.
    pub(crate) fn expects_reply(&self) -> bool {
        if self.has_method { self.id.is_some() } else { !self.has_outcome }
    }

    fn keep(&mut self, byte: u8) {
        let is_padding = self.token.is_empty() && byte.is_ascii_whitespace();
        if self.depth == 1 && !is_padding && self.token.len() <= MAX_ID_BYTES {
            self.token.push(byte);
        }
    }

    fn end_key(&mut self) {
        let key = self.token.trim_ascii();
        self.is_at_id = key == br#""id""#;
        self.has_method |= key == br#""method""#;
        self.has_outcome |= key == br#""result""# || key == br#""error""#;
        self.token.clear();
    }

    fn end_value(&mut self) {
        if std::mem::take(&mut self.is_at_id) {
            let id = asof_data::json::parse(&self.token).ok();
            self.id = Some(id.filter(|_| self.token.len() <= MAX_ID_BYTES).unwrap_or_default());
        }
        self.token.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_id_of_a_request_is_found_however_the_text_is_cut() {
        for (message, id) in [
            (r#"{"method":"m","params":{"id":1,"a":NaN},"id":2}"#, Some("2")),
            (r#"{ "id" : "a,\"}\\" , "method":"m","params":{"a":"cut"#, Some(r#""a,\"}\\""#)),
            (r#"{"a":"\"id\":1,","id":12345678901234567890123}"#, Some("12345678901234567890123")),
            (r#"{"method":"m","params":{"id":1}}"#, None),
            (r#"{"method":"m","id":null}"#, None),
            (r#"{"id":1,"result":NaN}"#, None),
            (r#"[{"id":1,"method":"m"}]"#, None),
        ] {
            let mut bytewise = Envelope::default();
            message.bytes().for_each(|byte| bytewise.read(&[byte]));
            for envelope in [bytewise, Envelope::of(message.as_bytes())] {
                assert_eq!(envelope.request_id().map(Value::to_string).as_deref(), id, "{message}");
            }
        }
    }
}
