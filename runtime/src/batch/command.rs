//! The command that starts an agent.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use asof_data::text;
use asof_sim_services::template;
use serde_json::json;

use crate::agent_config::with_addresses;

/// A program and its arguments, as the user gave them.
pub(crate) struct AgentCommand(pub(crate) Vec<OsString>);

impl AgentCommand {
    pub(crate) fn reference(agent: &str) -> Self {
        Self(["asof", "agent", agent].map(Into::into).into())
    }

    /// The model loop's variables count as its flags, or one model could finish another's batch.
    pub(crate) fn digest(&self) -> String {
        let variables = std::env::vars_os()
            .map(|(name, value)| format!("{}={}", name.display(), value.display()));
        let mut words: Vec<_> = variables.filter(|text| text.starts_with("ASOF_LLM_")).collect();
        words.sort();
        words.extend(self.0.iter().map(|word| word.display().to_string()));
        text::short_digest(&json!(words))
    }

    /// A name for a batch that was given none.
    pub(crate) fn name(&self) -> String {
        let script = self.paths().skip(1).find(|path| path.is_file());
        let named = match self.0.as_slice() {
            [asof, agent, name, ..] if asof == "asof" && agent == "agent" => Some(name.as_os_str()),
            _ => script.or(self.paths().next()).and_then(Path::file_stem),
        };
        named.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// It is one of asof's own agents.
    pub(super) fn is_built_in(&self) -> bool {
        self.0.first().is_some_and(|program| program == "asof")
    }

    /// The files that its arguments name: also after `=`, within a shell's script, or as a Python module.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let words = self.0.iter().skip(1).filter_map(|word| word.to_str());
        let parts = words.flat_map(|word| {
            let parts = word.split(|c: char| c.is_whitespace() || "=:;'\"".contains(c));
            [word].into_iter().chain(parts)
        });
        let modules = |part: &str| {
            [".py", "/__main__.py"].map(|ending| PathBuf::from(part.replace('.', "/") + ending))
        };
        let paths = parts.flat_map(move |part| [part.into()].into_iter().chain(modules(part)));
        paths.filter(|path: &PathBuf| path.is_file() && !path.starts_with("/proc"))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(Path::new)
    }

    /// Where the program is, if it is given by a name alone.
    pub(super) fn on_path(&self) -> Option<PathBuf> {
        asof_confine::on_path(self.0.first()?).into_iter().next()
    }

    /// `asof` is this very binary, whether or not it is on the path.
    pub(super) fn program(&self) -> Vec<OsString> {
        let mut words = self.0.clone();
        if let (Some(first), Ok(own)) =
            (words.first_mut().filter(|first| *first == "asof"), std::env::current_exe())
        {
            *first = own.into();
        }
        words
    }

    pub(super) fn uses(&self, placeholder: &str) -> bool {
        self.0
            .iter()
            .filter_map(|word| word.to_str())
            .flat_map(template::placeholders)
            .any(|name| name == placeholder)
    }

    pub(super) fn mentions(&self, text: &str) -> bool {
        self.0.iter().any(|word| word.to_string_lossy().contains(text))
    }

    /// Each value goes in as it is, within its one argument. Other braces are left alone.
    pub(super) fn filled(
        &self,
        values: &[(&str, &str)],
        addresses: &[(String, String)],
    ) -> Vec<OsString> {
        let lookup = |name: &str| {
            let value = values.iter().find(|(known, _)| *known == name);
            Some(
                value
                    .map_or_else(|| format!("{{{name}}}"), |(_, value)| (*value).to_owned())
                    .into(),
            )
        };
        let fill = |word: OsString| {
            word.to_str()
                .map(|text| template::fill_text(&with_addresses(text, addresses), &lookup).into())
                .unwrap_or(word)
        };
        self.program().into_iter().map(fill).collect()
    }
}
