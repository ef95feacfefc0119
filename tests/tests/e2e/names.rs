//! People's names, in audiences and in writes.

use asof_tests::{World, json};

use crate::fixtures::writable::{AS_OF, WriteCalls, maria};

fn world() -> World {
    let config = "
actors: {maria: staff, jane: staff, 'Doe, Jane': staff, noor: [{role: staff, from: 2026-04-01}]}
roles: {staff: {subsystems: [chat, tickets], write: [chat, tickets]}}
subsystems: {chat: {service: chat}, tickets: {service: tickets}}";
    World::new(config).artifacts([json!({"id": "M-1", "subsystem": "chat",
        "timestamp": "2026-03-01", "visible_to": ["Doe, Jane"]})])
}

#[test]
fn a_name_with_a_comma_is_one_person() {
    let world = world();
    let server = world.serve(&["--isolation", "shared"]);
    let message = json!({"to": ["Doe, Jane"], "text": "Hello"});
    let sent = maria(&server).commit("chat_direct_message", message);
    for id in ["M-1", &sent] {
        let status = |actor| server.explore(actor, AS_OF).fetch(id).status;
        assert_eq!(["Doe, Jane", "jane"].map(status), [200, 404], "{id}");
    }
}

#[test]
fn someone_who_joins_later_is_neither_named_nor_taken_before_then() {
    let world = world();
    let server = world.serve(&[]);
    let assign = |as_of, name| {
        let ticket = json!({"title": "Oven", "assignee": name});
        server.explore("maria", as_of).call("tickets_create", ticket)
    };
    let [future, nobody] = ["noor", "nora"].map(|name| assign(AS_OF, name));
    assert_eq!(future.code(), "invalid_arguments");
    assert_eq!(future.body.replacen("noor", "nora", 1), nobody.body);
    assign("2026-04-01", "noor").ok();
}
