//! The worlds that ship inside the binary.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};

static COMPANY: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/world");
static APP: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/examples/app");
static REFUNDS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/examples/refunds");

/// A small world that shows one way of using asof.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Example {
    /// A support agent with its own tools, database and payments API, tested as it is
    App,
    /// A shop with tools in Python, rules, row and field permissions, and three scripted agents
    Refunds,
}

/// Writes the example, or else the built-in company. Never writes over a file.
pub(crate) fn write(folder: &Path, example: Option<Example>) -> Result<()> {
    let world = match example {
        None => &COMPANY,
        Some(Example::App) => &APP,
        Some(Example::Refunds) => &REFUNDS,
    };
    let failed = || format!("cannot write a world to {}", folder.display());
    fs::create_dir_all(folder).with_context(failed)?;
    let mut parts = world.entries().iter().map(|entry| entry.path());
    if let Some(taken) = parts.find(|part| folder.join(part).exists()) {
        bail!("{} already holds {}; choose another folder", folder.display(), taken.display());
    }
    world.extract(folder).with_context(failed)
}
