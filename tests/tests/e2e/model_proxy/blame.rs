//! A provider's failure never lowers a score.

use std::{io::Read, net::TcpStream};

use asof_tests::Request;

use super::{provider::*, *};

fn hang(to: &mut TcpStream) {
    drop(to.read_to_end(&mut Vec::new()));
}

#[test]
fn a_run_that_falls_short_after_an_outage_is_an_error_and_one_that_does_not_passes() {
    let provider = Provider::start(|_, asked, to| match asked["messages"][0]["content"].text() {
        "hang" => hang(to),
        "drop" => {}
        kind @ ("cut" | "fail") => {
            begin_stream(to);
            event(to, json!({"choices": [{"index": 0, "delta": {"content": "I will"}}]}));
            if kind == "fail" {
                event(to, json!({"error": {"message": "Overloaded"}}));
            }
        }
        "credit" => send(to, 400, &json!({"error": {"message": "Your credit balance is too low"}})),
        status => send(to, status.parse().unwrap(), &json!({"error": {"message": "No."}})),
    });
    let worlds = ["model: {}", "model: {timeout: 300ms}"].map(world);
    let [server, impatient] = worlds.each_ref().map(|world| serve(world, &provider));
    for (kind, cause) in [
        ("hang", "sent nothing for 300ms"),
        ("drop", "gave no whole reply"),
        ("drop", "(its URL is OPENAI_BASE_URL)"),
        ("cut", "cut its stream short"),
        ("fail", "failed in its reply: Overloaded"),
        ("credit", "credit balance"),
        ("429", "answered 429: No."),
        ("500", "answered 500"),
    ] {
        let server = if kind == "hang" { &impatient } else { &server };
        let [short, good] = [(); 2].map(|()| server.start("t"));
        for run in [&short, &good] {
            let body = request(json!([{"role": "user", "content": kind}])).to_string();
            drop(Request::post(&format!("{}{CHAT}", run.url), body).try_send());
        }
        let result = short.finish();
        assert_eq!(
            (&result["label"], &result["reward"]),
            (&json!("error"), &Value::Null),
            "{kind}"
        );
        assert!(found(&result, "upstream_error").contains(cause), "{kind}: {result}");
        assert_eq!(good.answer(json!({"done": true}))["label"], "pass", "{kind}");
    }
    let run = server.start("t");
    assert_eq!(ask(&run, "400").status, 400);
    assert_eq!(run.finish()["label"], "fail", "a request that is wrong is the agent's");
}

#[test]
fn an_outage_that_a_second_try_made_good_excuses_nothing() {
    let provider = Provider::start(|number, _, to| {
        send(to, if number % 2 == 0 { 503 } else { 200 }, &says("Hi."))
    });
    let world = world("model: {}");
    let server = serve(&world, &provider);
    for (second, label) in [("One.", "fail"), ("Another.", "error")] {
        let run = server.start("t");
        assert_eq!([ask(&run, "One.").status, ask(&run, second).status], [503, 200]);
        assert_eq!(run.finish()["label"], label);
    }
}

#[test]
fn a_run_that_times_out_while_its_provider_hangs_is_an_error() {
    let (world, provider) = (world("model: {}"), Provider::start(|_, _, to| hang(to)));
    let script = "import os, urllib.request as u\nu.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', b'{}')";
    let command = towards(world.asof("run"), &provider.url).args([
        "--json",
        "--timeout",
        "4s",
        "--",
        "python3",
        "-c",
        script,
    ]);
    let result = command.output().exits(3).json()["runs"][0].take();
    assert!(found(&result, "upstream_error").contains("had sent nothing"), "{result}");
}

#[test]
fn past_max_requests_a_run_is_graded_as_it_stands() {
    let (world, provider) =
        (world("model: {max_requests: 2}"), Provider::saying(vec![says("Hi.")]));
    let server = serve(&world, &provider);
    let run = server.start("t");
    assert_eq!([(); 3].map(|()| ask(&run, "Again.").status), [200, 200, 400]);
    let result = run.finish();
    assert_eq!(
        (&result["label"], &result["ending"]["type"], provider.seen().len()),
        (&json!("fail"), &json!("too_many_requests"), 2)
    );
}

#[test]
fn with_no_key_and_no_server_the_vendor_is_never_asked() {
    let world = world("model: {}");
    let blank = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE"];
    let command = blank.iter().fold(world.asof("serve"), |command, name| command.env(name, ""));
    // Were it asked all the same, the request would end at this closed port.
    let server = command.env("HTTPS_PROXY", "http://127.0.0.1:9").listen();
    let run = server.start("t");
    assert!(ask(&run, "Hello?").message().contains("OPENAI_API_KEY is not set"));
    assert_eq!(run.finish()["label"], "error");
}
