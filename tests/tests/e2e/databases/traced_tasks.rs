//! `asof trace --format task`.

use asof_tests::asof;

use super::*;

/// Plays every turn, runs `sql` in the first, and gives what the user said and the result.
fn play(world: &World, store: &str, task: &str, sql: &str) -> (Vec<Value>, Value) {
    let server = world.serve(&["--store", &world.beside(store)]);
    let run = server.start(task);
    let mut said = vec![run.say("")];
    for step in sql.split('|') {
        Connection::open(run.env["SHOP_DB"].text()).unwrap().execute_batch(step).unwrap();
        run.brief();
    }
    while said[said.len() - 1]["text"].is_string() {
        said.push(run.say("Done."));
    }
    let result = run.finish();
    server.stop();
    (said, result)
}

fn drafted(world: World, result: &Value) -> World {
    let trace = asof(["trace", &world.beside("first.db"), "--format", "task"]);
    let world = world.tasks(&trace.args(["--run", result["run_id"].text()]).succeeds().stdout);
    assert_eq!(world.asof("check").json()["warnings"], json!([]));
    world
}

#[test]
fn a_run_need_be_named_only_among_several() {
    let world = shop("", json!({"turns": [{"say": "Hi."}]}));
    let draft = || asof(["trace", &world.beside("first.db"), "--format", "task"]);
    let (_, only) = play(&world, "first.db", "t", REFUND);
    draft().succeeds().says(&[&format!("- id: {}", only["run_id"])]);
    draft().args(["--tool", "insert"]).output().exits(2).says(&["no filter but --run"]);
    play(&world, "first.db", "t", REFUND);
    draft().output().exits(2).says(&["needs --run ID", "2 runs"]);
}

#[test]
fn a_draft_repeats_any_text_and_passes_only_the_same_changes() {
    let odd = r#""a: \"b\" #c\n- 'd' \\ ${HOME} {actor} \e[2J \x7f\x85\u2028\ufeff é🙂""#;
    let world = shop("", json!({})).tasks(&format!(
        "- {{id: t, actor: c17, as_of: 2026-03-02, turns: [{{say: {odd}}}, {{say: 'null', after: 2h}}], idle_passes: true}}"
    ));
    let sql = format!(
        "{REFUND}; {REFUND}; DELETE FROM lines WHERE order_id = 1; INSERT INTO log VALUES ('x: ''y'' #z');
        UPDATE orders SET status = NULL, placed_at = datetime('now') WHERE id = 1;
        DELETE FROM log WHERE rowid = 1"
    );
    let (said, first) = play(&world, "first.db", "t", &sql);
    let (world, id) = (drafted(world, &first), first["run_id"].text());
    let draft = world.read("tasks.yaml");
    assert!(draft.contains("`setup`") && !draft.contains(['\u{1b}', '\u{85}']), "{draft}");

    let later = sql.replace("'now'", "'now', '+1 hour'").replacen("(order_id", "(id, order_id", 1);
    let (said_again, again) = play(&world, "again.db", id, &later.replacen("(1,", "(70, 1,", 1));
    assert_eq!(
        (said_again, &again["label"]),
        (said, &json!("pass")),
        "{draft}\n{}",
        reasons(&again)
    );
    for (store, other, reason) in [
        ("less.db", sql.replacen("40", "41", 1), "created in refunds"),
        ("more.db", format!("{sql}; UPDATE orders SET status = 'x' WHERE id = 2"), "orders/2"),
    ] {
        let (_, result) = play(&world, store, id, &other);
        assert!(result["label"] == "fail" && reasons(&result).contains(reason), "{result}");
    }
}

#[test]
fn a_run_that_leaves_nothing_changed_passes_its_own_draft() {
    for sql in ["SELECT 1", &format!("{REFUND} | DELETE FROM refunds")] {
        let world = shop("", json!({"turns": [{"say": "Hello."}]}));
        let (_, first) = play(&world, "first.db", "t", sql);
        let world = drafted(world, &first);
        assert_eq!(play(&world, "again.db", first["run_id"].text(), sql).1["label"], "pass");
    }
}
