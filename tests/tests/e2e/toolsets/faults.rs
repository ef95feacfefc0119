//! Code that raises, hangs, exits or returns what is not JSON.

use asof_tests::{Expect, Signal, asof, eventually, json};

use crate::fixtures::{
    shop::{AS_OF, shop, tasks},
    writable::assert_has,
};

#[test]
fn a_fault_is_traced_with_its_cause_and_never_pays() {
    let world = shop("").tasks(&tasks(json!([{"id": "t", "answer": {"a": 1, "b": 1}}])));
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    for (how, cause) in [
        ("raise", "KeyError: 'raise'"),
        ("exit", "exit status: 7"),
        ("hang", "did not answer within 5s"),
        ("object", "JSON"),
        ("nan", "JSON"),
        ("write", "a read tool cannot delete"),
    ] {
        let run = server.start("t");
        let reply = run.call("break_down", json!({"how": how}));
        assert_eq!(reply.code(), "internal");
        assert!(!reply.body.contains(cause), "{how}");
        let result = run.answer(json!({"a": 1, "b": 2}));
        assert_has(&result, json!({"label": "error", "reward": 0.5}));
        assert_eq!(result["findings"][0]["kind"], "code_error");
        assert!(result["findings"][0]["message"].text().contains(cause), "{how}: {result:#}");
    }

    let summary = asof(["score", &store, "--json"]).output().json()["summary"].take();
    assert_has(&summary, json!({"error": 6, "mean_reward": 0.5, "accuracy": 0.0}));

    let after_a_fault = |order: &str| {
        let run = server.start("t");
        run.call("break_down", json!({"how": "raise"}));
        assert!(json!(run.trace()).to_string().contains("in break_down"));
        run.call("lookup_order", json!({"order_id": order}));
        run.answer(json!({"a": 1, "b": 1}))
    };
    assert_has(&after_a_fault("O-1"), json!({"label": "pass", "reward": 1.0}));
    assert_has(&after_a_fault("O-3"), json!({"label": "fail", "reward": 0.0}));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn calls_that_hang_hold_up_no_other_run_and_their_workers_die_with_asof() {
    let world = shop("");
    let config = world.read("config.yaml").replace("5s", "1h");
    let code = world.read("shop.py").replace(
        "        time.sleep",
        "        open(f'hung-{os.getpid()}', 'w').close()\n        time.sleep",
    );
    let world = world.file("config.yaml", config).file("shop.py", code);
    let hung = || -> Vec<String> {
        let names =
            std::fs::read_dir(world.path()).unwrap().map(|entry| entry.unwrap().file_name());
        names.filter_map(|name| Some(name.to_str()?.strip_prefix("hung-")?.to_owned())).collect()
    };
    let server = world.serve(&[]);
    let address = server.url.trim_start_matches("http://").to_owned();
    // More than the usual number of workers. The replies never come, so nobody waits for them.
    let _connections: Vec<_> = (0..9).map(|_| {
        let path = server.explore("eva", AS_OF).url.replace(&server.url, "");
        let mut connection = std::net::TcpStream::connect(&address).unwrap();
        let request = format!("POST {path}/tools/break_down HTTP/1.1\r\nHost: {address}\r\nContent-Length: 14\r\n\r\n{{\"how\":\"hang\"}}");
        std::io::Write::write_all(&mut connection, request.as_bytes()).unwrap();
        connection
    }).collect();
    eventually("all nine hang", || (hung().len() == 9).then_some(()));
    server.explore("eva", AS_OF).call("lookup_order", json!({"order_id": "O-1"})).ok();

    server.end(Signal::SIGKILL);
    let is_alive = |pid: &String| {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    eventually("the workers die", || (!hung().iter().any(is_alive)).then_some(()));
}

#[test]
fn starting_a_run_starts_no_process() {
    let world = shop("");
    let server = world.serve(&[]);
    let pid = || server.explore("eva", AS_OF).call("break_down", json!({"how": "pid"})).ok();
    let first = pid();
    assert!((0..20).all(|_| pid() == first));
}
