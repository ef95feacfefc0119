//! Which provider a request to a model's host is meant for.

use asof_dialects::{Api, Provider};

/// The provider, and what follows its base URL. Other vendors put the same APIs under paths of their
/// own, such as `/api/v1` or `/openai/deployments/NAME`.
pub(crate) fn route(path: &str, has_anthropic_header: bool) -> (Provider, String) {
    let ending = || {
        let routes = [Api::Chat.route(), Api::Responses.route(), "/embeddings"];
        routes.into_iter().find(|route| path.ends_with(route))
    };
    let rest =
        path.find("/v1/").map(|at| &path[at + "/v1".len()..]).or_else(ending).unwrap_or(path);
    if has_anthropic_header || rest.starts_with("/messages") {
        (Provider::Anthropic, format!("/v1{rest}"))
    } else {
        (Provider::OpenAi, rest.to_owned())
    }
}

/// OpenAI's Agents SDK sends its traces to the models' own host.
pub(crate) fn is_telemetry(path: &str) -> bool {
    path == "/v1/traces/ingest"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_tells_the_provider_under_any_prefix() {
        for (path, has_header, provider, rest) in [
            ("/v1/responses", false, Provider::OpenAi, "/responses"),
            ("/api/v1/chat/completions", false, Provider::OpenAi, "/chat/completions"),
            ("/openai/deployments/m/embeddings", false, Provider::OpenAi, "/embeddings"),
            ("/v1/threads/t/messages", false, Provider::OpenAi, "/threads/t/messages"),
            ("/anthropic/v1/messages", false, Provider::Anthropic, "/v1/messages"),
            ("/v1/models", true, Provider::Anthropic, "/v1/models"),
        ] {
            assert_eq!(route(path, has_header), (provider, rest.into()), "{path}");
        }
    }
}
