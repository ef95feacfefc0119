//! How the settings reach a request, and what is counted.

use asof_tests::{Expect, json};

use super::{
    APIS, Ended, Trial,
    mock::{Api, Move},
    solves, then_solves,
};

#[test]
fn the_environment_alone_sets_the_agent_up() {
    for api in APIS {
        for variable in ["ASOF_LLM_BASE_URL", api.pick("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")] {
            let trial = Trial::new(api, solves()).by_name();
            // Each in the form that the other provider's SDK takes.
            let base_url = trial.mock.origin() + api.pick("", "/v1/");
            let trial = trial
                .env(variable, &base_url)
                .env("ASOF_LLM_PROVIDER", api.name())
                .env("ASOF_LLM_MODEL", "mock-1")
                .env("ASOF_LLM_TEMPERATURE", "0.25")
                .env("ASOF_LLM_MAX_TOKENS", "321");
            let body = &trial.ends("pass").mock.requests()[0].body;
            assert_eq!((&body["temperature"], &body["max_tokens"]), (&json!(0.25), &json!(321)));
        }
    }
}

#[test]
fn one_model_cannot_finish_the_batch_of_another() {
    let trial = Trial::new(Api::OpenAi, solves()).by_name();
    let base_url = trial.mock.base_url();
    let trial = trial.env("ASOF_LLM_BASE_URL", &base_url).env("ASOF_LLM_MODEL", "mock-1");
    let Ended { world, .. } = &trial.ends("pass");
    let again = |model| {
        let run = world.asof("run").args(["--agent", "llm", "--store", &world.beside("store.db")]);
        let run = run.env("OPENAI_API_KEY", "").env("ASOF_LLM_BASE_URL", &base_url);
        run.env("ASOF_LLM_MODEL", model).output()
    };
    again("mock-1").exits(2).says(&["is finished"]);
    again("mock-2").exits(2).says(&["differs in: command"]);
}

#[test]
fn a_batch_with_no_model_says_how_to_name_one() {
    let ended = Trial::new(Api::OpenAi, solves()).by_name().ends("error");
    ended.output.says(&["set ASOF_LLM_MODEL"]);
}

#[test]
fn every_flag_has_a_variable() {
    let help = asof_tests::asof(["agent", "llm", "--help"]).succeeds().stdout;
    let flags = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split_once(" <"));
    let variables = flags.map(|(flag, _)| flag.replace('-', "_").to_uppercase());
    let variables: Vec<_> = variables.map(|name| format!("ASOF_LLM_{name}")).collect();
    assert!(variables.len() > 10, "{help}");
    for variable in variables {
        assert!(help.contains(&variable), "{variable}");
    }
}

#[test]
fn the_output_limit_goes_by_the_name_that_the_server_knows() {
    let old = "Unsupported parameter: 'max_tokens' is not supported with this model. Use \
               'max_completion_tokens' instead.";
    let new = "Unrecognized request argument supplied: max_completion_tokens";
    for (flag, first, refusal, second) in [
        ("--max-tokens", "max_tokens", old, "max_completion_tokens"),
        ("--max-completion-tokens", "max_completion_tokens", new, "max_tokens"),
    ] {
        let trial = Trial::new(Api::OpenAi, then_solves([Move::error(400, refusal)]));
        let requests = trial.flags(&[flag, "77"]).ends("pass").mock.requests();
        for (request, name) in requests.iter().zip([first, second, second]) {
            assert_eq!(request.body[name], 77);
        }
    }
    let trial = Trial::new(Api::OpenAi, vec![Move::error(400, old)]).flags(&["--max-tokens", "7"]);
    assert_eq!(trial.ends("error").mock.requests().len(), 2);
}

#[test]
fn anthropic_is_asked_to_cache_unless_the_server_cannot() {
    let refusal = Move::error(400, "cache_control: Extra inputs are not permitted");
    let requests = Trial::new(Api::Anthropic, then_solves([refusal])).ends("pass").mock.requests();
    assert_eq!(requests[0].header("anthropic-version"), Some("2026-10-21"));
    assert_eq!(requests[0].body["cache_control"], json!({"type": "ephemeral"}));
    assert_eq!(requests[2].body.get("cache_control"), None);
}

#[test]
fn extra_fields_are_added_and_null_removes_one() {
    let extra = r#"{"thinking": {"type": "adaptive"}, "cache_control": null}"#;
    let ended = Trial::new(Api::Anthropic, solves()).flags(&["--extra-body", extra]).ends("pass");
    let body = &ended.mock.requests()[1].body;
    assert_eq!((&body["thinking"]["type"], body.get("cache_control")), (&json!("adaptive"), None));
}

#[test]
fn bad_settings_are_refused_before_any_request() {
    for (flags, message) in [
        (["--extra-body", r#"{"stream": true}"#], "`stream` belongs to the loop"),
        (["--temperature", "NaN"], "expected a number"),
        (["--input-price", "3"], "--output-price"),
        (["--max-steps", "0"], "--max-steps"),
    ] {
        let ended = Trial::new(Api::OpenAi, solves()).flags(&flags).ends("error").logged(message);
        assert!(ended.mock.requests().is_empty());
    }
}

#[test]
fn usage_adds_up_and_counts_each_cached_token_once() {
    let prices = ["--input-price", "2", "--output-price", "10"];
    let cache_prices = ["--cache-read-price", "0.2", "--cache-write-price", "2.5"];
    // Each reply: 100 tokens uncached, 600 read from the cache, 300 written to it, 50 out.
    let cases = [
        (vec![], None),
        (prices.into(), Some(0.005)),
        ([prices, cache_prices].concat(), Some(0.00314)),
    ];
    for api in APIS {
        for (flags, cost) in &cases {
            let usage = &Trial::new(api, solves()).flags(flags).ends("pass").result["usage"];
            assert_eq!(
                (&usage["input_tokens"], &usage["output_tokens"]),
                (&json!(2000), &json!(100))
            );
            match cost {
                Some(cost) => assert!((usage["cost_usd"].number() - cost).abs() < 1e-12, "{usage}"),
                None => assert!(usage["cost_usd"].is_null()),
            }
        }
    }
}
