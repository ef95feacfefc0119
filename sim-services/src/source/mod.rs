//! Reading users' files, and telling them what is wrong and where.

mod problem;
mod yaml;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
pub use problem::{Place, Problem, Problems, Severity, did_you_mean, listed, nearest};
pub use yaml::{Document, Node, Table};

/// A file as UTF-8. A byte-order mark is honoured and dropped.
pub(crate) fn open_text(path: &Path) -> io::Result<impl Read> {
    let file = File::open(path)?;
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

pub(crate) fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    if path.metadata()?.len() > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    io::read_to_string(open_text(path)?.take(limit * 2))
}

/// Whether `written` spells `key`, as `Visible To`, `visibleTo` and `visible-to` spell `visible_to`.
pub(crate) fn same_key(written: &str, key: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        // A leading underscore is part of the name: `_id` is not `id`.
        let inner = |&(at, byte): &(usize, u8)| at == 0 || !matches!(byte, b'_' | b'-' | b' ');
        text.trim().bytes().enumerate().filter(inner).map(|(_, byte)| byte.to_ascii_lowercase())
    }
    letters(written).eq(letters(key))
}
