//! A command line, and what came of it.

use std::{env, ffi::OsStr, fmt, process};

use serde_json::Value;

use crate::{Process, Server, binary};

/// `asof` with these arguments.
pub fn asof(args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
    Command::new(binary()).args(args)
}

/// Runs in a temporary folder of its own, unless told another with [`Command::in_folder`].
#[must_use]
pub struct Command(process::Command);

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = process::Command::new(program);
        // Neither the developer's own settings nor a proxy may come between a test and loopback.
        for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if name.starts_with("ASOF_") || name.to_ascii_lowercase().ends_with("_proxy") {
                command.env_remove(name);
            }
        }
        Self(command)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.0.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.0.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn in_folder(mut self, folder: &str) -> Self {
        self.0.current_dir(folder);
        self
    }

    /// Starts it, with stdin open.
    pub fn spawn(self) -> Process {
        Process::start(self.0)
    }

    /// Starts an `asof serve`, and waits until it listens.
    pub fn listen(self) -> Server {
        Server::of(self.spawn())
    }

    /// Runs it to its end, whatever its exit status.
    pub fn output(self) -> Output {
        self.spawn().wait()
    }

    /// Runs it to its end, which must be exit status 0.
    #[track_caller]
    pub fn succeeds(self) -> Output {
        self.output().exits(0)
    }

    /// Runs it with `--json` (put before any `--`), expects exit status 0, and parses stdout.
    #[track_caller]
    pub fn json(self) -> Value {
        let mut args: Vec<_> = self.0.get_args().collect();
        let place = args.iter().position(|arg| *arg == "--").unwrap_or(args.len());
        args.insert(place, "--json".as_ref());
        let mut command = Self::new(self.0.get_program()).args(args);
        command.0.envs(self.0.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if let Some(folder) = self.0.get_current_dir() {
            command.0.current_dir(folder);
        }
        command.succeeds().json()
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit status {code}, got {self}");
        self
    }

    /// Asserts that stdout or stderr holds each of the texts.
    #[track_caller]
    pub fn says(self, texts: &[&str]) -> Self {
        for text in texts {
            assert!(self.mentions(text), "expected `{text}` in the output, got {self}");
        }
        self
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// All of stdout, as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.parse(&self.stdout)
    }

    /// Stdout, as one JSON value a line.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| self.parse(line)).collect()
    }

    #[track_caller]
    fn parse(&self, text: &str) -> Value {
        match serde_json::from_str(text) {
            Ok(value) => value,
            Err(cause) => panic!("stdout is not JSON ({cause}): {self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, stdout, stderr } = self;
        write!(f, "exit status {code:?}\n--- stdout\n{stdout:.6000}\n--- stderr\n{stderr:.6000}")
    }
}
