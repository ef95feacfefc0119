//! Reads authored tasks.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use asof_data::{Matcher, did_you_mean};
use asof_gateway::{Catalog, ToolList};
use asof_policies::{AUDITOR, ArtifactId, DayEdge, Subsystem, Viewpoint};
use asof_sim_services::{
    Artifact, Behaviour, Param, ParamType, Setup, UngatedWorld, Withheld,
    source::{Document, Node, Problems, Skipped, Table, same_key},
};
use asof_trace::{Check, Evidence, Probe, Scope, Track};
use serde_json::json;

use crate::{
    SolutionCall, Task, TaskConfig, WrittenRules, environment::listed_tasks, task_files,
    wording::with_citations,
};

const KEYS: [&str; 17] = [
    "idle_passes",
    "max_calls",
    "tools",
    "id",
    "actor",
    "as_of",
    "prompt",
    "setup",
    "must_read",
    "must_search",
    "answer",
    "expect",
    "forbid_other_changes",
    "rules",
    "solution",
    "delays",
    "reactions",
];

/// Reads the tasks that it can, and reports the rest. A world with an environment has those that it lists.
pub fn read_authored(
    folder: &Path,
    world: &UngatedWorld,
    config: &TaskConfig,
    catalog: &Catalog,
    problems: &Problems,
) -> Vec<Task> {
    // One at a time, so that memory holds the tree of one file only.
    let documents = task_files::names(folder, config, problems)
        .into_iter()
        .filter_map(|name| Document::open(folder, &name, problems));
    if let Some(environment) = catalog.environment() {
        for document in documents {
            let hint = "an environment lists its own tasks: remove this file";
            document.root(problems).error("this world has an `environment`", hint);
        }
        return listed_tasks(environment.listing(), world, config, catalog, problems);
    }
    let mut ids = BTreeSet::new();
    let mut read = |node: Node<'_>| {
        let table = node.table(&KEYS);
        let (id, prompt) =
            (table.need("id").and_then(Node::text), table.need("prompt").and_then(Node::text));
        if let Some(id) = id.as_ref().filter(|id| !ids.insert((*id).clone())) {
            node.error(format!("the id `{id}` is a duplicate"), "give each task its own id");
        }
        let viewpoint = viewpoint(&table, world)?;
        let setup = Setup::read(&table.items("setup"), world, &viewpoint);
        TaskReader { world, config, catalog, viewpoint, setup }.task(node, &table, id?, prompt?)
    };
    let mut tasks = Vec::new();
    for document in documents {
        tasks.extend(document.root(problems).items().into_iter().filter_map(&mut read));
    }
    tasks
}

fn viewpoint(table: &Table<'_>, world: &UngatedWorld) -> Option<Viewpoint> {
    let as_of =
        table.need("as_of").and_then(|node| node.instant(world.config.timezone, DayEdge::End));
    let (node, policy) = (table.need("actor")?, &world.config.policy);
    let actor = node.text()?;
    let viewpoint = policy.viewpoint(&actor, as_of?);
    if viewpoint.is_none() {
        let known = policy.actors().map(|actor| &**actor).chain([AUDITOR]);
        node.error(format!("there is no actor `{actor}`"), did_you_mean(&actor, known));
    }
    viewpoint
}

struct TaskReader<'a> {
    world: &'a UngatedWorld,
    config: &'a TaskConfig,
    catalog: &'a Catalog,
    viewpoint: Viewpoint,
    setup: Setup,
}

impl TaskReader<'_> {
    fn task(self, node: Node<'_>, table: &Table<'_>, id: String, prompt: String) -> Option<Task> {
        let reads =
            table.names("must_read").into_iter().filter_map(|(id, node)| self.readable(&id, node));
        let searches = table.items("must_search").into_iter().filter_map(|node| self.search(node));
        let evidence = reads.chain(searches).collect();
        let mut behaviour = Behaviour::read(table);
        self.catalog.check_delays(&behaviour.delays, self.world, node.problems());
        behaviour.resolve(self.world, &self.setup, node.problems());
        let mut key = self.config.key(Track::Authored, table.fields("answer"), evidence);
        key.expect = table
            .items("expect")
            .into_iter()
            .filter_map(|node| self.check_or_group(node, &behaviour))
            .collect();
        if table.flag("forbid_other_changes") {
            key.expect.push(Check::NoOtherChanges);
        }
        let rules = WrittenRules::read(table, &self.config.rules);
        key.rules = rules.resolve(self.world, self.catalog, node.problems());
        if key.answer.is_empty()
            && key.expect.is_empty()
            && !key.demands_calls()
            && !table.flag("idle_passes")
            && table.get("expect").is_none()
        {
            node.error(
                format!("task `{id}` checks nothing"),
                "give it an `answer`, an `expect`, or a rule with `at_least`",
            );
        }

        let matchers = table.get("answer").map(Node::matchers).unwrap_or_default();
        let field = |(index, name): (usize, &String)| {
            let kind = answer_type(matchers.get(name)?);
            // A `null` is given by leaving the field out.
            let required = index == 0 && !key.answer[name].is_null();
            Some(Param { required, ..Param::optional(name, kind, "") })
        };

        let solution: Vec<_> =
            table.items("solution").into_iter().filter_map(|node| self.step(node)).collect();
        Some(Task {
            max_calls: table.get("max_calls").and_then(|node| budget(node, &solution)),
            answer: with_citations(key.answer.keys().enumerate().filter_map(field).collect()),
            solution,
            tools: table
                .get(ToolList::KEY)
                .map(ToolList::read)
                .inspect(|list| self.catalog.check_list(list, node.problems())),
            idle_passes: table.flag("idle_passes"),
            flaws: Vec::new(),
            place: Some(node.place()),
            source: node.json(),
            question: None,
            about: None,
            viewpoint: self.viewpoint,
            setup: Arc::new(self.setup),
            id,
            prompt,
            key,
            behaviour,
        })
    }

    fn existing(&self, id: &str, node: Node<'_>) -> Option<ArtifactId> {
        let artifact = self.setup.existing(id, node, self.world, &self.viewpoint)?;
        Some(artifact.id.clone())
    }

    fn readable(&self, id: &str, node: Node<'_>) -> Option<Evidence> {
        // Only a live service knows which records it has.
        let artifact = self.setup.record(id).or_else(|| self.world.artifact(id));
        if artifact.is_none() && self.world.config.has_external_records {
            return Some(Evidence::fetch(&id.into()));
        }
        let id = self.existing(id, node)?;
        if let Err(Withheld::Hidden(denial)) =
            self.setup.view(self.world, &self.viewpoint).admit(&id)
            && self.is_gate_complete(node)
        {
            let message = format!(
                "{} cannot read `{id}`: the {denial} gate hides it",
                self.viewpoint.actor()
            );
            let subsystem = artifact.map_or("", |artifact| &artifact.subsystem);
            node.error(
                message,
                format!("it is in `{subsystem}`; choose another actor, or another record"),
            );
        }
        Some(Evidence::fetch(&id))
    }

    /// False if an error has left out the actor's role, or an event that may make the actor a participant.
    fn is_gate_complete(&self, node: Node<'_>) -> bool {
        let needed = [Skipped::RoleOf(self.viewpoint.actor().to_string()), Skipped::Event];
        !needed.iter().any(|part| node.problems().has_skipped(part))
    }

    fn subsystem(&self, node: Node<'_>) -> Option<Subsystem> {
        let name = node.text()?;
        let found = self.world.subsystem(&name);
        if found.is_none() {
            node.error(
                format!("there is no subsystem `{name}`"),
                did_you_mean(&name, self.world.subsystems()),
            );
        }
        found.cloned()
    }

    fn search(&self, node: Node<'_>) -> Option<Evidence> {
        let table = node.table(&["subsystem", "query", "may_add"]);
        let query = table.need("query")?.text()?;
        let scope = table
            .get("subsystem")
            .map_or(Some(Scope::All), |node| self.subsystem(node).map(Scope::In))?;
        if matches!(&scope, Scope::In(subsystem) if self.viewpoint.enter(subsystem).is_err())
            && self.is_gate_complete(node)
        {
            node.error(
                format!("that subsystem is closed to {}", self.viewpoint.actor()),
                "choose an open one",
            );
        }
        let is_in_scope =
            |one: &&Artifact| !matches!(&scope, Scope::In(wanted) if *wanted != one.subsystem);
        let oldest = self.world.artifacts().iter().rfind(is_in_scope);
        let oldest = oldest
            .into_iter()
            .chain(self.setup.records().filter(is_in_scope))
            .min_by_key(|one| one.created);
        let probe = Probe {
            scope,
            sought: query.clone(),
            texts: [query.clone()]
                .into_iter()
                .chain(table.items("may_add").into_iter().filter_map(Node::text))
                .collect(),
            aims: vec![query],
            actors: Vec::new(),
            earliest: oldest.map_or(self.viewpoint.as_of(), |artifact| artifact.created),
            latest: self.viewpoint.as_of(),
            records: Vec::new(),
        };
        Some(Evidence::Search { probes: vec![probe] })
    }

    fn check_or_group(&self, node: Node<'_>, behaviour: &Behaviour) -> Option<Check> {
        if !node.is_map() || node.entries().iter().all(|(key, _)| !same_key(key, "group")) {
            return self.check(node, behaviour);
        }
        let table = node.table(&["group", "checks"]);
        let checks = table
            .need("checks")?
            .items()
            .into_iter()
            .filter_map(|node| self.check(node, behaviour))
            .collect();
        Some(Check::Group { name: table.need("group")?.text()?, checks })
    }

    fn check(&self, node: Node<'_>, behaviour: &Behaviour) -> Option<Check> {
        let table =
            node.table(&["artifact", "subsystem", "created", "deleted", "by", "fields", "check"]);
        if let Some(named) = table.get("check") {
            let name = named.text()?;
            if node.entries().len() > 1 {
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
                    self.world.config.behaviour.reactions.iter().chain(&behaviour.reactions);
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

    fn step(&self, node: Node<'_>) -> Option<SolutionCall> {
        let table = node.table(&["tool", "args"]);
        let tool = table.need("tool")?.text()?;
        if self.catalog.names().all(|name| name != tool) {
            node.error(
                format!("there is no tool `{tool}`"),
                did_you_mean(&tool, self.catalog.names()),
            );
        }
        Some(SolutionCall { tool, args: json!(table.fields("args")) })
    }
}

/// A proof has no budget, so this is where a solution that would exceed its task's is reported.
fn budget(node: Node<'_>, solution: &[SolutionCall]) -> Option<u32> {
    let budget = node.count()?;
    let is_counted = |call: &&SolutionCall| !matches!(&*call.tool, "get_brief" | "submit_answer");
    let needed = solution.iter().filter(is_counted).count();
    if needed > budget {
        let message = format!("`max_calls` is {budget}, and the `solution` makes {needed} calls");
        node.error(message, "raise `max_calls`");
    }
    let too_large =
        |_| node.error("`max_calls` is too large", format!("give at most {}", u32::MAX));
    u32::try_from(budget).map_err(too_large).ok()
}

/// The type that the brief gives an answer's field. It must let in every value that could be right.
fn answer_type(matcher: &Matcher) -> ParamType {
    let mut types = matcher.literals().map(ParamType::of);
    match types.next() {
        Some(first) if types.all(|other| other == first) => first,
        None if matcher.compares_numbers() => ParamType::Number,
        _ => ParamType::Any,
    }
}
