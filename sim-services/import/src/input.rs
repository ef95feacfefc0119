//! Reads a source's files, within the limits on their size.

use std::{
    fmt::Display,
    io::Read,
    path::{Path, PathBuf},
};

use asof_sim_services::source::{Place, json_fault, open_text, walk};

use crate::error::ImportError;

pub(crate) const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_SOURCE_BYTES: u64 = 2 << 30;
const MAX_FILES: usize = 1_000_000;

pub(crate) fn place_of(path: &Path) -> Place {
    Place::file(&path.to_string_lossy())
}

pub(crate) fn unreadable(place: &Place, cause: impl Display) -> ImportError {
    ImportError::new(
        place,
        format!("cannot read this: {cause}"),
        "check the path and its permissions",
    )
}

/// Adds up a source's files from their stated sizes, so that too much is refused before it is read.
#[derive(Default)]
pub(crate) struct SizeBudget {
    bytes: u64,
    files: usize,
}

impl SizeBudget {
    pub(crate) fn spend(&mut self, size: u64, place: &Place) -> Result<(), ImportError> {
        self.bytes = self.bytes.saturating_add(size);
        self.files += 1;
        let message = if size > MAX_FILE_BYTES {
            format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20)
        } else if self.bytes > MAX_SOURCE_BYTES {
            format!("with this file, the source is larger than {} GiB", MAX_SOURCE_BYTES >> 30)
        } else if self.files > MAX_FILES {
            format!("with this file, the source has more than {MAX_FILES} files")
        } else {
            return Ok(());
        };
        let hint = "export it in parts, and import one after the other";
        Err(ImportError { is_past_limit: true, ..ImportError::new(place, message, hint) })
    }
}

pub(crate) fn text(path: &Path) -> Result<String, ImportError> {
    let place = place_of(path);
    let size = path.metadata().map_err(|cause| unreadable(&place, cause))?.len();
    SizeBudget::default().spend(size, &place)?;
    read_all(open_text(path).map_err(|cause| unreadable(&place, cause))?, &place)
}

/// Reads UTF-8 text. The size limit is checked again here, since a pipe states no size and an
/// archive may state a false one.
pub(crate) fn read_all(reader: impl Read, place: &Place) -> Result<String, ImportError> {
    let mut bytes = Vec::new();
    let size = reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    SizeBudget::default().spend(size.map_err(|cause| unreadable(place, cause))? as u64, place)?;
    let not_text = |start: &[u8], message: &str| {
        let line = 1 + start.iter().filter(|byte| **byte == b'\n').count() as u64;
        let hint = "save the file as UTF-8 text; in Excel, that is the type `CSV UTF-8`";
        ImportError::new(&place.at_line(line), message, hint)
    };
    if let Some(at) = bytes.iter().position(|byte| *byte == 0) {
        return Err(not_text(&bytes[..at], "this is not text: it holds a NUL byte"));
    }
    String::from_utf8(bytes).map_err(|cause| {
        not_text(&cause.as_bytes()[..cause.utf8_error().valid_up_to()], "this is not UTF-8")
    })
}

pub(crate) fn is_json(path: &Path) -> bool {
    let endings = ["json", "jsonl", "ndjson"];
    path.extension().is_some_and(|end| endings.iter().any(|e| end.eq_ignore_ascii_case(e)))
}

/// The JSON files in a folder, down to `depth`, in the order of their names.
pub(crate) fn json_files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>, ImportError> {
    let (mut files, mut budget) = (Vec::new(), SizeBudget::default());
    for entry in walk(folder, depth) {
        let entry = entry.map_err(|cause| unreadable(&place_of(folder), cause))?;
        if is_json(entry.path()) {
            let place = place_of(entry.path());
            budget.spend(entry.metadata().map_err(|e| unreadable(&place, e))?.len(), &place)?;
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

pub(crate) fn bad_json(cause: &serde_json::Error, file: &Place, expected: &str) -> ImportError {
    let message = format!("this is not {expected}: {}", json_fault(cause));
    let hint = match cause.is_eof() {
        true => "the file looks cut short; export it again",
        false => "give the file as it was exported",
    };
    ImportError::new(&file.at_line(cause.line().max(1) as u64), message, hint)
}
