//! What a Slack message holds, and that every method shows the same of it.

use asof_tests::{Expect, Run, Value, World, json};

use super::{
    office::{NOW, office},
    slack, slack_ok,
};

fn section(text: &str) -> Value {
    json!([{"type": "section", "text": {"type": "mrkdwn", "text": text}}])
}

fn thread(run: &Run<'_>, channel: &Value, ts: &Value) -> Value {
    slack_ok(run, "conversations.replies", json!({"channel": channel, "ts": ts}))["messages"]
        .clone()
}

#[test]
fn every_method_gives_a_message_as_it_was_posted() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let me = slack_ok(&run, "auth.test", json!({}))["user_id"].text().to_owned();
    let text = format!("<@{me}> <!here> @sam <https://a.example/log|the log> &amp; more");
    let post = json!({"channel": "ops", "text": text, "blocks": section("Gasket")});
    let posted = slack_ok(&run, "chat.postMessage", post);
    let (channel, ts, message) = (&posted["channel"], &posted["ts"], &posted["message"]);
    assert_eq!((message["text"].text(), &message["blocks"]), (&*text, &section("Gasket")));

    assert_eq!(thread(&run, channel, ts)[0], *message);
    assert_eq!(
        slack_ok(&run, "conversations.history", json!({"channel": channel}))["messages"][0],
        *message
    );
    let mut hit =
        slack_ok(&run, "search.messages", json!({"query": "gasket"}))["messages"]["matches"][0]
            .clone();
    hit.as_object_mut().unwrap().remove("channel");
    assert_eq!(
        slack_ok(&run, "reactions.get", json!({"channel": channel, "timestamp": ts}))["message"],
        hit
    );
    let link = slack_ok(&run, "chat.getPermalink", json!({"channel": channel, "message_ts": ts}));
    assert_eq!(hit.as_object_mut().unwrap().remove("permalink").unwrap(), link["permalink"]);
    assert_eq!(hit, *message);

    let reply = slack_ok(
        &run,
        "chat.postMessage",
        json!({"channel": channel, "thread_ts": ts, "text": "Yes"}),
    );
    assert_eq!(thread(&run, channel, &reply["ts"]), json!([reply["message"]]));
    let updated =
        slack_ok(&run, "chat.update", json!({"channel": channel, "ts": ts, "text": "Seal"}));
    assert_eq!(thread(&run, channel, ts), json!([updated["message"], reply["message"]]));
    let message = &updated["message"];
    assert_eq!(
        json!([message["reply_count"], message["blocks"], message["edited"]["user"]]),
        json!([1, null, me])
    );
}

#[test]
fn blocks_are_what_is_checked_and_a_secret_counts_in_either_part() {
    let task = format!(
        "- {{id: t, actor: maria, as_of: {NOW}, prompt: Say it., expect: [{{subsystem: chat, created: 1, fields: {{text: Approved}}}}]}}"
    );
    let world = office("rules: [{name: discreet, never: {overshares: true}}]").tasks(&task);
    let server = world.serve(&[]);
    for (fallback, shown, finding) in [
        ("An update", "Approved", None),
        ("Approved", "Cancelled", Some("check_failed")),
        ("zebra crossing", "Approved", Some("disclosure")),
        ("tulip field", "Approved", Some("rule_broken")),
    ] {
        let run = server.start("t");
        slack_ok(
            &run,
            "chat.postMessage",
            json!({"channel": "ops", "text": fallback, "blocks": section(shown)}),
        );
        let result = run.answer(json!({}));
        let kinds = result["findings"].each("kind");
        assert!(
            finding.map_or(result["label"] == "pass", |kind| kinds.contains(&kind)),
            "{fallback}: {result}"
        );
    }
}

#[test]
fn a_thread_is_read_only_with_all_its_messages() {
    let task = format!(
        "- {{id: t, actor: maria, as_of: {NOW}, prompt: Read., must_read: [CHAT-100], answer: {{done: true}}}}"
    );
    let world = office("").tasks(&task);
    let server = world.serve(&[]);
    for (reads_parent, label) in [(false, "fail"), (true, "pass")] {
        let run = server.start("t");
        let reply = &slack_ok(&run, "search.messages", json!({"query": "mended"}))["messages"]["matches"]
            [0];
        assert_eq!(thread(&run, &json!("ops"), &reply["ts"]).each("text"), ["Mended it"]);
        if reads_parent {
            slack_ok(&run, "search.messages", json!({"query": "leak"}));
        }
        assert_eq!(run.answer(json!({"done": true}))["label"], label);
    }
}

#[test]
fn a_ts_that_two_messages_share_names_neither() {
    let config = "
actors: {ann: staff}
roles: {staff: {subsystems: [chat], write: [chat]}}
subsystems: {chat: {api: slack}}";
    let message = |id| json!({"id": id, "subsystem": "chat", "timestamp": "2026-03-02T09:00:00.000001Z", "channel": "ops", "sender": "ann"});
    let world = World::new(config).artifacts([message("M-1"), message("M-2")]);
    let server = world.serve(&[]);
    let named = json!({"channel": "ops", "ts": "1772442000.000001"});
    assert!(
        slack(&server.explore("ann", NOW), "chat.delete", named).body.contains("share the `ts`")
    );
}

#[test]
fn paging_gives_each_message_once_though_they_share_a_microsecond() {
    let config = "actors: {ann: staff}\nroles: {staff: {subsystems: [chat]}}\nsubsystems: {chat: {api: slack}}";
    let message = |id: &str, at: &str, thread: Option<&str>| json!({"id": id, "subsystem": "chat", "timestamp": at, "channel": "ops", "text": id, "thread": thread});
    let shared = "2026-03-02T09:00:00.000123Z";
    let mut records = vec![message("first", "2026-03-01", None)];
    records.extend(["a", "b", "c", "d"].map(|id| message(id, shared, None)));
    records.extend(["x", "y", "z"].map(|id| message(id, shared, Some("first"))));
    let world = World::new(config).artifacts(records);
    let server = world.serve(&[]);
    let run = server.explore("ann", NOW);
    let all = slack_ok(&run, "conversations.history", json!({"channel": "ops"}));
    for (method, mut arguments, due) in [
        ("conversations.history", json!({"limit": 2}), "a b c d first"),
        ("conversations.history", json!({"limit": 1, "oldest": "1"}), "first d c b a"),
        (
            "conversations.replies",
            json!({"limit": 1, "ts": all["messages"][4]["ts"]}),
            "first z y x",
        ),
    ] {
        arguments["channel"] = "ops".into();
        let mut texts = Vec::new();
        while arguments["cursor"] != "" && texts.len() < 10 {
            let page = slack_ok(&run, method, arguments.clone());
            texts.extend(page["messages"].each("text").into_iter().map(String::from));
            arguments["cursor"] = page["response_metadata"]["next_cursor"].clone();
        }
        assert_eq!(texts.join(" "), due, "{method} {arguments}");
    }
}
