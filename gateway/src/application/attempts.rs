//! What an application asks its model, and the calls of its own tools that the model asks for.

use std::{borrow::Cow, collections::BTreeSet};

use asof_data::Lazy;
use asof_policies::{ArtifactId, Instant};
use asof_store::Echo;
use asof_trace::{Body, Call, ModelCall, Source};
use serde_json::{Map, Value};

use crate::call::{arguments::clipped, context::CallContext};

impl CallContext<'_> {
    /// Whether a conversation is yet to have its first turn.
    pub fn is_before_first_turn(&self) -> bool {
        self.run.user.is_some() && self.turn() == 0
    }

    /// When the run, or the one that it was forked from, was opened, on the wall clock.
    pub fn opened_at(&self) -> Instant {
        self.run.opened_at
    }

    pub fn trial(&self) -> u32 {
        self.run.start.trial
    }

    /// Whether any record of the world or the task declares a secret.
    pub fn has_secrets(&self) -> bool {
        self.namespace.view(&self.run.participant).has_secrets()
    }

    /// The hidden records that have a secret in what the application has passed on.
    pub fn disclosed_in(&self, texts: &[Cow<'_, str>]) -> BTreeSet<ArtifactId> {
        let view = self.namespace.view(&self.run.participant);
        view.disclosed_by(texts, || self.known_texts()).into_iter().cloned().collect()
    }

    /// A rule on the tool, and an argument that it reads but that the schema lacks.
    pub fn undeclared(&self, tool: &str, schema: &Map<String, Value>) -> Option<(String, String)> {
        self.run.matcher().undeclared(tool, schema)
    }

    /// Traces a request to a model, and gives its `seq`. `amend` sees it as it will be stored.
    pub fn trace_model(&mut self, call: ModelCall, amend: impl FnOnce(&mut ModelCall)) -> u64 {
        let (seq, mut body) = (self.journal.next_seq(), Body::Model(call.into()));
        self.journal.redactor.redact(&mut body, &[]);
        if let Body::Model(call) = &mut body {
            amend(call);
        }
        self.journal.record_redacted(body);
        seq
    }

    /// The model has asked for a tool of the application's. The call is traced once it has a result, or
    /// the run is over. Rules take `defaults` for the arguments that it leaves out.
    pub fn note_attempt(
        &mut self,
        id: &str,
        tool: &str,
        arguments: Value,
        defaults: &Map<String, Value>,
    ) {
        let is_repeat = |open: &Call| {
            open.call_id.as_deref() == Some(id) && open.tool == tool && open.arguments == arguments
        };
        // A request that was sent again may get the same call again.
        if !id.is_empty() && self.memory.attempts.iter().any(is_repeat) {
            return;
        }
        let mut given = defaults.clone();
        given.extend(arguments.as_object().cloned().unwrap_or_default());
        let rules = self.run.matcher().of_call(tool, &given, arguments.is_object());
        let mut call = Call::new(clipped(tool), arguments, self.now());
        (call.source, call.call_id) = (Some(Source::Model), Some(clipped(id)));
        (call.outcome.rules, call.outcome.arrived_at) = (rules, Some(self.journal.next_seq()));
        self.about(&mut call).note_stale_reads(0);
        self.memory.attempts.push(call);
    }

    /// Traces each open attempt that has a result. `results` are a request's, in order: each with its
    /// call's id, and whether it is an error.
    pub fn answer_attempts<'r>(
        &mut self,
        results: &[(&str, bool, &'r Value)],
        read: impl Fn(&'r Value) -> Value,
    ) {
        let (mut unused, mut answered) = (Vec::from_iter(results), Vec::new());
        // From the end, since a server may give one id to many calls, and a request repeats old results.
        for mut call in std::mem::take(&mut self.memory.attempts).into_iter().rev() {
            match unused.iter().rposition(|(id, ..)| call.call_id.as_deref() == Some(id)) {
                Some(place) => {
                    let (_, is_error, content) = *unused.remove(place);
                    (call.reply, call.outcome.server_error) = (Lazy::new(&read(content)), is_error);
                    answered.push(call);
                }
                None => self.memory.attempts.insert(0, call),
            }
        }
        answered.into_iter().rev().for_each(|call| self.trace_seen(call));
    }

    /// Traces the attempts that no request has given a result.
    pub(crate) fn close_attempts(&mut self) {
        std::mem::take(&mut self.memory.attempts)
            .into_iter()
            .for_each(|call| self.trace_seen(call));
    }

    /// Traces a call that asof saw and did not serve, and sets off the reactions to it.
    pub fn trace_seen(&mut self, mut call: Call) {
        self.about(&mut call).note_departure();
        self.journal.record_call(call, &[Echo::EVERYWHERE]);
    }

    fn about<'c>(&'c mut self, call: &'c mut Call) -> CallContext<'c> {
        let Self { run, conditions, calls_left, .. } = *self;
        let (namespace, journal, memory) =
            (&mut *self.namespace, &mut *self.journal, &mut *self.memory);
        CallContext { run, namespace, journal, memory, conditions, call, calls_left }
    }
}
