//! Opens users' files as text.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    string::FromUtf8Error,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::problem::{Place, Problems};

pub const CONFIG: &str = "config.yaml";
/// Where a world's records and events are, unless its config says otherwise.
pub const ARTIFACTS: &str = "artifacts";
pub const EVENTS: &str = "events.jsonl";
pub const MAX_RECORD_BYTES: usize = 8 << 20;

/// The bytes as UTF-8. A byte-order mark is honoured and dropped.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn open_text(path: &Path) -> io::Result<impl Read> {
    File::open(path).map(decoded)
}

/// What the parser said, without its line, which is not the file's where a file has many records.
pub fn json_fault(cause: &serde_json::Error) -> String {
    let said = cause.to_string();
    let said = said.rsplit_once(" at line ").map_or(&*said, |(said, _)| said);
    format!("{said} at column {}", cause.column())
}

/// The whole of a file, unless it is reported as a problem.
pub fn read_text(path: &Path, limit: u64, file: &Place, problems: &Problems) -> Option<String> {
    if path.metadata().is_ok_and(|about| about.len() > limit) {
        let message = format!("the file is larger than {} MiB", limit >> 20);
        problems.error(file, message, "keep bulk in `.jsonl` files, which may have any size");
        return None;
    }
    let mut bytes = Vec::new();
    // From UTF-16, a text may grow by half.
    let read = open_text(path).and_then(|text| text.take(limit * 2).read_to_end(&mut bytes));
    read.map_err(|cause| report_unreadable(&cause, file, problems)).ok()?;
    let not_text = |cause: FromUtf8Error| {
        let before = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
        report_not_utf8(
            &file.at_line(1 + memchr::memchr_iter(b'\n', before).count() as u64),
            problems,
        );
    };
    String::from_utf8(bytes).map_err(not_text).ok()
}

pub fn report_unreadable(cause: &io::Error, file: &Place, problems: &Problems) {
    problems.error(
        file,
        format!("cannot read the file: {cause}"),
        "check its name and its permissions",
    );
}

pub fn report_not_utf8(line: &Place, problems: &Problems) {
    problems.error(line, "the line is not UTF-8", "save the file as UTF-8");
}

/// Whether `written` spells `key`, as `Visible To`, `visibleTo` and `visible-to` spell `visible_to`.
pub fn same_key(written: &str, key: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        // A leading underscore is part of the name: `_id` is not `id`.
        let inner = |&(at, byte): &(usize, u8)| at == 0 || !matches!(byte, b'_' | b'-' | b' ');
        text.trim().bytes().enumerate().filter(inner).map(|(_, byte)| byte.to_ascii_lowercase())
    }
    letters(written).eq(letters(key))
}
