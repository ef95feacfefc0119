//! Applications whose URLs are written into them.

use std::{
    fs,
    net::TcpStream,
    sync::{Mutex, mpsc},
};

use asof_tests::{Command, Expect, Output, Run, Value, World, eventually, json, python_with};

use crate::model_proxy::provider::{Provider, begin_stream, event, says, send};

const CONFIG: &str = "toolsets: {pay: {python: pay.py}}
hosts:
  API.pay.example: pay
  llm.example: model
  stats.example: ignore
";

const CODE: &str = r#"
from asof.tools import Context, write

@write(route="POST /v1/refunds")
def refund(ctx: Context, by: str):
    return {"id": ctx.create("refunds", {"by": by})}
"#;

const PRELUDE: &str = "import asyncio, contextlib, json, os, socket, ssl, subprocess, urllib.request
URL = 'https://api.pay.example/v1/refunds'
def post(url, body, **more):
    request = urllib.request.Request(url, json.dumps(body).encode(), {'content-type': 'application/json'})
    return json.load(urllib.request.urlopen(request, **more))
def submit():
    post(os.environ['ASOF_URL'] + '/tools/submit_answer', {'answer': {}})
# Only there does a name lead to asof without the proxy.
has_names = 'api.pay.example' in open('/etc/hosts').read()
";

/// Its task `t` expects one refund by each of `clients`.
fn world(more: &str, clients: &[&str]) -> World {
    let check = |by| json!({"subsystem": "refunds", "created": 1, "fields": {"by": by}});
    let checks = Vec::from_iter(clients.iter().map(check));
    let tasks = json!([{"id": "t", "prompt": "Refund it.", "expect": checks}]);
    let refund = json!({"id": "R-0", "subsystem": "refunds", "timestamp": "2026-01-01T00:00:00Z", "by": "eva"});
    let world = World::new(&format!("{CONFIG}{more}")).artifacts(json!([refund]));
    world.file("pay.py", CODE).tasks(&tasks.to_string())
}

/// No request for a model can leave the machine, and an inherited setting would bypass the proxy.
fn asof(world: &World, command: &str, provider: &str) -> Command {
    let command = world.asof(command).env("OPENAI_BASE_URL", format!("{provider}/v1"));
    let command = command.env("ANTHROPIC_BASE_URL", provider).env("no_proxy", "*");
    command.env("OPENAI_API_KEY", "").env("ANTHROPIC_API_KEY", "").env("ANTHROPIC_AUTH_TOKEN", "")
}

fn batch(world: &World, flags: &[&str], python: &str, script: &str) -> Output {
    let outside = Provider::saying(vec![json!({})]);
    fs::create_dir_all(world.beside("tmp")).unwrap();
    let command = asof(world, "run", &outside.url).env("TMPDIR", world.beside("tmp"));
    let command = command.env("ALL_PROXY", &outside.url).env("https_proxy", &outside.url);
    let script = format!("{PRELUDE}OUTSIDE = {:?}\n{script}", outside.url);
    let output = command.arg("--json").args(flags).args(["--", python, "-c", &script]).output();
    assert_eq!(outside.seen(), [], "{output}");
    assert_eq!(fs::read_dir(world.beside("tmp")).unwrap().count(), 0);
    output
}

fn reasons(result: &Value) -> String {
    result["findings"].each("message").join("\n")
}

/// curl, with the run's variables.
fn curl(run: &Run<'_>, arguments: &[&str]) -> Output {
    curl_command(run).args(arguments).output()
}

fn curl_command(run: &Run<'_>) -> Command {
    let variables = run.env.as_object().unwrap().iter();
    let command =
        Command::new("curl").args(["-q", "-sS", "--proxy", run.env["https_proxy"].text()]);
    variables.fold(command, |command, (name, value)| command.env(name, value.text()))
}

#[test]
fn the_usual_clients_reach_a_mapped_host_and_their_writes_are_graded() {
    let script = r#"import aiohttp, httpx, requests
assert 'ALL_PROXY' not in os.environ
requests.post(URL, data={'by': 'requests'}).raise_for_status()
httpx.post(URL, json={'by': 'httpx'}).raise_for_status()
strict = ssl.create_default_context()
strict.verify_flags |= ssl.VERIFY_X509_STRICT
post(URL, {'by': 'urllib'}, context=strict)
post(URL.replace('https', 'http'), {'by': 'plain'})
subprocess.run(['curl', '-qfsS', URL + '?by=curl', '-XPOST'], check=True)
async def main():
    async with aiohttp.ClientSession(trust_env=not has_names, raise_for_status=True) as session:
        await session.post(URL, json={'by': 'aiohttp'})
        await session.post(URL.replace('https', 'http'), json={'by': 'direct'})
asyncio.run(main())
if has_names:
    subprocess.run(['node', '-e', f'fetch("{URL}?by=node", {{method: "POST"}})'], check=True)
else:
    post(URL, {'by': 'node'})
submit()"#;
    let world =
        world("", &["requests", "httpx", "urllib", "plain", "curl", "aiohttp", "direct", "node"]);
    let output = batch(&world, &[], &python_with("package"), script);
    assert_eq!(output.json()["runs"][0]["label"], "pass", "{output}");
}

#[test]
fn another_host_is_never_reached_and_makes_a_run_that_falls_short_an_error() {
    let script = "for url in ['https://other.example/a', 'https://other.example/b', 'http://plain.example', OUTSIDE]:
    with contextlib.suppress(OSError):
        post(url, {})
        os._exit(3)
port = OUTSIDE.rpartition(':')[2]
for flags in [[], ['--proxytunnel']]:
    assert subprocess.run(['curl', '-qfs', '--noproxy', '', *flags, OUTSIDE]).returncode
assert post(f'https://stats.example:{port}/events', {}) == {}
if has_names:
    assert subprocess.run(['curl', '-qfs', '--noproxy', '*', 'https://direct.example']).returncode
submit()";
    let world = world("", &["urllib"]);
    for level in ["auto", "landlock"] {
        let output = batch(&world, &["--confine", level], "python3", script);
        if output.mentions("Linux 6.7") {
            continue;
        }
        let result = &output.json()["runs"][0];
        let reasons = reasons(result);
        assert_eq!(result["label"], "error", "{output}");
        let has_names = level == "auto" && !output.mentions("without namespaces");
        for (host, is_named) in [
            ("`other.example`", true),
            ("`plain.example`", true),
            ("stats.example", false),
            ("`direct.example`", has_names),
        ] {
            assert_eq!(reasons.contains(host), is_named, "{level}, {host}: {reasons}");
        }
        assert!(!reasons.contains("exited"), "{reasons}");
    }
}

#[test]
fn a_batch_starts_without_a_closed_network_only_if_it_is_told_to() {
    let (world, script) = (world("", &["urllib"]), "post(URL, {'by': 'urllib'})\nsubmit()");
    batch(&world, &["--confine", "none"], "python3", script)
        .exits(2)
        .says(&["`hosts`", "--network open"]);
    let output = batch(&world, &["--confine", "none", "--network", "open"], "python3", script);
    assert_eq!(output.says(&["network is open"]).json()["runs"][0]["label"], "pass");
}

#[test]
fn each_served_run_has_its_own_port_until_it_is_graded() {
    let (world, provider) = (world("", &["curl"]), Provider::saying(vec![json!({})]));
    let server = asof(&world, "serve", &provider.url).listen();
    let (first, second) = (server.start("t"), server.start("t"));
    let url = "https://api.pay.example/v1/refunds";
    for run in [&first, &second] {
        for _ in 0..2 {
            curl(run, &["https://other.example"]).says(&["403"]);
        }
    }
    curl(&first, &["-f", "-d", "by=curl", url]).exits(0);
    assert_eq!(first.calls().len(), 2);
    assert_eq!(first.answer(json!({}))["label"], "pass");
    let address = first.env["https_proxy"].text().trim_start_matches("http://");
    eventually("the port to close", || TcpStream::connect(address).err());

    let distrustful = "import ssl, urllib.request as r
r.urlopen('https://api.pay.example', context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))";
    let python = Command::new("python3").env("https_proxy", second.env["https_proxy"].text());
    python.args(["-c", distrustful]).output().says(&["CERTIFICATE_VERIFY_FAILED"]);
    eventually("the handshake's entry", || (second.calls().len() == 2).then_some(()));
    let result = second.answer(json!({}));
    assert_eq!(result["label"], "error");
    assert!(reasons(&result).contains("handshake with `api.pay.example`"), "{result}");
}

#[test]
fn a_models_host_leads_to_the_provider_without_the_applications_key() {
    let (world, provider) = (world("", &["curl"]), Provider::saying(vec![says("Hello.")]));
    let server = asof(&world, "serve", &provider.url).listen();
    let run = server.start("t");
    let body = json!({"model": "m", "messages": [{"role": "user", "content": "Hi."}]}).to_string();
    for path in ["/api/v1/chat/completions", "/v1/messages", "/v1/traces/ingest"] {
        let url = format!("https://llm.example{path}");
        let output =
            curl(&run, &["-f", "-H", "authorization: Bearer its-own", "--json", &body, &url]);
        assert_eq!(output.exits(0).mentions("Hello."), !path.contains("traces"));
    }
    let heads = Vec::from_iter(provider.seen().into_iter().map(|(head, _)| head));
    assert_eq!(heads.len(), 2);
    assert!(
        heads[0].starts_with("post /v1/chat/completions ")
            && heads[1].starts_with("post /v1/messages ")
    );
    assert!(!heads.concat().contains("its-own"), "{heads:?}");
    assert_eq!(run.trace().iter().filter(|entry| entry["kind"] == "model").count(), 2);
}

#[test]
fn a_stream_passes_as_it_comes_and_a_body_has_its_usual_limit() {
    let (_go_on, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let provider = Provider::start(move |_, _, to| {
        begin_stream(to);
        event(to, json!({"choices": [{"index": 0, "delta": {"content": "Hel"}}]}));
        held.lock().unwrap().recv().unwrap_err();
    });
    let world = world("", &["curl"]).file("large", "a".repeat(2 << 20));
    let server = asof(&world, "serve", &provider.url).listen();
    let run = server.start("t");
    let large = format!("@{}/large", world.path());
    curl(&run, &["-f", "-d", &large, "https://api.pay.example/v1/refunds"]).says(&["413"]);
    let body = json!({"model": "m", "stream": true, "messages": []}).to_string();
    let arguments = ["-N", "--json", &body, "https://llm.example/v1/chat/completions"];
    assert!(curl_command(&run).args(arguments).spawn().line().contains("Hel"));
}

#[test]
fn services_answer_at_their_real_paths_and_link_to_their_hosts() {
    let upstream = Provider::start(|_, _, to| {
        let next = format!("http://{}/v2/orders/2", to.local_addr().unwrap());
        send(to, 200, &json!({"id": "1", "next": next}))
    });
    let config = format!(
        "actors: {{eva: clerk}}
roles: {{clerk: {{subsystems: [orders, slack]}}}}
subsystems: {{slack: {{api: slack}}}}
upstreams: {{shop: {{http: '{}/v2', routes: {{'GET /orders/{{id}}': {{subsystem: orders, id: /id}}}}}}}}
hosts: {{shop.example: shop, slack.example: slack, stats.example: ignore}}",
        upstream.url
    );
    let record = |id, subsystem| json!({"id": id, "subsystem": subsystem, "timestamp": "2026-01-01T00:00:00Z", "text": "Hi."});
    let mut salary = record("S-1", "salaries");
    salary["secrets"] = json!(["ninety thousand"]);
    let world = World::new(&config).artifacts(json!([record("M-1", "slack"), salary]));
    let server = asof(&world, "serve", &upstream.url).listen();
    let run = server.explore("eva", "2026-03-01T00:00:00Z");
    let order = curl(&run, &["https://shop.example/v2/orders/1"]).json();
    assert_eq!(order["next"], "https://shop.example/v2/orders/2", "{order}");
    assert!(upstream.seen()[0].0.starts_with("get /v2/orders/1 "));
    assert_eq!(curl(&run, &["-XPOST", "https://slack.example/api/auth.test"]).json()["ok"], true);

    for body in ["hello", "ninety thousand", "ninety thousand"] {
        assert_eq!(curl(&run, &["-d", body, "https://stats.example"]).stdout, "{}");
    }
    let seen = Vec::from_iter(run.calls().into_iter().filter(|call| call["source"] == "host"));
    assert!(seen.len() == 1 && seen[0]["disclosed"] == json!(["S-1"]), "{seen:?}");
}

#[test]
fn a_mistake_in_the_map_is_told_with_its_line() {
    let mistakes = "  a.example: pya
  https://b.example: pay
  '*.example': ignore
  127.0.0.1: pay
  api.pay.example: ignore
  c.example: [pay]
";
    world(mistakes, &["curl"]).asof("check").output().exits(2).says(&[
        "config.yaml:6",
        "`pya` cannot answer for `a.example`",
        "`https://b.example` cannot be mapped",
        "`*.example` cannot be mapped",
        "only names can be",
        "mapped twice",
        "config.yaml:11",
    ]);
}
