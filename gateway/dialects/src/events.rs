//! Server-sent events, as far as the models' APIs use them.

use serde_json::Value;

/// Splits a stream into the data of its events, however it is cut into pieces.
#[derive(Default)]
pub(crate) struct Events {
    line: Vec<u8>,
    data: Option<Vec<u8>>,
    /// The last line ended in a CR, so an LF that follows ends none.
    is_after_return: bool,
}

impl Events {
    pub(crate) fn push(&mut self, mut piece: &[u8], mut visit: impl FnMut(&[u8])) {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', piece) {
            let is_second_half =
                self.is_after_return && end == 0 && self.line.is_empty() && piece[0] == b'\n';
            self.is_after_return = piece[end] == b'\r';
            self.line.extend_from_slice(&piece[..end]);
            piece = &piece[end + 1..];
            if !is_second_half {
                self.end_line().inspect(|data| visit(data));
            }
        }
        self.line.extend_from_slice(piece);
    }

    /// Gives an event's data, if the line was the empty one after it.
    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            return self.data.take();
        }
        let value =
            line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).strip_prefix(b"data:")?;
        let data = self.data.get_or_insert_default();
        data.extend((!data.is_empty()).then_some(b'\n'));
        data.extend_from_slice(value);
        None
    }
}

/// An event whose name is its `type`.
pub(crate) fn named(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}
