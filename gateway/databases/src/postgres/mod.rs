//! PostgreSQL. The template is copied once, to a private base, and each run gets a copy of that. asof never
//! connects to the template.

mod background;
mod instance;
mod janitor;
mod login;
mod owner;
mod proxy;
mod schema;
mod server;
mod transaction;
mod url;
mod wire;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, ensure};
use asof_policies::RunId;

use crate::engine::{Credentials, Engine, Exposure, Instance, Transaction};
use instance::PostgresCopy;
pub use janitor::enter_if_janitor;
use owner::Owner;
use proxy::Proxy;
use server::Server;
use transaction::PostgresTransaction;
use url::Url;

/// Where clients look for a server's socket.
const SOCKET_FOLDERS: [&str; 2] = ["/run/postgresql", "/var/run/postgresql"];
/// In the home folder.
const PASSWORD_FILES: [&str; 2] = [".pgpass", ".pg_service.conf"];

/// A base on a server.
pub(crate) struct Postgres {
    shared: Arc<Shared>,
    base: String,
    credentials: Credentials,
    ways_in: Vec<PathBuf>,
}

/// What its copies need too.
struct Shared {
    server: Server,
    owner: Owner,
    proxy: Proxy,
}

impl Postgres {
    pub(crate) fn open(written: &str, seed: Option<&str>) -> Result<Self> {
        let environment = url::environment();
        let (url, credentials) = Url::resolve(written, &environment)?;
        let mut server = Server::new(url)?;
        let owner = Owner::new(&server)?;
        let base = owner.create(server.template())?;
        server.add_settings(&owner.settings_of(server.template())?);
        prepare(&server, &base, seed)?;

        let home = std::env::home_dir().unwrap_or_default();
        let named =
            ["PGPASSFILE", "PGSERVICEFILE"].iter().filter_map(|name| environment.get(*name));
        let ways_in = (SOCKET_FOLDERS.map(PathBuf::from).into_iter())
            .chain(server.sockets(&owner.socket_folders()))
            .chain(PASSWORD_FILES.map(|name| home.join(name)))
            .chain(named.map(PathBuf::from).filter(|file| file.is_file()))
            .collect();
        let proxy = Proxy::start(server.clone())?;
        Ok(Self { shared: Arc::new(Shared { server, owner, proxy }), base, credentials, ways_in })
    }
}

impl Engine for Postgres {
    fn read(&self) -> Result<Box<dyn Transaction + '_>> {
        let session = self.shared.server.connect(&self.base)?;
        Ok(Box::new(PostgresTransaction::read(session.into())?))
    }

    fn copy(&self, _: &RunId) -> Result<Box<dyn Instance>> {
        Ok(Box::new(PostgresCopy::new(self.shared.clone(), &self.base)?))
    }

    fn expose(&self, _: &RunId, exposure: &mut Exposure) {
        exposure.reachable.push(self.shared.proxy.address);
    }

    fn file(&self) -> Option<&PathBuf> {
        None
    }

    fn is_server(&self) -> bool {
        true
    }

    fn ways_in(&self) -> Vec<PathBuf> {
        self.ways_in.iter().filter(|path| path.exists()).cloned().collect()
    }

    fn credentials(&self) -> Credentials {
        self.credentials.clone()
    }

    fn close(&self) {
        // What fails here is tried again when the owner is dropped.
        drop(self.shared.owner.drop_all());
    }
}

fn prepare(server: &Server, base: &str, seed: Option<&str>) -> Result<()> {
    let session = server.connect(base)?;
    if let Some(seed) = seed {
        // `pg_dump` writes these lines for `psql`.
        let is_sql =
            |line: &&str| !line.starts_with("\\restrict ") && !line.starts_with("\\unrestrict ");
        let script = String::from_iter(seed.split_inclusive('\n').filter(is_sql));
        // As one of several statements, `DROP DATABASE` is refused.
        session.run(&format!("BEGIN; {script}\n; COMMIT")).context(
            "the script under `from` failed (it must be plain SQL, as from `pg_dump --inserts`)",
        )?;
    }
    let foreign =
        session.texts("SELECT srvname::text FROM pg_catalog.pg_foreign_server", &[])?.concat();
    ensure!(
        foreign.is_empty(),
        "a copy would write to the real data behind its foreign server `{}`: \
         remove that with `DROP SERVER … CASCADE` in a script under `from`",
        foreign.join("`, `")
    );
    Ok(())
}
