//! What the name of a recorded message says about it.

/// Requests that set up a connection or ask what is on offer.
const SETUP_METHODS: [&str; 10] = [
    "initialize",
    "server/discover",
    "logging/setLevel",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
];

/// Whether an `exchange` entry counts as a call: it may give out content, as `resources/read` does.
pub fn is_call(method: &str) -> bool {
    !SETUP_METHODS.contains(&method) && !method.starts_with("notifications/")
}

/// Whether a call or an exchange of this name is an HTTP request, such as `GET /orders`.
pub fn is_http(name: &str) -> bool {
    name.contains(" /")
}
