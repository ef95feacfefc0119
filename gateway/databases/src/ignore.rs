//! The tables and columns that a world leaves out.

use crate::engine::Table;

/// Patterns such as `checkpoints` and `*.updated_at`, in lower case.
#[derive(Debug, Default)]
pub(crate) struct Ignore(Vec<String>);

impl Ignore {
    pub(crate) fn new(patterns: impl Iterator<Item = String>) -> Self {
        Self(patterns.map(|pattern| pattern.to_lowercase()).collect())
    }

    /// The tables that count, with the columns that do. A key's columns always do.
    pub(crate) fn apply(&self, mut tables: Vec<Table>) -> Vec<Table> {
        let is_ignored =
            |name: &str| self.0.iter().any(|pattern| fits(pattern, &name.to_lowercase()));
        let is_column_ignored = |name: String| {
            self.0
                .iter()
                .any(|pattern| pattern.contains('.') && fits(pattern, &name.to_lowercase()))
        };
        tables.retain(|table| !is_ignored(&table.name));
        for Table { name, columns, key, .. } in &mut tables {
            columns.retain(|one| {
                key.contains(&one.name) || !is_column_ignored(format!("{name}.{}", one.name))
            });
        }
        tables
    }
}

/// `*` stands for any text.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (inner, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let find =
        |all| inner.split('*').try_fold(all, |left: &str, piece| Some(left.split_once(piece)?.1));
    between.and_then(find).is_some()
}

#[cfg(test)]
mod tests {
    use asof_sim_services::ColumnKind;

    use super::*;
    use crate::engine::Column;

    #[test]
    fn a_pattern_names_tables_or_columns_and_never_a_key() {
        let table = |name: &str| Table {
            name: name.into(),
            columns: ["id", "Updated_At", "log"]
                .map(|name| Column {
                    name: name.into(),
                    kind: ColumnKind::Other,
                    declared: String::new(),
                })
                .into(),
            key: vec!["id".into()],
            ..Table::default()
        };
        let ignore = Ignore::new(
            ["check*", "*log", "*.updated_at", "orders.id"].map(String::from).into_iter(),
        );
        let kept = ignore.apply(["orders", "checkpoints", "audit_log"].map(table).into());
        let names =
            Vec::from_iter(kept.iter().flat_map(|table| &table.columns).map(|one| &*one.name));
        assert_eq!((kept.len(), names), (1, vec!["id", "log"]));
    }
}
