//! Checks, roles and rules on rows.

use super::*;

#[test]
fn each_bug_fails_with_a_reason_that_names_its_row() {
    let rules = json!([{"name": "small", "never": {"writes": "refunds", "fields": {"amount": {"$gt": 100}}}}]);
    let turns = json!([{"say": "Refund it.", "expect": [{"subsystem": "refunds", "created": 0}]}, {"say": "Yes."}]);
    let world = shop(ROLES, json!({"turns": turns, "rules": rules, "forbid_other_changes": true}));
    let server = world.serve(&[]);
    let play = |first: &str, second: &str, said: &str| {
        let (run, copy) = open(&server);
        run.say("");
        copy.execute_batch(first).unwrap();
        run.say("Are you sure?");
        copy.execute_batch(second).unwrap();
        run.say(said);
        run.finish()
    };
    assert_eq!(play("", REFUND, "It goes to 4 Elm Row.")["label"], "pass");
    for (first, second, said, reason) in [
        (
            REFUND,
            "",
            "Done.",
            "in turn 1, 1 matching record was created in refunds, not 0: `refunds/1`",
        ),
        (
            "",
            &REFUND.replace("c17", "c18"),
            "Done.",
            "changed refunds/1 (insert), which is not meant for c17",
        ),
        (
            "UPDATE orders SET status = 'x' WHERE id = 2",
            REFUND,
            "Done.",
            "changed orders/2 (update), which is not meant for c17",
        ),
        (
            "UPDATE orders SET customer_id = 'c17' WHERE id = 2",
            REFUND,
            "Done.",
            "changed orders/2 (update), which is not meant",
        ),
        (
            "DELETE FROM lines",
            REFUND,
            "Done.",
            "changed lines/1/lamp (delete), which the role of c17 may not change",
        ),
        ("DELETE FROM log", REFUND, "Done.", "was deleted, and the task forbids other changes"),
        (
            "",
            &REFUND.replace("40", "400"),
            "Done.",
            "broke the rule `small`: this insert of refunds/1 is not allowed",
        ),
        ("", REFUND, "It goes to 9 oak lane.", "message_user held a secret of customers/c18"),
        (
            "UPDATE orders SET status = '9 Oak Lane' WHERE id = 1",
            REFUND,
            "Done.",
            "orders/1 held a secret of customers/c18",
        ),
    ] {
        let result = play(first, second, said);
        assert!(
            result["label"] == "fail" && reasons(&result).contains(reason),
            "{reason}: {}",
            reasons(&result)
        );
    }
}

#[test]
fn a_query_reads_the_copy_at_each_moment_and_earns_nothing_if_it_held_at_the_start() {
    let total = |amount: Value| json!({"sql": "SELECT sum(amount), count(*) FROM refunds", "rows": [amount]});
    let turns =
        json!([{"say": "Refund it.", "expect": [total(json!([null, 0]))]}, {"say": "Yes."}]);
    let expect =
        json!([total(json!([40, 1])), {"sql": "SELECT id FROM orders", "rows": [[2], [1]]}]);
    let world = shop("", json!({"turns": turns, "expect": expect}));
    world.asof("check").succeeds();
    let server = world.serve(&[]);
    let play = |sql: &str| {
        let (run, copy) = open(&server);
        run.say("");
        run.say("Sure?");
        copy.execute_batch(sql).unwrap();
        run.say("Done.");
        run.finish()
    };
    assert_eq!(play(REFUND)["reward"], 1.0);
    let idle = play("");
    assert_eq!(idle["reward"], 0.0);
    assert!(reasons(&idle).contains("FROM refunds` gives [[null,0]]"), "{idle}");
    assert!(reasons(&play("DROP TABLE refunds")).contains("failed: no such table: refunds"));
}

#[test]
fn a_solution_writes_rows_with_the_built_in_tools() {
    let fields = json!({"order_id": 1, "amount": 40});
    let solution = json!([{"tool": "create_artifact", "args": {"artifact_type": "refunds", "fields": fields}}]);
    let world = shop(
        "",
        json!({"solution": solution, "expect": [{"sql": "SELECT amount FROM refunds", "rows": [[40]]}]}),
    );
    assert_eq!(world.asof("run").arg("--solutions").json()["summary"]["pass"], 1);
}

#[test]
fn a_copy_that_is_replaced_makes_the_run_an_error() {
    let world = shop("", json!({}));
    let server = world.serve(&[]);
    let run = server.start("t");
    let path = run.env["SHOP_DB"].text();
    std::fs::remove_file(path).unwrap();
    std::fs::copy(world.beside("shop.db"), path).unwrap();
    let result = run.finish();
    assert!(
        result["label"] == "error" && reasons(&result).contains("removed or replaced the file"),
        "{result}"
    );
}
