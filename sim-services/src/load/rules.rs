//! Reads the `causal_links` and `silence_pairs` of `config.yaml`.

use asof_data::{Join, LinkRule, Selector, did_you_mean};
use asof_policies::{Subsystem, same_name};

use super::Loader;
use crate::{
    CausalRule, Config, SilenceRule,
    source::{Node, Table},
};

const SHARED_KEYS: [&str; 5] = ["max_gap_days", "join", "match_field", "match_value", "link_field"];
const PATH_STARTS: [&str; 6] = ["artifact_ids", "facts", "actors", "id", "type", "timestamp"];
const MAX_GAP_DAYS: f64 = 36_500.0;

impl Loader<'_> {
    pub(super) fn rules(&mut self, table: &Table<'_>, config: &mut Config) {
        for node in table.items("causal_links") {
            let Some(rule) = self.causal_rule(node) else { continue };
            if same_name(&rule.name, "none") {
                node.error("a rule cannot be called `none`", "that is the answer for no link");
            }
            config.causal_rules.push(rule);
        }
        let silence = table.items("silence_pairs").into_iter();
        config.silence_rules = silence.filter_map(|node| self.silence_rule(node)).collect();
    }

    fn causal_rule(&mut self, node: Node<'_>) -> Option<CausalRule> {
        let own = [
            "name",
            "cause_event_type",
            "effect_event_type",
            "outcome_changed",
            "mechanism_aliases",
            "premise_template",
            "outcome_template",
        ];
        let table = node.table(&[&own[..], &SHARED_KEYS[..]].concat());
        if table.get("outcome_changed").is_none() {
            let message = "the rule has no `outcome_changed`, so its links are answered with no";
            self.problems.warn(&node.place(), message, "add `outcome_changed: true` or `false`");
        }
        let rule = self.rule(&table, "cause_event_type", "effect_event_type");
        Some(CausalRule {
            name: table.need("name")?.text()?,
            rule: rule?,
            outcome_changed: table.flag("outcome_changed"),
            aliases: table.names("mechanism_aliases").into_iter().map(|(name, _)| name).collect(),
            place: node.place(),
        })
    }

    fn silence_rule(&mut self, node: Node<'_>) -> Option<SilenceRule> {
        let own = [
            "name",
            "trigger_event_type",
            "response_event_type",
            "search_space",
            "search_space_selectors",
            "search_space_subsystems",
        ];
        let table = node.table(&[&own[..], &SHARED_KEYS[..]].concat());
        let lists = ["search_space", "search_space_selectors", "search_space_subsystems"];
        let items = lists.into_iter().flat_map(|key| table.items(key));
        Some(SilenceRule {
            search_space: items.flat_map(|item| self.selectors(item)).collect(),
            rule: self.rule(&table, "trigger_event_type", "response_event_type")?,
            place: node.place(),
        })
    }

    fn selectors(&mut self, node: Node<'_>) -> Vec<Selector> {
        let table =
            node.is_map().then(|| node.table(&["subsystem", "query_template", "id_template"]));
        let names = table.as_ref().map_or(Some(node), |table| table.need("subsystem"));
        let template = |key| table.as_ref()?.text(key);
        let selector = |(name, _): (String, _)| Selector {
            subsystem: Subsystem::from(self.subsystems.of(&name)),
            query_template: template("query_template"),
            id_template: template("id_template"),
        };
        names.map(Node::names).unwrap_or_default().into_iter().map(selector).collect()
    }

    fn rule(&mut self, table: &Table<'_>, cause: &str, effect: &str) -> Option<LinkRule> {
        if let Some(node) = table.get("link_field") {
            let hint = "tie the two events together with `join`";
            self.problems.note(&node.place(), "`link_field` changes nothing here", hint);
        }
        let join = |node: Node<'_>| {
            let table = node.table(&["cause", "effect"]);
            Some(Join { cause: path(table.need("cause")?)?, effect: path(table.need("effect")?)? })
        };
        let [cause, effect] = [cause, effect].map(|key| table.need(key)?.text());
        // A bare name is a fact's.
        let match_field = table.text("match_field").map(|field| match start_of(&field) {
            start if PATH_STARTS.contains(&start) => field,
            _ => format!("facts.{field}"),
        });
        let match_value = table.get("match_value").map(Node::json);
        Some(LinkRule {
            max_gap_days: table.get("max_gap_days").and_then(|n| n.number_up_to(MAX_GAP_DAYS)),
            join: table.items("join").into_iter().filter_map(join).collect(),
            match_field: match_field.filter(|_| match_value.is_some()),
            match_value: match_value.unwrap_or_default(),
            cause_event_type: self.event_types.of(&cause?).into(),
            effect_event_type: self.event_types.of(&effect?).into(),
        })
    }
}

fn start_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

fn path(node: Node<'_>) -> Option<String> {
    let path = node.text()?;
    let start = start_of(&path);
    if PATH_STARTS.contains(&start) {
        return Some(path);
    }
    let hint = format!("write it like `facts.customer`: {}", did_you_mean(start, PATH_STARTS));
    node.error(format!("`{path}` is not a path into an event"), hint);
    None
}
