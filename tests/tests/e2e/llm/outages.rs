//! What the provider does wrong is retried, and then an `error`: never the model's `fail`.

use std::time::Duration;

use super::{
    APIS, FETCH, Trial,
    mock::{Api, Move},
    then_solves,
};

#[test]
fn retry_after_is_honoured_in_each_form() {
    let limited = || Move::error(429, "slow down");
    let script = then_solves([
        limited().header("retry-after", "2"),
        Move::Calls(vec![FETCH]),
        limited().header("retry-after-ms", "1500"),
        Move::Calls(vec![FETCH]),
        limited()
            .header("date", "Sun, 06 Nov 1994 08:49:37 GMT")
            .header("retry-after", "Sun, 06 Nov 1994 08:49:39 GMT"),
    ]);
    let requests = Trial::new(Api::OpenAi, script).ends("pass").mock.requests();
    // The back-off alone would have waited half a second at most.
    for (tries, least) in requests.chunks(2).zip([2000, 1500, 2000]) {
        assert!(tries[1].at - tries[0].at >= Duration::from_millis(least));
        assert_eq!(tries[1].body, tries[0].body);
    }
}

#[test]
fn passing_faults_are_ridden_out() {
    for api in APIS {
        let faults = [
            Move::HangsUp,
            Move::error(529, "Overloaded").briefly(),
            Move::raw(502, "<html>Bad Gateway</html>").briefly(),
            Move::raw(200, r#"{"choices": ["#).briefly(),
            Move::error(200, "upstream failed").briefly(),
            Move::error(400, "try again").header("x-should-retry", "true").briefly(),
        ];
        let ended = Trial::new(api, then_solves(faults)).ends("pass");
        assert_eq!(ended.result["usage"]["output_tokens"], 100);
    }
}

#[test]
fn an_outage_is_an_error_after_bounded_retries_and_usage_is_kept() {
    for api in APIS {
        // Worded like an overflow, which would be a `fail`.
        let outage = Move::error(500, "Context size has been exceeded.").briefly();
        let trial = Trial::new(api, vec![Move::Calls(vec![FETCH]), outage]);
        let ended = trial.flags(&["--max-retries", "2"]).ends("error").logged("gave up");
        assert_eq!(ended.mock.requests().len(), 4);
        assert_eq!(ended.result["usage"]["input_tokens"], 1000);
    }
}

#[test]
fn what_cannot_pass_is_not_retried() {
    for refusal in [
        Move::error(401, "invalid key"),
        Move::error(404, "no such model"),
        Move::error(400, "temperature is not supported"),
        Move::raw(429, r#"{"error": {"message": "no credit", "code": "insufficient_quota"}}"#),
        Move::raw(429, r#"{"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}"#),
        Move::error(
            400,
            "maximum context length is 6048 (568 in the messages, 6048 in the completion)",
        ),
        Move::error(500, "broken").header("x-should-retry", "false"),
    ] {
        let ended = Trial::new(Api::OpenAi, vec![refusal]).ends("error");
        assert_eq!(ended.mock.requests().len(), 1);
    }
}

#[test]
fn a_request_times_out() {
    let flags = ["--request-timeout", "200ms", "--max-retries", "1"];
    let ended = Trial::new(Api::OpenAi, vec![Move::Silence]).flags(&flags).ends("error");
    ended.logged("timed out").logged("trying again");
}

#[test]
fn a_pause_that_would_outlast_the_run_is_an_error() {
    let limited = Move::error(429, "slow down").header("retry-after", "120");
    let trial = Trial::new(Api::Anthropic, vec![limited]).batch(&["--timeout", "100s"]);
    assert_eq!(trial.ends("error").logged("no time to wait").mock.requests().len(), 1);
}

#[test]
fn a_silent_provider_is_an_error_before_the_run_times_out() {
    for script in [vec![Move::Silence], vec![Move::Calls(vec![FETCH]), Move::Silence]] {
        let trial = Trial::new(Api::OpenAi, script).batch(&["--timeout", "8s"]);
        trial.ends("error").logged("about to time out");
    }
}

#[test]
fn a_model_that_uses_up_the_time_at_its_own_pace_fails() {
    let slow = Move::After(Duration::from_secs(1), Move::Calls(vec![FETCH]).into());
    Trial::new(Api::OpenAi, vec![slow]).batch(&["--timeout", "8s"]).ends("fail");
}
