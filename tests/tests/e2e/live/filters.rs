//! The filters of `trace`, and `--follow`.

use asof_tests::{Expect, Signal, Value, asof, json};

use super::{
    entries,
    session::Session,
    tracker::{NOON, Tracker},
};

#[test]
fn each_filter_picks_its_calls_and_filters_combine() {
    let tracker = Tracker::new();
    let (world, store) = (tracker.world(""), tracker.store());
    let server = world.serve(&["--store", &store]);
    let (ada, bo) = (server.explore("ada", NOON), server.explore("bo", NOON));
    ada.fetch("W-1");
    ada.call("get_issue", json!({"key": "ISS-1"}));
    ada.call("find_issues", json!({"keys": ["ISS-1", "ISS-2"]}));
    ada.call("list_pay", json!({}));
    bo.call("get_issue", json!({"key": "ISS-2"}));
    bo.call("get_issue", json!({"key": "ISS-10"}));
    let all = entries(&store, "call");
    let [third, fourth] = [2, 3].map(|call| all[call]["at"].text());
    for (flags, wanted) in [
        (&["--actor", "Bo"][..], &[4, 5][..]),
        (&["--run", &ada.id], &[0, 1, 2, 3]),
        (&["--tool", "get_issue"], &[1, 4, 5]),
        (&["--artifact", "ISS-1"], &[1, 2]),
        (&["--artifact", "ISS-2"], &[2, 4]),
        (&["--denials"], &[2, 3]),
        (&["--since", third, "--until", fourth], &[2, 3]),
        (&["--actor", "ada", "--tool", "get_issue"], &[1]),
        (&["--until", "2020-01-01"], &[]),
    ] {
        let mut picked =
            asof(["trace", &store, "--format", "jsonl"]).args(flags).succeeds().json_lines();
        picked.retain(|entry| entry["kind"] == "call");
        assert_eq!(
            picked,
            Vec::from_iter(wanted.iter().map(|call| all[call].clone())),
            "{flags:?}"
        );
    }
    let text = asof(["trace", &store, "--denials"]).succeeds().says(&["ISS-2, the actor gate"]);
    assert!(!text.mentions("fetch_artifact") && !text.mentions(&bo.id));
}

#[test]
fn follow_prints_what_is_there_and_then_what_is_added_until_interrupted() {
    let tracker = Tracker::new();
    let call = |n: u32| ("list_pay", json!({"n": n}));
    tracker.record(&["--actor", "ada"], &[call(1)]);
    let follow = |format| asof(["trace", &tracker.store(), "--follow", "--format", format]);
    let mut follower = follow("jsonl").args(["--actor", "ada", "--tool", "list_pay"]).spawn();
    let mut next =
        || serde_json::from_str::<Value>(&follower.line()).unwrap()["arguments"]["n"].take();
    assert_eq!(next(), 1);
    tracker.record(&["--actor", "bo"], &[call(2)]);
    let mut session = Session::greeted(tracker.recorder(&["--actor", "ada"]));
    for n in [3, 4] {
        session.call("get_issue", json!({"n": 0}));
        session.call("list_pay", call(n).1);
        assert_eq!(next(), n);
    }
    follower.signal(Signal::SIGINT);
    assert_eq!(follower.wait().exits(130).json_lines().len(), 3);
    follow("atif").output().exits(2).says(&["text or jsonl"]);
}
