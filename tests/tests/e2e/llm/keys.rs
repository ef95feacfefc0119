//! The key goes to the provider, and nowhere else.

use super::{
    APIS, KEY, Trial,
    mock::{Api, Mock, Move},
    solves, then_solves,
};

#[test]
fn the_key_is_sent_as_each_api_wants_it() {
    for api in APIS {
        let header = api.pick("authorization", "x-api-key");
        let sent =
            |trial: Trial| trial.ends("pass").mock.requests()[0].headers.get(header).cloned();
        let form = |key| Some(format!("{}{key}", api.pick("Bearer ", "")));
        let trial = || Trial::new(api, solves());
        assert_eq!(sent(trial()), form(KEY));
        let named = trial().env("TEAM_LLM", "another\n").flags(&["--api-key-env", "TEAM_LLM"]);
        assert_eq!(sent(named), form("another"));
        assert_eq!(sent(trial().env(api.key_variable(), "")), None);
    }
}

#[test]
fn a_key_that_cannot_be_used_is_an_error_before_any_request() {
    let trial = || Trial::new(Api::OpenAi, solves());
    for (trial, message) in [
        (trial().flags(&["--api-key-env", "ASOF_NO_SUCH_KEY"]), "is not set"),
        (trial().env("OPENAI_API_KEY", &format!("{KEY}\nmore")), "a header cannot carry"),
    ] {
        let ended = trial.ends("error").logged(message);
        assert!(ended.mock.requests().is_empty());
        ended.never_shows(KEY);
    }
}

#[test]
fn a_key_that_the_provider_echoes_is_kept_nowhere() {
    for api in APIS {
        let echoes = vec![
            Move::raw(502, format!("<pre>Authorization: Bearer {KEY}</pre>")).briefly(),
            Move::raw(500, format!(r#"{{"sent": ["{}"]}}"#, KEY.replace('-', r"\u002d"))).briefly(),
            Move::error(503, &format!("{} {KEY}", "x".repeat(380))).briefly(),
            Move::error(429, &format!("limit for {}...", &KEY[..20])).briefly(),
            Move::error(401, &format!("Incorrect API key: {KEY}, or sk-ca********a0c4.")),
        ];
        // Under a name that the harness does not take for a credential's, so the agent is alone.
        let trial = Trial::new(api, echoes).env(api.key_variable(), "").env("TEAM_LLM", KEY);
        let ended = trial.flags(&["--api-key-env", "TEAM_LLM"]).ends("error");
        let ended = ended.logged("Incorrect API key: [redacted]");
        for part in ["canary", "7f3a9c1e", "**a0c4"] {
            ended.never_shows(part);
        }
    }
}

#[test]
fn a_key_in_a_reply_does_not_reach_the_trace() {
    for api in APIS {
        let search = ("search_artifacts", &*format!(r#"{{"query":"{KEY}"}}"#).leak());
        let trial = Trial::new(api, then_solves([Move::Calls(vec![search])]));
        let trial = trial.env(api.key_variable(), "").env("TEAM_LLM", KEY);
        trial.flags(&["--api-key-env", "TEAM_LLM"]).ends("pass").never_shows(KEY);
    }
}

#[test]
fn a_redirect_is_not_followed() {
    for api in APIS {
        let elsewhere = Mock::start(api, solves());
        let moved = Move::raw(307, "").header("location", &elsewhere.origin());
        Trial::new(api, vec![moved]).ends("error").logged("redirects are not followed");
        assert!(elsewhere.requests().is_empty());
    }
}

#[test]
fn a_local_server_is_not_reached_through_a_proxy() {
    let proxy = Mock::start(Api::OpenAi, solves());
    Trial::new(Api::OpenAi, solves()).env("HTTP_PROXY", &proxy.origin()).ends("pass");
    assert!(proxy.requests().is_empty());
}
