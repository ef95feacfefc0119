//! What a batch hides from its agent: all that holds the keys, and the world's code.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use asof_confine::Concealment;
use asof_data::value;
use asof_store::Database;
use walkdir::WalkDir;

use super::AgentCommand;
use crate::{harness, suite::Suite};

/// The folders in which version control systems keep every version of a tree's files.
const HISTORIES: [&str; 4] = [".git", ".hg", ".jj", ".svn"];
const MODULE_EXTENSIONS: [&str; 5] = ["py", "js", "mjs", "cjs", "ts"];

/// The paths that a batch's agents cannot read, and those that `--show` uncovers.
pub(super) struct Hiding {
    pub(super) concealment: Concealment,
    /// The world's modules among the hidden files, which an agent may miss.
    modules: Vec<PathBuf>,
}

impl Hiding {
    /// `stores` are this batch's and the others, and `outputs` holds every run's files.
    pub(super) fn new(
        suite: &Suite,
        command: &AgentCommand,
        stores: Vec<PathBuf>,
        outputs: &Path,
        shown: &[PathBuf],
    ) -> Result<Self> {
        let code = |may_grade: bool| {
            let files = suite.code.files().map(|(_, file)| file);
            let files = files.filter(move |file| file.is_hidden && file.may_grade == may_grade);
            files.map(|file| file.path.clone())
        };
        let mut keys = existing(suite.sources().into_iter().chain(code(true)));
        keys.extend(existing(keys.iter().flat_map(|path| other_versions(path))));
        keys.extend(existing(stores));
        keys.sort();
        keys.dedup();

        // A whole folder is hidden too, with its backups, unless it holds the agent.
        let needed = needed_by(command);
        let folders = existing([suite.folder.clone(), harness::STORES.into()]).into_iter();
        let folders = folders.filter(|folder| !needed.iter().any(|path| path.starts_with(folder)));
        let all = keys.iter().cloned().chain(code(false)).chain(folders);

        let shown = shown.iter().map(|path| {
            path.canonicalize().with_context(|| format!("cannot --show {}", path.display()))
        });
        let mut shown = shown.collect::<Result<Vec<_>>>()?;
        let overlap = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
        let shows_keys = shown.iter().any(|path| keys.iter().any(|key| overlap(path, key)));
        let is_shown = |path: &Path| shown.iter().any(|shown| path.starts_with(shown));
        let hidden = Vec::from_iter(all.filter(|path| !is_shown(path)).chain([outputs.to_owned()]));
        let is_hidden = |path: &Path| hidden.iter().any(|hidden| path.starts_with(hidden));
        let modules = modules_in(&suite.folder).chain(code(true)).chain(code(false));
        let modules = modules.filter(|path| is_hidden(path) && !is_shown(path)).collect();
        shown.retain(|path| is_hidden(path));
        Ok(Self { concealment: Concealment { hidden, shown, shows_keys }, modules })
    }

    /// The hidden module, if any, that an agent says it could not load.
    pub(super) fn missed_module(&self, stderr: &str) -> Option<&Path> {
        let is_about_loading = |line: &&str| {
            let causes =
                ["ModuleNotFound", "ImportError", "PermissionError", "find module", "EACCES"];
            causes.iter().any(|cause| line.contains(cause))
        };
        let line = stderr.lines().rfind(is_about_loading)?.replace(['.', '/'], " ");
        let is_named = |module: &&PathBuf| {
            let stem = module.file_stem().filter(|stem| *stem != "__init__" && *stem != "index");
            let name = stem.or_else(|| module.parent()?.file_name());
            name.is_some_and(|name| value::mentions(&line, &name.to_string_lossy()))
        };
        self.modules.iter().find(is_named).map(PathBuf::as_path)
    }
}

/// Every store under asof's working folder or the agent's, or beside `store`, each with its agents' files.
/// Call this before `store` is opened.
pub(super) fn stores_near(store: &Path, command: &AgentCommand) -> Vec<PathBuf> {
    let is_system =
        |path: &Path| ["/proc", "/sys", "/dev"].iter().any(|own| path == Path::new(own));
    let here = std::env::current_dir().unwrap_or_default();
    let other = command.other_folder().filter(|folder| !folder.starts_with(&here));
    let below = [&*here].into_iter().chain(other).flat_map(|folder| {
        let entries = WalkDir::new(folder).into_iter();
        entries.filter_entry(|entry| !is_system(entry.path()) && entry.file_name() != ".git")
    });
    let folder = std::path::absolute(store).ok().and_then(|path| Some(path.parent()?.to_owned()));
    let beside = folder.into_iter().flat_map(|folder| WalkDir::new(folder).max_depth(1));
    let paths = below.chain(beside).flatten().map(walkdir::DirEntry::into_path);
    let stores = paths.filter(|path| Database::is_at(path)).chain([store.to_owned()]);
    stores.flat_map(|store| [store.with_added_extension("out"), store]).collect()
}

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}

/// The working folder, and what the command names.
fn needed_by(command: &AgentCommand) -> Vec<PathBuf> {
    let named = command.paths().chain(command.on_path());
    // A virtual environment's `python` is a link that leads out of it.
    let ends = |path: PathBuf| {
        let link = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().into_iter().chain(link().filter(|link| link.is_symlink()))
    };
    named.chain([command.folder().into()]).flat_map(ends).collect()
}

/// The source files at the top of a folder, and the packages there.
fn modules_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.canonicalize().and_then(fs::read_dir).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| {
        let extension = path.extension().unwrap_or_default();
        MODULE_EXTENSIONS.iter().any(|known| extension == *known)
            || path.join("__init__.py").exists()
    })
}

/// The history of each repository that holds `path`, and the same path in its other working trees.
fn other_versions(path: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for root in path.ancestors() {
        found.extend(HISTORIES.map(|name| root.join(name)).into_iter().filter(|at| at.is_dir()));
        // In a linked working tree or a submodule, `.git` is a file that says where the data is.
        let own = pointed_to(root, ".git").pop().unwrap_or_else(|| root.join(".git"));
        let Ok(common) = pointed_to(&own, "commondir").pop().unwrap_or(own).canonicalize() else {
            continue;
        };
        let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
        let marks =
            linked.flat_map(|tree| pointed_to(&tree.path(), "gitdir")).chain([common.clone()]);
        let trees = marks.filter(|mark| mark.ends_with(".git")).map(|mark| mark.with_file_name(""));
        let within = path.strip_prefix(root).ok().filter(|within| *within != Path::new(""));
        found.extend(trees.filter_map(|tree| Some(tree.join(within?))));
        found.extend(pointed_to(&common.join("objects"), "info/alternates"));
        found.push(common);
    }
    found
}

/// The paths in one of Git's own files, each of which may be relative to `folder`.
fn pointed_to(folder: &Path, file: &str) -> Vec<PathBuf> {
    let text = fs::read_to_string(folder.join(file)).unwrap_or_default();
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| folder.join(line.trim_start_matches("gitdir: "))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linked_working_tree_leads_to_the_history_and_to_the_other_trees() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        for (name, text) in [
            ("linked/.git", "gitdir: ../main/.git/worktrees/linked\n"),
            ("linked/w/tasks.yaml", ""),
            ("main/w/tasks.yaml", ""),
            ("main/.git/worktrees/linked/commondir", "../..\n"),
            ("main/.git/objects/info/alternates", "../../../cache/objects\n"),
            ("cache/objects/pack", ""),
        ] {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
        let mut found = existing(other_versions(&root.join("linked/w/tasks.yaml")));
        found.retain(|path| path.starts_with(&root));
        found.sort();
        let due = ["cache/objects", "main/.git", "main/w/tasks.yaml"].map(|name| root.join(name));
        assert_eq!(found, due);
    }

    #[test]
    fn only_a_failure_to_load_a_hidden_module_names_it() {
        let modules = vec!["/w/pricing.py".into(), "/w/rates/__init__.py".into()];
        let hiding = Hiding { concealment: Concealment::default(), modules };
        for (stderr, missed) in [
            ("ModuleNotFoundError: No module named 'pricing'", Some("/w/pricing.py")),
            ("ModuleNotFoundError: No module named 'w.rates'", Some("/w/rates/__init__.py")),
            (
                "PermissionError: [Errno 13] Permission denied: '/w/pricing.py'",
                Some("/w/pricing.py"),
            ),
            ("Error: Cannot find module './pricing'\n  at main", Some("/w/pricing.py")),
            ("ImportError: cannot import name 'fee' from 'json'", None),
            ("KeyError: 'pricing'", None),
        ] {
            assert_eq!(hiding.missed_module(stderr), missed.map(Path::new), "{stderr}");
        }
    }
}
