//! An environment's turns, and the user whom it plays.

use asof_tests::{Expect, World, json};

use super::messages;

const CODE: &str = r#"
from asof.environments import Call, Environment, Grade, State, Task, Tool, Turn

class Desk(State):
    def call(self, call, now):
        return "ok"

    def reply_as_user(self, text, now):
        if text == "crash":
            raise KeyError("no such line")
        return None if text == "bye" else f"you said {text!r}"

    def grade(self, steps, answer):
        told = " ".join(f"{step.turn}:{step.arguments.get('text', step.tool)}" for step in steps)
        return Grade("2:stamp" in told or "bye" in told, told)

class Desks(Environment):
    def tools(self):
        return [Tool(name, name, {}, writes=True) for name in ("file", "stamp")]

    def tasks(self):
        talk = Call("message_user", {"text": "done"})
        turns = [Turn("File it."), Turn("Stamp it.", new_tools=["stamp"])]
        return [
            Task("scripted", "Work.", [talk, Call("file"), talk, Call("stamp"), talk], turns=turns),
            Task("simulated", "Talk.", user=True),
        ]

    def open(self, task_id):
        return Desk()
"#;

fn world() -> World {
    let config = "environment: {python: desk.py}\ndelays: {default: {commit: 1h}}";
    World::new(config).file("desk.py", CODE)
}

#[test]
fn a_turn_brings_its_tools_and_a_step_keeps_the_turn_of_its_call_however_late_it_commits() {
    let world = world();
    assert_eq!(world.asof("run").arg("--solutions").json()["summary"]["pass"], 1);
    let server = world.serve(&[]);
    let run = server.start("scripted");
    let offers_stamp = || run.get("/tools").ok()["tools"].each("name").contains(&"stamp");
    run.say("");
    assert!(!offers_stamp());
    run.call("stamp", json!({})).ok();
    assert_eq!(run.say("a"), json!({"text": "Stamp it.", "new_tools": ["stamp"]}));
    assert!(offers_stamp());
    run.say("b");
    assert!(messages(&run.finish())[0].ends_with(": 0: 1:a 2:b 1:stamp"));
}

#[test]
fn its_user_leaves_is_stopped_at_the_limit_or_fails_at_no_cost_to_the_agent() {
    let world = world();
    let server = world.serve(&[]);
    let run = server.start("simulated");
    assert_eq!(run.say("hi"), json!({"text": "you said 'hi'"}));
    assert_eq!(run.say("bye"), json!({"ended": true}));
    assert_eq!(run.finish()["label"], "pass");

    let run = server.start("simulated");
    assert_eq!(run.call("message_user", json!({"text": "crash"})).code(), "internal");
    assert_eq!(run.finish()["label"], "error");

    let run = server.start("simulated");
    assert_eq!(
        std::iter::repeat_with(|| run.say("more")).position(|one| one["ended"] == true),
        Some(200)
    );
    let result = run.finish();
    assert_eq!(result["label"], "fail");
    assert!(messages(&result).contains(&"the user was stopped at the limit of 200 turns"));
}
