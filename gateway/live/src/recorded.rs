//! The settings and the entries of a recording, which has no world, no checks and no operations.

use std::{path::Path, time::Duration};

use asof_data::{ClockKind, Observation};
use asof_gateway::random_token;
use asof_policies::{Actor, GateMode};
use asof_store::{Echo, Journal, Receipt, Redactor, Store, wall_clock};
use asof_trace::{
    Act, Body, Call, Ending, Isolation, LiveCall, Reading, Refusal, ReplyKind, Settings, Start,
};
use serde_json::Value;

use crate::{
    Address, Environment, LiveError,
    link::rejected_status,
    replay::{Fingerprinter, mcp_key},
};

pub(crate) const MAX_IN_FLIGHT_REQUESTS: usize = 4096;
pub(crate) const ENDED_UNANSWERED: &str = "the recording ended before the upstream had answered";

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
    /// The program's name, or the host and port. The rest of an address may hold a credential.
    pub(crate) fn server_name(&self) -> String {
        let name = match &self.address {
            Address::Command { words, .. } => words
                .first()
                .and_then(|program| Path::new(program).file_name()?.to_str().map(Into::into)),
            address => Environment::default().resolve(address).ok().and_then(|resolved| {
                let Address::Url { url, .. } = resolved else { return None };
                reqwest::Url::parse(&url).ok()?.authority().rsplit('@').next().map(Into::into)
            }),
        };
        name.unwrap_or_else(|| "upstream".into())
    }

    /// Stores the start of a new run, and gives its journal and its fingerprinter.
    pub(crate) async fn begin(
        &self,
        secrets: &[String],
        store: &Store,
    ) -> Result<(Journal, Fingerprinter), LiveError> {
        let token = random_token(8).map_err(LiveError::of)?;
        let redactor = Redactor::of_recording(secrets, self.redact.clone());
        let run = format!("run-{token}");
        let (fingerprinter, mut journal) =
            (Fingerprinter::new(&run), Journal::new(run.into(), redactor));
        journal.record(Body::Start(recording_start(self.actor.clone(), self.server_name()).into()));
        journal.send(store).await.map_err(LiveError::of)?;
        Ok((journal, fingerprinter))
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
        actor,
        as_of: wall_clock(),
        settings: Settings { gate: GateMode::Monitor, clock, isolation, ..Settings::default() },
        shared_layer: Some("live".into()),
        live: true,
        recorded: Some(server),
        ..Default::default()
    }
}

fn bare_reading<Why>(reason: Why) -> Reading<Why> {
    let observation = Observation::default();
    Reading { reason, clock: wall_clock(), observation, pending: Vec::new() }
}

/// `reply` is the server's, or else the refusal that the recorder gave in its place. `outage` is
/// set if the link has found it to be one, whatever it holds.
pub(crate) fn recorded_call(
    mut call: Call,
    reply: Result<Value, &Refusal>,
    outage: Option<&Refusal>,
) -> Call {
    let (failed, status) = (reply.is_err(), outage.and_then(rejected_status));
    call.act = Some(Act::Live(LiveCall { failed, status, ..LiveCall::default() }.into()));
    let kind = reply.as_ref().map(|reply| ReplyKind::of_mcp(reply, &call.arguments));
    call.outcome.outage = outage.is_some() || kind == Ok(ReplyKind::Outage);
    call.outcome.server_error = kind.is_ok_and(|kind| kind != ReplyKind::Answered);
    match reply {
        Ok(reply) => call.reply = reply.into(),
        Err(refusal) => call.refuse(refusal.clone()),
    }
    call
}

/// Records an MCP request and its reply, with fingerprints of what is redacted from the request.
pub(crate) fn record_request(journal: &mut Journal, fingerprinter: &Fingerprinter, mut body: Body) {
    let key = |body: &Body| match body {
        Body::Call(call) => mcp_key(&Value::Null, &call.arguments),
        Body::Exchange { params, .. } => mcp_key(&params["uri"], &params["arguments"]),
        _ => Value::Null,
    };
    let sent = key(&body);
    journal.redactor.redact(&mut body, &[Echo::EVERYWHERE]);
    let fingerprints = fingerprinter.of(&sent, &key(&body));
    match &mut body {
        Body::Call(call) => {
            if let Some(Act::Live(live)) = &mut call.act {
                live.fingerprints = Some(fingerprints);
            }
        }
        Body::Exchange { params: Value::Object(params), .. } if !fingerprints.is_empty() => {
            params.insert("fingerprints".into(), serde_json::json!(fingerprints));
        }
        _ => {}
    }
    journal.record_redacted(body);
}
