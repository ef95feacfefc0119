//! The source files of a user's code: what digests cover, and what an agent may not read.

use std::{
    collections::BTreeMap,
    fs,
    path::{Component, Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{ToolsetConfig, config::Program, protocol::ListedFiles};

const INSTALLED: [&str; 3] = ["site-packages", "dist-packages", "node_modules"];

/// The user's own source that the code can load, by each file's name from the world's folder.
#[derive(Clone, Debug, Default)]
pub struct Sources(BTreeMap<String, SourceFile>);

/// One file, as it was when the code was loaded.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    /// For a file that is not text, its hash.
    pub text: String,
    /// It is the world's own code, and not an application's or an agent's that lies near it.
    pub is_hidden: bool,
    /// It may be part of a check or a grader.
    pub may_grade: bool,
}

impl Sources {
    pub(crate) fn read(config: &ToolsetConfig, listed: &ListedFiles, may_grade: bool) -> Self {
        let Ok(folder) = config.folder.canonicalize() else { return Self::default() };
        let existing = |name: &String| folder.join(name).canonicalize().ok();
        let is_inside = |path: &PathBuf| path.starts_with(&folder);
        let (named, alike): (Vec<_>, _) = match &config.program {
            Program::Python(target) => (Vec::from_iter(existing(target)), Vec::new()),
            // The first word may be an interpreter, which differs from one machine to the next.
            Program::Command(words) => {
                let program = words.first().and_then(existing).filter(is_inside);
                let named = program.into_iter().chain(words.iter().skip(1).filter_map(existing));
                let named = Vec::from_iter(named);
                let alike = named.iter().flat_map(|script| like(script)).collect();
                (named, alike)
            }
        };
        let others = listed.other_files.iter().filter_map(existing).chain(alike);
        let loaded = listed.files.iter().filter_map(existing).map(|path| (is_inside(&path), path));
        let all = others.map(|path| (false, path)).chain(loaded);
        let all = all.chain(named.into_iter().map(|path| (true, path)));
        let read = |(is_hidden, path): (bool, PathBuf)| {
            let name = name_from(&folder, &path);
            let is_own = name.iter().all(|part| !INSTALLED.iter().any(|place| part == *place));
            let text = (is_own && path.is_file()).then(|| text_of(&path))??;
            Some((name.display().to_string(), SourceFile { path, text, is_hidden, may_grade }))
        };
        Self(all.filter_map(read).collect())
    }

    pub(crate) fn add(&mut self, others: &Self) {
        for (name, other) in &others.0 {
            let file = self.0.entry(name.clone()).or_insert_with(|| other.clone());
            file.is_hidden |= other.is_hidden;
            file.may_grade |= other.may_grade;
        }
    }

    /// The name of a file that is no longer as it was read.
    pub(crate) fn edited(&self) -> Option<&str> {
        let is_edited = |file: &SourceFile| text_of(&file.path).as_ref() != Some(&file.text);
        self.files().find(|(_, file)| is_edited(file)).map(|(name, _)| name)
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &SourceFile)> {
        self.0.iter().map(|(name, file)| (name.as_str(), file))
    }
}

/// With the same line ends on every system.
fn text_of(path: &Path) -> Option<String> {
    Some(match String::from_utf8(fs::read(path).ok()?) {
        Ok(text) => text.replace("\r\n", "\n"),
        Err(binary) => blake3::hash(binary.as_bytes()).to_hex().to_string(),
    })
}

/// The files of a script's language under its folder. A program need not say which of them it loads.
fn like(script: &Path) -> Vec<PathBuf> {
    const LANGUAGES: [&[&str]; 7] = [
        &["js", "mjs", "cjs", "ts", "mts", "cts"],
        &["py"],
        &["rb"],
        &["php"],
        &["pl", "pm"],
        &["lua"],
        &["sh", "bash"],
    ];
    let language = |path: &Path| {
        let extension = path.extension()?.to_str()?;
        LANGUAGES.iter().position(|extensions| extensions.contains(&extension))
    };
    let (Some(wanted), Some(folder)) = (language(script), script.parent()) else {
        return Vec::new();
    };
    let entries = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        !(name.starts_with('.') || name.ends_with(".out") || INSTALLED.contains(&&*name))
    });
    let paths = entries.flatten().map(walkdir::DirEntry::into_path);
    paths.filter(|path| language(path) == Some(wanted)).collect()
}

/// The way from `folder` to `path`, both of which are absolute.
fn name_from(folder: &Path, path: &Path) -> PathBuf {
    let shared = folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

#[cfg(test)]
mod tests {
    use asof_sim_services::source::Place;

    use super::*;

    #[test]
    fn a_command_s_sources_are_those_of_its_language_and_only_the_named_one_is_hidden() {
        let root = tempfile::tempdir().unwrap();
        for name in ["w/tools.js", "w/lib/fee.mjs", "w/node_modules/x.js", "w/a.py", "src/app.js"] {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "1\r\n").unwrap();
        }
        let config = ToolsetConfig {
            name: "shop".into(),
            program: Program::Command(vec!["node".into(), "tools.js".into()]),
            folder: root.path().join("w"),
            timeout: Default::default(),
            place: Place::file("config.yaml"),
            is_environment: false,
        };
        let listed = ListedFiles { files: vec!["../src/app.js".into()], other_files: Vec::new() };
        let sources = Sources::read(&config, &listed, false);
        let found = Vec::from_iter(sources.files().map(|(name, file)| (name, file.is_hidden)));
        assert_eq!(found, [("../src/app.js", false), ("lib/fee.mjs", false), ("tools.js", true)]);

        fs::write(root.path().join("w/tools.js"), "1\n").unwrap();
        assert_eq!(sources.edited(), None);
        fs::write(root.path().join("w/lib/fee.mjs"), "2\n").unwrap();
        assert_eq!(sources.edited(), Some("lib/fee.mjs"));
    }
}
