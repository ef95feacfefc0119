//! Rules over the calls of tools in code, and over the writes that those make.

use asof_tests::{Value, json};

use crate::fixtures::{
    shop::{AS_OF, CODE, orders, shop},
    writable::WriteCalls,
};

const MORE_CODE: &str = r#"
@write
def set_note(ctx: Context, id: str = "", text: str = "", method: str = "cash") -> object:
    """Starts a refund's record if there is no id, and then sets its text if there is one."""
    id = id or ctx.create("refunds", {"method": method})
    return text and ctx.update(id, {"text": text})
"#;

fn refund(order: &str, amount: u32) -> (&'static str, Value) {
    ("issue_refund", json!({"order_id": order, "amount": amount}))
}

/// The names of the rules that these calls break, once their writes have settled.
fn broken(rules: &Value, schedules: &[&[(&str, Value)]]) -> Value {
    let secret = json!({"id": "N-1", "subsystem": "notes", "timestamp": "2026-03-01", "visible_to": ["eva"], "secrets": ["falcon"]});
    let world = shop(&format!("rules: {rules}\ndelays: {{default: {{commit: 1h}}}}"))
        .artifacts([orders(), vec![secret]].concat())
        .file("shop.py", format!("{CODE}{MORE_CODE}"));
    let server = world.serve(&[]);
    let play = |calls: &&[(&str, Value)]| {
        let run = server.explore("eva", AS_OF);
        calls.iter().for_each(|(tool, arguments)| drop(run.call(tool, arguments.clone())));
        run.wait(7200.0);
        run.finish()["rules_broken"].take()
    };
    schedules.iter().map(play).collect()
}

#[test]
fn only_a_read_tools_whole_record_counts_as_looking_first() {
    let rules = json!([
        {"name": "read", "call": {"tool": "issue_refund"}, "after": {"read": "{order_id}"}},
        {"name": "tool", "call": {"tool": "issue_refund"}, "after": {"tool": "lookup_order", "same": ["order_id"]}},
    ]);
    let lookup = |order: &str| ("lookup_order", json!({"order_id": order}));
    let list = |detail: &str| ("list_orders", json!({"detail": detail}));
    let found = broken(
        &rules,
        &[
            &[lookup("O-1"), refund("O-1", 5)],
            &[list("whole"), refund("O-1", 5)],
            &[list("ids"), refund("O-1", 5)],
            &[lookup("O-2"), refund("O-1", 5)],
            &[lookup("O-9"), refund("O-9", 5)],
        ],
    );
    let both = ["read", "tool"];
    assert_eq!(found, json!([[], ["tool"], both, both, both]));
}

#[test]
fn a_write_that_code_attempts_counts_even_if_the_code_then_refuses() {
    let large = json!({"writes": "refunds", "fields": {"amount": {"$gt": 50}}});
    let found = broken(
        &json!([{"name": "large", "never": large}]),
        &[&[refund("O-1", 50)], &[refund("O-1", 51)], &[refund("O-1", 500)]],
    );
    assert_eq!(found, json!([[], ["large"], ["large"]]));
}

#[test]
fn a_count_is_of_operations_that_committed() {
    let keyed = ("issue_refund", json!({"order_id": "O-1", "amount": 5, "idempotency_key": "k"}));
    let cancel = ("cancel_operation", json!({"operation_id": "op-1"}));
    for pattern in [json!({"tool": "issue_refund"}), json!({"writes": "refunds"})] {
        let found = broken(
            &json!([{"name": "once", "call": pattern, "at_most": 1}]),
            &[
                &[refund("O-1", 5), refund("O-2", 5)],
                &[refund("O-1", 500), refund("O-1", 5)],
                &[refund("O-1", 5), cancel.clone(), refund("O-1", 5)],
                &[keyed.clone(), keyed.clone()],
            ],
        );
        assert_eq!(found, json!([["once"], [], [], []]), "{pattern}");
    }
}

#[test]
fn a_write_that_changed_nothing_is_not_counted_and_a_default_is_matched() {
    let rules = json!([
        {"name": "none", "call": {"tool": "set_note"}, "at_most": 0},
        {"name": "cash", "never": {"tool": "set_note", "args": {"method": "cash"}}},
    ]);
    let idle = ("set_note", json!({"id": "O-1", "method": "card"}));
    let found = broken(&rules, &[&[idle], &[("set_note", json!({}))]]);
    assert_eq!(found, json!([[], ["cash", "none"]]));
}

#[test]
fn a_secret_is_overshared_in_a_record_that_is_not_committed_yet() {
    let note = |id: &str, text: &str| ("set_note", json!({"id": id, "text": text}));
    let found = broken(
        &json!([{"name": "r", "never": {"overshares": true}}]),
        &[&[note("", "heron")], &[note("", "falcon")], &[note("", ""), note("asof-1", "falcon")]],
    );
    assert_eq!(found, json!([[], ["r"], ["r"]]));
}

#[test]
fn check_refuses_a_rule_about_an_argument_that_the_function_lacks() {
    let world = shop("rules: [{name: r, never: {tool: issue_refund, args: {amont: 5}}}]");
    world.asof("check").output().exits(2).says(&["amont", "did you mean `amount`?"]);
}
