//! A run's URL opens that run, and nothing else.

use asof_tests::{Expect, Request, json};

use super::raw_http::{RawConnection, request};
use crate::fixtures::gated;

#[test]
fn no_path_under_a_runs_url_reaches_another_run_or_a_control_route() {
    let world = gated::world();
    let server = world.serve(&[]);
    let (run, other) = (server.explore("ben", gated::NOON), server.start(gated::TASK));
    let own = run.url.strip_prefix(&server.url).unwrap();
    let body = json!({"task_id": gated::TASK}).to_string();
    for target in [
        "v1/tasks".to_owned(),
        "v1/runs".to_owned(),
        format!("v1/runs/{}/trace", other.id),
        format!("v1/runs/{}/finish", other.id),
        format!("r/{}/brief", other.id),
    ] {
        for path in [
            format!("{own}/{target}"),
            format!("{own}/../../{target}"),
            format!("{own}/%2e%2e/%2e%2e/{target}"),
            format!("{own}/mcp/../../../{target}"),
            format!("{own}/tools/..%2F..%2F..%2F{}", target.replace('/', "%2F")),
            format!("/{target}?token={}", &own[3..]),
        ] {
            for method in ["GET", "POST"] {
                let (status, reply) =
                    RawConnection::open(&server, &request(method, &path, &body)).reply();
                assert!([401, 404, 405].contains(&status), "{method} {path}: {status} {reply}");
            }
        }
    }
    assert_eq!(server.get("/v1/runs").ok()["runs"].each("state"), ["open", "open"]);
    assert_eq!(other.trace().len(), 1);
}

#[test]
fn naming_another_run_or_what_it_made_gives_nothing_of_it() {
    let world = gated::world();
    let server = world.serve(&["--commit-delay", "1m"]);
    let (run, other) = (server.start(gated::TASK), server.start(gated::TASK));
    let create = json!({"artifact_type": "tickets", "fields": {"title": "Canary"}});
    let made = other.call("create_artifact", create).ok();
    let operation = json!({"operation_id": made["operation_id"]});
    for tool in ["get_operation", "cancel_operation", "wait"] {
        assert_eq!(run.call(tool, operation.clone()).code(), "not_found", "{tool}");
    }
    assert_eq!(other.call("wait", operation).ok()["operation"]["status"], "succeeded");
    assert_eq!(run.find(json!({"query": "canary"})), [""; 0]);
    let named = run.search(json!({"query": "canary", "run_id": other.id}));
    assert_eq!(named.code(), "invalid_arguments");
    assert_eq!(other.find(json!({"query": "canary"})).len(), 1);
}

#[test]
fn a_url_does_not_outlast_its_server_though_the_store_does() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let first = world.serve(&["--store", &store]);
    let path = first.start(gated::TASK).url.replace(&first.url, "");
    first.stop();
    let second = world.serve(&["--store", &store]);
    second.start(gated::TASK);
    assert_eq!(Request::get(&format!("{}{path}/brief", second.url)).send().code(), "not_found");
}
