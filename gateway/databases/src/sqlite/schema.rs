//! Reads the tables of a SQLite database.

use std::collections::BTreeMap;

use asof_sim_services::ColumnKind;
use rusqlite::{Connection, Params, Result};

use crate::engine::{Column, Parent, Table, quoted};

/// Without SQLite's own tables, and without the virtual ones that keep no rows of their own.
pub(super) fn tables(connection: &Connection) -> Result<Vec<Table>> {
    let sql = r"WITH listed AS MATERIALIZED (SELECT * FROM pragma_table_list WHERE schema = 'main')
        SELECT name, wr, ncol > 0 FROM listed t WHERE name NOT LIKE 'sqlite\_%' ESCAPE '\' AND (type = 'table'
            OR type = 'virtual' AND EXISTS (
                SELECT 1 FROM listed WHERE type = 'shadow' AND name IN (t.name || '_content', t.name || '_node')))
        ORDER BY name";
    let table = |(name, is_without_rowid, can_be_opened): (String, bool, bool)| match can_be_opened
    {
        true => table(connection, name, is_without_rowid),
        // Such as one with the application's own tokenizer. Reading it says why, unless it is ignored.
        false => Ok(Table {
            source: quoted(&name),
            name,
            address: vec!["rowid".into()],
            ..Table::default()
        }),
    };
    rows(connection, sql, [])?.into_iter().map(table).collect()
}

pub(super) fn is_virtual(connection: &Connection, table: &Table) -> Result<bool> {
    let sql = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND rootpage = 0 AND name = ?";
    connection.prepare_cached(sql)?.exists([&table.name])
}

/// The full-text indexes whose content is another table's.
pub(super) fn text_indexes(connection: &Connection) -> Result<Vec<String>> {
    let sql = r#"SELECT name FROM (
            SELECT name, replace(replace(replace(replace(sql, ' ', ''), char(9), ''), char(10), ''), '"', '''') AS bare
            FROM sqlite_schema WHERE type = 'table' AND rootpage = 0)
        WHERE bare LIKE '%USINGfts%content=%' AND bare NOT LIKE '%content=''''%'"#;
    Ok(rows::<(String,)>(connection, sql, [])?.into_iter().map(|(name,)| name).collect())
}

/// Generated columns are left out, since they follow from the others.
fn table(connection: &Connection, name: String, is_without_rowid: bool) -> Result<Table> {
    let sql = r#"SELECT name, upper(type), "notnull" OR pk, pk FROM pragma_table_info(?)"#;
    let columns = rows::<(String, String, bool, u32)>(connection, sql, [&name])?;
    let key = BTreeMap::from_iter(
        columns.iter().filter(|one| one.3 > 0).map(|one| (one.3, one.0.clone())),
    );
    let key = Vec::from_iter(key.into_values());
    let find = |wanted: &str| columns.iter().find(|(name, ..)| name.eq_ignore_ascii_case(wanted));
    let rowid = ["_rowid_", "rowid", "oid"].into_iter().find(|alias| find(alias).is_none());
    let address =
        rowid.filter(|_| !is_without_rowid).map_or_else(|| key.clone(), |alias| vec![alias.into()]);

    let sql = r#"SELECT id, "table", "from", "to", on_delete = 'CASCADE' FROM pragma_foreign_key_list(?) ORDER BY id, seq"#;
    let mut parents = BTreeMap::<u32, (Parent, bool)>::new();
    for (id, table, from, to, cascades) in
        rows::<(u32, String, String, Option<String>, bool)>(connection, sql, [&name])?
    {
        let (parent, is_needed) =
            parents.entry(id).or_insert((Parent { table, ..Parent::default() }, true));
        *is_needed &= cascades || find(&from).is_some_and(|(_, _, is_required, _)| *is_required);
        parent.from.push(from);
        parent.to.extend(to);
    }
    let parents = parents
        .into_values()
        .filter_map(|(parent, is_needed)| is_needed.then_some(parent))
        .collect();
    let columns = columns
        .into_iter()
        .map(|(name, declared, ..)| Column { name, kind: kind(&declared), declared })
        .collect();
    Ok(Table { source: quoted(&name), name, columns, key, address, parents })
}

fn kind(declared: &str) -> ColumnKind {
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    match declared {
        _ if has(&["BOOL"]) => ColumnKind::Boolean,
        _ if has(&["INT", "REAL", "FLOA", "DOUB", "NUMERIC", "DECIMAL"]) => ColumnKind::Number,
        _ if has(&["BLOB"]) => ColumnKind::Bytes,
        _ => ColumnKind::Other,
    }
}

fn rows<T>(connection: &Connection, sql: &str, params: impl Params) -> Result<Vec<T>>
where
    T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
{
    connection.prepare_cached(sql)?.query_map(params, |row| row.try_into())?.collect()
}
