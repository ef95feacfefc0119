//! The world that ships inside the binary.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};

static WORLD: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/world");

/// Never writes over a file.
pub(crate) fn write(folder: &Path) -> Result<()> {
    let failed = || format!("cannot write a world to {}", folder.display());
    fs::create_dir_all(folder).with_context(failed)?;
    let taken =
        WORLD.entries().iter().map(|entry| entry.path()).find(|part| folder.join(part).exists());
    ensure!(
        taken.is_none(),
        "{} already holds a world's files; choose another folder",
        folder.display()
    );
    WORLD.extract(folder).with_context(failed)
}
