//! A model plays the user.

use super::{provider::*, *};

const TASK: &str =
    "- {id: t, user: {model: m, goal: Get a refund., max_turns: 2}, idle_passes: true}";

#[test]
fn the_user_talks_until_it_leaves_and_is_replayed_and_costs_the_agent_nothing() {
    let world = World::new("model: {}").tasks(TASK);
    let provider = Provider::saying(vec![says("I want a refund."), says("###STOP###")]);
    let play = |server: &Server| {
        let run = server.start("t");
        assert_eq!(
            [run.say(""), run.say("Done.")],
            [json!({"text": "I want a refund."}), json!({"ended": true})]
        );
        let result = run.finish();
        assert_eq!((&result["label"], &result["usage"]), (&json!("pass"), &Value::Null));
        assert!(model_entries(&run).iter().all(|entry| entry["by_user"] == true));
    };
    let server = serve(&world, &provider);
    play(&server);
    server.stop();
    let asked: Value = serde_json::from_slice(&provider.seen()[1].1).unwrap();
    assert_eq!(asked["messages"].each("role"), ["system", "user", "assistant", "user"]);
    assert!(asked["messages"][0]["content"].text().ends_with("Get a refund."));
    play(
        &towards(world.asof("serve"), "http://127.0.0.1:9")
            .args(["--replay", &world.beside("store.db")])
            .listen(),
    );
}

#[test]
fn a_user_who_never_stops_meets_the_limit_and_one_who_fails_is_an_error() {
    let world = World::new("model: {}").tasks(TASK);
    let provider = Provider::saying(vec![says("And another thing.")]);
    let server = serve(&world, &provider);
    let run = server.start("t");
    assert_eq!(["", "OK.", "OK."].map(|text| run.say(text)["ended"] == true), [false, false, true]);
    assert!(found(&run.finish(), "budget_exhausted").contains("limit of 2 turns"));

    let provider = Provider::start(|_, _, to| send(to, 401, &json!({"error": {"message": "No."}})));
    let server = serve(&world, &provider);
    let run = server.start("t");
    assert_eq!(run.call("message_user", json!({})).code(), "internal");
    assert!(
        found(&run.finish(), "harness_error").contains("the user's model failed: answered 401")
    );
}
