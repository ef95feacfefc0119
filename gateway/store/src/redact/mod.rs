//! Keeps credentials out of the store, without letting an agent edit the evidence.
//!
//! The harness's own tokens and the configured secrets go wherever they stand. Whatever an agent
//! calls a credential is its own choice, so that goes only from what no score rests on.

mod fields;
mod model;
mod names;
mod paths;
mod recent;
mod scan;
mod text;
mod values;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use asof_data::{Action, Lazy, Observation};
use asof_policies::Subsystem;
use asof_trace::{Act, Body, Call, CodeVerdict, CodeVerdicts, Ending, Entry, Reading, exchange};
use memchr::memmem;
use names::may_name_credential;
use paths::PathKeys;
use recent::MIN_DISTINCT_BYTES;
use serde_json::{Map, Value};
use values::{Learned, remove, spellings};

pub use names::{is_credential, is_plain_value, is_secret_header, is_secret_parameter};
pub use paths::keys_in_path;
pub use values::REDACTED;

const MIN_CONFIGURED_BYTES: usize = 4;

/// The fields that a task asks an agent to fill in. Whatever their names, they are no credentials.
#[derive(Clone, Debug, Default)]
pub struct GradedFields {
    pub answer: BTreeSet<String>,
    /// Of new records, by subsystem.
    pub created: BTreeMap<Subsystem, BTreeSet<String>>,
}

/// A part of a reply that can repeat what the agent sent, and so a credential of the agent's.
#[derive(Clone, Debug)]
pub struct Echo {
    /// A JSON pointer into the reply.
    pub at: Cow<'static, str>,
    /// Pointers into that part, to what must stay as it is.
    pub except: &'static [&'static str],
}

impl Echo {
    /// All of a reply, but for the field that tells one kind of MCP result from another.
    pub const EVERYWHERE: Self =
        Self { at: Cow::Borrowed(""), except: &["/error/code", "/resultType"] };

    pub fn at(pointer: impl Into<Cow<'static, str>>) -> Self {
        Self { at: pointer.into(), except: &[] }
    }
}

/// Takes credentials out of the entries of one run.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// The harness's own tokens.
    tokens: Vec<String>,
    /// Those in the URLs of a fork and of the forks that it descends from.
    fork_tokens: Vec<blake3::Hash>,
    /// Upstreams' credentials, longest first.
    configured: Vec<String>,
    /// Further fields of a live call's arguments and reply.
    pointers: Vec<String>,
    graded: GradedFields,
    /// Values met under a credential's name.
    named: Learned,
    /// Values met at a pointer. A long list of them must not crowd out a credential.
    pointed: Learned,
    paths: PathKeys,
}

impl Redactor {
    pub fn new(credentials: &[String]) -> Self {
        let credentials = credentials.iter().filter(|one| one.len() >= MIN_CONFIGURED_BYTES);
        let mut configured: Vec<_> = credentials.flat_map(|one| spellings(one)).collect();
        configured.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        configured.dedup();
        Self { configured, ..Self::default() }
    }

    pub fn of_run(credentials: &[String], tokens: Vec<String>, graded: GradedFields) -> Self {
        Self { tokens, graded, ..Self::new(credentials) }
    }

    pub fn of_recording(credentials: &[String], pointers: Vec<String>) -> Self {
        Self { pointers, ..Self::new(credentials) }
    }

    /// Adds the token of a fork, which is in hex.
    pub fn add_token(&mut self, token: &str) {
        self.fork_tokens.extend(blake3::Hash::from_hex(token));
    }

    pub fn redact(&mut self, body: &mut Body, echoes: &[Echo]) {
        match body {
            Body::Call(call) => self.call(call, echoes),
            Body::Model(call) => self.model(call),
            Body::Exchange { method, params, reply } => {
                if let Some(arguments) = params.get_mut("arguments") {
                    self.pointed.by_pointer(arguments, &self.pointers);
                }
                self.document(params);
                // In a list of tools, a field called `password` is the schema of one.
                if exchange::is_call(method) || method == "resources/list" {
                    self.named.by_name(reply);
                }
                self.reply(reply, echoes);
                self.by_value(params);
            }
            Body::Intent(intent) => self.arguments(&intent.tool, &mut intent.arguments),
            Body::Checks { checks } => {
                for CodeVerdicts { initial, interim, endpoint, last } in checks.values_mut() {
                    for verdict in [initial, endpoint, last].into_iter().chain(interim.values_mut())
                    {
                        if let CodeVerdict::Fault(cause) = verdict {
                            *cause = self.text(cause);
                        }
                    }
                }
            }
            Body::Grades(grades) => {
                grades.lost = grades.lost.as_deref().map(|cause| self.text(cause));
                for grade in grades.all_mut() {
                    grade.reason = self.text(&grade.reason);
                    grade.fault = grade.fault.as_deref().map(|cause| self.text(cause));
                }
            }
            Body::UpstreamError { message, .. } | Body::Fault { message } => {
                *message = self.text(message)
            }
            Body::Operation(operation) => {
                operation.cause = operation.cause.as_deref().map(|cause| self.text(cause));
            }
            Body::Endpoint(Reading { reason, observation, .. }) => {
                if let Ending::Crashed { cause } | Ending::Failed { cause } = reason {
                    *cause = self.text(cause);
                }
                self.observation(observation);
            }
            Body::Final(Reading { observation, .. })
            | Body::Interim(Reading { observation, .. }) => self.observation(observation),
            Body::Process { process } => {
                (process.stdout, process.stderr) =
                    (self.text(&process.stdout), self.text(&process.stderr))
            }
            _ => {}
        }
    }

    /// The last step, on an entry's JSON: takes out a token or a configured secret that is still in it,
    /// as one may be in an id or in a graded field.
    pub(crate) fn scrub(&self, body: &Body, json: &mut String) {
        // A start holds no text from an agent or a service, and a result derives from the trace.
        if matches!(body, Body::Start(_) | Body::Result { .. }) {
            return;
        }
        let distinct = self.configured.iter().filter(|secret| secret.len() >= MIN_DISTINCT_BYTES);
        // A fork may have many ancestors, and few entries hold anything like a token.
        let mut words = json.as_bytes().split(|byte| !byte.is_ascii_hexdigit());
        let may_hold_one =
            !self.fork_tokens.is_empty() && words.any(|word| word.len() >= 2 * blake3::OUT_LEN);
        let of_forks = if may_hold_one { self.fork_tokens.as_slice() } else { &[] };
        let of_forks = Vec::from_iter(of_forks.iter().map(ToString::to_string));
        for secret in self.tokens.iter().chain(&of_forks).chain(distinct) {
            if memmem::find(json.as_bytes(), secret.as_bytes()).is_none() {
                continue;
            }
            let mut entry: Map<String, Value> = serde_json::from_str(json).unwrap_or_default();
            let is_header = |name: &str| ["run_id", "at", "kind"].contains(&name);
            entry
                .iter_mut()
                .filter(|(name, _)| !is_header(name))
                .for_each(|(_, part)| remove(part, secret));
            let scrubbed = Value::from(entry).to_string();
            // This fails if the secret spells a word of the format, which then is no leak.
            if Entry::parse(&scrubbed).is_ok() {
                *json = scrubbed;
            }
        }
    }

    /// Takes note of the credentials in a request, before anything can echo them.
    pub fn learn_from(&mut self, arguments: &Value) {
        self.find_in(&mut arguments.clone());
    }

    /// Takes note of credentials that were found outside any JSON, as in a header.
    pub fn learn(&mut self, credentials: &[String]) {
        credentials.iter().for_each(|one| self.named.learn_written(one));
    }

    /// Takes the values of secret parameters out of a query or a form, given by name.
    pub fn parameters(&mut self, parameters: &mut Value) {
        self.named.by_parameter(parameters);
    }

    /// Takes out of a JSON document what stands under a credential's name or at a pointer, and all
    /// that is known to be a credential.
    pub fn document(&mut self, document: &mut Value) {
        // A document may hold so many credentials that they displace the known ones.
        self.by_value(document);
        self.find_in(document);
        self.by_value(document);
    }

    pub fn by_configured(&self, value: &mut Value) {
        self.configured.iter().for_each(|secret| remove(value, secret));
    }

    fn call(&mut self, call: &mut Call, echoes: &[Echo]) {
        self.arguments(&call.tool, &mut call.arguments);
        if let Some(Act::Submit { answer }) = &mut call.act {
            self.all_but(&self.graded.answer.clone(), answer);
        }
        // A world's own records stay whole, whatever their fields are called.
        let is_foreign = call.live().is_some() || call.source.is_some();
        let may_name = is_foreign && may_name_credential(call.reply.json());
        if self.is_idle() && self.pointers.is_empty() && !may_name {
            return;
        }
        call.outcome.code_fault = call.outcome.code_fault.as_deref().map(|cause| self.text(cause));
        if let Some(refusal) = &mut call.outcome.refusal {
            refusal.message = self.text(&refusal.message);
            call.reply = Lazy::new(&refusal.body());
            return;
        }
        let mut reply = call.reply.peek().into_owned();
        if may_name {
            self.named.by_name(&mut reply);
        }
        self.reply(&mut reply, echoes);
        // A value may have been found in the reply that the arguments hold too.
        self.by_value(&mut call.arguments);
        if reply != *call.reply {
            call.reply = reply.into();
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

    fn arguments(&mut self, tool: &str, arguments: &mut Value) {
        if exchange::is_http(tool) {
            let kind = arguments["headers"]["content-type"].as_str();
            let form = kind.is_some_and(|kind| kind.contains("form")).then_some("body");
            for part in ["query"].into_iter().chain(form) {
                arguments.get_mut(part).into_iter().for_each(|given| self.parameters(given));
            }
        }
        self.find_in(arguments);
        self.by_value(arguments);
    }

    fn reply(&mut self, reply: &mut Value, echoes: &[Echo]) {
        if !self.pointers.is_empty() {
            self.pointed.by_pointer_in_result(reply, &self.pointers);
        }
        for Echo { at, except } in echoes {
            let Some(part) = reply.pointer_mut(at) else { continue };
            let take = |pointer: &&str| part.pointer_mut(pointer).map(Value::take);
            let spared: Vec<_> = except.iter().map(take).collect();
            self.by_value(part);
            for (pointer, kept) in except.iter().zip(spared) {
                if let Some((place, kept)) = part.pointer_mut(pointer).zip(kept) {
                    *place = kept;
                }
            }
        }
        self.by_configured(reply);
    }

    /// It knows no value to look for, as in most runs.
    fn is_idle(&self) -> bool {
        let learned = [&self.named, &self.pointed, &self.paths.keys];
        self.configured.is_empty() && learned.into_iter().all(Learned::is_empty)
    }

    /// Takes out all that is known to be a credential.
    pub fn by_value(&self, value: &mut Value) {
        self.by_configured(value);
        self.named.remove_from(value);
        self.pointed.remove_from(value);
        self.paths.keys.remove_from(value);
    }
}
