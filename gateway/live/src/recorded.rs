//! The settings and the entries of a recording, which has no world, no checks and no operations.

use std::{path::Path, time::Duration};

use asof_data::{Baseline, ClockKind, Observation};
use asof_gateway::random_token;
use asof_policies::{Actor, GateMode};
use asof_store::{Journal, Receipt, Redactor, Store, wall_clock};
use asof_trace::{
    Act, Body, Call, Ending, Isolation, LiveCall, Reading, Refusal, Settings, Start, mcp_result,
};
use serde_json::Value;

use crate::{Address, LiveError};

pub(crate) const MAX_IN_FLIGHT_REQUESTS: usize = 4096;

/// The settings of one recording: which server to record, for whom, and what to redact.
pub struct Recording {
    pub address: Address,
    pub actor: Actor,
    /// JSON pointers to further fields that the store must not hold.
    pub redact: Vec<String>,
    /// How long the server has for one request.
    pub timeout: Duration,
}

impl Recording {
    /// The program's or the host's name. The rest of an address may hold a credential.
    pub(crate) fn server_name(&self) -> String {
        let name = match &self.address {
            Address::Command { words, .. } => words
                .first()
                .and_then(|program| Path::new(program).file_name()?.to_str().map(Into::into)),
            Address::Url { url, .. } => {
                reqwest::Url::parse(url).ok().and_then(|url| url.host_str().map(Into::into))
            }
        };
        name.unwrap_or_else(|| "upstream".into())
    }

    /// Stores the start of a new run, and gives its journal.
    pub(crate) async fn begin(
        &self,
        secrets: &[String],
        store: &Store,
    ) -> Result<Journal, LiveError> {
        let token = random_token(8).map_err(|cause| LiveError(cause.to_string()))?;
        let redactor = Redactor::of_recording(secrets, self.redact.clone());
        let mut journal = Journal::new(format!("run-{token}").into(), redactor);
        journal.record(Body::Start(recording_start(self.actor.clone(), self.server_name()).into()));
        journal.send(store).await.map_err(|cause| LiveError(cause.to_string()))?;
        Ok(journal)
    }
}

pub(crate) fn end_recording(journal: &mut Journal, ending: Ending, store: &Store) -> Receipt {
    journal.record(Body::Endpoint(bare_reading(ending)));
    journal.record(Body::Final(bare_reading(())));
    journal.send(store)
}

fn recording_start(actor: Actor, server: String) -> Start {
    let (clock, isolation) = (ClockKind::Real, Isolation::Shared);
    Start {
        task_id: None,
        trial: 0,
        actor,
        as_of: wall_clock(),
        brief: None,
        given: None,
        key: None,
        rules: Vec::new(),
        settings: Settings { gate: GateMode::Monitor, clock, isolation, ..Settings::default() },
        max_calls: None,
        world: String::new(),
        baseline: Baseline { digest: String::new(), pending: 0 },
        setup_digest: None,
        shared_layer: Some("live".into()),
        initial: None,
        live: true,
        workers: None,
        recorded: Some(server),
        fork: None,
    }
}

fn bare_reading<Why>(reason: Why) -> Reading<Why> {
    Reading {
        reason,
        clock: wall_clock(),
        observation: Observation::default(),
        pending: Vec::new(),
    }
}

/// `reply` is the server's, or else the refusal that the recorder gave in its place. `is_outage` is
/// set if the link has found it to be one, whatever it holds.
pub(crate) fn recorded_call(
    mut call: Call,
    reply: Result<Value, &Refusal>,
    is_outage: bool,
) -> Call {
    call.act = Some(Act::Live(LiveCall { failed: reply.is_err(), ..LiveCall::default() }.into()));
    call.outcome.outage = is_outage || reply.as_ref().is_ok_and(mcp_result::is_outage);
    match reply {
        Ok(reply) => {
            (call.outcome.server_error, call.reply) = (mcp_result::is_error(&reply), reply.into())
        }
        Err(refusal) => call.refuse(refusal.clone()),
    }
    call
}
