//! Flags that several commands share.

use std::{
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use asof_data::{ClockKind, text, typed::duration};
use asof_gateway::Listener;
use asof_policies::GateMode;
use asof_trace::{Finality, Isolation, Mode, Settings};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reqwest::Url;
use serde::Serialize;

use crate::{harness::VIRTUAL_SETTLE_LIMIT_MS, suite::Suite};

const REAL_SETTLE_LIMIT_MS: u64 = 60_000;

/// A parser for an enum of a crate that knows nothing of the command line.
pub(super) fn one_of<T: Copy + Send + Sync + 'static>(
    options: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(options.iter().map(|(name, _)| name)).try_map(|given| {
        options
            .iter()
            .find(|(name, _)| *name == given)
            .map(|(_, value)| *value)
            .ok_or("unknown value")
    })
}

/// The same, for a list of variants that are spelled as in JSON.
pub(super) fn any_of<T: Copy + Serialize + Send + Sync + 'static>(
    all: &'static [T],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(text::name)).try_map(|given| {
        all.iter()
            .copied()
            .find(|one| text::name(one).eq_ignore_ascii_case(&given))
            .ok_or("unknown value")
    })
}

pub(super) const MODES: &[(&str, Mode)] =
    &[("tools", Mode::Tools), ("context", Mode::Context), ("zero-shot", Mode::ZeroShot)];

pub(super) fn millis(span: Duration) -> u64 {
    u64::try_from(span.as_millis()).unwrap_or(u64::MAX)
}

pub(super) fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    rate.ok()
        .filter(|rate| (0.0..=1.0).contains(rate))
        .ok_or("write a share from 0 to 1, or a percentage such as 90%")
}

/// The flags that set the conditions of every run.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Conditions")]
pub(super) struct ConditionFlags {
    /// Decides the generated tasks, and every delay and fault
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub(super) seed: u64,
    /// Withhold what is out of bounds, or serve it and only record the violation
    #[arg(long, default_value = "enforce", value_parser = one_of(&[("enforce", GateMode::Enforce), ("monitor", GateMode::Monitor)]))]
    gate: GateMode,
    /// Records through tools, in the brief, or not at all
    #[arg(long, default_value = "tools", value_parser = one_of(MODES))]
    mode: Mode,
    /// What becomes of operations that are pending at the endpoint
    #[arg(long, default_value = "settle", value_parser = one_of(&[
        ("settle", Finality::Settle), ("cancel", Finality::Cancel), ("snapshot", Finality::Snapshot),
    ]))]
    finality: Finality,
    /// How long to follow them [default: 24h on the virtual clock, 60s on the real one]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    settle_limit: Option<Duration>,
    /// What a run starts with [default: namespace, or shared with live upstreams]
    #[arg(long, value_parser = one_of(&[
        ("namespace", Isolation::Namespace), ("reset", Isolation::Reset), ("shared", Isolation::Shared),
    ]))]
    isolation: Option<Isolation>,
    /// The virtual clock skips over delays; the real one sleeps [default: virtual, or real with live upstreams]
    #[arg(long, value_parser = one_of(&[("virtual", ClockKind::Virtual), ("real", ClockKind::Real)]))]
    clock: Option<ClockKind>,
    /// One commit delay for every write, in place of the world's
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    commit_delay: Option<Duration>,
    /// One latency for every service call, in place of the world's
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    latency: Option<Duration>,
    /// A run's budget of calls [default: its task's own, else 200, or none for a run without a task]
    #[arg(long, value_name = "N")]
    pub(super) max_calls: Option<u32>,
}

impl ConditionFlags {
    /// An error if the world cannot be served under these conditions.
    pub(super) fn settings(&self, suite: &Suite) -> Result<Settings> {
        let config = &suite.world.config;
        if let Some(place) = &config.unreviewed {
            bail!(
                "this world is an unreviewed draft: check it, then remove `unreviewed: true` at {place}"
            );
        }
        let is_live = config.has_external_records;
        let isolation = self.isolation.unwrap_or(if is_live {
            Isolation::Shared
        } else {
            Isolation::Namespace
        });
        ensure!(
            !is_live || isolation == Isolation::Shared,
            "a live upstream cannot be copied or reset, so --isolation can only be `shared`"
        );
        ensure!(
            !config.has_environment || isolation == Isolation::Namespace,
            "each run of an environment has a state of its own, so --isolation can only be `namespace`"
        );
        ensure!(
            suite.databases.is_none() || isolation == Isolation::Namespace,
            "each run has its own copy of a database, so there can be no live upstream, and --isolation can only be `namespace`"
        );
        let clock =
            self.clock.unwrap_or(if is_live { ClockKind::Real } else { ClockKind::Virtual });
        let usual_limit =
            if clock == ClockKind::Real { REAL_SETTLE_LIMIT_MS } else { VIRTUAL_SETTLE_LIMIT_MS };
        Ok(Settings {
            seed: self.seed,
            gate: self.gate,
            mode: self.mode,
            clock,
            isolation,
            finality: self.finality,
            settle_limit_ms: self.settle_limit.map_or(usual_limit, millis),
            latency_ms: self.latency.map(millis),
            commit_delay_ms: self.commit_delay.map(millis),
        })
    }
}

/// The flags that say where the gateway listens.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Network")]
pub(super) struct Listening {
    /// Where the gateway listens [default: a free port on 127.0.0.1]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// The URL under which agents reach it, if that is another, as from a container
    #[arg(long, value_name = "URL", value_parser = public_url)]
    public_url: Option<Url>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = match text.parse() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.to_socket_addrs().ok().and_then(|addresses| addresses.min()),
    };
    found.ok_or("write a port, or an address such as 127.0.0.1:7400")
}

fn public_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write it like http://host.docker.internal:7400")
}

impl Listening {
    pub(super) fn is_given(&self) -> bool {
        self.listen.is_some() || self.has_public_url()
    }

    pub(super) fn has_public_url(&self) -> bool {
        self.public_url.is_some()
    }

    pub(super) async fn bind(&self) -> Result<Listener> {
        let address = self.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        Listener::bind(address, self.public_url.as_ref())
            .await
            .with_context(|| format!("cannot listen on {address}"))
    }
}
