//! `--replay`.

use super::{provider::*, *};

const IDS: [&str; 2] =
    ["0b9d6e1c-58f4-4c1e-9d53-2f0a6a1b7c11", "7c1f0d2e-aaaa-4bbb-8ccc-1234567890ab"];

/// Plays a run against a model that repeats what it is told, and gives a server that replays it.
fn recorded(world: &World, play: impl Fn(&Run<'_>)) -> Server {
    let provider =
        Provider::start(|number, asked, to| match asked["messages"][0]["content"].text() {
            "flaky" if number == 0 => send(to, 500, &json!({})),
            text => send(to, 200, &says(&format!("{number}: {}", text.replace("password", "pw")))),
        });
    let server = serve(world, &provider);
    let run = server.start("t");
    play(&run);
    run.finish();
    server.stop();
    towards(world.asof("serve"), "http://127.0.0.1:9")
        .args(["--replay", &world.beside("store.db")])
        .listen()
}

fn heard(run: &Run<'_>, text: &str) -> String {
    ask(run, text).ok()["choices"][0]["message"]["content"].text().to_owned()
}

fn first_trial(server: &Server) -> Run<'_> {
    server.open(json!({"task_id": "t", "trial": 0}))
}

#[test]
fn requests_match_in_any_order_each_once_with_their_ids_and_times_paired() {
    let world = World::new("model: {}")
        .tasks("- {id: t, as_of: 2026-03-02T12:00:00Z, prompt: Help., answer: {done: true}}");
    let server = recorded(&world, |run| {
        for text in [&format!("{} at 2026-03-02T12:00:01Z", IDS[0]), "b", "b"] {
            heard(run, text);
        }
    });
    let run = first_trial(&server);
    assert_eq!([heard(&run, "b"), heard(&run, "b")], ["1: b", "2: b"]);
    let text = format!("{} at 2026-03-02T12:00:02Z", IDS[1]);
    assert_eq!(heard(&run, &text), format!("0: {text}"));
    assert_eq!(run.peek().ok()["usage"]["input_tokens"], 300);
    assert_eq!(ask(&run, "b").status, 400);
    assert!(found(&run.finish(), "harness_error").contains("3 requests, and none is left"));
    let replayed = Vec::from_iter(model_entries(&run).iter().map(|one| one["replayed"] == true));
    assert_eq!(replayed, [true, true, true, false]);

    let run = first_trial(&server);
    ask(&run, &format!("{} at 2026-03-01T12:00:01Z", IDS[0]));
    let cause = found(&run.finish(), "harness_error");
    assert!(
        cause.contains("2026-03-02T12:00:01Z where this run has 2026-03-01T12:00:01Z"),
        "{cause}"
    );
}

#[test]
fn an_edited_prompt_or_a_missing_trial_is_an_error_that_says_why() {
    let world = world("model: {}");
    let server = recorded(&world, |run| drop(heard(run, "Be brief.")));
    let run = first_trial(&server);
    ask(&run, "Be kind.");
    let result = run.finish();
    assert_eq!(result["label"], "error");
    assert!(
        found(&result, "harness_error").ends_with(
            "at /messages/0/content it has \"Be brief.\", and this run has \"Be kind.\""
        ),
        "{result}"
    );
    let run = server.open(json!({"task_id": "t", "trial": 5}));
    ask(&run, "Be brief.");
    assert!(found(&run.finish(), "harness_error").contains("no trial 5 of the task `t`"));
}

#[test]
fn an_outage_that_was_made_good_is_skipped_and_a_redacted_value_still_tells_requests_apart() {
    let world = world("model: {}");
    let secret = |value: &str| json!({"model": "m", "messages": [{"role": "user", "content": "hi"}, {"role": "user", "content": format!("{{\"password\": \"{value}\"}}")}]});
    let server = recorded(&world, |run| {
        assert_eq!([ask(run, "flaky").status, ask(run, "flaky").status], [500, 200]);
        run.post(CHAT, secret("hunter2hunter2").to_string()).ok();
        assert!(!model_entries(run)[2].to_string().contains("hunter2"));
    });
    let run = first_trial(&server);
    assert_eq!(heard(&run, "flaky"), "1: flaky");
    run.post(CHAT, secret("hunter2hunter2").to_string()).ok();
    assert_eq!(first_trial(&server).post(CHAT, secret("something-else").to_string()).status, 400);
}
