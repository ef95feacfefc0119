//! The template's URL, and the variables that give it away. No message here repeats any of it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use tokio_postgres::{Config, config::SslMode};

use crate::engine::Credentials;

/// What the names of libpq's variables begin with.
const LIBPQ_VARIABLES: [&str; 16] = [
    "PGHOST",
    "PGPORT",
    "PGDATABASE",
    "PGUSER",
    "PGPASS",
    "PGSERVICE",
    "PGOPTIONS",
    "PGSSL",
    "PGREQUIRE",
    "PGGSS",
    "PGKRB",
    "PGCHANNELBINDING",
    "PGTARGETSESSIONATTRS",
    "PGSYSCONFDIR",
    "PGLOADBALANCEHOSTS",
    "PGOAUTH",
];
/// The agent still inherits these, whatever they hold.
const NEEDED_VARIABLES: [&str; 4] = ["HOME", "PATH", "PWD", "TMPDIR"];
/// A shorter password, such as `postgres`, may be part of a value by chance.
const MIN_UNIQUE_PASSWORD_BYTES: usize = 12;
const NO_TLS: &str = "asof cannot reach PostgreSQL over TLS, which the URL's `sslmode` demands: \
    use a server for tests on this machine, or a tunnel to one, with `sslmode=disable`";

pub(super) type Environment = BTreeMap<String, String>;

/// With its variables filled in.
#[derive(Clone)]
pub(super) struct Url {
    pub(super) text: String,
    /// For a URL that names none.
    pub(super) user: String,
    pub(super) password: String,
}

pub(super) fn environment() -> Environment {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

impl Url {
    pub(super) fn resolve(written: &str, environment: &Environment) -> Result<(Self, Credentials)> {
        let (mut text, mut rest, mut variables) = (String::new(), written, BTreeSet::new());
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            let value = environment
                .get(name)
                .with_context(|| format!("the environment variable {name} is not set"))?;
            text.extend([before, value]);
            variables.insert(name.to_owned());
            rest = after;
        }
        let get = |name| environment.get(name).cloned();
        let url = Self {
            text: (text + rest).trim().to_owned(),
            user: get("PGUSER").or_else(|| get("USER")).unwrap_or_default(),
            password: get("PGPASSWORD").unwrap_or_default(),
        };
        let config = url.parse()?;
        let spelled = url.text.split_once('@').and_then(|(login, _)| login.splitn(3, ':').nth(2));
        let decoded = config.get_password().map(String::from_utf8_lossy);
        let mut secrets =
            Vec::from_iter(spelled.into_iter().chain(decoded.as_deref()).map(String::from));
        secrets.retain(|secret| !secret.is_empty());
        secrets.dedup();

        let path = format!("/{}", config.get_dbname().unwrap_or_default());
        let leads_there = |value: &str| {
            value.contains(&url.text)
                || (value.contains("postgres")
                    && value.contains("://")
                    && value.split('?').any(|part| part.ends_with(&path)))
                || secrets.iter().any(|secret| holds_password(value, secret))
        };
        let telling = environment.iter().filter(|(name, value)| {
            LIBPQ_VARIABLES.iter().any(|start| name.starts_with(start)) || leads_there(value)
        });
        variables.extend(telling.map(|(name, _)| name.clone()));
        variables.retain(|name| !NEEDED_VARIABLES.contains(&name.as_str()));
        let secrets = secrets.iter().flat_map(|secret| spellings(secret)).collect();
        Ok((url, Credentials { secrets, variables }))
    }

    /// Such as `postgresql+psycopg`, by which SQLAlchemy picks a driver.
    pub(super) fn scheme(&self) -> &str {
        self.text.split_once("://").map_or("", |(scheme, _)| scheme)
    }

    pub(super) fn parse(&self) -> Result<Config> {
        let is_postgres =
            matches!(self.scheme().split('+').next(), Some("postgres" | "postgresql"));
        let Some((_, rest)) = self.text.split_once("://").filter(|_| is_postgres) else {
            bail!("give a URL such as postgresql://USER:PASSWORD@HOST:5432/DATABASE")
        };
        // Or part of the password would be taken for the host, and be named in a message.
        ensure!(rest.matches('@').count() <= 1, "write an @ in the URL's user or password as %40");
        ensure!(!rest.contains("sslmode=verify-"), NO_TLS);
        let mut config: Config = format!("postgresql://{rest}").parse().ok().context(
            "the URL cannot be read: check its port, and remove the parameters that are for a driver",
        )?;
        ensure!(config.get_ssl_mode() != SslMode::Require, NO_TLS);
        ensure!(config.get_dbname().is_some(), "the URL names no database");
        if config.get_user().is_none_or(str::is_empty) {
            ensure!(!self.user.is_empty(), "the URL names no user");
            config.user(&self.user);
        }
        if config.get_password().is_none() && !self.password.is_empty() {
            config.password(&self.password);
        }
        Ok(config)
    }
}

/// The texts that give a password away. A short one, such as `test`, is also part of innocent words.
fn spellings(password: &str) -> Vec<String> {
    if password.len() >= MIN_UNIQUE_PASSWORD_BYTES {
        return vec![password.to_owned()];
    }
    vec![format!(":{password}@"), format!("assword={password}")]
}

fn holds_password(value: &str, password: &str) -> bool {
    value == password || spellings(password).iter().any(|text| value.contains(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variable_that_leads_to_the_template_is_withheld_and_no_other() {
        let withheld = [
            ("DSN", "host=db.example password=p@st"),
            ("OTHER", "postgres://reader@db.example/shop?sslmode=disable"),
            ("PGHOST", "db.example"),
            ("PLAIN", "p@st"),
            ("SECOND", "mysql://me:p%40st@db.example/x"),
            ("URL", "postgresql+psycopg://me:p%40st@db.example/shop"),
        ];
        let kept = [("FOLDER", "/srv/postgres/shop"), ("NOTE", "a p@stime"), ("PGP_HOME", "x")];
        let environment =
            withheld.iter().chain(&kept).map(|(name, value)| (name.to_string(), value.to_string()));
        let (url, found) = Url::resolve("${URL}", &environment.collect()).unwrap();
        assert_eq!(Vec::from_iter(found.variables), withheld.map(|(name, _)| name));
        assert_eq!(found.secrets, [":p%40st@", "assword=p%40st", ":p@st@", "assword=p@st"]);
        assert_eq!(url.scheme(), "postgresql+psycopg");
    }
}
