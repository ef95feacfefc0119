//! A running process. Its output goes to files, so it never blocks on a full pipe.

use std::{
    fs::File,
    io::Write,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use nix::{sys::signal, unistd::Pid};

use crate::{Output, Scratch, Signal};

/// Only turns a hang into a failure. No test may rest on how long something takes.
pub(crate) const WAIT_TIMEOUT: Duration = Duration::from_secs(300);

/// Polls until `check` gives a value. `what` completes "gave up waiting for".
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(start.elapsed() < WAIT_TIMEOUT, "gave up waiting for {what}");
        let pause = start.elapsed() / 20;
        thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

/// Killed on drop.
pub struct Process {
    child: Child,
    files: Scratch,
    /// The bytes of stdout that `line` has given out.
    read: usize,
    _folder: Scratch,
}

impl Process {
    pub(crate) fn start(mut command: Command) -> Self {
        let (files, folder) = (Scratch::new(), Scratch::new());
        if command.get_current_dir().is_none() {
            command.current_dir(folder.root());
        }
        // No test may fill the developer's own cache.
        if command.get_envs().all(|(name, _)| name != "XDG_CACHE_HOME") {
            command.env("XDG_CACHE_HOME", files.path("cache"));
        }
        let file = |name| File::create(files.path(name)).unwrap();
        command.stdin(Stdio::piped()).stdout(file("stdout")).stderr(file("stderr"));
        let child = command.spawn().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
        Self { child, files, read: 0, _folder: folder }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Writes a line to its stdin.
    pub fn send(&mut self, line: impl std::fmt::Display) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Waits for the next line of its stdout.
    pub fn line(&mut self) -> String {
        eventually("a line on stdout", || {
            let ended = self.has_ended();
            let stdout = self.files.read("stdout");
            let line = stdout[self.read..].split_once('\n').map(|(line, _)| line.to_owned());
            assert!(line.is_some() || !ended, "expected a line, got {}", self.output());
            line.inspect(|line| self.read += line.len() + 1)
        })
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// What it has written so far.
    pub fn output(&mut self) -> Output {
        let code = self.child.try_wait().unwrap().and_then(|status| status.code());
        Output { code, stdout: self.files.read("stdout"), stderr: self.files.read("stderr") }
    }

    pub fn signal(&mut self, signal: Signal) {
        // The id of a process that has been reaped may be another's by now.
        if !self.has_ended() {
            signal::kill(Pid::from_raw(self.id().try_into().unwrap()), signal).unwrap();
        }
    }

    /// Closes its stdin, and waits for its end. A Rust panic in it fails the test.
    pub fn wait(mut self) -> Output {
        drop(self.child.stdin.take());
        eventually("the process to end", || self.has_ended().then_some(()));
        let output = self.output();
        assert!(!output.stderr.contains("panicked at"), "the process panicked: {output}");
        output
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
