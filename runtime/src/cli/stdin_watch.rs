//! `--watch-stdin`: ties a command's life to that of the program that started it.

use std::io::{self, Read};

use tokio_util::sync::CancellationToken;

/// The flag that lets a parent process stop a command through stdin.
#[derive(Debug, clap::Args)]
pub(super) struct StdinWatch {
    /// Stop once stdin closes or gets any input. Runs that are still open end in error
    #[arg(long)]
    watch_stdin: bool,
}

impl StdinWatch {
    /// Once stdin closes, cancels the token that it returns, and then `interrupt`.
    ///
    /// The kernel closes the pipe however the parent dies. Input counts too, since a parent that
    /// has forked cannot close its children's copies.
    pub(super) fn watch(&self, interrupt: &CancellationToken) -> CancellationToken {
        let stdin_closed = CancellationToken::new();
        if self.watch_stdin {
            let tokens = [stdin_closed.clone(), interrupt.clone()];
            std::thread::spawn(move || {
                drop(io::stdin().read_exact(&mut [0]));
                tokens.iter().for_each(CancellationToken::cancel);
            });
        }
        stdin_closed
    }
}
