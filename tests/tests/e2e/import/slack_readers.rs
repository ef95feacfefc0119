//! Who reads what of a Slack export that is more than one open workspace.

use asof_tests::{Scratch, Value, json};

use super::{import, seen, serve};

const NOON: &str = "2026-03-02T12:00:00Z";

fn export(files: &Value) -> Scratch {
    let scratch = Scratch::new();
    for (name, content) in files.as_object().unwrap() {
        scratch.write(&format!("x/{name}"), content.to_string());
    }
    import("slack", &scratch.path("x"), &scratch).succeeds();
    scratch
}

#[test]
fn an_organisation_is_imported_whole_and_each_workspace_keeps_its_channels() {
    let (ann, bo) = (json!({"id": "U1", "name": "ann"}), json!({"id": "U2", "name": "bo"}));
    let guest = json!({"id": "U3", "name": "gus", "is_restricted": true});
    let day = json!([{"user": "U1", "ts": "1772442000.000000", "text": "Hello"}]);
    let scratch = export(&json!({
        "org_users.json": [ann, bo, guest],
        "channels.json": [{"id": "C1", "name": "all"}],
        "all/2026-03-02.json": day,
        "teams/depot/users.json": [ann, guest],
        "teams/depot/channels.json": [{"id": "C2", "name": "general", "members": ["U3"]}],
        "teams/depot/general/2026-03-02.json": day,
        "teams/shop/users.json": [ann, bo],
        "teams/shop/channels.json": [{"id": "C3", "name": "general"}],
        "teams/shop/general/2026-03-02.json": day,
    }));
    let server = serve(&scratch);
    let channels = |actor| {
        json!(["C1", "C2", "C3"].map(|id| {
            seen(&server, actor, NOON, &format!("{id}-1772442000.000000"))["channel"].clone()
        }))
    };
    assert_eq!(channels("ann"), json!(["all", "general-depot", "general-shop"]));
    assert_eq!(channels("bo"), json!(["all", null, "general-shop"]));
    assert_eq!(channels("gus"), json!([null, "general-depot", null]));
}

#[test]
fn a_channel_made_private_was_public_until_then() {
    let scratch = export(&json!({
        "users.json": [{"id": "U1", "name": "ann"}, {"id": "U2", "name": "bo"}],
        "groups.json": [{"id": "C1", "name": "plans", "members": ["U1"]}],
        "plans/2026-03-02.json": [
            {"ts": "1772442000.000000", "subtype": "file_comment", "comment": {"user": "U1", "comment": "Good"}},
            {"user": "U1", "ts": "1772449200.000000", "subtype": "channel_convert_to_private"},
        ],
    }));
    let server = serve(&scratch);
    let sender = |actor, at| seen(&server, actor, at, "C1-1772442000.000000")["sender"].clone();
    assert_eq!([sender("bo", "2026-03-02T10:00:00Z"), sender("ann", NOON)], ["ann", "ann"]);
    assert_eq!(sender("bo", NOON), Value::Null);
}
