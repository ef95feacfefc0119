//! The Slack methods, over plain HTTP.

use asof_tests::{Expect, Request, Run, Value, World, json};

use super::{
    office::{NOW, office},
    slack, slack_ok,
};

fn texts(run: &Run<'_>, method: &str, arguments: Value) -> Vec<String> {
    let body = slack_ok(run, method, arguments);
    let messages = body["messages"].get("matches").unwrap_or(&body["messages"]);
    messages.each("text").into_iter().map(Into::into).collect()
}

fn user(run: &Run<'_>, name: &str) -> Value {
    slack_ok(run, "users.list", json!({}))["members"]
        .items()
        .iter()
        .find(|u| u["name"] == name)
        .unwrap()["id"]
        .clone()
}

#[test]
fn conversations_and_users_are_those_that_the_run_sees() {
    let world = office("");
    let server = world.serve(&[]);
    let listed = |actor, types: &str| {
        let body =
            slack_ok(&server.explore(actor, NOW), "conversations.list", json!({"types": types}));
        let mut names = Vec::from_iter(
            body["channels"].items().iter().map(|c| c["name"].as_str().unwrap_or("im")),
        );
        names.sort_unstable();
        names.join(" ")
    };
    assert_eq!(listed("maria", ""), "general ops");
    assert_eq!(listed("maria", "private_channel,im"), "im leads");
    assert_eq!(listed("ines", "private_channel"), "board leads");
    assert_eq!(listed("sam", "private_channel,im,mpim"), "");

    let run = server.explore("maria", NOW);
    let users = slack_ok(&run, "users.list", json!({}));
    assert_eq!(users["members"].items().len(), 5, "Noor has not joined yet");
    assert_eq!(slack_ok(&run, "auth.test", json!({}))["user_id"], user(&run, "maria"));
    let members = |channel: &str| {
        slack_ok(&run, "conversations.members", json!({"channel": channel}))["members"].clone()
    };
    assert_eq!(members("ops").items().len(), 4, "Hanne does not read the chat");
    assert!(
        members("leads").items().len() == 2
            && members("leads").items().contains(&user(&run, "ines"))
    );
}

#[test]
fn history_is_bounded_by_oldest_and_latest() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let all =
        slack_ok(&run, "conversations.history", json!({"channel": "ops"}))["messages"].clone();
    assert_eq!(all.each("text")[..3], ["A leak in pump 3 &amp; 4", "Reading 45", "Reading 44"]);
    assert_eq!((&all[0]["reply_count"], &all[0]["thread_ts"]), (&json!(1), &all[0]["ts"]));
    let between = |inclusive: bool| {
        let bounds = json!({"channel": "ops", "oldest": all[3]["ts"], "latest": all[1]["ts"], "inclusive": inclusive});
        texts(&run, "conversations.history", bounds)
    };
    assert_eq!(between(false), ["Reading 44"]);
    assert_eq!(between(true), ["Reading 45", "Reading 44", "Reading 43"]);
    let mut onwards = json!({"channel": "ops", "oldest": all[4]["ts"], "limit": 2});
    let first = slack_ok(&run, "conversations.history", onwards.clone());
    assert_eq!(first["messages"].each("text"), ["Reading 44", "Reading 43"]);
    onwards["cursor"] = first["response_metadata"]["next_cursor"].clone();
    let second = slack_ok(&run, "conversations.history", onwards);
    assert_eq!(
        (&second["messages"], &second["has_more"]),
        (&json!([all[0], all[1]]), &json!(false))
    );
    let by_query = run.get("/slack/api/conversations.history?channel=%23ops&limit=1&oldest=0").ok();
    assert_eq!((&by_query["messages"], &by_query["has_more"]), (&json!([all[0]]), &json!(true)));
}

#[test]
fn a_search_takes_modifiers() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let from_sam = format!("from:<@{}>", user(&run, "sam").text());
    for (query, expected) in [
        ("mended", &["Mended it"][..]),
        (&from_sam, &["Mended it"]),
        ("in:#general", &["Cake at noon"]),
        ("in:@ines", &["Got a minute? The code is tulip field"]),
        ("in:board", &[]),
        ("from:@ines after:2026-03-03 before:2026-03-06", &["Budget talk", "Cake at noon"]),
        ("on:2026-03-03 -pump", &["Mended it"]),
        ("\"reading 7\"", &["Reading 7"]),
        ("budg*", &["Budget talk"]),
        ("news", &[]),
    ] {
        assert_eq!(texts(&run, "search.messages", json!({"query": query})), expected, "{query}");
    }
    let direct =
        &slack_ok(&run, "search.messages", json!({"query": "tulip"}))["messages"]["matches"][0];
    assert_eq!((direct["type"].text(), &direct["channel"]["name"]), ("im", &user(&run, "ines")));
    let page = slack_ok(
        &run,
        "search.messages",
        json!({"query": "reading", "page": 3, "sort_dir": "asc"}),
    );
    assert_eq!(
        page["messages"]["paging"],
        json!({"count": 20, "total": 45, "page": 3, "pages": 3})
    );
    assert_eq!(page["messages"]["matches"][0]["text"], "Reading 41");
}

#[test]
fn a_write_is_read_back_by_its_ts_at_once_and_listed_once_committed() {
    let world = office("delays: {chat_post: {commit: 1h}}");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let post = |text: &str| {
        slack_ok(&run, "chat.postMessage", json!({"channel": "general", "text": text}))
    };
    let (first, second) = (post("1 < 2"), post("Oops"));
    let named = |posted: &Value| json!({"channel": posted["channel"], "ts": posted["ts"]});
    let reply = |text: &str| {
        slack_ok(
            &run,
            "chat.postMessage",
            json!({"channel": "general", "thread_ts": first["ts"], "text": text}),
        )
    };
    let (wrong, mut right) = (reply("Wrong"), named(&reply("Rihgt")));
    slack_ok(&run, "chat.delete", named(&second));
    slack_ok(&run, "chat.delete", named(&wrong));
    right["text"] = "Right".into();
    slack_ok(&run, "chat.update", right);
    let reaction = json!({"channel": "general", "timestamp": first["ts"], "name": "+1"});
    slack_ok(&run, "reactions.add", reaction.clone());
    assert_eq!(slack(&run, "reactions.add", reaction.clone()).json["error"], "already_reacted");

    let thread = slack_ok(&run, "conversations.replies", named(&first));
    assert_eq!(thread["messages"].each("text"), ["1 &lt; 2", "Right"]);
    assert_eq!(thread["messages"][0]["reactions"][0]["count"], 1);
    assert_eq!(run.fetch("asof-1").code(), "not_found");
    assert_eq!(
        texts(&run, "conversations.history", json!({"channel": "general"})),
        ["Cake at noon"]
    );
    assert_eq!(
        texts(&run, "conversations.history", json!({"channel": "general"})),
        ["1 &lt; 2", "Cake at noon"]
    );
    assert_eq!(slack_ok(&run, "conversations.replies", named(&first)), thread);
    slack_ok(&run, "reactions.remove", reaction);
    let stored = run.fetch("asof-1").ok()["artifact"].clone();
    assert_eq!((stored["text"].text(), stored.get("reactions")), ("1 < 2", None));
}

#[test]
fn a_post_in_a_private_conversation_stays_private() {
    let world = office("");
    let server = world.serve(&["--isolation", "shared"]);
    let run = server.explore("maria", NOW);
    let users = format!("{},{}", user(&run, "sam").text(), user(&run, "ines").text());
    let group =
        slack_ok(&run, "conversations.open", json!({"users": users}))["channel"]["id"].clone();
    for (channel, text) in
        [(json!("leads"), "hush leads"), (user(&run, "sam"), "hush pair"), (group, "hush group")]
    {
        slack_ok(&run, "chat.postMessage", json!({"channel": channel, "text": text}));
    }
    let seen =
        |actor| texts(&server.explore(actor, NOW), "search.messages", json!({"query": "hush"}));
    assert_eq!(seen("ines"), ["hush group", "hush leads"]);
    assert_eq!(seen("sam"), ["hush group", "hush pair"]);
    assert_eq!(seen("lars"), [""; 0]);
}

#[test]
fn refusals_and_faults_take_slacks_form() {
    let world = office(
        "delays: {slack.users.list: {faults: {rate_limited: 1}}, slack.users.info: {faults: {unavailable: 1}}}",
    );
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let theirs = slack_ok(&run, "conversations.history", json!({"channel": "general"}))["messages"]
        [0]["ts"]
        .clone();
    for (method, arguments, error) in [
        ("conversations.history", json!({"channel": "board"}), "channel_not_found"),
        ("conversations.history", json!({"channel": "ops", "cursor": "x"}), "invalid_cursor"),
        ("conversations.history", json!({"channel": "ops", "latest": "soon"}), "invalid_ts_latest"),
        ("conversations.history", json!({"channel": "ops", "limit": "many"}), "invalid_arguments"),
        ("conversations.replies", json!({"channel": "ops", "ts": theirs}), "thread_not_found"),
        ("conversations.list", json!({"types": "all"}), "invalid_types"),
        ("chat.postMessage", json!({"channel": "nowhere", "text": "x"}), "channel_not_found"),
        ("chat.postMessage", json!({"channel": "ops"}), "no_text"),
        ("chat.postMessage", json!({"channel": "ops", "text": "x".repeat(40_001)}), "msg_too_long"),
        (
            "chat.postMessage",
            json!({"channel": "ops", "text": "x".repeat(2 << 20)}),
            "invalid_arguments",
        ),
        (
            "chat.update",
            json!({"channel": "general", "ts": theirs, "text": "x"}),
            "cant_update_message",
        ),
        ("chat.delete", json!({"channel": "general", "ts": theirs}), "cant_delete_message"),
        ("search.messages", json!({}), "no_query"),
        ("search.messages", json!({"query": "???"}), "no_query"),
        (
            "chat.postMessage",
            json!({"channel": "general", "thread_ts": theirs, "text": "x", "reply_broadcast": true}),
            "invalid_arguments",
        ),
        ("search.messages", json!({"query": "has:link"}), "invalid_arguments"),
        ("files.list", json!({}), "unknown_method"),
        ("auth.test", json!([1]), "invalid_arguments"),
    ] {
        let body = slack(&run, method, arguments).ok();
        assert_eq!((&body["ok"], body["error"].text()), (&json!(false), error), "{method}");
    }
    let limited = slack(&run, "users.list", json!({}));
    assert_eq!((limited.status, limited.json["error"].text()), (429, "ratelimited"));
    assert_eq!(limited.headers["retry-after"], "1");
    assert_eq!(slack(&run, "users.info", json!({})).status, 503);

    let form = Request::of(
        "POST",
        &format!("{}/slack/api/api.test", run.url),
        "token=xoxb-12345678&a=b+c",
    );
    assert_eq!(form.send().ok()["args"], json!({"a": "b c"}));
    assert!(!json!(run.calls()).to_string().contains("xoxb"));
    run.finish();
    assert_eq!(slack(&run, "auth.test", json!({})).ok()["error"], "token_revoked");
    assert_eq!(
        Request::get(&format!("{}0/slack/api/auth.test", run.url)).send().code(),
        "not_found"
    );
}

#[test]
fn rich_text_is_one_line_whose_mentions_can_be_searched() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let sam = user(&run, "sam");
    let spans = json!([
        {"type": "text", "text": "Ask "},
        {"type": "user", "user_id": sam},
        {"type": "text", "text": " about se"},
        {"type": "text", "text": "als", "style": {"bold": true}},
    ]);
    let blocks = json!([{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": spans}]}]);
    slack_ok(&run, "chat.postMessage", json!({"channel": "ops", "blocks": blocks}));
    let query = format!("<@{}> seals", sam.text());
    assert_eq!(
        texts(&run, "search.messages", json!({"query": query})),
        [format!("Ask <@{}> about seals", sam.text())]
    );
}

#[test]
fn whoever_left_a_private_channel_neither_posts_nor_reads_there() {
    let config = "
actors: {maria: staff, sam: staff}
roles: {staff: {subsystems: [chat], write: [chat]}}
subsystems: {chat: {api: slack}}";
    let world = World::new(config).artifacts([json!({
        "id": "CHAT-1", "subsystem": "chat", "timestamp": "2026-03-02", "channel": "leads", "sender": "sam",
        "subtype": "channel_leave", "text": "@sam has left", "visible_to": ["maria", "sam"],
    })]);
    let server = world.serve(&["--isolation", "shared"]);
    let (maria, sam) = (server.explore("maria", NOW), server.explore("sam", NOW));
    let post = json!({"channel": "leads", "text": "Now that he is gone"});
    assert_eq!(slack(&sam, "chat.postMessage", post.clone()).ok()["error"], "not_in_channel");
    assert_eq!(slack_ok(&sam, "conversations.info", post.clone())["channel"]["is_member"], false);
    slack_ok(&maria, "chat.postMessage", post.clone());
    assert_eq!(texts(&maria, "conversations.history", post.clone()).len(), 2);
    assert_eq!(
        texts(&sam, "conversations.history", post),
        [format!("<@{}> has left", user(&sam, "sam").text())]
    );
}
