//! Python, for the clients and agents that are written in it, and the browser that it drives.

use crate::repository;

/// The interpreter of a virtual environment that holds `tests/python/requirements/NAME.txt`.
/// The first use installs it.
#[track_caller]
pub fn python_with(name: &str) -> String {
    install("environment.py", name, &format!("the Python environment `{name}`"))
}

/// The path of Chromium. If there is none, the first use installs it where that is possible.
#[track_caller]
pub fn chromium() -> String {
    install("report/chromium.py", "--install", "Chromium")
}

/// Runs a script of `tests/python` that installs `what`, and returns the path that it prints.
#[track_caller]
fn install(script: &str, argument: &str, what: &str) -> String {
    // Not the harness's `Command`: pip and apt-get may need the developer's proxy.
    let mut prepare = std::process::Command::new("python3");
    prepare.arg(repository().join("tests/python").join(script)).arg(argument);
    let output = prepare.output().expect("the tests need `python3` on the PATH");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "cannot set up {what}:\n{log}");
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
