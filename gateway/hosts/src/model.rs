//! Which provider a request to a model's host is meant for.

use asof_dialects::{Api, Provider};
use axum::http::{HeaderMap, HeaderName};

/// The headers that the APIs themselves need.
const PLAIN_HEADERS: [&str; 7] = [
    "accept",
    "content-type",
    "content-length",
    "content-encoding",
    "anthropic-version",
    "anthropic-beta",
    "openai-beta",
];

/// Any other header may hold a key for the host that was asked, which is not the provider.
pub(crate) fn plain_headers(headers: &HeaderMap) -> HeaderMap {
    let is_plain = |(name, _): &(&HeaderName, _)| PLAIN_HEADERS.contains(&name.as_str());
    headers.iter().filter(is_plain).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// The provider, and what follows its base URL. Other vendors put the same APIs under paths of their
/// own, such as `/api/v1` or `/openai/deployments/NAME`.
pub(crate) fn route(path: &str, has_anthropic_header: bool) -> (Provider, String) {
    let routes = [Api::Chat.route(), Api::Responses.route(), "/embeddings"];
    let ending = routes.into_iter().find(|route| path.ends_with(route));
    let rest = ending.or(path.rfind("/v1/").map(|at| &path[at + "/v1".len()..])).unwrap_or(path);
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
    fn no_header_of_another_vendor_is_passed_on() {
        let headers = ["authorization", "x-gateway-auth", "cookie", "content-type"];
        let headers = headers.map(|name| (HeaderName::from_static(name), 1.into()));
        let kept = plain_headers(&HeaderMap::from_iter(headers));
        assert_eq!(Vec::from_iter(kept.keys()), ["content-type"]);
    }

    #[test]
    fn the_path_tells_the_provider_under_any_prefix() {
        for (path, has_header, provider, rest) in [
            ("/v1/responses", false, Provider::OpenAi, "/responses"),
            ("/api/v1/chat/completions", false, Provider::OpenAi, "/chat/completions"),
            ("/openai/deployments/m/embeddings", false, Provider::OpenAi, "/embeddings"),
            (
                "/v1/account/gateway/openai/chat/completions",
                false,
                Provider::OpenAi,
                "/chat/completions",
            ),
            (
                "/v1/account/gateway/anthropic/v1/messages",
                true,
                Provider::Anthropic,
                "/v1/messages",
            ),
            ("/v1/threads/t/messages", false, Provider::OpenAi, "/threads/t/messages"),
            ("/anthropic/v1/messages", false, Provider::Anthropic, "/v1/messages"),
            ("/v1/models", true, Provider::Anthropic, "/v1/models"),
        ] {
            assert_eq!(route(path, has_header), (provider, rest.into()), "{path}");
        }
    }
}
