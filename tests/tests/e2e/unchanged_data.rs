//! Numbers keep their digits, half characters lose no text, and every request gets a reply.

use asof_tests::{Command, Expect, Process, Request, Value, World, asof, json};

use crate::fixtures::gated;

const NUMBERS: &str = "[12345678901234567890123,1e+400,1.10,-0,2.0]";

const CONFIG: &str = "\
actors: {ada: engineer, ben: support}
roles:
  engineer: {subsystems: [tickets], write: [tickets]}
  support: {subsystems: [desk]}
silence_pairs:
  - {trigger_event_type: raised, response_event_type: fixed, max_gap_days: 20.50,
     join: [{cause: facts.serial, effect: facts.serial}], search_space: [{subsystem: tickets}]}
causal_links:
  - {name: repair, cause_event_type: raised, effect_event_type: fixed, outcome_changed: true,
     max_gap_days: 2.05e1, join: [{cause: facts.serial, effect: facts.serial}]}
";

/// Faults that only numbers tell apart, some of them fixed.
fn world_of_numbers(serial: fn(usize) -> String) -> World {
    let (mut records, mut events) = (String::new(), String::new());
    for n in 1..=6 {
        for (kind, day) in [("raised", 1), ("fixed", 11)].into_iter().take(1 + n % 2) {
            let head = format!(r#""id":"{kind}-{n}","timestamp":"2026-03-{day:02}T0{n}:00:00Z""#);
            let serial = serial(n);
            records += &format!(
                r#"{{{head},"subsystem":"tickets","load":{n}e3,"drift":-0,"secrets":[9{n}.250]}}"#
            );
            events += &format!(
                r#"{{{head},"type":"{kind}","home":"{kind}-{n}","actors":["ada"],"facts":{{"build":{n}{day}.70,"serial":{serial}}}}}"#
            );
            [&mut records, &mut events].into_iter().for_each(|lines| lines.push('\n'));
        }
    }
    records += r#"{"id":"last","subsystem":"desk","timestamp":"2026-05-01T00:00:00Z"}"#;
    events += r#"{"id":"last","type":"closed","home":"last","timestamp":"2026-05-01T00:00:00Z"}"#;
    World::new(CONFIG).file("artifacts/all.jsonl", records).file("events.jsonl", events).tasks(
        "- {id: load, actor: ada, as_of: 2026-03-05, prompt: What load?, must_read: [raised-1], answer: {load: 1.0e3}}",
    )
}

/// The expected values are what the second release gives.
#[test]
fn a_world_whose_numbers_were_digested_exactly_keeps_its_digest_and_its_tasks() {
    let world = world_of_numbers(|n| format!("{n}234567.50"));
    let batch = world.asof("run").args(["--agent", "careful", "--json"]).output().json();
    let mut tasks = Vec::new();
    for run in batch["runs"].items() {
        assert_eq!(
            run["world"],
            "d90b90d0e3b847912d7a9890e1bfbed0850d0206302ab06ca4ae593d2c97236f"
        );
        assert!(run["label"] == "pass" || run["track"] == "authored", "{run}");
        tasks.push(format!("{} {}", run["task_id"].text(), run["task_digest"].text()));
    }
    tasks.sort();
    assert_eq!(
        tasks,
        [
            "counterfactual-750c3fc35c6e 2d643b42ee3b",
            "counterfactual-8385a98f33fa a6bf96ceff1c",
            "counterfactual-92353bf9a337 3f872d206880",
            "counterfactual-93a586df22ac 347d6e843dee",
            "counterfactual-a96d22c9e62f f45ba7a7d499",
            "counterfactual-b0ed571a55c8 070bce2c739a",
            "counterfactual-e06436c9dba2 049b393ef242",
            "load 9bd5620ac0f4",
            "perspective-0d0ac6935e0c f7268823924f",
            "perspective-0db61b7aeff1 ab6cea8c96c7",
            "perspective-0e2bc5c63053 84efc02c3077",
            "perspective-0fd0e683943b 899bdf56826e",
            "perspective-1d56b7fe1d6c b7813eda6051",
            "perspective-3dc556c1ac49 14b9ba2db444",
            "perspective-580b0959d10c 36bea51bebe9",
            "perspective-6801d1f4b2c1 7313338ee421",
            "perspective-7a3ac4768b0c 11a01c44a2ee",
            "perspective-a2a5d62f475d 94e6d5136c57",
            "perspective-a5b8cd2daf76 27cf9f5d9181",
            "perspective-af65c384e4f2 4b987931bcf1",
            "perspective-b6caa0977151 de51f4286a69",
            "perspective-bc7fa3a0dbfe 1abe2f3749ca",
            "perspective-ca87452b4f94 abaef94f6c3f",
            "perspective-f99fcda50b40 d864d6ff3557",
            "silence-1347b77605b4 5eab07d44170",
            "silence-2f665923ea90 598bedfd0653",
            "silence-7b8353696792 d210ff22376a",
            "silence-91e2aa1151a1 d967e71f3d7c",
            "silence-c7e3db0cbc1b 46ccd839bd83",
            "silence-eecff4862c65 562f9699d2bc",
        ]
    );
}

#[test]
fn a_search_for_a_long_number_as_it_was_written_proves_an_absence() {
    // As floats, all these are one number, and every fault would seem fixed.
    let world = world_of_numbers(|n| format!("123456789012345678901234{n}"));
    let server = world.serve(&[]);
    let briefs = server.tasks();
    let about = |brief: &&Value| brief["question"]["trigger"]["facts"]["build"] == 21.7;
    let run = server.start(briefs.iter().find(about).unwrap()["task_id"].text());
    let serial = "1234567890123456789012342";
    assert!(run.fetch("raised-2").body.contains(serial));
    assert_eq!(run.find(json!({"query": serial})), ["raised-2"]);
    assert_eq!(run.answer(json!({"exists": false}))["label"], "pass");
}

#[test]
fn numbers_and_cut_text_reach_the_agent_the_checks_and_the_trace() {
    let record = format!(
        r#"{{"id":"T-1","subsystem":"tickets","timestamp":"2026-03-01","n":{NUMBERS},"t":"cut \ud83d here"}}"#
    );
    let world = World::new(gated::CONFIG).file("artifacts/all.jsonl", record).tasks(
        "- {id: t, actor: ada, as_of: 2026-03-05, prompt: Which?, must_read: [T-1],
            answer: {a: 12345678901234567890123, b: 1e400, c: +.10000000000000000001}}",
    );
    let server = world.serve(&[]);
    let answer = |a: &str, c: &str| {
        let run = server.start("t");
        let body = run.fetch("T-1").body;
        assert!(body.contains(NUMBERS) && body.contains("cut \u{fffd} here"), "{body}");
        let answer = format!(r#"{{"answer":{{"a":{a},"b":10e399,"c":{c},"reasoning":"\udc00"}}}}"#);
        run.post("/tools/submit_answer", answer).ok();
        run.finish()["label"].clone()
    };
    assert_eq!(answer("12345678901234567890123.0", "0.100000000000000000010"), "pass");
    assert_eq!(answer("12345678901234567890124", "0.10000000000000000001"), "fail");
    assert_eq!(answer("12345678901234567890123", "0.1"), "fail");

    let run = server.explore("ada", gated::NOON);
    for query in ["12345678901234567890123", "1e400", "1.10", "1.1"] {
        assert_eq!(run.find(json!({"query": query})), ["T-1"], "{query}");
    }
    let write = |numbers: &str| {
        let body =
            format!(r#"{{"artifact_id":"T-1","fields":{{"m":{numbers}}},"idempotency_key":"k"}}"#);
        run.post("/tools/update_artifact", body)
    };
    write(NUMBERS).ok();
    write("[12345678901234567890123,10e399,1.1,0,2]").ok();
    assert_eq!(write("[12345678901234567890124,1e400,1.10,-0,2.0]").code(), "conflict");
    assert_eq!(run.fetch("T-1").json.to_string().matches(NUMBERS).count(), 2);
    assert!(run.calls().iter().any(|call| call["arguments"].to_string().contains(NUMBERS)));
    let marker = r#"{"a":null,"$serde_json::private::Number":"x"}"#;
    assert_eq!(write(marker).message(), "a key cannot start with `$serde_json::private::`");
}

#[test]
fn a_yaml_number_that_is_not_finite_is_refused_with_its_line() {
    let world = gated::world().tasks("- id: t\n  answer: {a: .inf}");
    world.asof("check").output().exits(2).says(&["tasks.yaml:2", "not finite"]);
}

/// The id comes last, as the TypeScript SDK writes it.
fn call(id: &str, tool: &str, arguments: &str) -> String {
    format!(
        r#"{{"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments},"_meta":{{"progressToken":1.0}}}},"jsonrpc":"2.0","id":{id}}}"#
    )
}

fn exchange(server: &mut Process, line: &str) -> String {
    server.send(line);
    server.line()
}

fn greeted(command: Command) -> Process {
    let mut server = command.spawn();
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
    exchange(&mut server, &hello.to_string());
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    server
}

/// Each is answered with its id, and then a readable request is served.
fn assert_answers_all(mut send: impl FnMut(&str) -> String) {
    let deep = format!(r#"{{"query":{}{}}}"#, "[".repeat(500), "]".repeat(500));
    let long = format!(r#"{{"query":"{}"}}"#, "a".repeat(17 << 20));
    for (id, arguments) in [("1", &*deep), ("\"two\"", &long), ("3", r#"{"query":NaN}"#)] {
        let reply: Value = send(&call(id, "search_artifacts", arguments)).parse().unwrap();
        assert!(
            reply["id"] == id.parse::<Value>().unwrap() && reply["error"].is_object(),
            "{reply}"
        );
    }
    let reply: Value = send(r#"{"id":4,"method":"tools/call","params":7}"#).parse().unwrap();
    assert!(reply["id"] == 4 && reply["error"].is_object(), "{reply}");
    let readable = call("5", "search_artifacts", r#"{"query":"pump \ud83d","limit":2.0}"#);
    let reply: Value = send(&readable).parse().unwrap();
    assert!(reply["id"] == 5 && reply["result"].to_string().contains("next_cursor"), "{reply}");
}

#[test]
fn every_request_with_an_id_is_answered_on_every_transport() {
    let world = gated::world();
    let (server, store) = (world.serve(&[]), world.beside("recording.db"));
    let run = server.explore("ada", gated::NOON);
    assert_answers_all(|line| {
        let request = Request::post(&format!("{}/mcp", run.url), line.to_owned());
        request.header("accept", "application/json, text/event-stream").send().body
    });
    let bridge = [asof_tests::binary(), "mcp"];
    for command in [
        world.asof("mcp").args(["--actor", "ada", "--as-of", gated::NOON]),
        asof(["mcp"]).env("ASOF_URL", &run.url),
        asof(["record", "--store", &store, "--"]).args(bridge).env("ASOF_URL", &run.url),
        asof(["replay", &store]),
    ] {
        let mut process = greeted(command);
        assert_answers_all(|line| exchange(&mut process, line));
        process.wait().exits(0);
    }
}

/// Answers each call with the same list of records, as JSON in a text.
const SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    m = json.loads(line)
    if "id" not in m: continue
    items = '[{"key":"A-1","n":%s,"t":"cut \\ud83d"}]' % sys.argv[1]
    result = {
        "initialize": '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}',
        "tools/list": '{"tools":[{"name":"find","inputSchema":{"type":"object"}}]}',
        "tools/call": '{"content":[{"type":"text","text":%s}],"_meta":{"n":%s,"t":"\\ud83d"}}' % (json.dumps(items), sys.argv[1]),
    }.get(m["method"])
    outcome = '"result":' + result if result else '"error":{"code":-32601,"message":"no"}'
    print('{"jsonrpc":"2.0","id":%s,%s}' % (json.dumps(m["id"]), outcome), flush=True)
"#;

#[test]
fn a_live_reply_keeps_its_numbers_through_the_gate_the_recorder_and_replay() {
    let upstream = format!(
        "upstreams:\n  s:\n    command: [python3, server.py, '{NUMBERS}']
    tools: {{find: {{subsystem: tickets, records: '', id: /key}}}}"
    );
    let world = World::new(&format!("{}{upstream}", gated::CONFIG)).file("server.py", SERVER);
    let server = world.serve(&[]);
    let gated = server.explore("ada", gated::NOON).call("find", json!({})).body;
    assert!(gated.contains(NUMBERS) && gated.contains("cut \u{fffd}"), "{gated}");
    server.stop();

    let (store, script) = (world.beside("recording.db"), format!("{}/server.py", world.path()));
    let mut recorder =
        greeted(asof(["record", "--store", &store, "--", "python3", &script, NUMBERS]));
    let passed = exchange(&mut recorder, &call("1", "find", &format!(r#"{{"n":{NUMBERS}}}"#)));
    assert!(passed.contains(&format!(r#"{{"n":{NUMBERS},"t":"\ud83d"}}"#)), "{passed}");
    recorder.wait().exits(0);
    let traced = asof(["trace", &store, "--format", "jsonl"]).succeeds().stdout;
    assert_eq!(traced.matches(NUMBERS).count(), 3, "{traced}");

    let mut replay = greeted(asof(["replay", &store]));
    let mut ask = |first| {
        exchange(&mut replay, &call("1", "find", &format!(r#"{{"n":[{first},10e399,1.1,0,2]}}"#)))
    };
    let replayed = ask("12345678901234567890123");
    assert!(replayed.contains(&format!("{{\"n\":{NUMBERS},\"t\":\"\u{fffd}\"}}")), "{replayed}");
    assert!(ask("12345678901234567890124").contains("not_found"));
}

#[test]
fn an_import_keeps_the_text_around_half_a_character() {
    let world = World::new(gated::CONFIG);
    let source = world.beside("issues.json");
    let fields = r#"{"summary":"cut \ud83d here","created":"2026-03-01T09:00:00Z","updated":"2026-03-01T09:00:00Z"}"#;
    std::fs::write(&source, format!(r#"{{"key":"A-1","fields":{fields}}}"#)).unwrap();
    asof(["import", "jira", &source, &world.path()]).succeeds();
    let server = world.serve(&[]);
    let body = server.explore("auditor", gated::NOON).fetch("A-1").body;
    assert!(body.contains("cut \u{fffd} here"), "{body}");
}
