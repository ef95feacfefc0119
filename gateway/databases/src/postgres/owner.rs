//! Makes and drops databases. Each is named after a session, and is abandoned once that session is gone.

use std::{
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

use anyhow::{Context, Result, ensure};
use tokio_postgres::error::SqlState;

use super::{
    janitor::Janitor,
    server::{Refusal, Server, Session},
};
use crate::engine::quoted;

/// It has `DROP DATABASE … WITH (FORCE)`.
const OLDEST_VERSION: u32 = 13;
const PREFIX: &str = "asof_";

/// The session that this process's databases are named after.
pub(super) struct Owner {
    session: Session,
    name: String,
    made: AtomicU64,
    janitor: Janitor,
}

impl Owner {
    pub(super) fn new(server: &Server) -> Result<Self> {
        let name = format!("{PREFIX}{}", asof_gateway::random_token(12)?);
        let session = server.connect_as(lobby(server), &name)?;
        let version =
            session.texts("SELECT current_setting('server_version_num')", &[])?.concat().concat();
        ensure!(
            version.parse::<u32>()? / 10_000 >= OLDEST_VERSION,
            "asof needs PostgreSQL {OLDEST_VERSION} or later"
        );
        // Another process's leftovers are no reason to stop.
        drop(sweep(&session, server.template()));
        let janitor = Janitor::start(&server.url, &name)?;
        Ok(Self { session, name, made: AtomicU64::new(0), janitor })
    }

    /// Gives the name of a new copy of `template`.
    pub(super) fn create(&self, template: &str) -> Result<String> {
        let name = signed(&format!("{}_{}", self.name, self.made.fetch_add(1, Ordering::Relaxed)));
        let created = self.session.run(&format!(
            "CREATE DATABASE {} TEMPLATE {}",
            quoted(&name),
            quoted(template)
        ));
        created.map_err(|cause| {
            let advice = match Refusal::code_of(&cause) {
                Some(SqlState::OBJECT_IN_USE) => {
                    ", which has open connections (close them, or name a copy that nothing uses)"
                }
                Some(SqlState::INSUFFICIENT_PRIVILEGE) => {
                    " (the role needs CREATEDB, and must own it)"
                }
                _ => "",
            };
            cause.context(format!("cannot copy `{template}`{advice}"))
        })?;
        self.session.run(&format!("REVOKE ALL ON DATABASE {} FROM PUBLIC", quoted(&name)))?;
        Ok(name)
    }

    /// What `ALTER DATABASE … SET` has given it, such as a `search_path`. A copy would lack that. One
    /// that keeps the original from being written is not meant for a copy.
    pub(super) fn settings_of(&self, database: &str) -> Result<Vec<String>> {
        let sql = "SELECT setting FROM pg_db_role_setting, unnest(setconfig) AS setting
            WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = $1)
                AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
                AND split_part(setting, '=', 1) NOT IN (SELECT name FROM pg_settings WHERE context <> 'user')
                AND split_part(setting, '=', 1) !~ 'preload_libraries|default_transaction_read_only'
            ORDER BY setrole";
        Ok(self.session.texts(sql, &[database])?.concat())
    }

    /// Empty unless the role may see them.
    pub(super) fn socket_folders(&self) -> Vec<PathBuf> {
        let listed = self
            .session
            .texts("SHOW unix_socket_directories", &[])
            .unwrap_or_default()
            .concat()
            .concat();
        let folders =
            listed.split(',').map(|folder| PathBuf::from(folder.trim().trim_matches('"')));
        folders.filter(|folder| folder.is_absolute()).collect()
    }

    pub(super) fn drop_one(&self, database: &str) -> Result<()> {
        drop_database(&self.session, database)
    }

    pub(super) fn drop_all(&self) -> Result<()> {
        let sql = "SELECT datname::text FROM pg_database WHERE starts_with(datname, $1)";
        drop_each(&self.session, self.session.texts(sql, &[&self.name])?.concat())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if self.drop_all().is_ok() {
            self.janitor.dismiss();
        }
    }
}

/// The database to be in meanwhile. A session in the template would keep others from copying it.
pub(super) fn lobby(server: &Server) -> &'static str {
    if server.template() == "postgres" { "template1" } else { "postgres" }
}

/// Drops the role's abandoned databases.
pub(super) fn sweep(session: &Session, template: &str) -> Result<()> {
    let sql = "SELECT datname::text FROM pg_database
        WHERE starts_with(datname, $1) AND datname <> $2 AND pg_get_userbyid(datdba) = current_user AND NOT EXISTS (
            SELECT FROM pg_stat_activity WHERE application_name = $1 || split_part(pg_database.datname, '_', 2))";
    drop_each(session, session.texts(sql, &[PREFIX, template])?.concat())
}

/// Tries all of them, whichever fails.
fn drop_each(session: &Session, databases: Vec<String>) -> Result<()> {
    let own = databases.into_iter().filter(|name| is_signed(name));
    Vec::from_iter(own.map(|name| drop_database(session, &name))).into_iter().collect()
}

fn drop_database(session: &Session, name: &str) -> Result<()> {
    ensure!(is_signed(name), "asof did not make `{name}`");
    let drop = |how| session.run(&format!("DROP DATABASE IF EXISTS {} {how}", quoted(name)));
    // Only a superuser may force an autovacuum worker out, while a plain drop sends it away.
    drop("WITH (FORCE)").or_else(|_| drop("")).with_context(|| format!("cannot drop `{name}`"))
}

/// A name that nobody gives a database by chance. A comment would come too late for a kill just after `CREATE`.
fn signed(stem: &str) -> String {
    format!("{stem}_{}", &blake3::hash(format!("a copy by asof: {stem}").as_bytes()).to_hex()[..12])
}

fn is_signed(name: &str) -> bool {
    name.rsplit_once('_').is_some_and(|(stem, _)| signed(stem) == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_of_asofs_own_may_be_dropped() {
        let own =
            signed(&format!("{PREFIX}{}_{}", asof_gateway::random_token(12).unwrap(), u64::MAX));
        assert!(is_signed(&own) && own.len() <= 63);
        for other in ["asof_shop", "asof_", &format!("{own}_kept"), &own.replacen('_', "_0", 1)] {
            assert!(!is_signed(other), "{other}");
        }
    }
}
