//! Writes `config.yaml`: the policy and services, the actors' careers, and the stories' rules.

use std::collections::BTreeMap;

use super::{
    Plan,
    staff::{Staff, Tenure},
};

const POLICY: &str = include_str!("policy.yaml");

/// A rule with fewer events than this at either end may lack a yes or a no, and yield no task.
const FEWEST_EVENTS: u64 = 15;

/// Each gap is wide enough for its stories' timely steps even across a weekend, so that the day of
/// the week is no sign of a label.
struct Rule {
    types: [&'static str; 2],
    max_gap_days: u32,
    join: [&'static str; 2],
}

/// With their names.
const CAUSAL: [(&str, Rule); 5] = [
    ("merge_causes_incident", on("artifact_ids.code", "pr_merged", "incident_opened", 4)),
    ("escalation_creates_bug", on("artifact_ids.helpdesk", "case_escalated", "bug_filed", 4)),
    ("demo_leads_to_quote", on("artifact_ids.crm", "demo_given", "quote_sent", 7)),
    ("design_starts_work", on("artifact_ids.wiki", "design_approved", "work_scoped", 7)),
    (
        "complaint_flags_account",
        Rule {
            types: ["complaint_received", "account_flagged"],
            max_gap_days: 4,
            join: ["facts.customer", "facts.account"],
        },
    ),
];

/// With the subsystems in which their responses are written down.
const SILENCE: [(&str, Rule); 5] = [
    ("wiki", on("artifact_ids.incidents", "incident_resolved", "postmortem_published", 7)),
    ("helpdesk", on("artifact_ids.helpdesk", "case_escalated", "customer_updated", 4)),
    ("crm", on("artifact_ids.crm", "quote_sent", "quote_chased", 7)),
    ("mail", on("artifact_ids.crm", "invoice_overdue", "reminder_sent", 4)),
    ("chat", on("artifact_ids.code", "pr_merged", "change_announced", 4)),
];

const fn on(path: &'static str, cause: &'static str, effect: &'static str, days: u32) -> Rule {
    Rule { types: [cause, effect], max_gap_days: days, join: [path; 2] }
}

pub(super) fn text(plan: Plan, staff: &Staff, events: &BTreeMap<&str, u64>) -> String {
    let Plan { people, days, seed } = plan;
    let is_common = |(_, rule): &&(&str, Rule)| {
        rule.types.iter().all(|kind| events.get(kind).is_some_and(|count| *count >= FEWEST_EVENTS))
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
    let actors = staff.careers().map(|(name, tenures)| format!("\n  {name}: {}", career(tenures)));
    format!(
        "# Written by `asof synth --people {people} --days {days} --seed {seed}`.\n{POLICY}\n\
         causal_links:{}\n\nsilence_pairs:{}\n\nactors:{}\n",
        list(causal),
        list(silence),
        list(actors),
    )
}

impl Rule {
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

fn career(tenures: &[Tenure]) -> String {
    if let [Tenure { role, from: None, until: None }] = tenures {
        return role.name();
    }
    let tenure = |Tenure { role, from, until }: &Tenure| {
        let edges = [("from", from), ("until", until)].into_iter();
        let edges = edges.filter_map(|(edge, at)| Some(format!(", {edge}: \"{}\"", (*at)?)));
        format!("{{role: {}{}}}", role.name(), edges.collect::<String>())
    };
    format!("[{}]", tenures.iter().map(tenure).collect::<Vec<_>>().join(", "))
}
