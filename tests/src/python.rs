//! Python, for the clients and agents that are written in it.

use crate::repository;

/// The interpreter of a virtual environment that holds `tests/python/requirements/NAME.txt`.
/// The first use installs it.
#[track_caller]
pub fn python_with(name: &str) -> String {
    // Not the harness's `Command`: pip may need the developer's proxy.
    let mut prepare = std::process::Command::new("python3");
    prepare.arg(repository().join("tests/python/environment.py")).arg(name);
    let output = prepare.output().expect("the tests need `python3` on the PATH");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "cannot set up the Python environment `{name}`:\n{log}");
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
