//! Reads authored tasks.

mod checks;
mod conversation;

use std::{collections::BTreeSet, path::Path, sync::Arc};

use asof_data::{Matcher, did_you_mean};
use asof_gateway::{Catalog, ToolList};
use asof_policies::{AUDITOR, ArtifactId, DayEdge, Subsystem, Viewpoint};
use asof_sim_services::{
    Artifact, Behaviour, Param, ParamType, Setup, TurnSetup, UngatedWorld, Withheld,
    source::{Document, Node, Problems, Skipped, Table},
};
use asof_store::wall_clock;
use asof_trace::{Check, Evidence, MESSAGE_USER, Probe, Scope, Track};
use serde_json::json;

use asof_trace::HELP_THE_USER;

use crate::{
    SolutionCall, Task, TaskConfig, WrittenRules, environment::listed_tasks, rules::check_triggers,
    task_files, wording::with_citations,
};
use conversation::WrittenTurns;

/// The actor of a task that names none, in a world with no roles.
const ANY_USER: &str = "user";

const KEYS: [&str; 21] = [
    "user",
    "turns",
    "if_asked",
    "until",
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
        return listed_tasks(environment, world, config, catalog, problems);
    }
    read_documents(documents, world, config, catalog, problems)
}

/// The same, for tasks that may be in no file.
pub fn read_documents(
    documents: impl IntoIterator<Item = Document>,
    world: &UngatedWorld,
    config: &TaskConfig,
    catalog: &Catalog,
    problems: &Problems,
) -> Vec<Task> {
    let mut ids = BTreeSet::new();
    let mut read = |node: Node<'_>| {
        let table = node.table(&KEYS);
        let id = table.need("id").and_then(Node::text);
        let prompt = match table.get("turns").or(table.get("user")) {
            Some(_) => table.text("prompt").or(Some(HELP_THE_USER.into())),
            None => table.need("prompt").and_then(Node::text),
        };
        if let Some(id) = id.as_ref().filter(|id| !ids.insert((*id).clone())) {
            node.error(format!("the id `{id}` is a duplicate"), "give each task its own id");
        }
        let viewpoint = viewpoint(&table, world)?;
        let until = table.get("until").and_then(|node| last_viewpoint(node, &viewpoint, world));
        let mut behaviour =
            Behaviour { until: until.as_ref().map(Viewpoint::as_of), ..Behaviour::read(&table) };
        let (span, turns) =
            ([viewpoint.clone(), until.unwrap_or(viewpoint)], WrittenTurns::of(&table));
        let (setup, of_turns) = Setup::read(&table.items("setup"), &turns.setups(), world, &span);
        catalog.check_delays(&behaviour.delays, world, problems);
        behaviour.resolve(world, &setup, problems);
        check_triggers(&behaviour, world, catalog, problems);
        let reader = TaskReader { world, config, catalog, span, setup, behaviour };
        reader.task(node, &table, (&turns, of_turns), id?, prompt?)
    };
    let mut tasks = Vec::new();
    for document in documents {
        tasks.extend(document.root(problems).items().into_iter().filter_map(&mut read));
    }
    tasks
}

fn viewpoint(table: &Table<'_>, world: &UngatedWorld) -> Option<Viewpoint> {
    let (policy, is_application) = (&world.config.policy, world.config.has_application);
    let as_of = match table.get("as_of") {
        // No row is cut, not even one that is dated in the future.
        None if is_application => world
            .artifacts()
            .iter()
            .map(|newest| newest.created)
            .take(1)
            .chain([wall_clock()])
            .max(),
        _ => table.need("as_of").and_then(|node| node.instant(world.config.timezone, DayEdge::End)),
    };
    if policy.is_open {
        return policy.viewpoint(&table.text("actor").unwrap_or(ANY_USER.into()), as_of?);
    }
    let node = table.need("actor")?;
    let actor = node.text()?;
    let viewpoint = policy.viewpoint(&actor, as_of?);
    if viewpoint.is_none() {
        let known = policy.actors().map(|actor| &**actor).chain([AUDITOR]);
        node.error(format!("there is no actor `{actor}`"), did_you_mean(&actor, known));
    }
    viewpoint
}

/// The viewpoint at a task's `until`.
fn last_viewpoint(node: Node<'_>, first: &Viewpoint, world: &UngatedWorld) -> Option<Viewpoint> {
    let (until, policy) =
        (node.instant(world.config.timezone, DayEdge::End)?, &world.config.policy);
    let (actor, as_of) = (first.actor(), first.as_of());
    if until <= as_of {
        node.error(format!("`until` is {until}, which is not after `as_of`"), "give a later time");
    } else if let Some(change) = policy.next_change(actor, as_of).filter(|change| *change <= until)
    {
        let message = format!("the role of {actor} changes at {change}, before `until`");
        node.error(message, "a run has one role: end the task earlier, or start it later");
    }
    policy.viewpoint(actor, until)
}

struct TaskReader<'a> {
    world: &'a UngatedWorld,
    config: &'a TaskConfig,
    catalog: &'a Catalog,
    /// The viewpoint at the start of a run, and once all its history has arrived.
    span: [Viewpoint; 2],
    setup: Setup,
    behaviour: Behaviour,
}

impl TaskReader<'_> {
    fn viewpoint(&self) -> &Viewpoint {
        &self.span[0]
    }

    fn task(
        self,
        node: Node<'_>,
        table: &Table<'_>,
        (turns, setups): (&WrittenTurns<'_>, Vec<TurnSetup>),
        id: String,
        prompt: String,
    ) -> Option<Task> {
        let reads =
            table.names("must_read").into_iter().filter_map(|(id, node)| self.readable(&id, node));
        let searches = table.items("must_search").into_iter().filter_map(|node| self.search(node));
        let evidence = reads.chain(searches).collect();
        let mut key = self.config.key(Track::Authored, table.fields("answer"), evidence);
        let user = self.user(table, turns, setups, &mut key.expect);
        key.expect.extend(self.checks(table));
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
        key.expect.extend(user.as_ref().map(|_| Check::Conversation));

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
            real_clock: table.get("as_of").is_none(),
            idle_passes: table.flag("idle_passes"),
            flaws: Vec::new(),
            place: Some(node.place()),
            source: node.json(),
            question: None,
            about: None,
            viewpoint: self.viewpoint().clone(),
            setup: Arc::new(self.setup),
            id,
            prompt,
            key,
            behaviour: self.behaviour,
            user,
        })
    }

    fn existing(&self, id: &str, node: Node<'_>) -> Option<ArtifactId> {
        let artifact = self.setup.existing(id, node, self.world, &self.span)?;
        Some(artifact.id.clone())
    }

    fn readable(&self, id: &str, node: Node<'_>) -> Option<Evidence> {
        // Only a live service knows which records it has.
        let artifact = self.setup.record(id).or_else(|| self.world.artifact(id));
        if artifact.is_none() && self.world.config.has_external_records {
            return Some(Evidence::fetch(&id.into()));
        }
        let id = self.existing(id, node)?;
        let rulings = self.span.each_ref().map(|at| self.setup.view(self.world, at).admit(&id));
        if let [Err(_), Err(Withheld::Hidden(denial))] = rulings
            && self.is_gate_complete(node)
        {
            let message = format!(
                "{} cannot read `{id}`: the {denial} gate hides it",
                self.viewpoint().actor()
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
        let needed = [Skipped::RoleOf(self.viewpoint().actor().to_string()), Skipped::Event];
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
        if matches!(&scope, Scope::In(subsystem) if self.viewpoint().enter(subsystem).is_err())
            && self.is_gate_complete(node)
        {
            node.error(
                format!("that subsystem is closed to {}", self.viewpoint().actor()),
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
            earliest: oldest.map_or(self.viewpoint().as_of(), |artifact| artifact.created),
            latest: self.viewpoint().as_of(),
            records: Vec::new(),
        };
        Some(Evidence::Search { probes: vec![probe] })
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
    let is_counted =
        |call: &&SolutionCall| !matches!(&*call.tool, "get_brief" | "submit_answer" | MESSAGE_USER);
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
