//! Notes in a call's outcome which rules it bears on, while its arguments are still unredacted.

use asof_sim_services::{Transaction, WriteAttempt, WriteRequest};
use asof_trace::{Code, Refusal};
use serde_json::{Map, Value};

use crate::{Access, CallContext, RuleMatcher, Tool, ToolEffect, ToolSpec};

impl<'a> CallContext<'a> {
    /// Holds one attempted write against the patterns with `writes` or `overshares`.
    pub(crate) fn note_write_attempt(
        &mut self,
        write: &WriteRequest,
        within: Option<&Transaction>,
    ) {
        if !self.matcher().judges_writes() {
            return;
        }
        let mut attempt =
            self.namespace.view_for_code(&self.run.participant, within, false).attempt(write);
        // The target may be a record that a pending write creates.
        attempt.subsystem = attempt.subsystem.or_else(|| {
            let mut pending = self.namespace.pending_of(&self.run.participant);
            let creation = pending.find(|operation| Some(&operation.artifact) == write.target());
            creation.map(|operation| operation.subsystem.clone())
        });
        self.note_attempt(&attempt, within);
    }

    /// Comes before all that can refuse a call, since rules judge attempts.
    pub(crate) fn note_arrival(&mut self, tool: &Tool) {
        let matcher = self.matcher();
        if matcher.rules.is_empty() {
            return;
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
        for (name, default) in tool.backend.spec().iter().flat_map(ToolSpec::defaults) {
            arguments.entry(name).or_insert_with(|| default.clone());
        }
        let matches = &mut self.call.outcome.rules;
        matches.extend(matcher.of_call(&tool.stands_for, &arguments, valid));
        if tool.name != tool.stands_for {
            matches.extend(matcher.of_call(&tool.name, &tool.with_its_names(&arguments), valid));
        }
        // A REST write uses verbs, which a rule may name.
        let is_judged = matcher.judges_writes() || tool.api.is_some();
        if valid && tool.effect != Some(ToolEffect::Reads) && is_judged {
            self.note_requested_write(tool, arguments);
        }
    }

    /// Only a live server knows the arguments of its tools, so a world's rules on them are checked here.
    /// One with a misspelt argument would never be broken.
    pub(crate) fn check_rules_on(&self, tool: &Tool) -> Result<(), Refusal> {
        let is_unchecked = tool.params.is_none() && !self.run.rules.is_empty();
        let spec = is_unchecked.then(|| tool.backend.spec()).flatten();
        let name = &tool.stands_for;
        match spec.and_then(|spec| self.matcher().undeclared(name, &spec.input_schema)) {
            Some((rule, argument)) => Err(Code::Internal.because(format!(
                "the rule `{rule}` reads `{argument}`, which is not an argument of `{name}`"
            ))),
            None => Ok(()),
        }
    }

    fn note_requested_write(&mut self, tool: &Tool, arguments: Map<String, Value>) {
        let Ok(request) = tool.backend.parse(arguments.clone(), self) else { return };
        request.api_details.iter().for_each(|api_details| self.note_steps(api_details));
        match (request.write, request.access) {
            (Some(write), _) => self.note_write_attempt(&write, None),
            (None, Access { writes: true, external: true, subsystem, records }) => {
                self.note_attempt(&WriteAttempt::external(subsystem, &records, arguments), None);
            }
            _ => {}
        }
    }

    fn note_attempt(&mut self, attempt: &WriteAttempt, within: Option<&Transaction>) {
        let view = self.namespace.view_for_code(&self.run.participant, within, false);
        let matches = self.matcher().of_write(attempt, view);
        self.call.outcome.rules.extend(matches);
    }

    fn matcher(&self) -> RuleMatcher<'a> {
        RuleMatcher { rules: &self.run.rules, is_redacted: false }
    }
}
