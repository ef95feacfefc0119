//! Makes a database's tables a world's subsystems, and their rows its records.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::Arc,
};

use anyhow::{Result, bail};
use asof_data::{did_you_mean, text};
use asof_policies::{Instant, Subsystem};
use asof_sim_services::{Artifact, OtherSections, TableShape, source::Node};
use serde_json::Value;

use crate::{
    cell::{Cell, RowReader, hash_of},
    config::{DatabaseConfig, TableConfig},
    engine::{Table, Transaction},
    known::BaseRows,
    times,
};

/// By a table's name, its subsystem and the rows that every copy starts with.
pub(crate) type BaseTables = BTreeMap<String, (Subsystem, Arc<BaseRows>)>;

/// The rows of all of a database's tables, one table after another.
#[derive(Default)]
struct Rows {
    records: Vec<Artifact>,
    hashes: Vec<u64>,
    times: Vec<Option<Instant>>,
}

/// One end of a foreign key: a table's columns, and each row's values there as a hash.
struct End {
    table: usize,
    columns: Vec<usize>,
    values: Vec<(u64, usize)>,
}

/// Reports each name in the config that the schema lacks.
pub(crate) fn load(
    config: &DatabaseConfig<'_>,
    transaction: &mut dyn Transaction,
    sections: &mut OtherSections<'_>,
) -> Result<BaseTables> {
    let (tables, settings) = (config.ignore().apply(transaction.tables()?), config.tables());
    for TableConfig { name, node, .. } in
        settings.iter().filter(|one| find(&tables, one.name).is_none())
    {
        let message =
            format!("the database `{}` has no table `{name}`, or it is ignored", config.name);
        node.error(message, did_you_mean(name, tables.iter().map(|table| &table.name)));
    }
    let is_dated = settings.iter().any(|one| one.timestamp.is_some());
    let mut links = if is_dated { links(&tables) } else { Vec::new() };
    let (mut rows, mut loaded) =
        (Rows::default(), Vec::<(Subsystem, TableShape, Range<usize>)>::new());
    for (number, table) in tables.iter().enumerate() {
        let subsystem = sections.subsystem(&table.name);
        if sections.has_table(&subsystem) || loaded.iter().any(|(taken, ..)| *taken == subsystem) {
            bail!("there is another table `{subsystem}`: put one of them under `ignore`");
        }
        let own = settings.iter().find(|one| find(&tables, one.name) == Some(number));
        let (shape, timestamp) = shape(table, own);
        let (reader, first, place) =
            (RowReader::new(table, &subsystem), rows.records.len(), config.node.place());
        let (mut alike, mut fault) = (HashMap::<_, usize>::new(), None);
        transaction.scan(table, &mut |row| {
            let fields = reader.fields(row);
            let id = reader.id(row).unwrap_or_else(|| {
                let digest = text::short_digest(&Value::from(fields.clone()));
                let count =
                    alike.entry(digest.clone()).and_modify(|count| *count += 1).or_insert(1);
                reader.id_for(&format!("{digest}-{count}"))
            });
            let time =
                timestamp.map_or(Ok(None), |at| times::of_cell(&row[at], sections.timezone()));
            fault = fault
                .take()
                .or_else(|| Some(format!("the `timestamp` of {id}: {}", time.as_ref().err()?)));
            links
                .iter_mut()
                .flatten()
                .filter(|end| end.table == number)
                .for_each(|end| end.note(row, rows.records.len()));
            rows.hashes.push(reader.hash(row));
            rows.times.push(time.unwrap_or_default());
            rows.records.push(shape.record(
                (id, subsystem.clone()),
                Instant::from_micros(0),
                &fields,
                place.clone(),
            ));
        })?;
        if let Some(fault) = fault.or_else(|| duplicate(&rows.records[first..])) {
            bail!(fault);
        }
        loaded.push((subsystem, shape, first..rows.records.len()));
    }
    times::inherit(&mut rows.times, links.into_iter().flat_map(edges).collect());
    let (mut records, mut base) = (rows.records.into_iter(), BaseTables::new());
    for (table, (subsystem, shape, range)) in tables.into_iter().zip(loaded) {
        let mut own = Vec::from_iter(records.by_ref().take(range.len()));
        let known = own.iter_mut().zip(range).map(|(record, at)| {
            rows.times[at].into_iter().for_each(|time| record.date(time));
            (record.id.clone(), rows.hashes[at], rows.times[at])
        });
        base.insert(table.name, (subsystem.clone(), BaseRows::new(known).into()));
        sections.add_table(subsystem, shape, own, config.node.problems());
    }
    Ok(base)
}

fn find(tables: &[Table], name: &str) -> Option<usize> {
    let exact = tables.iter().position(|table| table.name == name);
    exact.or_else(|| tables.iter().position(|table| table.name.eq_ignore_ascii_case(name)))
}

/// With the position of its `timestamp` column.
fn shape(table: &Table, config: Option<&TableConfig<'_>>) -> (TableShape, Option<usize>) {
    let columns = table.columns.iter().map(|column| (column.name.clone(), column.kind)).collect();
    let shape = TableShape { columns, key: table.key.clone(), secrets: Vec::new() };
    let position = |(name, node): &(String, Node<'_>)| {
        table.position(name).or_else(|| {
            shape.check_columns(&table.name, [name], *node);
            None
        })
    };
    let timestamp = config.and_then(|config| config.timestamp.as_ref()).and_then(position);
    let secrets = config.iter().flat_map(|config| &config.secrets).filter_map(position);
    let secrets = secrets.map(|at| table.columns[at].name.clone()).collect();
    (TableShape { secrets, ..shape }, timestamp)
}

/// SQLite takes the number 1 and the text `1` for two keys.
fn duplicate(records: &[Artifact]) -> Option<String> {
    let mut ids = Vec::from_iter(records.iter().map(|record| &record.id));
    ids.sort_unstable();
    let id = ids.windows(2).find(|pair| pair[0] == pair[1])?[0];
    Some(format!("two rows would both be the record {id}: give their keys one type"))
}

/// The parent's end and the child's of each foreign key whose columns are all read.
fn links(tables: &[Table]) -> Vec<[End; 2]> {
    let end = |table: usize, names: &[String]| {
        let columns =
            names.iter().map(|name| tables[table].position(name)).collect::<Option<_>>()?;
        Some(End { table, columns, values: Vec::new() })
    };
    let all = tables
        .iter()
        .enumerate()
        .flat_map(|(child, table)| table.parents.iter().map(move |key| (child, key)));
    let link = |(child, key): (usize, &crate::engine::Parent)| {
        let parent = find(tables, &key.table)?;
        let to = if key.to.is_empty() { &tables[parent].key } else { &key.to };
        Some([end(parent, to)?, end(child, &key.from)?])
    };
    all.filter_map(link).collect()
}

fn edges([parents, children]: [End; 2]) -> impl Iterator<Item = (usize, usize)> {
    let parents = HashMap::<_, _>::from_iter(parents.values);
    children
        .values
        .into_iter()
        .filter_map(move |(value, child)| Some((*parents.get(&value)?, child)))
}

impl End {
    /// A key with a `NULL` in it refers to nothing.
    fn note(&mut self, row: &[Cell<'_>], number: usize) {
        let values = self.columns.iter().map(|at| row[*at].text()).collect::<Option<Vec<_>>>();
        self.values.extend(values.map(|values| (hash_of(&values), number)));
    }
}
