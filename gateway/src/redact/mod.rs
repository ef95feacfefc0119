//! Keeps credentials out of the store, without letting an agent edit the evidence.
//!
//! The harness's own tokens and the configured secrets go wherever they stand. Whatever an agent
//! calls a credential is its own choice, so that goes only from what no score rests on.

mod fields;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{ArtifactId, RunId, Subsystem};
use asof_sim_services::{Action, NEW_ID_PREFIX, Observation};
pub(crate) use fields::is_credential;
use memchr::memmem;
use serde_json::{Map, Value};
use values::{Learned, SHORTEST_DISTINCT, remove, spellings};

use crate::trace::{Act, Body, Call, Ending, Reading};

pub(crate) const REDACTED: &str = "[redacted]";
const SHORTEST_CONFIGURED: usize = 4;
/// Of JSON within a string within JSON. Without a bound, a megabyte could exhaust the stack.
const MOST_LAYERS: usize = 3;
/// What tells one kind of reply from another.
const ENVELOPE: [&str; 2] = ["/error/code", "/resultType"];
/// Where a simulated service may quote a call.
const QUOTING: [&str; 3] = ["/error/message", "/message", "/operation/message"];

/// `bytes` of the system's randomness, in hex. Nothing that a result depends on may use it.
pub fn random_token(bytes: usize) -> std::io::Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|cause| std::io::Error::other(cause.to_string()))?;
    Ok(hex::encode(random))
}

/// The fields that a task asks an agent to fill in. Whatever their names, they are no credentials.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graded {
    pub(crate) answer: BTreeSet<String>,
    /// Of new records, by subsystem.
    pub(crate) created: BTreeMap<Subsystem, BTreeSet<String>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Redactor {
    /// The harness's own tokens.
    tokens: Vec<String>,
    /// Upstreams' credentials, longest first.
    configured: Vec<String>,
    /// Further fields of a live call's arguments and reply.
    pointers: Vec<String>,
    graded: Graded,
    /// Values met under a credential's name.
    named: Learned,
    /// Values met at a pointer. A long list of them must not crowd out a credential.
    pointed: Learned,
    /// The records that may hold the run's own words. No score rests on their text.
    written: BTreeSet<ArtifactId>,
}

impl Redactor {
    pub(crate) fn new(credentials: &[String]) -> Self {
        let credentials = credentials.iter().filter(|one| one.len() >= SHORTEST_CONFIGURED);
        let mut configured: Vec<_> = credentials.flat_map(|one| spellings(one)).collect();
        configured.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        configured.dedup();
        Self { configured, ..Self::default() }
    }

    pub(crate) fn of_run(credentials: &[String], tokens: Vec<String>, graded: Graded) -> Self {
        Self { tokens, graded, ..Self::new(credentials) }
    }

    pub(crate) fn of_recording(credentials: &[String], pointers: Vec<String>) -> Self {
        Self { pointers, ..Self::new(credentials) }
    }

    pub(crate) fn redact(&mut self, body: &mut Body, run: &RunId) {
        match body {
            Body::Call(call) => self.call(call),
            Body::Exchange { params, reply, .. } => {
                if let Some(arguments) = params.get_mut("arguments") {
                    self.pointed.by_pointer(arguments, &self.pointers);
                }
                self.exchange(params, reply);
            }
            Body::Intent(intent) => self.exchange(&mut intent.arguments, &mut Value::Null),
            Body::UpstreamError { message, .. } => *message = self.text(message),
            Body::Operation(operation) => {
                self.written.extend((operation.owner == *run).then(|| operation.artifact.clone()));
                operation.cause = operation.cause.as_deref().map(|cause| self.text(cause));
            }
            Body::Endpoint(Reading { reason, observation, .. }) => {
                if let Ending::Crashed { cause } | Ending::Failed { cause } = reason {
                    *cause = self.text(cause);
                }
                self.observation(observation);
            }
            Body::Final(reading) => self.observation(&mut reading.observation),
            Body::Process { process } => self.by_value_at(process, &["/stdout", "/stderr"]),
            _ => {}
        }
    }

    /// The last step, on an entry and its JSON. Gives it anew if a token or a configured secret is
    /// still in it, as one may be in an id or in a graded field.
    pub(crate) fn scrub(&self, body: &Body, json: &str) -> Option<Body> {
        // No agent and no service has a hand in the one, and the other follows from the trace.
        if matches!(body, Body::Start(_) | Body::Result { .. }) {
            return None;
        }
        let distinct = self.configured.iter().filter(|secret| secret.len() >= SHORTEST_DISTINCT);
        let is_left = |secret: &&String| memmem::find(json.as_bytes(), secret.as_bytes()).is_some();
        let mut scrubbed = None;
        for secret in self.tokens.iter().chain(distinct).filter(is_left) {
            let mut parts = serde_json::json!(scrubbed.as_ref().unwrap_or(body));
            remove(&mut parts, secret);
            // This fails if the secret spells a word of the format, which then is no leak.
            scrubbed = serde_json::from_value(parts).ok().or(scrubbed);
        }
        scrubbed
    }

    /// Takes note of the credentials in a request, before anything can echo them.
    pub(crate) fn learn_from(&mut self, arguments: &Value) {
        self.find_in(&mut arguments.clone());
    }

    pub(crate) fn text(&self, text: &str) -> String {
        let mut text = text.into();
        self.by_value(&mut text);
        text.as_str().unwrap_or_default().to_owned()
    }

    pub(crate) fn by_configured(&self, value: &mut Value) {
        self.configured.iter().for_each(|secret| remove(value, secret));
    }

    fn call(&mut self, call: &mut Call) {
        self.exchange(&mut call.arguments, &mut Value::Null);
        if let Some(Act::Submit { answer }) = &mut call.act {
            self.all_but(&self.graded.answer.clone(), answer);
        }
        if self.is_idle() && self.pointers.is_empty() {
            return;
        }
        let mut reply = (*call.reply).clone();
        match &call.act {
            Some(Act::Live(_)) => self.exchange(&mut call.arguments, &mut reply),
            act => self.simulated(matches!(act, Some(Act::Fetch { .. })), &mut reply),
        }
        call.reply = reply.into();
    }

    /// A simulated service has the agent's words only where the agent put them.
    fn simulated(&self, is_fetch: bool, reply: &mut Value) {
        self.by_configured(reply);
        self.by_value_at(reply, &QUOTING);
        for event in reply.get_mut("events").and_then(Value::as_array_mut).into_iter().flatten() {
            // The facts of a write's event are its arguments.
            if event["id"].as_str().is_some_and(|id| id.starts_with(NEW_ID_PREFIX)) {
                self.by_value_at(event, &["/facts"]);
            }
        }
        let records = match is_fetch {
            true => reply.get_mut("artifact").map(std::slice::from_mut),
            false => reply.get_mut("results").and_then(|hits| Some(&mut hits.as_array_mut()?[..])),
        };
        for record in records.into_iter().flatten() {
            if record["id"].as_str().is_some_and(|id| self.written.contains(id)) {
                self.by_value_sparing(record, &["/id"]);
            }
        }
    }

    /// The watched records hold only fields that a check reads; the changes hold more.
    fn observation(&mut self, observation: &mut Observation) {
        for change in &mut observation.changes {
            let read = self.graded.created.get(&change.subsystem);
            let read = read.filter(|_| change.action == Action::Create).cloned();
            self.all_but(&read.unwrap_or_default(), &mut change.fields);
        }
    }

    /// Every field keeps its name.
    fn all_but(&mut self, graded: &BTreeSet<String>, fields: &mut Map<String, Value>) {
        let mut redacted = Value::from(fields.clone());
        self.named.by_name(&mut redacted);
        for (name, field) in fields.iter_mut().filter(|(name, _)| !graded.contains(*name)) {
            *field = redacted[name].take();
            self.by_value(field);
        }
    }

    fn find_in(&mut self, arguments: &mut Value) {
        self.named.by_name(arguments);
        self.pointed.by_pointer(arguments, &self.pointers);
    }

    fn exchange(&mut self, arguments: &mut Value, reply: &mut Value) {
        self.find_in(arguments);
        if !self.pointers.is_empty() {
            self.pointed.by_pointer_in_result(reply, &self.pointers);
        }
        self.by_value(arguments);
        self.by_value_sparing(reply, &ENVELOPE);
    }

    /// It knows no value to look for, as in most runs.
    fn is_idle(&self) -> bool {
        self.configured.is_empty() && self.named.is_empty() && self.pointed.is_empty()
    }

    fn by_value(&self, value: &mut Value) {
        self.by_configured(value);
        self.named.remove_from(value);
        self.pointed.remove_from(value);
    }

    fn by_value_at(&self, value: &mut Value, pointers: &[&str]) {
        if self.is_idle() {
            return;
        }
        for pointer in pointers {
            value.pointer_mut(pointer).into_iter().for_each(|part| self.by_value(part));
        }
    }

    fn by_value_sparing(&self, value: &mut Value, pointers: &[&str]) {
        if self.is_idle() {
            return;
        }
        let spared = |pointer: &&str| value.pointer_mut(pointer).map(Value::take);
        let spared: Vec<_> = pointers.iter().map(spared).collect();
        self.by_value(value);
        for (pointer, part) in pointers.iter().zip(spared) {
            if let Some((place, part)) = value.pointer_mut(pointer).zip(part) {
                *place = part;
            }
        }
    }
}
