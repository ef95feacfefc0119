//! How a command ends: its exit status, its error message, and interruption.

use anyhow::Result;
use asof_data::text;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::output;

/// The exit status of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ExitStatus {
    Done = 0,
    GateFailed = 1,
    BadInput = 2,
    RunsInError = 3,
    Interrupted = 130,
}

pub(super) fn complain(cause: &anyhow::Error) {
    output::remark(&format!("error: {}", text::inert(&format!("{cause:#}"))));
}

/// Cancelled by Ctrl-C or SIGTERM. A second one ends the process at once.
pub(super) fn on_interrupt() -> Result<CancellationToken> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let token = CancellationToken::new();
    let interrupted = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if interrupted.is_cancelled() {
                std::process::exit(ExitStatus::Interrupted as i32);
            }
            interrupted.cancel();
        }
    });
    Ok(token)
}
