//! What can be told of an agent's code from outside, so that one agent does not finish another's batch.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File},
    os::{
        fd::AsFd,
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use asof_store::Database;

use super::AgentCommand;
use crate::harness::STORES;

const PROGRAM: &str = "its program";
const TRACKED: &str = "the files that Git tracks";
const UNTRACKED: &str = "the files that Git does not track";
/// These differ between the machines that run the shards of one batch.
pub(super) const LOCAL_PARTS: [&str; 2] = [PROGRAM, UNTRACKED];

/// A digest of each file in the command, and of the Git working tree that holds the agent.
pub(super) fn fingerprint(command: &AgentCommand) -> BTreeMap<String, String> {
    if command.is_built_in() {
        return BTreeMap::new();
    }
    let files = Vec::from_iter(command.files().filter(|path| !is_output(path)));
    let program = command.on_path().or(command.paths().next());
    let named = files.iter().map(|path| (command.relative(path).display().to_string(), path));
    let named = named.chain(program.iter().map(|path| (PROGRAM.to_owned(), path)));
    let mut parts =
        BTreeMap::from_iter(named.filter_map(|(name, path)| Some((name, digest(path)?))));

    let script =
        files.first().or(program.as_ref().filter(|path| command.relative(path).is_relative()));
    let folder = script.and_then(|script| Some(script.canonicalize().ok()?.parent()?.to_owned()));
    let tree =
        folder.and_then(|folder| working_tree(&folder)).or_else(|| working_tree(command.folder()));
    for (name, kind) in [(TRACKED, "--cached"), (UNTRACKED, "--others")] {
        parts.extend(tree.as_ref().and_then(|tree| Some((name.into(), tree_digest(tree, kind)?))));
    }
    parts
}

fn working_tree(folder: &Path) -> Option<PathBuf> {
    let top = git(folder, &["rev-parse", "--show-toplevel"])?;
    Some(OsStr::from_bytes(top.trim_ascii_end()).into())
}

/// Of the names and contents of the files of one kind.
fn tree_digest(tree: &Path, kind: &str) -> Option<String> {
    let names = git(tree, &["ls-files", "-z", "--exclude-standard", kind])?;
    let mut hasher = blake3::Hasher::new();
    for name in names.split(|byte| *byte == 0).map(|name| Path::new(OsStr::from_bytes(name))) {
        let is_made = |part: &OsStr| {
            part == STORES || part == "__pycache__" || part.as_bytes().ends_with(b".out")
        };
        let path = tree.join(name);
        if !name.iter().any(is_made)
            && !is_output(&path)
            && let Some(content) = digest(&path)
        {
            hasher.update(name.as_os_str().as_bytes()).update(b"\0").update(content.as_bytes());
        }
    }
    Some(hasher.finalize().to_hex()[..12].to_owned())
}

/// `None` outside a repository, or without Git.
fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(folder);
    let output = git.stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}

fn digest(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    Some(blake3::Hasher::new().update_reader(file).ok()?.finalize().to_hex()[..12].to_owned())
}

/// A store or one of its journals, or the file to which this process prints.
fn is_output(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let store = ["-wal", "-shm", "-journal"].iter().find_map(|suffix| name.strip_suffix(suffix));
    let identity = |file: fs::Metadata| (file.dev(), file.ino());
    let printed_to = [std::io::stdout().as_fd(), std::io::stderr().as_fd()].map(|stream| {
        stream.try_clone_to_owned().and_then(|own| File::from(own).metadata()).ok().map(identity)
    });
    Database::is_at(store.map_or(path, Path::new))
        || fs::metadata(path).is_ok_and(|file| printed_to.contains(&Some(identity(file))))
}
