//! Reads the checks under `expect`.

use asof_data::{Matcher, Matchers, QueryResult, did_you_mean};
use asof_sim_services::source::{Node, Table, same_key};
use asof_trace::Check;
use serde_json::Value;

use super::TaskReader;

const KEYS: [&str; 11] = [
    "sql",
    "rows",
    "database",
    "artifact",
    "subsystem",
    "created",
    "deleted",
    "by",
    "fields",
    "check",
    "within",
];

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

    fn sql(&self, node: Node<'_>, table: &Table<'_>) -> Option<Check> {
        let Some(databases) = self.catalog.databases() else {
            node.error("this world has no `databases`", "add one to the config");
            return None;
        };
        for other in ["artifact", "subsystem", "created", "deleted", "by", "fields"]
            .iter()
            .filter_map(|key| table.get(key))
        {
            other.error("this cannot stand beside `sql`", "write two checks");
        }
        let prepared = databases.prepare(table.text("database").as_deref(), &node.text()?);
        let query = prepared.map_err(|cause| node.error("the query cannot be run", cause)).ok();
        let due = table.need("rows")?;
        // As JSON, since a `null` is a cell too.
        let cells = |row: Node<'_>| {
            let cells = if let Value::Array(cells) = row.json() { cells } else { vec![row.json()] };
            let matcher = |cell: Value| {
                Matcher::try_from(cell)
                    .map_err(|cause| {
                        row.error("this is not a value or a matcher", cause.to_string())
                    })
                    .ok()
            };
            cells.into_iter().filter_map(matcher).collect()
        };
        if due.items().len() > QueryResult::MAX_ROWS {
            due.error(
                format!("a check may expect at most {} rows", QueryResult::MAX_ROWS),
                "have the query count them",
            );
        }
        Some(Check::Sql { query: query?, rows: due.items().into_iter().map(cells).collect() })
    }

    fn check_columns(&self, subsystem: &str, fields: &Matchers, node: Node<'_>) {
        let table = self.world.config.table(subsystem);
        if let Some((message, hint)) = table.and_then(|table| table.refuses(subsystem, fields)) {
            node.error(message, hint);
        }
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
        if let Some(sql) = table.get("sql") {
            return self.sql(sql, table);
        } else if let Some(stray) = table.get("rows").or(table.get("database")) {
            stray.error("this is only for a check with `sql`", "write `{sql: QUERY, rows: [[…]]}`");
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
                let artifact = self.existing(&id.text()?, id)?;
                let record =
                    self.setup.record(&artifact).or_else(|| self.world.artifact(&artifact));
                self.check_columns(&record?.subsystem, &fields, node);
                Some(Check::Record { artifact, fields })
            }
            (None, Some(subsystem), Some(count), false) => {
                let subsystem = self.subsystem(subsystem)?;
                self.check_columns(&subsystem, &fields, node);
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
                let hint = "write `{artifact, fields}`, `{artifact, deleted: true}`, `{subsystem, created, fields}`, `{sql, rows}` or `{check}`";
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
