//! The port at which applications reach their copies. A run's password opens its own copy and no other
//! database, and the server's password stays with asof.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{
    background::wait,
    login::{CLEARTEXT, Parameters, log_in},
    server::{Server, Socket},
    wire::{self, AUTHENTICATION, ERROR, PASSWORD, PROTOCOL, terminated},
};

// What a client may send in the place of a version.
const CANCEL: u32 = 80_877_102;
const SSL: u32 = 80_877_103;
const GSS: u32 = 80_877_104;
const NEGOTIATE_VERSION: u8 = b'v';
/// As PostgreSQL's `authentication_timeout`.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(60);
/// After a failure to accept, as when no file descriptor is left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// It listens until it is dropped.
pub(super) struct Proxy {
    pub(super) address: SocketAddr,
    gate: Arc<Gate>,
    listening: JoinHandle<()>,
}

struct Gate {
    server: Server,
    /// By a copy's name. Hashes are compared in constant time.
    passwords: Mutex<BTreeMap<String, blake3::Hash>>,
}

impl Proxy {
    pub(super) fn start(server: Server) -> Result<Self> {
        let gate = Arc::new(Gate { server, passwords: Mutex::default() });
        wait(async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
                .await
                .context("cannot listen on loopback")?;
            Ok(Self {
                address: listener.local_addr()?,
                listening: tokio::spawn(gate.clone().listen(listener)),
                gate,
            })
        })
    }

    /// Gives the URL that opens this copy.
    pub(super) fn admit(&self, database: &str) -> Result<String> {
        let password = asof_gateway::random_token(12)?;
        self.gate.passwords().insert(database.to_owned(), blake3::hash(password.as_bytes()));
        Ok(format!(
            "{}://asof:{password}@{}/{database}",
            self.gate.server.url.scheme(),
            self.address
        ))
    }

    pub(super) fn revoke(&self, database: &str) {
        self.gate.passwords().remove(database);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.listening.abort();
    }
}

impl Gate {
    fn passwords(&self) -> MutexGuard<'_, BTreeMap<String, blake3::Hash>> {
        self.passwords.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn listen(self: Arc<Self>, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((client, _)) => drop(tokio::spawn(self.clone().serve(client))),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
        }
    }

    async fn serve(self: Arc<Self>, mut client: TcpStream) -> Result<()> {
        client.set_nodelay(true)?;
        match timeout(LOGIN_TIMEOUT, self.greet(&mut client)).await? {
            Ok(Some(mut server)) => {
                Ok(copy_bidirectional(&mut client, &mut server).await.map(drop)?)
            }
            Ok(None) => Ok(()),
            Err(cause) => {
                let message = format!("Masof: {cause:#}");
                let fields = ["SFATAL", "VFATAL", "C28000", &message, ""].map(str::as_bytes);
                wire::send(&mut client, Some(ERROR), &terminated(fields)).await
            }
        }
    }

    /// Gives the client's connection to its copy, unless it only came to cancel a query.
    async fn greet(&self, client: &mut TcpStream) -> Result<Option<Box<dyn Socket>>> {
        let mut first = wire::read_body(client).await?;
        while let Some((SSL | GSS, _)) = wire::split_code(&first) {
            client.write_all(b"N").await?;
            first = wire::read_body(client).await?;
        }
        let (version, rest) = wire::split_code(&first).context("the first message is empty")?;
        if version == CANCEL {
            let mut server = self.server.dial().await?;
            wire::send(&mut server, None, &first).await?;
            // The server hangs up once it has acted, and the client waits for that.
            drop(server.read_u8().await);
            return Ok(None);
        }
        ensure!(version >> 16 == PROTOCOL >> 16, "only version 3 of the protocol is spoken here");
        let texts = Vec::from_iter(rest.split(|byte| *byte == 0));
        let asked: Parameters<'_> =
            texts.as_chunks().0.iter().copied().take_while(|[name, _]| !name.is_empty()).collect();
        let extensions = Vec::from_iter(
            asked.iter().map(|[name, _]| *name).filter(|name| name.starts_with(b"_pq_.")),
        );
        if version != PROTOCOL || !extensions.is_empty() {
            let count = u32::try_from(extensions.len())?.to_be_bytes();
            let offer = [&PROTOCOL.to_be_bytes()[..], &count, &terminated(extensions)].concat();
            wire::send(client, Some(NEGOTIATE_VERSION), &offer).await?;
        }

        wire::send(client, Some(AUTHENTICATION), &CLEARTEXT.to_be_bytes()).await?;
        let (tag, password) = wire::read(client).await?;
        let given = password.strip_suffix(&[0]).filter(|_| tag == PASSWORD).map(blake3::hash);
        let database = asked.iter().find(|[name, _]| *name == b"database");
        let database =
            database.map(|[_, value]| String::from_utf8_lossy(value)).unwrap_or_default();
        ensure!(
            given.is_some() && given.as_ref() == self.passwords().get(&*database),
            "only the run's own copy can be reached here, with the password in its URL"
        );
        let (server, (tag, verdict)) = log_in(&self.server, &database, &asked).await?;
        wire::send(client, Some(tag), &verdict).await?;
        Ok(Some(server))
    }
}
