//! One entry of a config's `databases`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use asof_sim_services::source::{Node, Table};

use crate::{engine::Engine, ignore::Ignore, postgres::Postgres, scratch::Scratch, sqlite::Sqlite};

/// A database as the config describes it.
pub(crate) struct DatabaseConfig<'a> {
    pub(crate) name: &'a str,
    pub(crate) node: Node<'a>,
    table: Table<'a>,
}

/// What the config says of one table.
pub(crate) struct TableConfig<'a> {
    pub(crate) name: &'a str,
    pub(crate) node: Node<'a>,
    pub(crate) timestamp: Option<(String, Node<'a>)>,
    pub(crate) secrets: Vec<(String, Node<'a>)>,
}

impl<'a> DatabaseConfig<'a> {
    pub(crate) fn read((name, node): (&'a str, Node<'a>)) -> Self {
        Self { name, node, table: node.table(&["sqlite", "postgres", "from", "tables", "ignore"]) }
    }

    /// Takes the database as it is now. `folder` is the world's.
    pub(crate) fn open(&self, folder: &Path, scratch: &Scratch) -> Result<Box<dyn Engine>> {
        let seed = self.table.text("from").map(|name| {
            let text = asof_sim_services::source::open_text(&folder.join(&name))
                .and_then(std::io::read_to_string);
            text.with_context(|| format!("cannot read {name}"))
        });
        let file = self.table.text("sqlite").map(|name| folder.join(name));
        let seed = seed.transpose()?;
        let Some(url) = self.table.text("postgres") else {
            return Ok(Box::new(Sqlite::open(file, seed.as_deref(), &scratch.new_folder()?)?));
        };
        ensure!(file.is_none(), "give either `sqlite` or `postgres`");
        Ok(Box::new(Postgres::open(&url, seed.as_deref())?))
    }

    pub(crate) fn seed_file(&self) -> Option<String> {
        self.table.text("from")
    }

    pub(crate) fn ignore(&self) -> Ignore {
        Ignore::new(names(&self.table, "ignore").into_iter().map(|(pattern, _)| pattern))
    }

    pub(crate) fn tables(&self) -> Vec<TableConfig<'a>> {
        let read = |(name, node): (&'a str, Node<'a>)| {
            let table = node.table(&["timestamp", "secrets"]);
            let timestamp = table.get("timestamp").and_then(|node| Some((node.text()?, node)));
            TableConfig { name, node, timestamp, secrets: names(&table, "secrets") }
        };
        self.table.entries("tables").into_iter().map(read).collect()
    }
}

/// Within a list, a comma is part of a name.
fn names<'a>(table: &Table<'a>, key: &str) -> Vec<(String, Node<'a>)> {
    match table.get(key).filter(|node| node.json().is_array()) {
        Some(list) => {
            list.items().into_iter().filter_map(|item| Some((item.text()?, item))).collect()
        }
        None => table.names(key),
    }
}
