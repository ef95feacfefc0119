//! A second process of asof's, which drops the first one's databases if that is killed.

use std::{
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};

use super::{
    owner::{lobby, sweep},
    server::Server,
    url::Url,
};

const ARGUMENT: &str = "__drop-copies";
const PAUSE: Duration = Duration::from_millis(100);
const MAX_PAUSES: usize = 600;

/// It sets to work when its input ends.
pub(super) struct Janitor(Child);

impl Janitor {
    pub(super) fn start(url: &Url, owner: &str) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        // In a group of its own, so that a signal to ours spares it.
        command.arg(ARGUMENT).env_clear().current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child =
            command.spawn().context("cannot start the process that drops the copies")?;
        // Other users could read a password among its arguments.
        let orders = serde_json::to_vec(&[&url.text, &url.user, &url.password, owner])?;
        child.stdin.as_mut().context("it has no input")?.write_all(&orders)?;
        Ok(Self(child))
    }

    pub(super) fn dismiss(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// Call this at the start of `main`. It does not return in a janitor.
pub fn enter_if_janitor() {
    if std::env::args_os().nth(1).is_some_and(|first| first == ARGUMENT) {
        std::process::exit(clean_up().is_err().into());
    }
}

fn clean_up() -> Result<()> {
    let [text, user, password, owner]: [String; 4] =
        serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let server = Server::new(Url { text, user, password })?;
    let session = server.connect(lobby(&server))?;
    // The owner's session outlives its process while it is making a copy.
    let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1";
    for _ in 0..MAX_PAUSES {
        if session.rows(end, &[&owner])?.is_empty() {
            break;
        }
        thread::sleep(PAUSE);
    }
    sweep(&session, server.template())
}
