//! The tasks that an environment lists.

use std::collections::BTreeSet;

use asof_data::text::short_digest;
use asof_gateway::{
    ANSWER_TEXT, Catalog, ENVIRONMENT_ACTOR, Environment, ListedTask, ListedTurn, Script,
    TaskListing, ToolList, Turn, User,
};
use asof_policies::Instant;
use asof_sim_services::{
    Behaviour, Param, ParamType, Params, UngatedWorld,
    source::{CONFIG, Place, Problems},
};
use asof_trace::{Check, Track};
use serde_json::{Map, json};

use crate::{SolutionCall, Task, TaskConfig};

/// Where the clock starts for a task that does not say: 2025-01-01T00:00:00Z.
const DEFAULT_AS_OF_MICROS: i64 = 1_735_689_600_000_000;

/// An environment's user who has not left by then is stopped.
const MAX_SIMULATED_TURNS: usize = 200;

/// They are not proven when a world is loaded: a benchmark is run as it is, and a result says if its task is weak.
pub(crate) fn listed_tasks(
    environment: &dyn Environment,
    world: &UngatedWorld,
    config: &TaskConfig,
    catalog: &Catalog,
    problems: &Problems,
) -> Vec<Task> {
    let (TaskListing { version, instructions, tasks }, place) =
        (environment.listing(), Place::file(CONFIG));
    let mut ids = BTreeSet::new();
    let mut key = config.key(Track::Authored, Map::new(), Vec::new());
    key.expect.push(Check::Environment { version: version.clone() });
    let text = Param::optional(ANSWER_TEXT, ParamType::String, "Your final reply to the user.");
    let task = |listed: &ListedTask| {
        if listed.id.is_empty() || !ids.insert(listed.id.clone()) {
            let message = format!("the environment's task id `{}` is empty or taken", listed.id);
            problems.error(&place, message, "give each task its own id");
        }
        let as_of = listed.as_of.unwrap_or(Instant::from_micros(DEFAULT_AS_OF_MICROS));
        let tools = listed.tools.as_ref().map(|names| {
            let list = ToolList::of(names.iter().cloned().chain(["wait".into()]), &place);
            catalog.check_list(&list, problems);
            list
        });
        let user = user(listed, environment);
        if (listed.user && !listed.turns.is_empty()) || (user.is_some() && !catalog.can_talk()) {
            let hint = "give it only one of `turns`, `user` and a tool `message_user` of your own";
            problems.error(&place, format!("the task `{}` has two users", listed.id), hint);
        }
        let brought = listed.turns.iter().flat_map(|turn| turn.new_tools.iter().cloned());
        catalog.check_list(&ToolList::of(brought, &place), problems);
        let mut key = key.clone();
        // With a user of its own, its grader says whether the conversation was finished.
        key.expect.extend((!listed.turns.is_empty()).then_some(Check::Conversation));
        Some(Task {
            id: listed.id.clone(),
            prompt: match instructions.is_empty() {
                true => listed.prompt.clone(),
                false => format!("{instructions}\n\n{}", listed.prompt),
            },
            viewpoint: world.config.policy.viewpoint(ENVIRONMENT_ACTOR, as_of)?,
            real_clock: false,
            question: None,
            about: None,
            answer: Params(vec![text.clone()]),
            key,
            user,
            setup: Default::default(),
            behaviour: Behaviour::default(),
            tools,
            max_calls: None,
            solution: solution(listed),
            idle_passes: false,
            flaws: Vec::new(),
            place: None,
            source: json!([version, short_digest(&json!(instructions)), listed]),
        })
    };
    tasks.iter().filter_map(task).collect()
}

fn user(listed: &ListedTask, environment: &dyn Environment) -> Option<User> {
    let turn = |ListedTurn { say, new_tools }: &ListedTurn| Turn {
        say: say.clone(),
        new_tools: new_tools.clone(),
        ..Turn::default()
    };
    let turns = Vec::from_iter(listed.turns.iter().map(turn));
    match listed.user {
        true => {
            Some(User::Simulated { player: environment.user(), max_turns: MAX_SIMULATED_TURNS })
        }
        false if turns.is_empty() => None,
        false => Some(User::Scripted(Script { turns, if_asked: Vec::new() }.into())),
    }
}

/// The reference calls, and then its answer.
fn solution(listed: &ListedTask) -> Vec<SolutionCall> {
    let Some(calls) = &listed.solution else { return Vec::new() };
    let submit =
        SolutionCall::new("submit_answer", json!({"answer": {ANSWER_TEXT: listed.answer}}));
    let calls = calls.iter().map(|call| SolutionCall::new(&call.tool, json!(call.arguments)));
    calls.chain([submit]).collect()
}
