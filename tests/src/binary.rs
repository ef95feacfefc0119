//! Builds the binary under test, so that no test meets a stale one.

use std::{env, path::Path, process::Command, sync::LazyLock};

use serde_json::Value;

use crate::Expect;

static BINARY: LazyLock<String> = LazyLock::new(build);

/// The path of `asof`, built once per process: a release build if the caller is one.
pub fn binary() -> &'static str {
    &BINARY
}

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn build() -> String {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(repository());
    cargo.args(["build", "--workspace", "--bin", "asof"]);
    cargo.arg("--message-format=json-render-diagnostics");
    // With the tests' own profile, the dependencies are already built.
    cargo.args(["--profile", if cfg!(debug_assertions) { "test" } else { "release" }]);
    // Build scripts watch these, and would run again on seeing the values set for a test.
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().expect("cargo starts");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "asof does not build:\n{log}");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap)
        .find(|message| message["target"]["name"] == "asof" && message["executable"].is_string())
        .expect("cargo names the binary")["executable"]
        .text()
        .to_owned()
}
