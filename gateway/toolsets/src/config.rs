//! The `toolsets` of a config.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use asof_data::value;
use asof_sim_services::source::{Node, Place, Table};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Importing a large package takes its time.
const MIN_START_TIMEOUT: Duration = Duration::from_secs(120);

/// One program that serves tools and checks.
#[derive(Clone, Debug)]
pub struct ToolsetConfig {
    pub(crate) name: String,
    pub(crate) program: Program,
    /// The world's folder, in which it runs.
    pub(crate) folder: PathBuf,
    /// For one call.
    pub(crate) timeout: Duration,
    pub(crate) place: Place,
    /// It is an environment, and no toolset.
    pub(crate) is_environment: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Program {
    /// A file, or the name of a module.
    Python(String),
    Command(Vec<String>),
}

impl ToolsetConfig {
    /// The config's key.
    pub const KEY: &str = "toolsets";
    pub(crate) const KEYS: [&str; 3] = ["python", "command", "timeout"];

    pub fn read_all(config: &Table<'_>, folder: &Path) -> Vec<Self> {
        config
            .entries(Self::KEY)
            .into_iter()
            .filter_map(|(name, node)| Self::read(name, node, &node.table(&Self::KEYS), folder))
            .collect()
    }

    pub(crate) fn read(
        name: &str,
        node: Node<'_>,
        table: &Table<'_>,
        folder: &Path,
    ) -> Option<Self> {
        let command = table.get("command").map(|words| value::command(&words.json()));
        let program = match (table.get("python"), command) {
            (Some(target), None) => Program::Python(target.text()?),
            (None, Some(Some(words))) => Program::Command(words),
            _ => {
                node.error(
                    format!("it is not clear how to start `{name}`"),
                    "give `python: FILE.py`, or `command: [program, argument]`",
                );
                return None;
            }
        };
        let timeout = table.get("timeout").and_then(Node::duration).unwrap_or(DEFAULT_TIMEOUT);
        Some(Self {
            name: name.to_owned(),
            program,
            folder: folder.to_owned(),
            timeout,
            place: node.place(),
            is_environment: false,
        })
    }

    pub(crate) fn start_timeout(&self) -> Duration {
        self.timeout.max(MIN_START_TIMEOUT)
    }

    /// The files that the config itself names, which may not exist.
    pub(crate) fn named_files(&self) -> &[String] {
        match &self.program {
            Program::Python(target) => std::slice::from_ref(target),
            Program::Command(words) => words,
        }
    }
}
