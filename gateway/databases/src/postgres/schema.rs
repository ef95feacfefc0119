//! Reads the tables of a PostgreSQL database.

use std::collections::BTreeMap;

use anyhow::Result;
use asof_sim_services::ColumnKind;

use super::server::Session;
use crate::engine::{Column, Parent, Table};

/// The application's tables. A partition's rows are its parent's, and an heir's are its own.
const TABLES: &str = "WITH tables AS (
    SELECT c.oid, CASE n.nspname WHEN 'public' THEN '' ELSE n.nspname || '.' END || c.relname AS name,
        format('%s%I.%I', CASE c.relkind WHEN 'r' THEN 'ONLY ' END, n.nspname, c.relname) AS source
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))";

/// Generated columns are left out, since they follow from the others.
const COLUMNS: &str = "SELECT t.name, t.source, a.attname::text, format_type(a.atttypid, a.atttypmod),
        CASE WHEN 'bytea'::regtype IN (y.oid, y.typbasetype) THEN 'bytes' WHEN y.oid = 'money'::regtype THEN ''
            ELSE y.typcategory::text END,
        array_position(k.conkey, a.attnum)
    FROM tables t JOIN pg_attribute a ON a.attrelid = t.oid JOIN pg_type y ON y.oid = a.atttypid
        LEFT JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'p'
    WHERE a.attnum > 0 AND NOT a.attisdropped AND (a.attgenerated = '' OR a.attnum = ANY (k.conkey))
    ORDER BY a.attnum";

const PARENTS: &str = "SELECT child.source, parent.name,
        array_agg(a.attname::text ORDER BY pair.n), array_agg(b.attname::text ORDER BY pair.n)
    FROM pg_constraint k JOIN tables child ON child.oid = k.conrelid JOIN tables parent ON parent.oid = k.confrelid
        CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair (own, other, n)
        JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = pair.own
        JOIN pg_attribute b ON b.attrelid = k.confrelid AND b.attnum = pair.other
    WHERE k.contype = 'f' GROUP BY k.oid, 1, 2 HAVING bool_and(a.attnotnull OR k.confdeltype = 'c')";

/// A view reads all that any view below it reads, and that view too, so it comes later.
const MATERIALIZED_VIEWS: &str = "WITH RECURSIVE reads (reader, read) AS (
        SELECT oid, oid FROM pg_class WHERE relkind = 'm' AND relispopulated
    UNION SELECT reader, d.refobjid FROM reads JOIN pg_rewrite r ON r.ev_class = read AND r.ev_type = '1'
        JOIN pg_depend d ON d.objid = r.oid
        WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass)
    SELECT reader::regclass::text FROM reads GROUP BY reader ORDER BY count(*), reader";

/// Those that hold rows, as SQL names them, each after those that it reads.
pub(super) fn materialized_views(session: &Session) -> Result<Vec<String>> {
    Ok(session.texts(MATERIALIZED_VIEWS, &[])?.concat())
}

/// As SQL names them, those that the role may read.
pub(super) fn sources(session: &Session) -> Result<Vec<String>> {
    let readable = "SELECT source FROM tables JOIN pg_class c USING (oid)
        WHERE has_table_privilege(oid, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE')";
    Ok(session.texts(&format!("{TABLES} {readable}"), &[])?.concat())
}

/// One outside `public` is named `SCHEMA.TABLE`.
pub(super) fn tables(session: &Session) -> Result<Vec<Table>> {
    let mut tables = BTreeMap::<String, (Table, BTreeMap<i32, String>)>::new();
    for row in session.rows(&format!("{TABLES} {COLUMNS}"), &[])? {
        let (table, key) = tables.entry(row.try_get(1)?).or_default();
        table.name = row.try_get(0)?;
        let kind = match row.try_get(4)? {
            "B" => ColumnKind::Boolean,
            "N" => ColumnKind::Number,
            "bytes" => ColumnKind::Bytes,
            _ => ColumnKind::Other,
        };
        let column = Column { name: row.try_get(2)?, declared: row.try_get(3)?, kind };
        key.extend(row.try_get::<_, Option<i32>>(5)?.map(|at| (at, column.name.clone())));
        table.columns.push(column);
    }
    for row in session.rows(&format!("{TABLES} {PARENTS}"), &[])? {
        if let Some((table, _)) = tables.get_mut(row.try_get::<_, &str>(0)?) {
            table.parents.push(Parent {
                table: row.try_get(1)?,
                from: row.try_get(2)?,
                to: row.try_get(3)?,
            });
        }
    }
    let mut tables = Vec::from_iter(tables.into_iter().map(|(source, (table, key))| Table {
        source,
        key: key.into_values().collect(),
        // A `ctid` is unique only within one partition.
        address: vec!["tableoid".into(), "ctid".into()],
        ..table
    }));
    tables.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tables)
}
