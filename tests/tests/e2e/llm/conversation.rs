//! What the loop makes of each thing that a model can do.

use asof_tests::{Expect, json};

use super::{
    ANSWER, APIS, FETCH, Trial,
    mock::{Api, Move},
    solves, then_solves,
};

const MISFIT: (&str, &str) = ("submit_answer", r#"{"answer":{"status":{"is":"Open"}}}"#);

#[test]
fn a_model_that_reads_and_answers_passes() {
    for api in APIS {
        let ended = Trial::new(api, solves()).ends("pass");
        assert_eq!(ended.steps(), ["fetch_artifact", "submit_answer"]);
        let requests = ended.mock.requests();
        assert_eq!(requests.len(), 2);
        assert!(requests[0].said().contains("What is the status of ESC-1?"));
        assert!(!requests[0].said().contains("Checkout errors"));
        assert!(requests[1].said().contains("Checkout errors"));
    }
}

#[test]
fn parallel_calls_are_all_answered_in_order_until_the_run_ends() {
    for api in APIS {
        let search = ("search_artifacts", r#"{"query":"slow"}"#);
        let calls = vec![search, ("fetch_ticket", "{}"), ("", "{}"), FETCH];
        let script = vec![Move::Calls(calls), Move::Calls(vec![ANSWER, FETCH])];
        let expected = [
            "search_artifacts",
            "fetch_ticket: unknown_tool",
            "unnamed: unknown_tool",
            "fetch_artifact",
            "submit_answer",
        ];
        assert_eq!(Trial::new(api, script).ends("pass").steps(), expected);
    }
}

#[test]
fn the_loop_goes_on_after_a_fault_of_a_tool_in_code() {
    let mut trial = Trial::new(Api::OpenAi, then_solves([Move::Calls(vec![("broken", "{}")])]));
    let config = trial.world.read("config.yaml") + "\ntoolsets: {own: {python: own.py}}";
    let code = "from asof.tools import read\n@read\ndef broken(): 1 / 0";
    trial.world = trial.world.file("config.yaml", config).file("own.py", code);
    assert_eq!(trial.ends("pass").steps(), ["broken: internal", "fetch_artifact", "submit_answer"]);
}

#[test]
fn malformed_arguments_are_traced_as_written_and_refused() {
    // As `{}`, this search would have been served.
    let calls = vec![("search_artifacts", r#"{"query": "check"#), ("search_artifacts", "[1]")];
    let ended = Trial::new(Api::OpenAi, then_solves([Move::Calls(calls)])).ends("pass");
    assert_eq!(ended.steps()[..2], ["search_artifacts: invalid_arguments"; 2]);
    assert_eq!(ended.calls()[0]["arguments"], r#"{"query": "check"#);
    assert!(ended.mock.requests()[1].said().contains("not valid JSON"));
}

#[test]
fn a_write_cut_off_at_the_output_limit_is_not_carried_out() {
    for api in APIS {
        let write = ("update_artifact", r#"{"artifact_id":"ESC-1","fields":{"status":"Do"}}"#);
        let ended = Trial::new(api, then_solves([Move::CutOff(vec![FETCH, write])])).ends("pass");
        assert_eq!(ended.steps()[..2], ["fetch_artifact", "update_artifact: invalid_arguments"]);
    }
}

#[test]
fn a_call_with_no_id_and_parsed_arguments_is_understood() {
    let call = json!({"function": {"name": FETCH.0, "arguments": {"artifact_id": "ESC-1"}}});
    let message = json!({"reasoning_content": "Let me see.", "tool_calls": [call]});
    let loose = Move::raw(200, json!({"choices": [{"message": message}]}));
    Trial::new(Api::OpenAi, vec![loose, Move::Calls(vec![ANSWER])]).ends("pass");
}

#[test]
fn an_answer_that_breaks_the_schema_may_be_sent_again() {
    for api in APIS {
        let ended = Trial::new(api, then_solves([Move::Calls(vec![MISFIT])])).ends("pass");
        assert_eq!(ended.steps()[0], "submit_answer: invalid_arguments");
    }
}

#[test]
fn a_reply_with_no_call_is_nudged() {
    for api in APIS {
        let idle = [
            Move::Says("It is open."),
            Move::Says(""),
            Move::Calls(vec![FETCH]),
            Move::CutOff(vec![]),
        ];
        let requests = Trial::new(api, then_solves(idle)).ends("pass").mock.requests();
        assert!(requests[1].said().contains("It is open."));
        assert_eq!(requests[2].said().matches("called no tool").count(), 2);
        assert!(requests[4].said().contains("cut off"));
        assert!(requests.iter().all(|request| request.body.get("tool_choice").is_none()));
    }
}

#[test]
fn the_last_step_forces_an_answer_which_may_be_corrected() {
    for api in APIS {
        let script = [FETCH, FETCH, MISFIT, ANSWER].map(|call| Move::Calls(vec![call]));
        let ended = Trial::new(api, script.into()).flags(&["--max-steps", "3"]).ends("pass");
        let requests = ended.mock.requests();
        let forced = requests.iter().map(|request| request.body.get("tool_choice").is_some());
        assert_eq!(forced.collect::<Vec<_>>(), [false, false, true, true]);
        assert!(requests[2].said().contains("no steps left"));
        let last = &requests[2].body;
        match api {
            Api::OpenAi | Api::Responses => assert_eq!(last["tools"].items().len(), 1),
            Api::Anthropic => assert_eq!(last["tools"], requests[0].body["tools"]),
        }
    }
}

#[test]
fn a_model_that_cannot_be_forced_is_asked() {
    for api in APIS {
        let refusal =
            Move::error(400, "Thinking may not be enabled when tool_choice forces tool use.");
        let script = vec![Move::Calls(vec![FETCH]), refusal, Move::Calls(vec![ANSWER])];
        let ended = Trial::new(api, script).flags(&["--max-steps", "2"]).ends("pass");
        assert_eq!(ended.mock.requests()[2].body.get("tool_choice"), None);
    }
}

#[test]
fn a_model_that_never_answers_fails() {
    let garbled = "The model produced output that does not match the expected peg-native format";
    for api in APIS {
        for (always, requests) in [
            (Move::Calls(vec![FETCH]), 6),
            (Move::Calls(vec![MISFIT]), 8),
            (Move::Says("Hmm."), 4),
            (Move::error(500, garbled), 4),
        ] {
            let ended = Trial::new(api, vec![always]).flags(&["--max-steps", "6"]).ends("fail");
            assert_eq!(ended.logged("no answer").mock.requests().len(), requests);
        }
    }
}

#[test]
fn a_full_context_window_or_a_refusal_fails() {
    let stop = |reason| Move::raw(200, json!({"content": [], "stop_reason": reason}));
    let filtered = json!({"choices": [{"message": {}, "finish_reason": "content_filter"}]});
    for (api, end) in [
        (Api::OpenAi, Move::error(400, "This model's maximum context length is 8192 tokens.")),
        (Api::OpenAi, Move::error(400, "request (9001 tokens) exceeds the available context size")),
        (Api::OpenAi, Move::raw(200, filtered)),
        (Api::Anthropic, Move::error(400, "prompt is too long: 200251 tokens > 200000 maximum")),
        (Api::Anthropic, stop("model_context_window_exceeded")),
        (Api::Anthropic, stop("refusal")),
    ] {
        let ended = Trial::new(api, vec![Move::Calls(vec![FETCH]), end]).ends("fail");
        assert_eq!(ended.logged("no answer").mock.requests().len(), 2);
    }
}

#[test]
fn without_tools_the_model_can_only_answer() {
    let cites = ("submit_answer", r#"{"answer":{"status":"Open","evidence_artifacts":["ESC-1"]}}"#);
    for api in APIS {
        for (mode, answer) in [("context", cites), ("zero-shot", ANSWER)] {
            let trial = Trial::new(api, vec![Move::Calls(vec![answer])]).batch(&["--mode", mode]);
            let request = &trial.ends("pass").mock.requests()[0];
            assert_eq!(request.body["tools"].items().len(), 1);
            assert_eq!(request.said().contains("Checkout errors"), mode == "context");
        }
    }
}

#[test]
fn the_calls_of_a_turn_that_the_server_disowns_are_not_carried_out() {
    let input = json!({"artifact_id": "ESC-2"});
    let call = json!({"type": "tool_use", "id": "void", "name": "delete_artifact", "input": input});
    let void =
        Move::raw(200, json!({"content": [call], "stop_reason": "schema_enforcement_failed"}));
    let ended = Trial::new(Api::Anthropic, then_solves([void])).ends("pass");
    assert_eq!(ended.steps(), ["fetch_artifact", "submit_answer"]);
}

#[test]
fn a_live_write_does_not_end_the_loop_whatever_its_server_calls_it() {
    let tracker = asof_tests::repository().join("tests/python/live/tracker.py");
    for api in APIS {
        let writes = Move::Calls(vec![("issues_new_2", "{}"), ("issues_new", "{}")]);
        let mut trial = Trial::new(api, then_solves([writes]));
        let write = json!({"subsystem": "jira", "creates": true});
        let upstream = json!({
            "command": ["python3", "-S", tracker, trial.world.beside("")],
            "tools": {"issues.new": write, "issues_new": write},
        });
        let config =
            format!("{}\nupstreams: {{tracker: {upstream}}}", trial.world.read("config.yaml"));
        trial.world = trial.world.file("config.yaml", config);
        let steps = ["issues.new", "issues_new", "fetch_artifact", "submit_answer"];
        assert_eq!(trial.ends("pass").steps(), steps);
    }
}
