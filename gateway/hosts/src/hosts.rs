//! Gives each run a listener, and tells its application the way there.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    io,
    net::{Ipv4Addr, SocketAddr},
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use asof_gateway::{Catalog, Run};
use asof_policies::RunId;
use axum::{Router, http::Uri};
use parking_lot::Mutex;
use tempfile::TempPath;
use tokio::{
    net::TcpListener,
    task::{JoinHandle, JoinSet},
};

use crate::{
    authority::Authority, config::HostMap, connection, request::Dispatcher, witness::Witness,
};

/// For one run. Further ones wait in the listen queue.
const MAX_CONNECTIONS: usize = 256;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);
const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"];
const CERTIFICATE_VARIABLES: [&str; 9] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "HTTPLIB2_CA_CERTS",
];

type Addresses = Arc<Mutex<BTreeMap<RunId, SocketAddr>>>;

/// Stands in for a world's hosts, in all of its runs.
pub struct Hosts {
    map: Arc<HostMap>,
    catalog: Arc<Catalog>,
    router: Router,
    authority: Arc<Authority>,
    certificate: TempPath,
    addresses: Addresses,
}

/// A run's port. Dropping it closes all its connections, and frees the port for another run.
pub struct RunListener {
    run: RunId,
    addresses: Addresses,
    task: JoinHandle<()>,
}

impl Hosts {
    /// Inherited variables that would lead an application past asof.
    pub const UNSET: [&str; 2] = ["ALL_PROXY", "all_proxy"];

    /// `router` has the routes under the runs' URLs.
    pub fn new(map: HostMap, catalog: Arc<Catalog>, router: Router) -> Result<Self> {
        let authority = Authority::new().context("cannot make a certificate authority")?;
        let certificate = publish(&authority.certificate())
            .context("cannot write a certificate to the temp folder")?;
        let (map, authority, addresses) = (map.into(), authority.into(), Addresses::default());
        Ok(Self { map, catalog, router, authority, certificate, addresses })
    }

    /// The file that applications must be able to read.
    pub fn certificate(&self) -> &Path {
        &self.certificate
    }

    /// The names that must resolve to a run's listener, whatever else the machine knows of them.
    pub fn names(&self) -> Vec<String> {
        self.map.names()
    }

    pub fn listen(&self, run: &Arc<Run>) -> io::Result<RunListener> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        self.addresses.lock().insert(run.id().clone(), listener.local_addr()?);
        let dispatcher = Dispatcher {
            map: self.map.clone(),
            catalog: self.catalog.clone(),
            router: self.router.clone(),
            run: run.clone(),
            witness: Witness::new(run.clone()),
        };
        let task = tokio::spawn(accept(listener, dispatcher.into(), self.authority.clone()));
        Ok(RunListener { run: run.id().clone(), addresses: self.addresses.clone(), task })
    }

    /// `None` unless the run has a listener.
    pub fn address(&self, run: &Run) -> Option<SocketAddr> {
        self.addresses.lock().get(run.id()).copied()
    }

    /// The environment variables that send an application's requests to its run's listener.
    pub fn variables(&self, run: &Run, run_url: &str) -> Vec<(String, String)> {
        let Some(address) = self.address(run) else { return Vec::new() };
        let url = run_url.parse::<Uri>().unwrap_or_default();
        let own = url.host().map(|host| host.trim_matches(['[', ']']));
        let own = own.filter(|host| !LOOPBACK_HOSTS.contains(host));
        let direct = Vec::from_iter(LOOPBACK_HOSTS.into_iter().chain(own)).join(",");
        let groups = [
            (&PROXY_VARIABLES[..], format!("http://{address}")),
            (&["NO_PROXY", "no_proxy"], direct),
            (&["NODE_USE_ENV_PROXY"], "1".into()),
            (&CERTIFICATE_VARIABLES, self.certificate.display().to_string()),
        ];
        let pairs =
            groups.iter().flat_map(|(names, value)| names.iter().zip(std::iter::repeat(value)));
        pairs.map(|(name, value)| ((*name).to_owned(), value.clone())).collect()
    }

    /// Removes the certificate's file now, since open connections may keep this value alive.
    pub fn close(&self) {
        drop(fs::remove_file(&self.certificate));
    }
}

impl Drop for RunListener {
    fn drop(&mut self) {
        self.addresses.lock().remove(&self.run);
        self.task.abort();
    }
}

/// The file holds no key, and under `serve` an application may be another user's.
fn publish(certificate: &str) -> io::Result<TempPath> {
    let path = tempfile::Builder::new().prefix("asof-").suffix(".pem").tempfile()?.into_temp_path();
    fs::write(&path, certificate)?;
    fs::set_permissions(&path, Permissions::from_mode(0o644))?;
    Ok(path)
}

async fn accept(listener: TcpListener, dispatcher: Arc<Dispatcher>, authority: Arc<Authority>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    connections.spawn(connection::serve(stream, dispatcher.clone(), authority.clone()));
                }
                Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
            },
        }
    }
}
