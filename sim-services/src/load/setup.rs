//! Reads a task's `setup`.

use asof_data::{Action, did_you_mean, value};
use asof_policies::{Member, Viewpoint};
use serde_json::{Value, json};

use super::records::JsonRecord;
use crate::{
    Artifact, Setup, UngatedWorld, Withheld,
    id_finder::IdFinder,
    layer::WritePlan,
    secret::SecretIndex,
    service::refuse_reserved,
    source::{Node, Skipped, same_key},
    write::{RECIPIENT_FIELDS, SENDER_FIELDS},
};

impl Setup {
    /// Reads the steps that it can, and reports the rest.
    pub fn read(steps: &[Node<'_>], world: &UngatedWorld, viewpoint: &Viewpoint) -> Self {
        let mut setup = Self::default();
        for node in steps {
            let table = node.table(&["artifact", "fields", "create"]);
            if let Some(create) = table.get("create") {
                if node.entries().len() > 1 {
                    let hint = "write `{create: {id: …, subsystem: …, title: …}}`";
                    node.error("a step with `create` takes no other key", hint);
                }
                match setup.read_record(create, world, viewpoint) {
                    Some(artifact) => setup.create(artifact),
                    None => node.problems().skip(intended_record(create)),
                }
                continue;
            }
            let Some(fields) = table.need("fields") else { continue };
            fields.entries().iter().for_each(|(name, node)| refuse_reserved(name, *node));
            let id = table.need("artifact").and_then(Node::text);
            let Some(Artifact { id, subsystem, .. }) =
                id.and_then(|id| setup.existing(&id, *node, world, viewpoint))
            else {
                continue;
            };
            let plan = WritePlan::unchecked(
                Action::Update,
                subsystem.clone(),
                id.clone(),
                table.fields("fields"),
            );
            setup.update(plan, viewpoint.as_of());
        }
        if let Some(first) = steps.first().filter(|_| setup.records().next().is_some()) {
            let secrets = SecretIndex::of(setup.records())
                .map_err(|cause| first.error(cause, "declare fewer secrets"));
            let ids = IdFinder::new(setup.records().map(|artifact| &*artifact.id));
            setup.indexes = secrets.ok().map(|secrets| (secrets, ids));
        }
        setup
    }

    /// The record that a task names at `node`, if a run of the task starts with it. Else it is reported.
    pub fn existing<'a>(
        &'a self,
        id: &str,
        node: Node<'_>,
        world: &'a UngatedWorld,
        viewpoint: &Viewpoint,
    ) -> Option<&'a Artifact> {
        let Some(artifact) = self.record(id).or_else(|| world.artifact(id)) else {
            node.problems().no_such_record(&node.place(), id, "name a record of this world");
            return None;
        };
        let is_gone = self.view(world, viewpoint).admit(id) == Err(Withheld::Absent);
        if is_gone || artifact.created > viewpoint.as_of() {
            node.error(format!("`{id}` does not exist at the task's `as_of`"), "change `as_of`");
            return None;
        }
        Some(artifact)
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

/// The record that a `create` step with an error was meant to add.
fn intended_record(create: Node<'_>) -> Skipped {
    let written = create.json();
    let id = written.as_object().into_iter().flatten().find(|(key, _)| same_key(key, "id"));
    let id = id.and_then(|(_, id)| value::text(id));
    id.map_or(Skipped::AnyRecord, |id| Skipped::Record(id.trim().into()))
}
