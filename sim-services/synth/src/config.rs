//! Writes `config.yaml`: the policy and services, the actors' careers, and the stories' rules.

use std::collections::BTreeMap;

use crate::{
    options::SynthOptions,
    staff::{RolePeriod, Staff},
};

const POLICY: &str = include_str!("policy.yaml");

/// With fewer events of either type, a rule may have only yes or only no cases, and yield no task.
const MIN_RULE_EVENTS: u64 = 15;

/// A causal link or silence pair for the config. Its gap is wide enough for timely steps even
/// across a weekend, so that the day of the week does not hint at a label.
struct RuleTemplate {
    types: [&'static str; 2],
    max_gap_days: u32,
    join: [&'static str; 2],
}

/// The causal links, each with its name.
const CAUSAL: [(&str, RuleTemplate); 5] = [
    ("merge_causes_incident", on("artifact_ids.code", "pr_merged", "incident_opened", 4)),
    ("escalation_creates_bug", on("artifact_ids.helpdesk", "case_escalated", "bug_filed", 4)),
    ("demo_leads_to_quote", on("artifact_ids.crm", "demo_given", "quote_sent", 7)),
    ("design_starts_work", on("artifact_ids.wiki", "design_approved", "work_scoped", 7)),
    (
        "complaint_flags_account",
        RuleTemplate {
            types: ["complaint_received", "account_flagged"],
            max_gap_days: 4,
            join: ["facts.customer", "facts.account"],
        },
    ),
];

/// The silence pairs, each with the subsystem that holds its responses.
const SILENCE: [(&str, RuleTemplate); 5] = [
    ("wiki", on("artifact_ids.incidents", "incident_resolved", "postmortem_published", 7)),
    ("helpdesk", on("artifact_ids.helpdesk", "case_escalated", "customer_updated", 4)),
    ("crm", on("artifact_ids.crm", "quote_sent", "quote_chased", 7)),
    ("mail", on("artifact_ids.crm", "invoice_overdue", "reminder_sent", 4)),
    ("chat", on("artifact_ids.code", "pr_merged", "change_announced", 4)),
];

const fn on(
    path: &'static str,
    cause: &'static str,
    effect: &'static str,
    days: u32,
) -> RuleTemplate {
    RuleTemplate { types: [cause, effect], max_gap_days: days, join: [path; 2] }
}

pub(crate) fn text(options: SynthOptions, staff: &Staff, events: &BTreeMap<&str, u64>) -> String {
    let SynthOptions { people, days, seed } = options;
    let is_common = |(_, rule): &&(&str, RuleTemplate)| {
        rule.types
            .iter()
            .all(|kind| events.get(kind).is_some_and(|count| *count >= MIN_RULE_EVENTS))
    };
    let causal = CAUSAL.iter().filter(is_common).map(|(name, rule)| {
        format!(
            "\n  - name: {name}\n    {}\n    outcome_changed: true",
            rule.text("cause", "effect")
        )
    });
    let silence = SILENCE.iter().filter(is_common).map(|(subsystem, rule)| {
        format!("\n  - {}\n    search_space: [{subsystem}]", rule.text("trigger", "response"))
    });
    let actors = staff.careers().map(|(name, periods)| format!("\n  {name}: {}", career(periods)));
    format!(
        "# Written by `asof synth --people {people} --days {days} --seed {seed}`.\n{POLICY}\n\
         causal_links:{}\n\nsilence_pairs:{}\n\nactors:{}\n",
        list(causal),
        list(silence),
        list(actors),
    )
}

impl RuleTemplate {
    fn text(&self, first: &str, second: &str) -> String {
        let Self { types: [earlier, later], max_gap_days, join: [cause, effect] } = self;
        let lines = [
            format!("{first}_event_type: {earlier}"),
            format!("{second}_event_type: {later}"),
            format!("max_gap_days: {max_gap_days}"),
            format!("join: [{{cause: {cause}, effect: {effect}}}]"),
        ];
        lines.join("\n    ")
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| list + &item).unwrap_or_else(|| " []".into())
}

fn career(periods: &[RolePeriod]) -> String {
    if let [RolePeriod { role, from: None, until: None }] = periods {
        return role.name();
    }
    let period = |RolePeriod { role, from, until }: &RolePeriod| {
        let edges = [("from", from), ("until", until)].into_iter();
        let edges = edges.filter_map(|(edge, at)| Some(format!(", {edge}: \"{}\"", (*at)?)));
        format!("{{role: {}{}}}", role.name(), edges.collect::<String>())
    };
    format!("[{}]", periods.iter().map(period).collect::<Vec<_>>().join(", "))
}
