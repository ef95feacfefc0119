//! Which process runs a call, and which code that process runs.

use asof_tests::{Expect, Value, World, asof, json};

use crate::fixtures::shop::{AS_OF, shop, tasks};

const COUNTER: &str = r#"
import random
from asof.tools import Context, check, read
seen = []
@read
def count(ctx: Context) -> dict:
    """Counts its calls."""
    seen.append(None)
    return {"n": len(seen), "drawn": random.random()}
@read
def most(ctx: Context) -> int:
    """Imports late."""
    import limits
    return limits.MOST
@read
def fail(ctx: Context) -> int:
    """Costs its worker."""
    raise KeyError("missing")
"#;

fn counter(prelude: &str) -> World {
    let task = json!([{"id": "t", "answer": {"n": 2}}]);
    let code = format!("{prelude}\n{COUNTER}");
    shop("").file("shop.py", code).file("limits.py", "MOST = 10\n").tasks(&tasks(task))
}

/// Three trials of an agent that calls `count` twice, and answers with the second reply.
fn batch(world: &World) -> Value {
    let script = r#"for i in 1 2; do curl -s "$ASOF_URL/tools/count" -d '{}'; done"#;
    let flags = ["--trials", "3", "--answer-from", "stdout", "--store", &world.beside("runs.db")];
    world.asof("run").args(flags).args(["--", "sh", "-c", script]).json()
}

#[test]
fn a_global_lasts_for_one_run_whether_or_not_the_worker_can_fork() {
    let thread = "import threading\nthreading.Thread(target=threading.Event().wait).start()";
    for prelude in ["", thread, "import os\nlog = open(os.devnull)"] {
        let report = batch(&counter(prelude));
        assert_eq!(report["runs"].each("label"), ["pass"; 3], "{prelude}");
        let isolation = &report["runs"][0]["isolation"];
        assert_eq!(isolation["workers"], "own");
        assert!(isolation["routes_open"].texts().contains(&"code"));
    }
}

#[test]
fn a_seed_that_the_code_sets_holds_in_every_run() {
    let draws = |prelude| {
        let world = counter(prelude);
        batch(&world);
        let trace =
            asof(["trace", &world.beside("runs.db"), "--format", "jsonl", "--tool", "count"]);
        let calls = trace.succeeds().json_lines();
        let drawn = calls.iter().filter_map(|call| Some(call["reply"].get("drawn")?.to_string()));
        drawn.collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!((draws("import random\nrandom.seed(1)"), draws("")), (2, 6));
}

#[test]
fn where_runs_share_workers_the_claim_says_so() {
    let world = counter("");
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    assert_eq!(server.start("t").answer(json!({"n": 2}))["isolation"]["workers"], "shared");
    server.stop();
    let said = asof(["score", &store]).succeeds().says(&["whose workers the runs shared"]);
    assert!(!said.mentions("no two scored runs shared state"), "{said}");
}

#[test]
fn an_edit_while_serving_never_reaches_a_run() {
    for (prelude, forks) in [("", cfg!(target_os = "linux")), ("log = open('limits.py')", false)] {
        let world = counter(prelude);
        let server = world.serve(&[]);
        let run = server.explore("eva", AS_OF);
        let _world = world.file("limits.py", "MOST = 1\n");
        assert_eq!(run.call("most", json!({})).ok(), 10);
        assert_eq!(run.call("fail", json!({})).code(), "internal");
        let after = run.call("most", json!({}));
        if forks {
            assert_eq!(after.ok(), 10);
        } else {
            assert_eq!(after.code(), "internal");
            assert!(json!(run.trace()).to_string().contains("limits.py was edited"));
        }
    }
}

#[test]
fn the_digest_covers_all_that_the_code_can_import() {
    let by_name = "import importlib\ndef later(name): return importlib.import_module(name)";
    let beside =
        "import os, sys\nsys.path.insert(0, os.path.abspath('../src'))\ndef f(): import fees";
    for (prelude, file, counts) in [
        ("", "limits.py", true),
        ("", "agent.py", false),
        ("def f(): from rates.eu import vat", "rates/eu/vat.py", true),
        (beside, "../src/fees.py", true),
        (by_name, "plugins/any.py", true),
    ] {
        let digest = |text: &str| {
            let world = counter(prelude).file(file, text);
            world.serve(&[]).explore("eva", AS_OF).trace()[0]["world"].clone()
        };
        assert_eq!(digest("MOST = 1\n") != digest("MOST = 2\n"), counts, "{file}");
    }
}

#[test]
fn a_request_that_the_code_got_wrong_is_its_own_fault() {
    let code = r#"
from asof.tools import Context, Refuse, check, read
@read
def total(ctx: Context, where: str = "odrers") -> int:
    """Has a slip."""
    return len(ctx.find(where))
@check
def misspelt(ctx: Context, answer: dict) -> bool:
    try:
        return bool(ctx.system.find("odrers"))
    except Refuse:
        return False
@check
def closed(ctx: Context, answer: dict) -> bool:
    return not ctx.find("books")
@check
def gone(ctx: Context, answer: dict) -> bool:
    return bool(ctx.fetch("O-9"))
"#;
    let task = |id: &str| json!({"id": id, "answer": {"n": 2}, "expect": [{"check": id}]});
    let plain = json!({"id": "t", "answer": {"n": 2}});
    let all = json!([task("misspelt"), task("closed"), task("gone"), plain]);
    let world = shop("").file("shop.py", code).tasks(&tasks(all));
    let server = world.serve(&[]);
    for (task, label) in [("misspelt", "error"), ("closed", "error"), ("gone", "fail")] {
        assert_eq!(server.start(task).answer(json!({"n": 2}))["label"], label, "{task}");
    }
    for (arguments, label) in [(json!({}), "error"), (json!({"where": "odrers"}), "fail")] {
        let run = server.start("t");
        run.call("total", arguments);
        assert_eq!(run.answer(json!({"n": 0}))["label"], label);
    }
}

#[test]
fn what_a_tool_prints_cannot_reorder_the_terminal() {
    let world = shop("");
    let server = world.serve(&[]);
    let run = server.explore("eva", AS_OF);
    run.call("lookup_order", json!({"order_id": "a\u{202e}b\u{1b}c"}));
    // A second call shows that the first one's output has been written.
    run.call("break_down", json!({"how": "exit"}));
    server.stop().says(&["looking up a\\u{202e}b\\u{1b}c"]);
}
