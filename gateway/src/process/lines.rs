//! Reads the lines of another process with bounded memory, and passes on those of its stderr.

use std::io::Write;

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    sync::mpsc,
};

use crate::process::envelope::Envelope;

/// The longest line that is read, without its line break.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// A line read from a pipe, or a marker for one longer than [`MAX_LINE_BYTES`].
pub enum InputLine {
    Text(String),
    /// With its id, if it is a JSON-RPC request.
    TooLong(Option<Value>),
}

/// Sends on each line that is not blank, until either side ends. A long line is never held whole.
pub async fn read_lines<T>(
    from: impl AsyncRead + Unpin,
    to: mpsc::Sender<T>,
    wrap: impl Fn(InputLine) -> T,
) {
    let (mut reader, mut skipping) = (BufReader::with_capacity(64 << 10, from), false);
    // A long request whose id is still to come.
    let mut unreported = None;
    loop {
        let mut bytes = Vec::new();
        let Ok(1..) =
            (&mut reader).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes).await
        else {
            return;
        };
        let is_cut = bytes.len() > MAX_LINE_BYTES && !bytes.ends_with(b"\n");
        let line = match (std::mem::replace(&mut skipping, is_cut), bytes.trim_ascii()) {
            (false, []) if !is_cut => continue,
            (false, text) if !is_cut => InputLine::Text(String::from_utf8_lossy(text).into_owned()),
            (was_skipping, _) => {
                let envelope =
                    if was_skipping { unreported.take() } else { Some(Envelope::default()) };
                let Some(mut envelope) = envelope else { continue };
                envelope.read(&bytes);
                if is_cut && envelope.awaits_id() {
                    unreported = Some(envelope);
                    continue;
                }
                InputLine::TooLong(envelope.request_id().cloned())
            }
        };
        if to.send(wrap(line)).await.is_err() {
            return;
        }
    }
}

/// Writes a line of the process `source` to our stderr, with nothing in it that a terminal would obey.
pub fn log_line(source: &str, line: &str) {
    let line = asof_data::text::inert(&line.replace('\t', "    "));
    // There is nowhere to report that this failed.
    drop(writeln!(std::io::stderr().lock(), "{source}: {line}"));
}
