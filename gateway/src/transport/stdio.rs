//! MCP's messages as lines on stdin and stdout. A request that cannot be read is answered here.

use std::{io, sync::Arc};

use asof_data::json;
use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::Serialize;
use serde_json::Value;
use tokio::{
    io::{AsyncWriteExt, Stdout},
    sync::{Mutex, mpsc},
};
use tokio_util::task::AbortOnDropHandle;

use super::{mend::mended, unreadable};
use crate::process::{
    envelope::Envelope,
    lines::{InputLine, MAX_LINE_BYTES, read_lines},
};

/// This process's stdin and stdout, as a transport for rmcp.
pub(super) struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Output,
    /// A task of its own, since rmcp cancels `receive` whenever it has something to send.
    _parser: AbortOnDropHandle<io::Result<()>>,
}

/// Stdout, for whole lines.
type Output = Arc<Mutex<Stdout>>;

impl Stdio {
    pub(super) fn open() -> Self {
        let output = Arc::new(Mutex::new(tokio::io::stdout()));
        let (parsed, messages) = mpsc::channel(1);
        let (read, lines) = mpsc::channel(1);
        tokio::spawn(read_lines(tokio::io::stdin(), read, |line| line));
        let parser = tokio::spawn(parse_lines(lines, parsed, output.clone()));
        Self { messages, output, _parser: AbortOnDropHandle::new(parser) }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        write(self.output.clone(), message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.lock().await.flush().await
    }
}

async fn write(output: Output, message: impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(&message)?;
    line.push(b'\n');
    let mut stdout = output.lock_owned().await;
    // A line that is begun is finished, even if the caller stops waiting.
    let written = tokio::spawn(async move {
        stdout.write_all(&line).await?;
        stdout.flush().await
    });
    written.await?
}

/// Passes on each line that is a message, and answers the others.
async fn parse_lines(
    mut lines: mpsc::Receiver<InputLine>,
    parsed: mpsc::Sender<ClientJsonRpcMessage>,
    output: Output,
) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        match parse(line) {
            Ok(message) => parsed.send(message).await.map_err(io::Error::other)?,
            Err(Some(reply)) => write(output.clone(), reply).await?,
            Err(None) => {}
        }
    }
    Ok(())
}

/// The error is the reply, if one is due. Stray text gets none, or a peer that echoes would never stop.
fn parse(line: InputLine) -> Result<ClientJsonRpcMessage, Option<Value>> {
    match line {
        InputLine::TooLong(id) => {
            Err(id.map(|id| unreadable::too_large(Some(&id), MAX_LINE_BYTES)))
        }
        InputLine::Text(text) => {
            let message = text.trim_start_matches('\u{feff}');
            json::parse_request(mended(message.as_bytes()).as_deref().unwrap_or(message)).map_err(
                |cause| {
                    let envelope = Envelope::of(text.as_bytes());
                    let id = envelope.request_id();
                    let is_due = id.is_some() || (cause.is_data() && envelope.expects_reply());
                    is_due.then(|| unreadable::unparsed(id, &cause))
                },
            )
        }
    }
}
