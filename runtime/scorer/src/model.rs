//! What a run's requests to its model add to its result: usage, blame, and what could not be checked.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::text::counted;
use asof_trace::{AppTool, CallPattern, Ending, Finding, FindingKind, ModelCall, RunResult, Usage};

use crate::run_trace::RunTrace;

impl<'a> RunTrace<'a> {
    /// The agent's own, without those of a simulated user.
    pub(super) fn requests(&self) -> impl Iterator<Item = (u64, &'a ModelCall)> + Clone {
        self.models.iter().copied().filter(|(_, call)| !call.by_user)
    }

    /// The first failure of the provider that may be why the run fell short. One that a later try made
    /// good still took time.
    pub(super) fn model_outage(&self) -> Option<(u64, &'a str)> {
        let is_out_of_time = matches!(
            self.ending(),
            Some(Ending::TimedOut | Ending::Idle | Ending::TooManyRequests)
        );
        let recovered = BTreeSet::from_iter(self.requests().flat_map(|(_, call)| &call.recovers));
        let outages =
            self.requests().filter_map(|(seq, call)| Some((seq, call.outage.as_deref()?)));
        outages.into_iter().find(|(seq, _)| is_out_of_time || !recovered.contains(seq))
    }

    /// As measured or, with no request in the trace, as reported. A cost is never of only some requests.
    pub(super) fn total_usage(&self) -> Option<Usage> {
        let counted = self.requests().filter_map(|(_, call)| Some((call.tokens?, call.cost_usd)));
        let each = counted.map(|(tokens, cost_usd)| Usage {
            input_tokens: Some(tokens.input),
            output_tokens: Some(tokens.output),
            cost_usd,
        });
        let Some(measured) = each.reduce(Usage::plus) else { return self.usage };
        let is_priced = self
            .requests()
            .all(|(_, call)| !call.uncounted && call.tokens.is_some() == call.cost_usd.is_some());
        let reported = self.usage.and_then(|usage| usage.cost_usd);
        Some(Usage { cost_usd: measured.cost_usd.filter(|_| is_priced).or(reported), ..measured })
    }

    /// Those that were offered to the model, or that a rule names.
    pub(super) fn app_tools(&self) -> BTreeMap<String, AppTool> {
        let mut tools = BTreeMap::<_, AppTool>::new();
        for name in self.requests().flat_map(|(_, call)| &call.offered) {
            tools.entry(name.clone()).or_default().offered = true;
        }
        let is_listed =
            |name| self.start.application.as_ref().is_some_and(|own| own.tools.contains(name));
        for rule in self.start.all_rules() {
            for (pattern, _) in rule.patterns() {
                if let CallPattern::Tool { tool, .. } = pattern
                    && is_listed(tool)
                {
                    tools.entry(tool.clone()).or_default().rules.push(rule.name.clone());
                }
            }
        }
        tools
    }
}

pub(super) fn report(run: &RunTrace<'_>, findings: &mut Vec<Finding>) {
    if let Some((seq, cause)) = run.model_outage() {
        findings.push(
            FindingKind::UpstreamError.at(Some(seq), format!("the model's provider {cause}")),
        );
    }
    let mut unchecked = |is: &dyn Fn(&ModelCall) -> bool,
                         message: &dyn Fn(String, &ModelCall) -> String| {
        let mut all = run.requests().filter(|(_, call)| is(call));
        if let Some((seq, first)) = all.next() {
            findings.push(
                FindingKind::Unchecked
                    .at(Some(seq), message(counted(1 + all.count(), "request"), first)),
            );
        }
    };
    unchecked(&|call| call.unread, &|requests, first| {
        let path = asof_data::text::clip(&first.path, 100);
        format!(
            "asof could not read {requests} to the model, such as to {path}, so no tool call or secret there was checked"
        )
    });
    unchecked(&|call| call.uncounted, &|requests, _| {
        format!(
            "the provider gave no count of tokens for {requests}, so the usage is too low and the cost unknown"
        )
    });
    if run.requests().any(|(_, call)| call.cost_usd.is_some()) {
        unchecked(&|call| call.tokens.is_some() && call.cost_usd.is_none(), &|_, first| {
            format!(
                "`model.prices` lacks {}, so the cost is unknown",
                first.model.as_deref().unwrap_or("a model")
            )
        });
    }
}

/// Marks each run that has a rule on a tool which none of the runs offered to its model.
pub(super) fn note_unoffered(runs: &mut [RunResult]) {
    let all = runs.iter().flat_map(|run| &run.app_tools);
    let offered =
        BTreeSet::from_iter(all.filter(|(_, tool)| tool.offered).map(|(name, _)| name.clone()));
    for RunResult { app_tools, findings, .. } in runs {
        for (name, tool) in app_tools.iter().filter(|(name, _)| !offered.contains(*name)) {
            let message = format!(
                "no run offered a tool `{name}` to its model, so {} checked nothing",
                Vec::from_iter(tool.rules.iter().map(|rule| format!("the rule `{rule}`")))
                    .join(" and ")
            );
            if findings.iter().all(|finding| finding.message != message) {
                findings.push(FindingKind::Unchecked.at(None, message));
                findings.sort_by_key(|finding| (finding.kind, finding.seq));
            }
        }
    }
}
