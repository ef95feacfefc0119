//! How the server is reached, and asof's own sessions with it.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
    time::timeout,
};
use tokio_postgres::{
    Client, Config, NoTls, Row,
    config::Host,
    error::SqlState,
    types::{ToSql, Type},
};

use super::{background::wait, url::Url};

const DEFAULT_PORT: u16 = 5432;
/// Unless the URL has a `connect_timeout`.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Whatever the server's defaults, a value has one spelling, and no row is passed over in silence.
const SETTINGS: &str = "SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
    ('TimeZone', 'UTC'), ('extra_float_digits', '1'), ('bytea_output', 'hex'), ('row_security', 'off'),
    ('default_transaction_read_only', 'off'), ('statement_timeout', '0'), ('transaction_timeout', '0'),
    ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'), ('jit', 'off')
) AS wanted (name, value) USING (name)";

pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// One server, and the role with which asof logs in.
#[derive(Clone)]
pub(super) struct Server {
    pub(super) url: Url,
    pub(super) config: Config,
    host: Host,
    port: u16,
}

/// A connection to one database.
pub(super) struct Session(pub(super) Client);

/// The server's words for what it did not do.
#[derive(Debug)]
pub(super) struct Refusal {
    pub(super) code: SqlState,
    message: String,
}

impl Server {
    pub(super) fn new(url: Url) -> Result<Self> {
        let config = url.parse()?;
        let ([host], []) = (config.get_hosts(), config.get_hostaddrs()) else {
            bail!("the URL must name one host")
        };
        let port = config.get_ports().last().copied().unwrap_or(DEFAULT_PORT);
        Ok(Self { host: host.clone(), port, url, config })
    }

    pub(super) fn template(&self) -> &str {
        self.config.get_dbname().unwrap_or_default()
    }

    /// Gives each later session these `NAME=VALUE`, unless the URL's `options` say otherwise.
    pub(super) fn add_settings(&mut self, settings: &[String]) {
        let escaped =
            |c: char| (c == '\\' || c.is_ascii_whitespace()).then_some('\\').into_iter().chain([c]);
        let options = settings
            .iter()
            .map(|one| format!("-c {}", String::from_iter(one.chars().flat_map(escaped))));
        let options = Vec::from_iter(options.chain(self.config.get_options().map(String::from)));
        if !options.is_empty() {
            self.config.options(options.join(" "));
        }
    }

    /// Where its socket may be, besides these folders.
    pub(super) fn sockets(&self, folders: &[PathBuf]) -> Vec<PathBuf> {
        let mut folders = [folders, &["/tmp".into()]].concat();
        if let Host::Unix(folder) = &self.host {
            folders.push(folder.clone());
        }
        folders.iter().map(|folder| self.socket_in(folder)).collect()
    }

    fn socket_in(&self, folder: &std::path::Path) -> PathBuf {
        folder.join(format!(".s.PGSQL.{}", self.port))
    }

    fn place(&self) -> String {
        match &self.host {
            Host::Tcp(name) => format!("{name}:{}", self.port),
            Host::Unix(folder) => self.socket_in(folder).display().to_string(),
        }
    }

    pub(super) async fn dial(&self) -> Result<Box<dyn Socket>> {
        let dialled = async {
            std::io::Result::<Box<dyn Socket>>::Ok(match &self.host {
                Host::Unix(folder) => Box::new(UnixStream::connect(self.socket_in(folder)).await?),
                Host::Tcp(name) => {
                    let stream = TcpStream::connect((name.as_str(), self.port)).await?;
                    stream.set_nodelay(true)?;
                    Box::new(stream)
                }
            })
        };
        dialled.await.with_context(|| format!("PostgreSQL does not answer at {}", self.place()))
    }

    pub(super) fn connect(&self, database: &str) -> Result<Session> {
        self.connect_as(database, "asof")
    }

    /// `name` is shown to other sessions, in `pg_stat_activity`.
    pub(super) fn connect_as(&self, database: &str, name: &str) -> Result<Session> {
        let mut config = self.config.clone();
        config.dbname(database).application_name(name);
        let connected = async {
            let begun = config.connect_raw(self.dial().await?, NoTls).await.map_err(own_words);
            let (client, connection) = begun
                .with_context(|| format!("cannot log in to PostgreSQL at {}", self.place()))?;
            tokio::spawn(connection);
            Ok(Session(client))
        };
        let limit = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let silent = |_| anyhow!("PostgreSQL does not answer at {} within {limit:?}", self.place());
        let session = wait(async { timeout(limit, connected).await.map_err(silent)? })?;
        session.run(SETTINGS)?;
        Ok(session)
    }
}

impl Session {
    pub(super) fn run(&self, statements: &str) -> Result<()> {
        wait(async { self.0.batch_execute(statements).await.map_err(own_words) })
    }

    /// One statement, whose parameters are all `text`.
    pub(super) fn rows(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Row>> {
        let typed =
            Vec::from_iter(parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)));
        wait(async { self.0.query_typed(sql, &typed).await.map_err(own_words) })
    }

    /// The same, where all that it gives is text.
    pub(super) fn texts(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Vec<String>>> {
        let texts = |row: &Row| (0..row.len()).map(|at| Ok(row.try_get(at)?)).collect();
        self.rows(sql, parameters)?.iter().map(texts).collect()
    }
}

impl Refusal {
    pub(super) fn code_of(cause: &anyhow::Error) -> Option<SqlState> {
        cause.downcast_ref::<Self>().map(|refusal| refusal.code.clone())
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

/// Without the details, which may quote a whole row.
pub(super) fn own_words(cause: tokio_postgres::Error) -> anyhow::Error {
    match cause.as_db_error() {
        Some(said) => {
            Refusal { code: said.code().clone(), message: said.message().to_owned() }.into()
        }
        None => cause.into(),
    }
}
