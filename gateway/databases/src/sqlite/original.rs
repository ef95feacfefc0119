//! Reads the original without leaving a mark on it, or beside it.

use std::{
    fs::{self, File},
    io::Read,
    os::unix::ffi::OsStrExt,
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{
    Connection, OpenFlags,
    backup::{Backup, StepResult},
};

use super::{beside, transaction::forbid_attaching};

use crate::engine::LOCK_TIMEOUT;

const MAGIC: &[u8] = b"SQLite format 3\0";
/// The byte of the header that is 2 in WAL mode.
const WRITE_VERSION: usize = 18;

/// Writes what every copy starts as. A seed that creates tables takes the original's place, and any other
/// adds to it.
pub(super) fn back_up(original: Option<&Path>, seed: Option<&str>, to: &Path) -> Result<()> {
    let mut backup = Connection::open(to)?;
    backup.pragma_update(None, "synchronous", "OFF")?;
    match (original, seed) {
        (_, Some(seed)) if creates_tables(seed) => {}
        (Some(original), _) => {
            read(original, &mut backup)
                .with_context(|| format!("cannot read {}", original.display()))?;
        }
        (None, _) => {
            bail!("give its file under `sqlite`, or a script that creates its tables under `from`")
        }
    }
    if let Some(seed) = seed {
        forbid_attaching(&mut backup)?;
        backup.pragma_update(None, "foreign_keys", false)?;
        backup
            .execute_batch(seed)
            .map_err(super::transaction::own_words)
            .context("the script under `from` failed")?;
    }
    // Then a reader holds up no writer.
    backup.pragma_update(None, "journal_mode", "WAL")?;
    Ok(backup.close().map_err(|(_, cause)| cause)?)
}

/// Words in comments and in quotes do not count.
fn creates_tables(script: &str) -> bool {
    const SKIPPED: [(&str, &str); 4] = [("--", "\n"), ("/*", "*/"), ("'", "'"), ("\"", "\"")];
    let (mut code, mut rest) = (String::new(), script);
    while let Some(next) = rest.chars().next() {
        let skipped =
            SKIPPED.iter().find_map(|(open, close)| Some((rest.strip_prefix(open)?, close)));
        code.push(if skipped.is_some() || next == ';' { ' ' } else { next.to_ascii_lowercase() });
        rest = match skipped {
            Some((inside, close)) => inside.split_once(close).map_or("", |(_, after)| after),
            None => &rest[next.len_utf8()..],
        };
    }
    Vec::from_iter(code.split_whitespace()).windows(2).any(|pair| pair == ["create", "table"])
}

fn read(original: &Path, backup: &mut Connection) -> Result<()> {
    let (original, mut header) = (original.canonicalize()?, Vec::new());
    File::open(&original)?.take(100).read_to_end(&mut header)?;
    ensure!(
        header.is_empty() || header.starts_with(MAGIC),
        "it is not a SQLite database, or it is encrypted"
    );
    // Even a reader would create the log and its index, and leave them behind.
    let has_log = || beside(&original, "-wal").exists();
    let is_at_rest = header.get(WRITE_VERSION) == Some(&2) && !has_log();
    let path = percent_encode(original.as_os_str().as_bytes(), NON_ALPHANUMERIC);
    let uri = format!("file:{path}?{}", if is_at_rest { "immutable=1" } else { "mode=ro" });
    let modified = || fs::metadata(&original).and_then(|file| file.modified());
    let before = modified()?;
    let source = Connection::open_with_flags(
        uri,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    )?;
    source.busy_timeout(LOCK_TIMEOUT)?;
    ensure!(
        Backup::new(&source, backup)?.step(-1)? == StepResult::Done,
        "another program keeps it locked"
    );
    ensure!(
        !is_at_rest || (before == modified()? && !has_log()),
        "another program wrote to it meanwhile: try again"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::creates_tables;

    #[test]
    fn only_a_statement_creates_a_table() {
        assert!(creates_tables("-- it's new\nBEGIN;Create /* now */ TABLE\"t\" (a)"));
        assert!(!creates_tables(
            "-- No create table here\nINSERT INTO t VALUES ('it''s to create table 4')"
        ));
    }
}
