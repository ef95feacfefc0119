//! A Slack export. Its messages are posted from 09:00 on, and edited at 11:00.

use asof_tests::{Expect, Scratch, Server, Value, asof, json};

use super::{fixture, import, seen, serve, snapshot};

const EARLY: &str = "2026-03-02T09:30:00Z";
const LATE: &str = "2026-03-02T13:00:00Z";

fn served() -> (Scratch, Server) {
    let scratch = Scratch::new();
    import("slack", &fixture("slack"), &scratch).succeeds().says(&["are left out: stray"]);
    let server = serve(&scratch);
    (scratch, server)
}

#[test]
fn a_private_conversation_is_seen_whole_by_its_members_of_the_time() {
    let (_scratch, server) = served();
    let readers_at = |at, id| {
        let reads = |actor: &&str| !seen(&server, actor, at, id).is_null();
        ["maria", "sam", "noor", "lars"].into_iter().filter(reads).collect::<Vec<_>>()
    };
    let readers = |id| readers_at(LATE, id);
    assert_eq!(readers("C01-1772442000.000100"), ["maria", "sam", "noor", "lars"]);
    assert_eq!(readers("D01-1772442000.000400"), ["maria", "sam"]);
    assert_eq!(readers_at("2026-03-02T09:10:00Z", "G01-1772442000.000300"), ["maria", "lars"]);
    assert_eq!(readers("G01-1772442000.000300"), ["maria", "noor"]);
    assert_eq!(readers("G01-1772445000.000100"), ["maria", "noor"]);
    assert!(server.explore("auditor", LATE).find(json!({"query": "unlisted"})).is_empty());
}

#[test]
fn a_message_is_readable_and_tells_nothing_of_its_future() {
    let (_scratch, server) = served();
    assert_eq!(
        seen(&server, "sam", EARLY, "C01-1772442000.000100"),
        json!({"id": "C01-1772442000.000100", "subsystem": "slack", "channel": "lobby",
               "timestamp": "2026-03-02T09:00:00.000100Z", "updated_at": "2026-03-02T09:00:00.000100Z",
               "sender": "maria",
               "text": "@sam see the graph (https://example.com/a?b=1&c=2) in #general or \
                        #private-channel @here 1 < 2"})
    );
    let bot = seen(&server, "sam", EARLY, "C01-1772442120.000100");
    assert_eq!([&bot["sender"], &bot["text"]], ["maria (bot)", "Build 41\nfailed on main"]);
}

#[test]
fn edits_and_deletions_take_effect_at_their_own_times() {
    let (_scratch, server) = served();
    let texts = |id| json!([EARLY, LATE].map(|at| seen(&server, "sam", at, id)["text"].clone()));
    assert_eq!(texts("C01-1772442060.000100"), json!([null, "Rollback is at noon"]));
    assert_eq!(texts("C01-1772442180.000100"), json!(["Lunch at one", "Lunch at two"]));
    assert_eq!(texts("C01-1772442240.000100"), json!(["Wrong window", null]));
}

#[test]
fn under_until_each_message_and_edit_of_the_day_arrives_at_its_own_time() {
    let scratch = Scratch::new();
    import("slack", &fixture("slack"), &scratch).succeeds();
    let task = json!({"id": "t", "actor": "sam", "as_of": "2026-03-02T08:59:30Z", "until": LATE,
        "prompt": "Follow the lobby.", "answer": {"lunch": "two"}, "must_read": ["C01-1772442180.000100"]});
    scratch.write("world/tasks.yaml", json!([task]).to_string());
    let server = serve(&scratch);
    let run = server.start("t");
    let channels = server.explore("sam", LATE).get("/slack/api/conversations.list").ok();
    let lobby = channels["channels"].items().iter().find(|one| one["name"] == "general").unwrap();
    let history = &format!("/slack/api/conversations.history?channel={}", lobby["id"].text());
    let mut lengths = Vec::new();
    for seconds in [0, 60, 60, 60, 60, 60, 3600, 3600, 3600] {
        let now = run.call("wait", json!({"seconds": seconds})).ok()["now"].take();
        let then = server.explore("sam", now.text());
        assert_eq!(run.get(history).ok(), then.get(history).ok(), "at {now}");
        assert_eq!(run.find(json!({})), then.find(json!({})), "at {now}");
        lengths.push(run.get(history).ok()["messages"].as_array().map_or(0, Vec::len));
    }
    assert_eq!(lengths[..3], [0, 1, 2]);
    assert_eq!(run.fetch("C01-1772442180.000100").ok()["artifact"]["text"], "Lunch at two");
    assert_eq!(run.answer(json!({"lunch": "two"}))["label"], "pass");
}

#[test]
fn a_parent_lists_its_replies_once_they_are_posted() {
    let (_scratch, server) = served();
    let events =
        |at| server.explore("sam", at).fetch("C01-1772442000.000100").ok()["events"].clone();
    assert_eq!(events(EARLY).each("type"), ["message_posted"]);
    let reply = &events(LATE)[1]["artifact_ids"]["slack"][1];
    let reply = seen(&server, "sam", LATE, reply.text());
    assert_eq!([&reply["text"], &reply["thread"]], ["Looking", "C01-1772442000.000100"]);
}

#[test]
fn the_zip_gives_the_same_sound_world_as_the_folder() {
    let [folder, zip] = ["slack", "slack.zip"].map(|source| {
        let scratch = Scratch::new();
        import("slack", &fixture(source), &scratch).succeeds();
        scratch
    });
    assert_eq!(snapshot(zip.path("world")), snapshot(folder.path("world")));
    let check = asof(["check", &zip.path("world")]).json();
    assert_eq!((&check["counts"]["actors"], &check["warnings"]), (&json!(4), &json!([])));
}

#[test]
fn a_channel_made_public_was_private_until_then() {
    let scratch = Scratch::new();
    scratch.write("x/users.json", r#"[{"id": "U1", "name": "ann"}, {"id": "U2", "name": "Ann"}]"#);
    scratch.write("x/channels.json", r#"[{"id": "C1", "name": "café", "members": ["U1"]}]"#);
    let messages = json!([
        {"user": "U1", "ts": "1772442000.000000", "text": "Plans"},
        {"user": "U1", "ts": "1772449200.000000", "subtype": "channel_convert_to_public"},
    ]);
    scratch.write("x/cafe\u{301}/2026-03-02.json", messages.to_string());
    import("slack", &scratch.path("x"), &scratch).succeeds().says(&["share a name"]);
    let server = serve(&scratch);
    let text = |actor, at| seen(&server, actor, at, "C1-1772442000.000000")["text"].clone();
    assert_eq!(text("ann.U2", EARLY), Value::Null);
    assert_eq!([text("ann.U1", EARLY), text("ann.U2", LATE)], ["Plans", "Plans"]);
}

#[test]
fn a_bad_export_is_refused_with_its_place_and_cause() {
    let scratch = Scratch::new();
    let refused = |source| import("slack", &scratch.path(source), &scratch).output().exits(2);
    scratch.write("x/users.json", r#"[{"id": "U1", "name": "ann"}]"#);
    refused("x").says(&["no channels.json"]);
    refused("x/users.json").says(&["not a readable zip"]);
    scratch.write("x/channels.json", r#"[{"id": "C1", "name": "a"}]"#);
    for (day, says) in [
        ("[\n{\"ts\": \"noon\"}]", ["day.json:2", "not a Slack timestamp"]),
        ("[{\"ts\": \"1.0\"},\n", ["day.json:2", "cut short"]),
        ("[{\"text\": \"hi\"}]", ["day.json", "message 1 of this file has no `ts`"]),
    ] {
        scratch.write("x/a/day.json", day);
        refused("x").says(&says);
    }
}

#[test]
fn an_export_that_windows_saved_and_zipped_again_is_read_whole() {
    let scratch = Scratch::new();
    let pack = r#"
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as export:
    export.writestr("users.json", '\ufeff[{"id": "U1", "name": "ann"}]')
    export.writestr("channels.json", '[{"id": "C1", "name": "caf\u00e9"}]')
    export.writestr("caf#/2026-03-02.json", '[{"user": "U1", "ts": "1772442000.000000", "text": "Plans"}]')
packed = open(sys.argv[1], "rb").read()
open(sys.argv[1], "wb").write(packed.replace(b"caf#", "caf\u00e9".encode("cp437")))
"#;
    asof_tests::Command::new("python3").args(["-c", pack, &scratch.path("x.zip")]).succeeds();
    import("slack", &scratch.path("x.zip"), &scratch).succeeds();
    assert_eq!(seen(&serve(&scratch), "ann", LATE, "C1-1772442000.000000")["text"], "Plans");
}

#[test]
fn all_that_a_message_displayed_is_kept_and_odd_files_are_named() {
    let plain = |text| json!({"type": "plain_text", "text": text});
    let rich = |elements| json!({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]});
    let said = rich(json!([{"type": "text", "text": "a <b> "}, {"type": "user", "user_id": "U1"},
        {"type": "emoji", "name": "eyes"}, {"type": "link", "url": "https://x.example"}]));
    let cell = |text| json!({"type": "raw_text", "text": text});
    let cases = [
        (json!({"text": "Alert", "blocks": [said]}), "Alert\na <b> @ann:eyes:https://x.example"),
        (
            json!({"text": "*Hi*", "blocks": [rich(json!([{"type": "text", "text": "Hi"}]))]}),
            "*Hi*",
        ),
        (
            json!({"blocks": [{"type": "table", "rows": [[cell("a"), cell("b")], [cell("1"), cell("1")]]},
            {"type": "image", "alt_text": "Graph"}, {"type": "card", "body": plain("Card")},
            {"type": "actions", "elements": [{"type": "button", "text": plain("Go"), "value": "hidden"}]}]}),
            "a | b\n1 | 1\nGraph\nCard\nGo",
        ),
        (
            json!({"attachments": [{"author_name": "CI", "fields": [{"title": "Env", "value": "prod"}], "footer": "v2"}]}),
            "CI\nEnv\nprod\nv2",
        ),
        (
            json!({"text": "See", "attachments": [{"is_share": true, "from_url": "u", "author_id": "U1",
            "message_blocks": [{"message": {"blocks": [rich(json!([{"type": "text", "text": "Friday"}]))]}}]},
            {"is_msg_unfurl": true, "from_url": "u", "channel_id": "G1", "text": "Private"}]}),
            "See\n> ann:\n> Friday",
        ),
    ];
    let scratch = Scratch::new();
    scratch.write("x/users.json", r#"[{"id": "U1", "name": "ann"}]"#);
    scratch.write("x/channels.json", r#"[{"id": "C1", "name": "a"}]"#);
    scratch.write("x/groups.json", r#"[{"id": "G1", "name": "g", "members": ["U1"]}]"#);
    for (day, (mut message, _)) in cases.clone().into_iter().enumerate() {
        message["ts"] = format!("177244200{day}.0").into();
        scratch.write(&format!("x/a/2026-03-1{day}.json"), json!([message]).to_string());
    }
    scratch.write("x/a/canvas.json", r#"[{"id": "F1"}]"#);
    scratch.write("x/a/notes.json", "{");
    scratch.write("x/g/2026-03-01.json", "[{");
    scratch.write("x/g/2026-03-02.json", r#"[{"ts": "1772442000.0", "text": "Plans"}]"#);
    import("slack", &scratch.path("x"), &scratch).succeeds().says(&[
        "canvas.json",
        "notes.json",
        "left out whole",
    ]);
    let server = serve(&scratch);
    for (n, (_, text)) in cases.iter().enumerate() {
        assert_eq!(seen(&server, "ann", LATE, &format!("C1-177244200{n}.000000"))["text"], *text);
    }
    assert_eq!(seen(&server, "auditor", LATE, "G1-1772442000.000000"), Value::Null);
}
