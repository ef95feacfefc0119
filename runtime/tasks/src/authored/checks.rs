//! Reads the checks under `expect`.

use asof_data::did_you_mean;
use asof_sim_services::source::{Node, Table, same_key};
use asof_trace::Check;

use super::TaskReader;

const KEYS: [&str; 8] =
    ["artifact", "subsystem", "created", "deleted", "by", "fields", "check", "within"];

impl TaskReader<'_> {
    /// Those of a task, or of one of its turns.
    pub(super) fn checks(&self, table: &Table<'_>) -> Vec<Check> {
        table.items("expect").into_iter().filter_map(|node| self.check_or_group(node)).collect()
    }

    fn check_or_group(&self, node: Node<'_>) -> Option<Check> {
        if !node.is_map() || node.entries().iter().all(|(key, _)| !same_key(key, "group")) {
            return self.check(node);
        }
        let table = node.table(&["group", "checks"]);
        let members = table.need("checks")?.items();
        let checks = members.into_iter().filter_map(|node| self.check(node)).collect();
        Some(Check::Group { name: table.need("group")?.text()?, checks })
    }

    fn check(&self, node: Node<'_>) -> Option<Check> {
        let table = node.table(&KEYS);
        let check = self.condition(node, &table)?;
        Some(match table.get("within").and_then(Node::duration) {
            Some(span) => Check::Within { ms: span.as_millis() as u64, check: check.into() },
            None => check,
        })
    }

    fn condition(&self, node: Node<'_>, table: &Table<'_>) -> Option<Check> {
        if let Some(named) = table.get("check") {
            let name = named.text()?;
            if node.entries().len() > 1 + usize::from(table.get("within").is_some()) {
                node.error("a check in code takes no other key", "write `{check: NAME}`");
            } else if self.catalog.check_names().all(|known| known != name) {
                named.error(
                    format!("no toolset has a check `{name}`"),
                    did_you_mean(&name, self.catalog.check_names()),
                );
            }
            return Some(Check::Code { name });
        }
        let fields = table.get("fields").map(Node::matchers).unwrap_or_default();
        let by_agent =
            table.get("by").and_then(|node| node.choice(&[("agent", true), ("anyone", false)]));
        if by_agent.is_some() && table.get("created").is_none() {
            node.error("`by` is only for a check with `created`", "remove it");
        }
        match (
            table.get("artifact"),
            table.get("subsystem"),
            table.get("created"),
            table.flag("deleted"),
        ) {
            (Some(id), None, None, true) if fields.is_empty() => {
                Some(Check::Deleted { artifact: self.existing(&id.text()?, id)? })
            }
            (Some(id), None, None, false) => {
                Some(Check::Record { artifact: self.existing(&id.text()?, id)?, fields })
            }
            (None, Some(subsystem), Some(count), false) => {
                let subsystem = self.subsystem(subsystem)?;
                let mut reactions =
                    self.world.config.behaviour.reactions.iter().chain(&self.behaviour.reactions);
                if by_agent.is_none()
                    && reactions.any(|reaction| reaction.may_create(&subsystem, &fields))
                {
                    let message = format!(
                        "a reaction could create a record in `{subsystem}` that this check counts"
                    );
                    node.problems().warn(
                        &node.place(),
                        message,
                        "add `by: agent`, or `by: anyone` if that is meant",
                    );
                }
                Some(Check::Created {
                    subsystem,
                    count: count.count()?,
                    fields,
                    by_agent: by_agent == Some(true),
                })
            }
            _ => {
                let hint = "write `{artifact, fields}`, `{artifact, deleted: true}`, `{subsystem, created, fields}` or `{check}`";
                if !["artifact", "subsystem", "created", "deleted", "check"]
                    .iter()
                    .any(|key| table.is_misspelt(key))
                {
                    node.error("this is not a check", hint);
                }
                None
            }
        }
    }
}
