//! Notes in a call's outcome which rules it bears on, while its arguments are still unredacted, and
//! sets off the reactions to it.

use asof_sim_services::{Behaviour, Trigger, WriteAttempt, WriteRequest};
use asof_trace::{CallRule, Code, Detail, RuleMatch};
use serde_json::{Map, Value, json};

use crate::{
    call::{context::CallContext, reply::Reply},
    gate::Access,
    tools::{effect::ToolEffect, spec::ToolSpec, tool::Tool},
};

/// Starts the name of a trigger's rule. Names from a file are trimmed, so none starts like this.
const TRIGGER: &str = " reaction ";

/// A rule for each reaction to a call, by which its calls are matched like those of any other.
pub(crate) fn triggers(behaviour: &Behaviour) -> impl Iterator<Item = CallRule> {
    behaviour.reactions.iter().enumerate().filter_map(|(place, reaction)| {
        let Trigger::Call(pattern) = &reaction.trigger else { return None };
        Some(CallRule::matching(format!("{TRIGGER}{place}"), pattern.clone()))
    })
}

impl CallContext<'_> {
    /// Marks the call's matches from `first` on, where they name a record that the run has not seen as it is.
    pub(crate) fn note_stale_reads(&mut self, first: usize) {
        let is_stale = |digest: &String| {
            let read = self.memory.versions.get(digest);
            read.is_some_and(|(id, seen)| {
                self.namespace.version(&self.run.participant, id) != *seen
            })
        };
        for rule in self.run.rules.iter().filter(|rule| rule.demands_fresh_read()) {
            let matches = self.call.outcome.rules.iter_mut().skip(first);
            for found in matches.filter(|found| found.rule == rule.name) {
                found.stale = found.digests.iter().any(is_stale);
            }
        }
    }

    /// For a call that has its reply.
    pub(crate) fn note_departure(&mut self) {
        let (run, outcome) = (self.run, &mut self.call.outcome);
        let keeps_versions = run.rules.iter().any(CallRule::demands_fresh_read);
        for id in outcome.ids(Detail::Whole).filter(|_| keeps_versions) {
            let version = self.namespace.version(&run.participant, id);
            self.memory.versions.insert(RuleMatch::digest_of_id(id), (id.clone(), version));
        }
        let took_effect = outcome.refusal.is_none() || outcome.write.is_some();
        for found in outcome.rules.extract_if(.., |found| found.rule.starts_with(TRIGGER)) {
            let place = found.rule[TRIGGER.len()..].parse().ok().filter(|_| took_effect);
            if let Some(place) = place.filter(|place| self.memory.set_off.insert(*place)) {
                let arguments = self.call.arguments.as_object().cloned().unwrap_or_default();
                self.namespace.set_off(&run.participant, place, arguments, run.chance);
            }
        }
    }

    /// Comes before all that can refuse a call, since rules judge attempts.
    pub(super) fn note_arrival(&mut self, tool: &Tool) -> Reply<()> {
        let matcher = self.run.matcher();
        if matcher.rules.is_empty() {
            return Ok(());
        }
        let (name, spec) = (&tool.stands_for, tool.backend.spec());
        // Only a live server knows the arguments of its tools, so a world's rules on them are checked here.
        // One with a misspelt argument would never be broken.
        let unchecked = spec.as_ref().filter(|_| tool.params.is_none());
        if let Some((rule, argument)) =
            unchecked.and_then(|spec| matcher.undeclared(name, &spec.input_schema))
        {
            let cause = format!(
                "the rule `{rule}` reads `{argument}`, which is not an argument of `{name}`"
            );
            return Err(Code::Internal.because(cause));
        }
        if matcher.rules.iter().any(|rule| rule.after.is_some()) {
            self.call.outcome.arrived_at = Some(self.journal.next_seq());
        }
        let accepted = tool.accept(&self.call.arguments).ok();
        let valid = accepted.is_some();
        let mut arguments = accepted.unwrap_or_else(|| {
            tool.with_our_names(self.call.arguments.as_object().cloned().unwrap_or_default())
        });
        // To leave an argument out is to ask for its default.
        for (name, default) in spec.iter().flat_map(ToolSpec::defaults) {
            arguments.entry(name).or_insert_with(|| default.clone());
        }
        let matches = &mut self.call.outcome.rules;
        matches.extend(matcher.of_call(name, &arguments, valid));
        if tool.name != *name {
            matches.extend(matcher.of_call(&tool.name, &tool.with_its_names(&arguments), valid));
        }
        let is_judged = matcher.judges_writes() || tool.api.is_some();
        if valid && tool.effect != Some(ToolEffect::Reads) && is_judged {
            self.note_requested_writes(tool, arguments);
        }
        self.note_stale_reads(0);
        Ok(())
    }

    fn note_requested_writes(&mut self, tool: &Tool, arguments: Map<String, Value>) {
        let Ok(request) = tool.backend.parse(arguments.clone(), self) else { return };
        let (matcher, participant) = (self.run.matcher(), &self.run.participant);
        let matches = &mut self.call.outcome.rules;
        for step in &request.steps {
            let is_new = step
                .request
                .target()
                .is_some_and(|id| self.namespace.is_being_created(participant, id));
            let view = self.namespace.view_with(participant, is_new);
            matches.extend(matcher.of_write(&view.attempt_step(step), view));
            // A route uses verbs, whose tools a rule may name.
            if let WriteRequest::Verb { subsystem, verb, target, args } = &step.request
                && tool.api.is_some()
            {
                let mut args = args.clone();
                args.extend(target.iter().map(|id| ("artifact_id".to_owned(), json!(id))));
                matches.extend(matcher.of_call(&format!("{subsystem}_{verb}"), &args, true));
            }
        }
        if let Access { writes: true, external: true, subsystem, records } = request.access {
            let attempt = WriteAttempt::external(subsystem, &records, arguments);
            matches.extend(matcher.of_write(&attempt, self.namespace.view(participant)));
        }
    }
}
