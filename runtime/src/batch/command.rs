//! The command that starts an agent.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use asof_data::text;
use serde_json::json;

use crate::agent_config::fill;

/// A program and its arguments, as the user gave them.
#[derive(Clone)]
pub(crate) struct AgentCommand {
    words: Vec<OsString>,
    /// Where it starts. Empty for asof's own working folder.
    folder: PathBuf,
}

impl AgentCommand {
    pub(crate) fn new(words: Vec<OsString>) -> Self {
        Self { words, folder: PathBuf::new() }
    }

    pub(crate) fn reference(agent: &str) -> Self {
        Self::new(["asof", "agent", agent].map(Into::into).into())
    }

    /// A config's command starts where its files are: here, else in the world's folder, else in its parent.
    pub(crate) fn of_world(words: &[String], world: &Path) -> Self {
        let here = Self::new(words.iter().map(Into::into).collect());
        let world = world.canonicalize().unwrap_or_default();
        let found = |command: &Self| {
            command.files().count()
                + usize::from(command.program_path().is_some_and(|path| path.is_file()))
        };
        world.ancestors().take(2).fold(here, |best, folder| {
            let there = Self { words: best.words.clone(), folder: folder.to_owned() };
            if found(&there) > found(&best) { there } else { best }
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.other_folder().unwrap_or(Path::new("."))
    }

    /// Where it starts, unless that is asof's own working folder.
    pub(super) fn other_folder(&self) -> Option<&Path> {
        Some(&*self.folder).filter(|folder| !folder.as_os_str().is_empty())
    }

    /// One of its files, as it would write it.
    pub(super) fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.folder).unwrap_or(path)
    }

    /// The model loop's variables count as its flags, or one model could finish another's batch.
    pub(crate) fn digest(&self) -> String {
        let variables = std::env::vars_os()
            .map(|(name, value)| format!("{}={}", name.display(), value.display()));
        let mut words: Vec<_> = variables.filter(|text| text.starts_with("ASOF_LLM_")).collect();
        words.sort();
        words.extend(self.words.iter().map(|word| word.display().to_string()));
        text::short_digest(&json!(words))
    }

    /// A name for a batch that was given none.
    pub(crate) fn name(&self) -> String {
        let script = self.paths().skip(1).find(|path| path.is_file()).or(self.paths().next());
        let named = match self.words.as_slice() {
            [asof, agent, name, ..] if asof == "asof" && agent == "agent" => Some(name.as_os_str()),
            _ => script.as_deref().and_then(Path::file_stem),
        };
        named.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// It is one of asof's own agents.
    pub(super) fn is_built_in(&self) -> bool {
        self.words.first().is_some_and(|program| program == "asof")
    }

    /// The files that its arguments name: also after `=`, within a shell's script, or as a Python module.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let words = self.words.iter().skip(1).filter_map(|word| word.to_str());
        let parts = words.flat_map(|word| {
            let parts = word.split(|c: char| c.is_whitespace() || "=:;'\"".contains(c));
            [word].into_iter().chain(parts)
        });
        let modules = |part: &str| {
            [".py", "/__main__.py"].map(|ending| PathBuf::from(part.replace('.', "/") + ending))
        };
        let paths = parts.flat_map(move |part| [part.into()].into_iter().chain(modules(part)));
        let paths = paths.map(|path: PathBuf| self.folder.join(path));
        paths.filter(|path: &PathBuf| path.is_file() && !path.starts_with("/proc"))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.words.iter().map(|word| self.folder.join(word))
    }

    /// Where the program is, if it is given by a path.
    fn program_path(&self) -> Option<PathBuf> {
        let program = self.words.first().filter(|word| word.as_encoded_bytes().contains(&b'/'));
        program.map(|program| self.folder.join(program))
    }

    /// Where the program is, if it is given by a name alone.
    pub(super) fn on_path(&self) -> Option<PathBuf> {
        asof_confine::on_path(self.words.first()?).into_iter().next()
    }

    /// `asof` is this very binary, whether or not it is on the path.
    pub(super) fn program(&self) -> Vec<OsString> {
        let mut words = self.words.clone();
        let own = std::env::current_exe().ok().filter(|_| self.is_built_in());
        if let Some((first, path)) = words.first_mut().zip(own.or(self.program_path())) {
            *first = path.into();
        }
        words
    }

    pub(super) fn uses(&self, placeholder: &str) -> bool {
        self.words.iter().any(|word| word.to_string_lossy().contains(&format!("{{{placeholder}}}")))
    }

    /// Each value stays within its one argument.
    pub(super) fn filled(&self, values: &[(String, String)]) -> Vec<OsString> {
        let fill =
            |word: OsString| word.to_str().map(|text| fill(text, values).into()).unwrap_or(word);
        self.program().into_iter().map(fill).collect()
    }
}
