//! Which files are meant to be read, going by their names.

use std::{fs, path::Path};

use walkdir::{DirEntry, WalkDir};

use super::{Place, Problems};

/// Editors and archivers leave such files and folders behind.
pub fn is_stray(name: &str) -> bool {
    name.starts_with(['.', '~']) || name == "__MACOSX"
}

/// The files in a folder, down to `depth`, in the order of their names and without stray ones.
pub fn walk(folder: &Path, depth: usize) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let is_wanted = |depth: usize, path: &Path| {
        depth == 0 || !is_stray(&path.file_name().unwrap_or_default().to_string_lossy())
    };
    let walk = WalkDir::new(folder).max_depth(depth).follow_links(true).sort_by_file_name();
    let entries =
        walk.into_iter().filter_entry(move |entry| is_wanted(entry.depth(), entry.path()));
    entries.filter(move |entry| match entry {
        Ok(entry) => entry.file_type().is_file(),
        // Emacs marks a file that is being edited with a link that leads nowhere.
        Err(cause) => cause.path().is_none_or(|path| is_wanted(cause.depth(), path)),
    })
}

/// Whether the folder has this optional file. One that only its name keeps from being read is an
/// error, since the world would load without it.
pub fn is_present(folder: &Path, name: &str, problems: &Problems) -> bool {
    if folder.join(name).symlink_metadata().is_ok() {
        return true;
    }
    let other_endings = [(".yaml", ".yml"), (".jsonl", ".json"), (".jsonl", ".ndjson")];
    let slips = other_endings.map(|(ours, theirs)| name.replace(ours, theirs));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let found = entry.file_name().to_string_lossy().into_owned();
        // Notepad adds `.txt`, and Explorer hides it.
        let lower = found.to_lowercase();
        if slips.iter().any(|slip| slip == lower.trim_end_matches(".txt")) {
            let hint = format!("rename it to `{name}`, or move it away");
            problems.error(&Place::file(&found), "under this name, the file is not read", hint);
        }
    }
    false
}
