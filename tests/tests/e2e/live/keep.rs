//! `keep`, for the tools of an MCP server.

use asof_tests::json;

use super::tracker::{NOON, Tracker};

#[test]
fn only_the_parts_that_are_kept_pass_beside_the_permitted_records() {
    let tracker = Tracker::new();
    // This tool gives back its arguments.
    let mapping = "get_copy: {subsystem: jira, records: /page/items, id: /key, visible_to: /for, keep: [/page/next, /more, /absent]}";
    let world = tracker.world("");
    let config = world
        .read("config.yaml")
        .replace("    tools:\n", &format!("    tools:\n      {mapping}\n"));
    let world = world.file("config.yaml", config);
    let server = world.serve(&[]);
    let [own, others] = ["ada", "bo"].map(|reader| json!({"key": reader, "for": [reader]}));
    let sent = json!({"page": {"items": [own, others], "next": "c2", "total": 2}, "more": true});
    let got = server.explore("ada", NOON).call("get_copy", sent).ok();
    assert_eq!(got, json!({"page": {"items": [own], "next": "c2"}, "more": true}));
}
