//! A server that is a child process.

use std::path::Path;

use asof_gateway::{ChildGroup, ChildPipes, InputLine, read_lines};
use tokio::{io::AsyncWriteExt, process::Command, sync::mpsc, time::timeout};

use super::{
    incoming::{Incoming, too_large, unreadable},
    message::RpcMessage,
};
use crate::failure::LiveError;

pub(super) fn start(
    words: &[String],
    env: &[(String, String)],
    folder: &Path,
) -> Result<(ChildGroup, ChildPipes), LiveError> {
    let (name, arguments) =
        words.split_first().ok_or_else(|| LiveError("the command is empty".into()))?;
    let failed = |cause| LiveError(format!("cannot start `{name}`: {cause}"));
    let program = match name.as_str() {
        "asof" => std::env::current_exe().map_err(failed)?,
        path if path.contains('/') => std::path::absolute(folder.join(path)).map_err(failed)?,
        name => name.into(),
    };
    let mut command = Command::new(program);
    command.args(arguments).envs(env.iter().cloned()).current_dir(folder);
    ChildGroup::spawn(command).map_err(failed)
}

/// Carries messages until either side ends. Dropping the future kills the server's process group.
pub(super) async fn drive(
    (mut child, ChildPipes { mut stdin, stdout, stderr }): (ChildGroup, ChildPipes),
    mut outgoing: mpsc::UnboundedReceiver<RpcMessage>,
    incoming: mpsc::Sender<Incoming>,
) {
    let mut reading = tokio::spawn(read_lines(stdout, incoming.clone(), |line| match line {
        InputLine::Text(text) => {
            RpcMessage::parse(text).map_or_else(|text| unreadable(&text), Incoming::Message)
        }
        InputLine::TooLong(_) => Incoming::Failed(None, too_large()),
    }));
    let logging = tokio::spawn(read_lines(stderr, incoming.clone(), |line| match line {
        InputLine::Text(text) => Incoming::Log(text),
        InputLine::TooLong(_) => Incoming::Log("(a line too long to show)".into()),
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
        _ = child.wait() => {}
        _ = &mut reading => {}
    }

    // Its stdin is closed by now.
    let status = child.stop().await;
    // What it wrote before it ended still counts.
    for task in [reading, logging].into_iter().filter(|task| !task.is_finished()) {
        drop(timeout(ChildGroup::EXIT_GRACE_PERIOD, task).await);
    }
    let status = status.map_or_else(|cause| cause.to_string(), |status| status.to_string());
    drop(incoming.send(Incoming::Closed(format!("the upstream ended ({status})"))).await);
}
