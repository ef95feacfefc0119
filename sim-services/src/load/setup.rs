//! Reads the `setup` of a task, and of each of its turns.

use asof_data::{Action, did_you_mean, value};
use asof_policies::{ArtifactId, Member, RunId, Subsystem, Viewpoint};
use serde_json::{Value, json};

use super::records::JsonRecord;
use crate::{
    Artifact, Checked, Setup, Step, TableShape, TurnSetup, UngatedWorld, Withheld, WriteRequest,
    id_finder::IdFinder,
    layer::WritePlan,
    secret::SecretIndex,
    service::refuse_reserved,
    setup::SetupStep,
    source::{Node, Skipped, same_key},
    write::{RECIPIENT_FIELDS, SENDER_FIELDS},
};

impl Setup {
    /// Reads the steps that it can, and reports the rest. `span` is the run's viewpoint at its start, and
    /// once all history has arrived.
    pub fn read(
        steps: &[Node<'_>],
        turns: &[Vec<Node<'_>>],
        world: &UngatedWorld,
        span: &[Viewpoint; 2],
    ) -> (Self, Vec<TurnSetup>) {
        let mut setup = Self::default();
        for node in steps {
            match setup.read_step(*node, world, &span[..1]) {
                Some(SetupStep::Create(artifact)) => setup.create(artifact),
                Some(SetupStep::Update(plan)) => setup.update(*plan, span[0].as_of()),
                None => {}
            }
        }
        let read_turn = |steps: &Vec<Node<'_>>| {
            TurnSetup(
                steps.iter().filter_map(|step| setup.read_later(*step, world, span)).collect(),
            )
        };
        let later = turns.iter().map(read_turn).collect();
        let first = steps.iter().chain(turns.iter().flatten()).next();
        if let Some(first) = first.filter(|_| setup.records().next().is_some()) {
            let secrets = SecretIndex::of(setup.records())
                .map_err(|cause| first.error(cause, "declare fewer secrets"));
            let ids = IdFinder::new(setup.records().map(|artifact| &*artifact.id));
            setup.indexes = secrets.ok().map(|secrets| (secrets, ids));
        }
        (setup, later)
    }

    /// The record that a task names at `node`, if it exists from one of the viewpoints. Else it is reported.
    pub fn existing<'a>(
        &'a self,
        id: &str,
        node: Node<'_>,
        world: &'a UngatedWorld,
        viewpoints: &[Viewpoint],
    ) -> Option<&'a Artifact> {
        let Some(artifact) = self.record(id).or_else(|| world.artifact(id)) else {
            node.problems().no_such_record(&node.place(), id, &hint_for_missing(id, world));
            return None;
        };
        let exists = |viewpoint: &Viewpoint| {
            artifact.created <= viewpoint.as_of()
                && self.view(world, viewpoint).admit(id) != Err(Withheld::Absent)
        };
        if !viewpoints.iter().any(exists) {
            node.error(format!("`{id}` does not exist at the task's `as_of`"), "change `as_of`");
            return None;
        }
        Some(artifact)
    }

    fn read_step(
        &self,
        node: Node<'_>,
        world: &UngatedWorld,
        viewpoints: &[Viewpoint],
    ) -> Option<SetupStep> {
        let table = node.table(&["artifact", "fields", "create"]);
        if let Some(create) = table.get("create") {
            if node.entries().len() > 1 {
                let hint = "write `{create: {id: …, subsystem: …, title: …}}`";
                node.error("a step with `create` takes no other key", hint);
            }
            let artifact = match table_of(create, world) {
                Some(table) => self.read_row(create, table, world, viewpoints.first()?),
                None => self.read_record(create, world, viewpoints.first()?),
            };
            if artifact.is_none() {
                node.problems().skip(intended_record(create));
            }
            return Some(SetupStep::Create(artifact?.into()));
        }
        let given = table.need("fields")?;
        let id = table.need("artifact")?.text()?;
        let Artifact { id, subsystem, .. } = self.existing(&id, node, world, viewpoints)?;
        let (subsystem, fields) = (subsystem.clone(), table.fields("fields"));
        match world.config.table(&subsystem) {
            Some(shape) => shape.check_columns(&subsystem, fields.keys(), given),
            None => given.entries().iter().for_each(|(name, at)| refuse_reserved(name, *at)),
        }
        let plan = WritePlan::unchecked(Action::Update, subsystem, id.clone(), fields);
        Some(SetupStep::Update(plan.into()))
    }

    /// A step of a turn, as a write of the world's.
    fn read_later(
        &mut self,
        node: Node<'_>,
        world: &UngatedWorld,
        span: &[Viewpoint; 2],
    ) -> Option<(Step, ArtifactId)> {
        let (request, id, audience) = match self.read_step(node, world, span)? {
            SetupStep::Update(plan) => {
                let WritePlan { target, fields, .. } = *plan;
                (WriteRequest::Update { target: target.clone(), fields }, target, None)
            }
            SetupStep::Create(artifact) => {
                let only = artifact.revisions.first()?;
                let has_history = artifact.revisions.len() > 1 || artifact.deleted.is_some();
                if has_history || artifact.created != span[0].as_of() {
                    let hint =
                        "leave out its times and revisions, or create it in the task's `setup`";
                    node.error("a record that a turn creates has the time of that turn", hint);
                }
                self.layer.add(&artifact, &RunId::from(""));
                let (subsystem, fields) = (artifact.subsystem.clone(), (*only.set).clone());
                let request = WriteRequest::Create { subsystem, fields };
                (request, artifact.id.clone(), only.visible_to.clone())
            }
        };
        Some((Step { audience, checked: Checked::Not, ..request.into() }, id))
    }

    /// A new row. Its key stands in its `id`, with or without the table's name, or in its own columns.
    fn read_row(
        &self,
        node: Node<'_>,
        (table, shape): (&Subsystem, &TableShape),
        world: &UngatedWorld,
        viewpoint: &Viewpoint,
    ) -> Option<Artifact> {
        let mut fields = node.fields();
        fields.shift_remove("subsystem");
        let id = fields.shift_remove("id");
        if let Some(Value::Object(own)) = fields.get("fields").cloned() {
            fields.shift_remove("fields");
            fields.extend(own);
        }
        let prefix = format!("{table}/");
        let named =
            id.as_ref().and_then(value::text).map(|id| id.trim_start_matches(&prefix).to_owned());
        let parts = named.iter().flat_map(|key| key.splitn(shape.key.len().max(1), '/'));
        for (column, part) in shape.key.iter().zip(parts) {
            let is_number = part.parse::<i64>().is_ok_and(|number| number.to_string() == part);
            let is_text = id.as_ref().is_some_and(|id| id == part) || !is_number;
            fields.entry(column).or_insert_with(|| {
                if is_text { part.into() } else { part.parse().unwrap_or_default() }
            });
        }
        shape.check_columns(table, fields.keys(), node);
        let own: Option<Vec<_>> =
            shape.key.iter().map(|column| value::text(fields.get(column)?)).collect();
        let Some(key) = own.filter(|own| !own.is_empty()).map(|own| own.join("/")).or(named) else {
            node.error("the row has no key", format!("add `id: {table}/KEY`"));
            return None;
        };
        let id = prefix + &key;
        if self.record(&id).or_else(|| world.artifact(&id)).is_some() {
            node.error(
                format!("there is a row `{id}` already"),
                "choose another key, or change that row",
            );
            return None;
        }
        Some(shape.record((id.into(), table.clone()), viewpoint.as_of(), &fields, node.place()))
    }

    /// A record as in a world's files. As in a reaction, its own fields may stand under `fields`.
    fn read_record(
        &self,
        node: Node<'_>,
        world: &UngatedWorld,
        viewpoint: &Viewpoint,
    ) -> Option<Artifact> {
        let (config, written) = (&world.config, node.json());
        if value::depth(&written) > value::MAX_DEPTH {
            node.error(
                format!("the record nests deeper than {} levels", value::MAX_DEPTH),
                "flatten it",
            );
            return None;
        }
        let mut record = JsonRecord::of(written, node.place(), node.problems())?;
        if record.fields.get("fields").is_some_and(Value::is_object)
            && let Some(Value::Object(own)) = record.take("fields")
        {
            record.fields.extend(own);
        }
        let has_time = |name: &String| {
            ["timestamp", "created_at", "date"].iter().any(|key| same_key(name, key))
        };
        let created = match record.fields.keys().any(has_time) {
            true => record.take_time(config.timezone, &["created_at", "date"]),
            false => Some(viewpoint.as_of()),
        };
        let id = record.take_id(None);
        let name = record.need_text("subsystem", None, "add `subsystem: …` here")?;
        let subsystem = world.subsystem(&name).or_else(|| {
            record.error(
                format!("there is no subsystem `{name}`"),
                did_you_mean(&name, world.subsystems()),
            )
        })?;
        let id = id?;
        if self.record(&id).or_else(|| world.artifact(&id)).is_some() {
            let hint = format!(
                "choose another, or change that record with {{artifact: {}, fields: …}}",
                json!(id)
            );
            return record.error(format!("the id `{id}` is a duplicate"), hint);
        }

        // No event references it, so its participants are those whom it names.
        let parties = RECIPIENT_FIELDS.iter().chain(&SENDER_FIELDS);
        let parties = value::texts(parties.filter_map(|name| record.fields.get(*name)));
        let mut participants: Vec<_> =
            parties.iter().flat_map(|text| config.policy.members(text)).flatten().collect();
        if participants.is_empty() {
            participants.push(Member::Actor(viewpoint.actor().clone()));
        }
        let mut artifact = Artifact::read(id.into(), subsystem.clone(), created?, record, config)?;
        if config.subsystems.get(subsystem).is_some_and(|config| config.participants_only) {
            for revision in &mut artifact.revisions {
                revision.visible_to.get_or_insert_with(|| participants.clone());
            }
        }
        Some(artifact)
    }
}

/// A row's id is `TABLE/KEY`, and either may be the mistake.
fn hint_for_missing(id: &str, world: &UngatedWorld) -> String {
    let tables = Vec::from_iter(world.subsystems().filter(|one| world.config.table(one).is_some()));
    match id.split_once('/').filter(|_| !tables.is_empty()) {
        Some((table, key)) if world.config.table(table).is_some() => {
            format!("no row of `{table}` has the primary key `{key}`")
        }
        Some((table, _)) => format!("there is no table `{table}`: {}", did_you_mean(table, tables)),
        None => "name a record of this world".into(),
    }
}

/// The table that a `create` step names, as its subsystem or before the `/` of its id.
fn table_of<'w>(
    create: Node<'_>,
    world: &'w UngatedWorld,
) -> Option<(&'w Subsystem, &'w TableShape)> {
    let written = create.json();
    let name =
        written["subsystem"].as_str().or_else(|| Some(written["id"].as_str()?.split_once('/')?.0));
    let table = world.subsystem(name?)?;
    Some((table, world.config.table(table)?))
}

/// The record that a `create` step with an error was meant to add.
fn intended_record(create: Node<'_>) -> Skipped {
    let written = create.json();
    let id = written.as_object().into_iter().flatten().find(|(key, _)| same_key(key, "id"));
    let id = id.and_then(|(_, id)| value::text(id));
    id.map_or(Skipped::AnyRecord, |id| Skipped::Record(id.trim().into()))
}
