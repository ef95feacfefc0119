//! What agents and other clients send.

use asof_tests::{Expect, Request, asof, json};

use super::{MIB, capped_on, nested};
use crate::{
    failures::raw_http::{RawConnection, post, request},
    fixtures::gated,
};

#[test]
fn a_body_far_past_the_limit_gets_its_refusal_on_every_route() {
    let world = gated::world();
    let server = capped_on("serve", &world).listen();
    let run = server.start(gated::TASK);
    let padding = " ".repeat(MIB);
    run.post("/tools/search_artifacts", padding.clone()).ok();
    let token = format!("\r\nAuthorization: Bearer {}\r\n", server.admin_token);
    for (url, mebibytes, named) in [
        // More than the server may hold.
        (format!("{}/tools/search_artifacts", run.url), 600, "1 MiB"),
        (format!("{}/usage", run.url), 20, "1 MiB"),
        (format!("{}/v1/runs", server.url), 20, "1 MiB"),
        (format!("{}/v1/runs/{}/abort", server.url, run.id), 20, "1 MiB"),
        (format!("{}/mcp", run.url), 20, "4194304"),
    ] {
        let head = post(&server, &url, "").replacen("\r\n", &token, 1);
        let head = head.replace("Length: 0", &format!("Length: {}", mebibytes * MIB));
        // As most clients do, it sends all before it reads.
        let mut wire = RawConnection::open(&server, &head);
        assert!((0..mebibytes).all(|_| wire.send(&padding)), "{url} was reset");
        let (status, reply) = wire.reply();
        assert!(status == 413 && reply.contains(named), "{url}: {status} {reply}");
    }
    let long = request("GET", "/healthz", "")
        .replace("Accept:", &format!("Cookie: {}\r\nAccept:", "a".repeat(MIB)));
    assert_eq!(RawConnection::open(&server, &long).reply().0, 431);
    assert_eq!(gated::solve(&run)["label"], "pass");
}

#[test]
fn a_reply_says_that_its_connection_ends_only_if_the_body_was_left_unread() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let finish =
        || server.post(&format!("/v1/runs/{}/finish", server.start(gated::TASK).id), json!({}));
    for kept in [run.post("/tools/search_artifacts", "{}"), run.get("/brief"), run.peek(), finish()]
    {
        assert!(kept.status == 200 && !kept.headers.contains_key("connection"), "{}", kept.body);
    }
    let large = run.post("/usage", " ".repeat(2 * MIB));
    assert_eq!((large.status, &large.headers["connection"]), (413, &"close".parse().unwrap()));
    let unknown = Request::post(&format!("{}/nowhere", server.url), "{}").send();
    assert_eq!(unknown.headers["connection"], "close");
}

#[test]
fn arguments_are_taken_up_to_each_limit_and_refused_past_it() {
    let world = gated::world();
    let server = capped_on("serve", &world).listen();
    let run = server.start(gated::TASK);
    let query = |words: usize| {
        json!({"query": (0..words).map(|n| format!("w{n} ")).collect::<String>()}).to_string()
    };
    let write = |levels: usize| {
        format!(r#"{{"artifact_id": "T-1", "fields": {{"log": {}}}}}"#, nested(levels - 2))
    };
    let wait = |days: usize| json!({"seconds": days * 86_400}).to_string();
    for (tool, at_limit, past, named) in [
        ("search_artifacts", query(256), vec![query(257), query(50_000)], "256 words"),
        ("update_artifact", write(32), vec![write(33), write(400_000)], "32 levels"),
        ("wait", wait(365), vec![wait(366)], "31536000"),
    ] {
        run.post(&format!("/tools/{tool}"), at_limit).ok();
        for body in past {
            let reply = run.post(&format!("/tools/{tool}"), body);
            assert!(reply.status == 400 && reply.message().contains(named), "{:.300}", reply.body);
        }
    }
    assert_eq!(gated::solve(&run)["label"], "pass");
}

#[test]
fn an_answer_as_deep_as_is_allowed_is_graded() {
    let deep = nested(29);
    let task =
        format!("- {{id: t, actor: ada, as_of: 2026-03-05, prompt: Well?, answer: {{a: {deep}}}}}");
    let world = gated::world().tasks(&task);
    let server = capped_on("serve", &world).listen();
    let run = server.start("t");
    run.post("/tools/submit_answer", format!(r#"{{"answer": {{"a": {deep}}}}}"#)).ok();
    assert_eq!(run.finish()["label"], "pass");
}

#[test]
fn runs_past_the_limit_are_refused_and_leave_nothing_behind() {
    let world = gated::world();
    let server = capped_on("serve", &world).args(["--max-runs", "100"]).listen();
    let open = || server.post("/v1/runs", json!({"actor": "ada", "as_of": gated::NOON}));
    let replies: Vec<_> = (0..200).map(|_| open()).collect();
    assert!(replies[..100].iter().all(|reply| reply.status == 200));
    assert!(replies[100..].iter().all(|r| r.status == 429 && r.message().contains("--max-runs")));
    assert!(server.get("/v1/runs?cursor=100").ok()["runs"].items().is_empty());
}

#[test]
fn a_line_past_the_limit_on_stdio_is_refused_and_the_session_goes_on() {
    let world = gated::world();
    let mut process = capped_on("mcp", &world).args(["--task", gated::TASK]).spawn();
    let message = |id, method, params| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    process.send(message(1, "initialize", hello));
    process.line();
    let call = message(
        2,
        "tools/call",
        json!({"name": "search_artifacts", "arguments": {"query": "QUERY"}}),
    );
    for (query, named) in
        [("a".repeat(MIB), "1 MiB"), ("a".repeat(16 * MIB), "error"), ("pump".into(), "T-1")]
    {
        process.send(call.to_string().replace("QUERY", &query));
        let reply = process.line();
        assert!(reply.contains(named) && reply.contains(r#""id":2"#), "{reply:.300}");
    }
    process.wait().exits(0);
}

#[test]
fn an_agent_may_print_more_than_asof_could_hold() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let script = r#"head -c 600000000 /dev/zero; echo '{"status": "Triaged"}'"#;
    let flags = [
        "--task",
        gated::TASK,
        "--store",
        &store,
        "--answer-from",
        "stdout",
        "--",
        "sh",
        "-c",
        script,
    ];
    assert_eq!(capped_on("run", &world).args(flags).json()["runs"][0]["answer_correct"], true);
    let traced = asof(["trace", &store, "--format", "jsonl"]).succeeds().says(&["bytes left out"]);
    assert!(traced.stdout.len() < 2 * MIB);
}
