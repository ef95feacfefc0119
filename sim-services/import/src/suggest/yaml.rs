//! Writes suggested rules as sections of `config.yaml`.

use asof_data::text;

use super::SuggestedRule;
use crate::config::scalar;

/// Each rule as a causal link and, where some causes had no effect, as a silence pair.
pub(crate) fn yaml(rules: &[SuggestedRule]) -> String {
    let causal = rules.iter().map(|one| {
        let rule = &one.rule;
        let name =
            scalar(&format!("{}_leads_to_{}", rule.cause_event_type, rule.effect_event_type));
        let keys = one.keys("cause", "effect");
        format!("  # {}\n  - name: {name}\n    {keys}\n    outcome_changed: true\n", one.sentence())
    });
    let silence = rules.iter().filter(|one| one.followed < one.cases);
    let silence = silence
        .map(|one| format!("  # {}\n  - {}\n", one.sentence(), one.keys("trigger", "response")));
    let sections =
        [("causal_links", causal.collect()), ("silence_pairs", silence.collect::<String>())];
    let filled = sections.into_iter().filter(|(_, items)| !items.is_empty());
    filled.map(|(key, items)| format!("{key}:\n{items}")).collect()
}

impl SuggestedRule {
    fn days(&self) -> f64 {
        self.rule.max_gap_days.unwrap_or_default()
    }

    /// On one line, whatever the types' names hold, since it stands in a comment.
    fn sentence(&self) -> String {
        let (Self { rule, cases, followed }, days) = (self, self.days());
        text::inert(&format!(
            "{} was followed by {} within {days} day{} in {followed} of {cases} cases",
            rule.cause_event_type,
            rule.effect_event_type,
            if days == 1.0 { "" } else { "s" },
        ))
    }

    fn keys(&self, first: &str, second: &str) -> String {
        let joins = self.rule.join.iter().map(|join| {
            format!("{{cause: {}, effect: {}}}", scalar(&join.cause), scalar(&join.effect))
        });
        let lines = [
            format!("{first}_event_type: {}", scalar(&self.rule.cause_event_type)),
            format!("{second}_event_type: {}", scalar(&self.rule.effect_event_type)),
            format!("max_gap_days: {}", self.days()),
            format!("join: [{}]", joins.collect::<Vec<_>>().join(", ")),
        ];
        lines.join("\n    ")
    }
}
