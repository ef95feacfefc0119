//! One run's copy of one database: which of its rows have changed, and the world's writes to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use asof_data::Action;
use asof_policies::{ArtifactId, Instant, Subsystem};
use asof_sim_services::{Row, RowWrite};

use crate::{
    cell::{Cell, RowReader},
    database::Database,
    engine::{Edit, Instance, Table, Transaction},
    known::{KnownRows, Slot},
};

/// A run's copy, and what is known of its rows.
pub(crate) struct DatabaseCopy {
    /// Before the database, so that it is dropped first.
    pub(crate) instance: Box<dyn Instance>,
    pub(crate) database: Arc<Database>,
    tables: BTreeMap<String, TableCopy>,
}

struct TableCopy {
    subsystem: Subsystem,
    known: KnownRows,
    /// By a row's key, its record's id, where the world made the record before the row had a key.
    aliases: BTreeMap<ArtifactId, ArtifactId>,
    /// How many rows without a key have been found.
    unnamed: usize,
}

/// Where a row is. It has no slot if the application has changed it since it was last read.
type Located = (Vec<Cell<'static>>, Option<Slot>);

impl DatabaseCopy {
    pub(crate) fn new(database: Arc<Database>, instance: Box<dyn Instance>) -> Self {
        let tables = database.tables.iter().map(|(name, (subsystem, base))| {
            (name.clone(), TableCopy::new(subsystem.clone(), KnownRows::new(base.clone())))
        });
        Self { tables: tables.collect(), database, instance }
    }

    /// The rows that differ from when it was last read. `None` if nothing has been committed since.
    pub(crate) fn read(&mut self) -> Result<Option<Vec<Row>>> {
        if !self.instance.may_have_changed()? {
            return Ok(None);
        }
        let (mut transaction, mut rows) = (self.instance.read()?, Vec::new());
        let schema = self.database.ignore.apply(transaction.tables()?);
        for table in &schema {
            let new = || TableCopy::new(table.name.as_str().into(), KnownRows::default());
            let copy = self.tables.entry(table.name.clone()).or_insert_with(new);
            rows.extend(copy.compare(Some((table, &mut *transaction)))?);
        }
        for (_, dropped) in self
            .tables
            .iter_mut()
            .filter(|(name, _)| schema.iter().all(|table| table.name != **name))
        {
            rows.extend(dropped.compare(None)?);
        }
        Ok(Some(rows))
    }

    /// Removes the rows that came after `cut`, makes those of the writes that are to its tables, and gives
    /// the rows that they leave.
    pub(crate) fn write(&mut self, cut: Option<Instant>, writes: &[RowWrite]) -> Result<Vec<Row>> {
        let is_late =
            |copy: &TableCopy| cut.is_some_and(|cut| copy.known.later_than(cut).next().is_some());
        let is_written =
            |copy: &TableCopy| writes.iter().any(|write| write.table == copy.subsystem);
        let due = Vec::from_iter(
            self.tables.iter_mut().filter(|(_, copy)| is_late(copy) || is_written(copy)),
        );
        if due.is_empty() {
            return Ok(Vec::new());
        }
        let (mut transaction, mut stored) = (self.instance.write()?, Vec::new());
        let schema = self.database.ignore.apply(transaction.tables()?);
        for (name, copy) in due {
            let table = schema.iter().find(|table| table.name == *name);
            let table =
                table.with_context(|| format!("the application has dropped the table `{name}`"))?;
            stored.extend(copy.write(table, &mut *transaction, cut, writes)?);
        }
        // Later, it is up to the application when they are refreshed.
        if cut.is_some() {
            transaction.refresh_views()?;
        }
        transaction.commit()?;
        Ok(stored)
    }
}

impl TableCopy {
    fn new(subsystem: Subsystem, known: KnownRows) -> Self {
        Self { subsystem, known, aliases: BTreeMap::new(), unnamed: 0 }
    }

    /// With no table, all of its rows are gone.
    fn compare(&mut self, table: Option<(&Table, &mut dyn Transaction)>) -> Result<Vec<Row>> {
        let (mut pass, mut new) = (self.known.pass(), Vec::new());
        if let Some((table, transaction)) = table {
            let reader = RowReader::new(table, &self.subsystem);
            transaction.scan(table, &mut |row| {
                let hash = reader.hash(row);
                if pass.find(hash).is_none() {
                    let id = reader.id(row).map(|id| self.aliases.get(&id).cloned().unwrap_or(id));
                    let id = id.unwrap_or_else(|| {
                        self.unnamed += 1;
                        reader.id_for(&format!("new-{}", self.unnamed))
                    });
                    new.push((hash, id, reader.fields(row)));
                }
            })?;
        }
        let (missing, kept) =
            (pass.missing(), BTreeSet::from_iter(new.iter().map(|(_, id, _)| id)));
        let row = |id, fields| Row { id, table: self.subsystem.clone(), fields };
        let gone = missing.iter().map(|slot| self.known.id(slot)).filter(|id| !kept.contains(id));
        let mut rows = Vec::from_iter(gone.map(|id| row(id.clone(), None)));
        missing.iter().for_each(|slot| self.known.forget(slot));
        for (hash, id, fields) in new {
            self.known.learn(hash, id.clone());
            rows.push(row(id, Some(fields)));
        }
        Ok(rows)
    }

    fn write(
        &mut self,
        table: &Table,
        transaction: &mut dyn Transaction,
        cut: Option<Instant>,
        writes: &[RowWrite],
    ) -> Result<Vec<Row>> {
        let subsystem = self.subsystem.clone();
        let (reader, own) = (
            RowReader::new(table, &subsystem),
            writes.iter().filter(|write| write.table == subsystem),
        );
        let late = Vec::from_iter(cut.iter().flat_map(|cut| self.known.later_than(*cut)).cloned());
        let old = own.clone().filter(|write| write.action != Action::Create).map(|write| &write.id);
        let mut places = self.locate(&reader, transaction, &late.iter().chain(old).collect())?;
        let (addresses, slots): (Vec<_>, Vec<_>) =
            late.iter().filter_map(|id| places.remove(id)).unzip();
        ensure!(
            addresses.len() == late.len() || self.unnamed == 0,
            "the application changed rows of `{}` before the first turn, and without a primary key those after \
             `as_of` can no longer be found: give the table a key, or migrate the original",
            table.name
        );
        transaction.delete(table, &addresses)?;
        slots.iter().flatten().for_each(|slot| self.known.forget(slot));
        let mut stored = BTreeMap::new();
        for RowWrite { id, action, fields, .. } in own {
            let place = places.remove(id);
            let row = match (action, &place) {
                (Action::Create, _) => transaction.edit(table, Edit::Insert(fields)),
                (Action::Update, Some((address, _))) => {
                    transaction.edit(table, Edit::Update(address, fields))
                }
                (Action::Delete, Some((address, _))) => {
                    transaction.delete(table, std::slice::from_ref(address)).map(|()| None)
                }
                (_, None) => continue,
            };
            let row = row.with_context(|| format!("cannot write {id}"))?;
            // One that the application has changed too is left for the next reading to find.
            let is_known = place.as_ref().is_none_or(|(_, slot)| slot.is_some());
            place.iter().flat_map(|(_, slot)| slot).for_each(|slot| self.known.forget(slot));
            stored.remove(id);
            let Some(row) = row else { continue };
            self.aliases
                .extend(reader.id(&row).filter(|key| key != id).map(|key| (key, id.clone())));
            let slot = is_known.then(|| self.known.learn(reader.hash(&row), id.clone()));
            stored.extend(is_known.then(|| (id.clone(), reader.fields(&row))));
            places.insert(id.clone(), (reader.address(&row), slot));
        }
        Ok(stored
            .into_iter()
            .map(|(id, fields)| Row { id, table: subsystem.clone(), fields: Some(fields) })
            .collect())
    }

    fn locate(
        &self,
        reader: &RowReader<'_>,
        transaction: &mut dyn Transaction,
        wanted: &BTreeSet<&ArtifactId>,
    ) -> Result<BTreeMap<ArtifactId, Located>> {
        let (mut pass, mut places) = (self.known.pass(), BTreeMap::new());
        if !wanted.is_empty() {
            transaction.scan(reader.table, &mut |row| {
                let slot = pass.find(reader.hash(row));
                let by_key =
                    || reader.id(row).map(|id| self.aliases.get(&id).cloned().unwrap_or(id));
                let id = slot.as_ref().map(|slot| self.known.id(slot).clone()).or_else(by_key);
                places.extend(
                    id.filter(|id| wanted.contains(id)).map(|id| (id, (reader.address(row), slot))),
                );
            })?;
        }
        Ok(places)
    }
}
