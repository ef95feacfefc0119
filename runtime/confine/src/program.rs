//! Checks the agent's program once, so that a typo stops the batch instead of failing every run.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use nix::unistd::{AccessFlags, access};

/// Where `execvp` looks when `PATH` is not set.
const DEFAULT_PATH: &str = "/bin:/usr/bin";

/// Fails with the reason if `execvp` could not run `program`.
pub(super) fn check(program: &OsStr) -> anyhow::Result<()> {
    let (path, name) = (Path::new(program), program.display());
    if program.as_encoded_bytes().contains(&b'/') {
        ensure!(path.exists(), "the agent program `{name}` does not exist");
        ensure!(!path.is_dir(), "the agent program `{name}` is a folder");
        ensure!(
            is_executable(path),
            "the agent program `{name}` is not executable: run `chmod +x` on it, or name its interpreter first"
        );
        return check_interpreter(path);
    }
    let found = on_path(program);
    if let Some(first) = found.first() {
        // If one match cannot run, `execvp` tries the next.
        let any_runs = found.iter().any(|path| check_interpreter(path).is_ok());
        return if any_runs { Ok(()) } else { check_interpreter(first) };
    }
    if path.is_file() {
        bail!("the agent program `{name}` is not on PATH: did you mean `./{name}`?");
    }
    bail!("the agent program `{name}` is not on PATH")
}

/// The programs of that name, in the order in which `execvp` tries them.
pub fn on_path(name: &OsStr) -> Vec<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
    env::split_paths(&folders)
        .map(|folder| folder.join(name))
        .filter(|path| is_executable(path))
        .collect()
}

/// Checks that the interpreter on a script's `#!` line exists. If it does not, as in a moved
/// virtual environment, the system reports the script itself as missing.
fn check_interpreter(script: &Path) -> anyhow::Result<()> {
    let mut head = Vec::new();
    // A program that cannot be read may still run.
    let _ = File::open(script).and_then(|file| file.take(256).read_to_end(&mut head));
    let line = str::from_utf8(head.split(|byte| *byte == b'\n').next().unwrap_or_default());
    let words = line.ok().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    if let Some(interpreter) = words.split([' ', '\t']).find(|word| !word.is_empty()) {
        ensure!(
            Path::new(interpreter).exists(),
            "the agent program `{}` names the interpreter `{}`, which does not exist",
            script.display(),
            interpreter.escape_debug()
        );
    }
    Ok(())
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_cannot_run_is_refused_with_the_reason() {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("agent.py");
        let refusal = |path: &Path| check(path.as_os_str()).unwrap_err().to_string();
        assert!(refusal(&script).contains("does not exist"));
        std::fs::write(&script, "").unwrap();
        assert!(refusal(&script).contains("is not executable"));
        assert!(refusal(folder.path()).contains("is a folder"));
        assert!(refusal(Path::new("no-such-agent")).contains("is not on PATH"));
        assert!(check(OsStr::new("sh")).is_ok());
    }
}
