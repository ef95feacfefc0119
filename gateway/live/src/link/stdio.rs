//! A server that is a child process.

use std::{path::Path, process::Stdio, time::Duration};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
    sync::mpsc,
    time::timeout,
};

use super::{Incoming, LiveError, MAX_MESSAGE_BYTES, RpcMessage, too_large, unreadable};

/// How long a server has to exit after its stdin is closed, and again after SIGTERM.
const EXIT_GRACE_PERIOD: Duration = Duration::from_millis(700);

/// A line read from a pipe, or a marker for one longer than `MAX_MESSAGE_BYTES`.
pub(crate) enum InputLine {
    Text(String),
    TooLong,
}

/// Sends on each line that is not blank, until either side ends. A long line is never held whole.
pub(crate) async fn read_lines<T>(
    from: impl AsyncRead + Unpin,
    to: mpsc::Sender<T>,
    wrap: impl Fn(InputLine) -> T,
) {
    let (mut reader, mut skipping) = (BufReader::with_capacity(64 << 10, from), false);
    loop {
        let mut bytes = Vec::new();
        let Ok(1..) =
            (&mut reader).take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut bytes).await
        else {
            return;
        };
        let is_cut = bytes.len() > MAX_MESSAGE_BYTES && !bytes.ends_with(b"\n");
        let line = match (std::mem::replace(&mut skipping, is_cut), bytes.trim_ascii()) {
            (false, _) if is_cut => InputLine::TooLong,
            (true, _) | (_, []) => continue,
            (false, text) => InputLine::Text(String::from_utf8_lossy(text).into_owned()),
        };
        if to.send(wrap(line)).await.is_err() {
            return;
        }
    }
}

/// A server process. Dropping it kills its process group.
pub(super) struct ChildServer {
    child: Child,
    /// The server's own process group, which also holds its children: launchers such as `npx` start
    /// some.
    group: Option<Pid>,
    watchdog: Option<Child>,
}

pub(super) fn start(
    words: &[String],
    env: &[(String, String)],
    folder: &Path,
) -> Result<ChildServer, LiveError> {
    let (name, arguments) =
        words.split_first().ok_or_else(|| LiveError("the command is empty".into()))?;
    let failed = |cause| LiveError(format!("cannot start `{name}`: {cause}"));
    let program = match name.as_str() {
        "asof" => std::env::current_exe().map_err(failed)?,
        path if path.contains('/') => std::path::absolute(folder.join(path)).map_err(failed)?,
        name => name.into(),
    };
    let mut command = Command::new(program);
    command.args(arguments).envs(env.iter().cloned()).current_dir(folder).process_group(0);
    let child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let group = child.id().and_then(|id| id.try_into().ok()).map(Pid::from_raw);
    Ok(ChildServer { watchdog: group.and_then(spawn_watchdog), group, child })
}

/// Starts a shell that kills the group when its stdin closes, which happens if this process is
/// killed. This process's parent does not know the group, so it could not. Without `/bin/sh` there
/// is no watchdog.
fn spawn_watchdog(group: Pid) -> Option<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' TERM; read line; kill -s KILL 0"]).process_group(group.as_raw());
    shell.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

impl ChildServer {
    pub(super) async fn drive(
        mut self,
        mut outgoing: mpsc::UnboundedReceiver<RpcMessage>,
        incoming: mpsc::Sender<Incoming>,
    ) {
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (self.child.stdin.take(), self.child.stdout.take(), self.child.stderr.take())
        else {
            return;
        };
        let mut reading = tokio::spawn(read_lines(stdout, incoming.clone(), |line| match line {
            InputLine::Text(text) => {
                RpcMessage::parse(text).map_or_else(|text| unreadable(&text), Incoming::Message)
            }
            InputLine::TooLong => Incoming::Failed(None, too_large()),
        }));
        let logging = tokio::spawn(read_lines(stderr, incoming.clone(), |line| match line {
            InputLine::Text(text) => Incoming::Log(text),
            InputLine::TooLong => Incoming::Log("(a line too long to show)".into()),
        }));
        let writing = async move {
            while let Some(RpcMessage { text, .. }) = outgoing.recv().await {
                if stdin.write_all((text + "\n").as_bytes()).await.is_err() {
                    return;
                }
            }
        };
        tokio::select! {
            // What was sent before the link was closed still goes out.
            biased;
            () = writing => {}
            () = incoming.closed() => {}
            _ = self.child.wait() => {}
            _ = &mut reading => {}
        }

        // Its stdin is closed by now.
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            drop(timeout(EXIT_GRACE_PERIOD, self.child.wait()).await);
            self.signal(signal);
        }
        let status = self.child.wait().await;
        self.group = None;
        if let Some(watchdog) = &mut self.watchdog {
            drop(watchdog.wait().await);
        }
        // What it wrote before it ended still counts.
        for task in [reading, logging].into_iter().filter(|task| !task.is_finished()) {
            drop(timeout(EXIT_GRACE_PERIOD, task).await);
        }
        let status = status.map_or_else(|cause| cause.to_string(), |status| status.to_string());
        drop(incoming.send(Incoming::Closed(format!("the upstream ended ({status})"))).await);
    }

    fn signal(&self, signal: Signal) {
        // It fails if the group is empty already.
        let _ = self.group.map(|group| killpg(group, signal));
    }
}

impl Drop for ChildServer {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}
