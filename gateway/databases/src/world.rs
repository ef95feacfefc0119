//! All of a world's databases, and one run's copies of them.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use asof_data::{QueryResult, SqlQuery, did_you_mean, listed};
use asof_gateway::{Copies, Databases};
use asof_policies::{Instant, RunId};
use asof_sim_services::{OtherSections, Row, RowWrite, source::Skipped};

use crate::{
    Credentials, Exposure, config::DatabaseConfig, copy::DatabaseCopy, database::Database,
    load::load, scratch::Scratch,
};

/// The `databases` of a config, each as it was when the world was loaded.
pub struct WorldDatabases {
    all: Vec<Arc<Database>>,
    /// The files that hold their rows.
    files: Vec<PathBuf>,
    scratch: Scratch,
}

struct RunCopies(Vec<DatabaseCopy>);

impl WorldDatabases {
    /// The config's key.
    pub const KEY: &str = "databases";

    /// Adds their tables to the world. `None` if it has none, or they cannot be read.
    pub fn read(sections: &mut OtherSections<'_>) -> Option<Self> {
        let configs =
            Vec::from_iter(sections.table.entries(Self::KEY).into_iter().map(DatabaseConfig::read));
        let first = configs.first()?.node;
        sections.declare_application();
        let report = |cause: anyhow::Error| {
            first.error(format!("{cause:#}"), "set TMPDIR to a folder of your own")
        };
        let mut world = Self {
            all: Vec::new(),
            files: Vec::new(),
            scratch: Scratch::new().map_err(report).ok()?,
        };
        for config in &configs {
            if let Err(cause) = world.add(config, sections) {
                let message = format!("the database `{}` cannot be used", config.name);
                config.node.error(message, format!("{cause:#}"));
                config.node.problems().skip(Skipped::Service);
            }
        }
        Some(world)
    }

    fn add(&mut self, config: &DatabaseConfig<'_>, sections: &mut OtherSections<'_>) -> Result<()> {
        let engine = config.open(sections.folder, &self.scratch)?;
        let tables = load(config, &mut *engine.read()?, sections)?;
        self.files.extend(
            engine
                .file()
                .cloned()
                .into_iter()
                .chain(config.seed_file().map(|name| sections.folder.join(name))),
        );
        self.all.push(
            Database { name: config.name.to_owned(), engine, ignore: config.ignore(), tables }
                .into(),
        );
        Ok(())
    }

    /// Each name, with the original's file if it has one.
    pub fn originals(&self) -> impl Iterator<Item = (&str, Option<&PathBuf>)> {
        self.all.iter().map(|database| (database.name.as_str(), database.engine.file()))
    }

    /// Whether an original is on a server, and not in a file.
    pub fn has_server(&self) -> bool {
        self.all.iter().any(|database| database.engine.is_server())
    }

    /// What no agent may read: the originals, and all runs' copies.
    pub fn hidden(&self) -> impl Iterator<Item = PathBuf> {
        let ways_in = self.all.iter().flat_map(|database| database.engine.ways_in());
        self.files.iter().cloned().chain(ways_in).chain([self.scratch.shared_folder().to_owned()])
    }

    pub fn credentials(&self) -> impl Iterator<Item = Credentials> {
        self.all.iter().map(|database| database.engine.credentials())
    }

    pub fn exposure(&self, run: &RunId) -> Exposure {
        let mut exposure = Exposure::default();
        self.all.iter().for_each(|database| database.engine.expose(run, &mut exposure));
        exposure
    }

    /// Removes all copies now, without waiting for the last holder to drop this.
    pub fn close(&self) {
        self.all.iter().for_each(|database| database.engine.close());
        self.scratch.remove();
    }
}

impl Databases for WorldDatabases {
    fn copy(&self, run: &RunId) -> Result<Box<dyn Copies>, String> {
        let copy = |database: &Arc<Database>| {
            about(&database.name, database.engine.copy(run))
                .map(|one| DatabaseCopy::new(database.clone(), one))
        };
        Ok(Box::new(RunCopies(self.all.iter().map(copy).collect::<Result<_, _>>()?)))
    }

    fn prepare(&self, name: Option<&str>, sql: &str) -> Result<SqlQuery, String> {
        let names = || self.all.iter().map(|database| &database.name);
        let database = match (name, &self.all[..]) {
            (None, [only]) => only,
            (None, _) => return Err(format!("add `database`, with one of {}", listed(names()))),
            (Some(name), all) => {
                let unknown =
                    || format!("there is no database `{name}`: {}", did_you_mean(name, names()));
                all.iter().find(|database| database.name == name).ok_or_else(unknown)?
            }
        };
        match about(&database.name, database.engine.read().and_then(|mut read| read.query(sql)))? {
            QueryResult::Refused(cause) => Err(cause),
            QueryResult::Rows(_) => {
                Ok(SqlQuery { database: database.name.clone(), sql: sql.to_owned() })
            }
        }
    }
}

impl Copies for RunCopies {
    fn addresses(&self) -> Vec<(String, String)> {
        self.0.iter().map(|copy| (copy.database.name.clone(), copy.instance.address())).collect()
    }

    fn read(&mut self) -> Result<Option<Vec<Row>>, String> {
        let each = self.0.iter_mut().map(|copy| about(&copy.database.name.clone(), copy.read()));
        Ok(each
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten()
            .reduce(|all, more| [all, more].concat()))
    }

    fn write(&mut self, cut: Option<Instant>, writes: &[RowWrite]) -> Result<Vec<Row>, String> {
        let each = self
            .0
            .iter_mut()
            .map(|copy| about(&copy.database.name.clone(), copy.write(cut, writes)));
        Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn query(&mut self, SqlQuery { database, sql }: &SqlQuery) -> Result<QueryResult, String> {
        let copy = self.0.iter_mut().find(|copy| copy.database.name == *database);
        about(
            database,
            copy.context("it has no copy").and_then(|copy| copy.instance.read()?.query(sql)),
        )
    }
}

fn about<T>(database: &str, outcome: Result<T>) -> Result<T, String> {
    outcome.map_err(|cause| format!("the database `{database}`: {cause:#}"))
}
