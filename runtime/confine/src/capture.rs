//! Keeps the start and the end of what an agent prints, in bounded memory.

use std::collections::VecDeque;
use std::os::fd::AsFd;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

const MAX_HEAD_BYTES: usize = 64 << 10;
/// The larger share, since an answer or a traceback comes last.
const MAX_TAIL_BYTES: usize = 192 << 10;
const CHUNK_BYTES: usize = 16 << 10;
/// The capacity that a pipe can be given, unless an administrator has raised the limit.
const MAX_PIPE_BYTES: usize = 1 << 20;

/// Reads a pipe as it fills, so that the agent never blocks on printing.
pub(super) struct Capture {
    finish: oneshot::Sender<()>,
    reader: JoinHandle<Excerpt>,
}

impl Capture {
    /// `pipe` is in non-blocking mode, as all of Tokio's are. `observe` is shown every byte.
    pub(super) fn start(
        mut pipe: impl AsyncRead + AsFd + Unpin + Send + 'static,
        mut observe: impl FnMut(&[u8]) + Send + 'static,
    ) -> Self {
        let (finish, mut finished) = oneshot::channel();
        let reader = tokio::spawn(async move {
            let mut excerpt = Excerpt::default();
            let mut keep = |bytes: &[u8]| {
                observe(bytes);
                excerpt.push(bytes);
            };
            let mut chunk = vec![0; CHUNK_BYTES];
            loop {
                tokio::select! {
                    _ = &mut finished => break,
                    read = pipe.read(&mut chunk) => match read {
                        Ok(0) | Err(_) => return excerpt,
                        Ok(length) => keep(&chunk[..length]),
                    },
                }
            }
            // A surviving descendant may hold the pipe open or keep writing, so read only what is
            // there now.
            for _ in 0..MAX_PIPE_BYTES / CHUNK_BYTES {
                let Ok(length @ 1..) = nix::unistd::read(&pipe, &mut chunk) else { break };
                keep(&chunk[..length]);
            }
            excerpt
        });
        Self { finish, reader }
    }

    pub(super) async fn finish(self) -> String {
        drop(self.finish);
        self.reader.await.map(Excerpt::into_text).unwrap_or_default()
    }
}

/// The start and the end of an output, and the count of bytes dropped between them.
#[derive(Default)]
struct Excerpt {
    head: Vec<u8>,
    left_out: usize,
    tail: VecDeque<u8>,
}

impl Excerpt {
    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(MAX_HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(MAX_TAIL_BYTES);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    fn into_text(self) -> String {
        let mut bytes = self.head;
        if self.left_out > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.left_out).as_bytes());
        }
        bytes.extend(self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(text: &str, chunk: usize) -> String {
        let mut excerpt = Excerpt::default();
        text.as_bytes().chunks(chunk).for_each(|bytes| excerpt.push(bytes));
        excerpt.into_text()
    }

    #[test]
    fn output_that_fits_is_kept_whole_however_it_is_split() {
        let text = "€".repeat((MAX_HEAD_BYTES + MAX_TAIL_BYTES) / 3);
        for chunk in [7, CHUNK_BYTES, text.len()] {
            assert_eq!(excerpt(&text, chunk), text);
        }
    }

    #[test]
    fn long_output_keeps_its_start_and_its_end() {
        let (start, end) = ("a".repeat(MAX_HEAD_BYTES), "z".repeat(MAX_TAIL_BYTES));
        let text = format!("{start}{}{end}", "m".repeat(1_000_000));
        assert_eq!(excerpt(&text, 5000), format!("{start}\n[1000000 bytes left out]\n{end}"));
    }
}
