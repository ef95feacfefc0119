//! Reads a task's `turns` and `if_asked`, or its `user`.

use asof_gateway::{Script, Turn, User};
use asof_sim_services::{
    TurnSetup,
    source::{Node, Table},
};
use asof_trace::{Check, MESSAGE_USER};

use super::TaskReader;

const MAX_TURNS: usize = 1000;
const DEFAULT_SIMULATED_TURNS: usize = 20;

/// The task's turns, before their checks can be read.
pub(super) struct WrittenTurns<'a>(Vec<Table<'a>>);

impl<'a> WrittenTurns<'a> {
    pub(super) fn of(task: &Table<'a>) -> Self {
        let mut turns = task.items("turns");
        if let Some(node) = task.get("turns").filter(|_| !(1..=MAX_TURNS).contains(&turns.len())) {
            let hint =
                format!("give from 1 to {MAX_TURNS}, each with what the user says under `say`");
            node.error(format!("there are {} turns", turns.len()), hint);
            turns.clear();
        }
        let keys = ["say", "reply", "expect", "after", "setup"];
        Self(turns.into_iter().map(|turn| turn.table(&keys)).collect())
    }

    pub(super) fn setups(&self) -> Vec<Vec<Node<'a>>> {
        self.0.iter().map(|turn| turn.items("setup")).collect()
    }
}

impl TaskReader<'_> {
    /// The task's user, if it has one. The turns' checks are added to `expect`.
    pub(super) fn user(
        &self,
        task: &Table<'_>,
        WrittenTurns(turns): &WrittenTurns<'_>,
        setups: Vec<TurnSetup>,
        expect: &mut Vec<Check>,
    ) -> Option<User> {
        if let Some(node) = task.get("if_asked").filter(|_| task.get("turns").is_none()) {
            node.error("`if_asked` needs `turns`", "add the user's first turn");
        }
        let node = task.get("user").or(task.get("turns"))?;
        if !self.catalog.can_talk() {
            let message = format!("this world has a tool `{MESSAGE_USER}` of its own");
            node.error(message, "rename it: a task with a user needs that name");
        }
        if task.get("user").is_some() {
            task.get("turns")
                .inspect(|turns| turns.error("the task has two users", "keep `turns` or `user`"));
            return self.simulated_user(node);
        }
        let mut script = Script::default();
        for ((table, setup), turn) in turns.iter().zip(setups).zip(1..) {
            let reply = table.get("reply").and_then(Node::matcher);
            let checks = reply.map(|matcher| Check::Reply { matcher }).into_iter();
            let checks = checks.chain(self.checks(table));
            expect.extend(checks.map(|one| one.wrapped(&|check| Check::InTurn { turn, check })));
            script.turns.push(Turn {
                say: table.need("say").and_then(Node::text).unwrap_or_default(),
                after: table.get("after").and_then(Node::duration).unwrap_or_default(),
                setup,
                new_tools: Vec::new(),
            });
        }
        let answer = |node: Node<'_>| {
            let table = node.table(&["if", "say"]);
            table.need("if").and_then(Node::matcher).zip(table.need("say").and_then(Node::text))
        };
        script.if_asked = task.items("if_asked").into_iter().filter_map(answer).collect();
        Some(User::Scripted(script.into()))
    }

    fn simulated_user(&self, node: Node<'_>) -> Option<User> {
        let table = node.table(&["model", "goal", "max_turns", "provider"]);
        let [model, goal] = ["model", "goal"].map(|key| table.need(key).and_then(Node::text));
        let max_turns =
            table.get("max_turns").and_then(Node::count).unwrap_or(DEFAULT_SIMULATED_TURNS);
        if !(1..=MAX_TURNS).contains(&max_turns) {
            node.error(
                format!("`max_turns` is {max_turns}"),
                format!("give from 1 to {MAX_TURNS}"),
            );
        }
        let player =
            self.catalog.user_models()?.user(table.text("provider").as_deref(), model?, goal?);
        let player = player.map_err(|hint| node.error("there is no such `provider`", hint)).ok()?;
        Some(User::Simulated { player, max_turns })
    }
}
