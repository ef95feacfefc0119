//! Which names hold a credential: of a field, a parameter or a header.

use std::sync::LazyLock;

use regex::bytes::Regex;

const ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "authorization",
    "cookie",
    "credentials",
];
/// A token with one of these words before it only marks a place or a request.
const PLACE_WORDS: [&str; 23] = [
    "page",
    "paging",
    "pagination",
    "next",
    "prev",
    "previous",
    "continuation",
    "continue",
    "cursor",
    "sync",
    "delta",
    "skip",
    "scroll",
    "marker",
    "after",
    "before",
    "starting",
    "forward",
    "backward",
    "resumption",
    "offset",
    "progress",
    "idempotency",
];
/// These are credentials only as a parameter's whole name, or as a header's last word.
const PARAMETER_NAMES: [&str; 10] =
    ["key", "auth", "sig", "jwt", "sid", "session", "pat", "pass", "pwd", "hmac"];
const PARAMETER_ENDINGS: [&str; 8] = [
    "signature",
    "credential",
    "sessionid",
    "sessionkey",
    "authkey",
    "appkey",
    "consumerkey",
    "subscriptionkey",
];
/// These headers end like a credential's, and only name a request or a cache entry.
const PLAIN_HEADERS: [&str; 2] = ["idempotency-key", "surrogate-key"];

/// Whether any name above, or a URL's password, may stand in the text, however it is escaped. Most
/// texts have none, and need not be parsed.
pub(super) fn may_name_credential(text: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let spaced = |name: &&str| match name.strip_suffix("key") {
            Some(start) if !start.is_empty() => format!("{start}[[:^alpha:]]{{0,3}}key"),
            _ => name.replace("pass", "pass[_-]?").replace("nid", "n[_-]?id"),
        };
        let any = |names: &[&str]| Vec::from_iter(names.iter().map(spaced)).join("|");
        let parameters = [any(&PARAMETER_NAMES), any(&PARAMETER_ENDINGS)].join("|");
        let (fields, userinfo) = (any(&ENDINGS), r#"/[^/@"\x20]*:[^/@"\x20]+@"#);
        Regex::new(&format!(
            r#"(?i-u){fields}|(?:{parameters})(?:=|%3d|\\+u003d|\\*"(?:\r|\\+r))|{userinfo}"#
        ))
        .ok()
    });
    PATTERN.as_ref().is_none_or(|pattern| pattern.is_match(text.as_bytes()))
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether an argument, field or variable of this name holds a credential.
pub fn is_credential(name: &str) -> bool {
    let letters = letters(name);
    match letters.strip_suffix("token") {
        Some(start) => !PLACE_WORDS.iter().any(|word| start.ends_with(word)),
        None => ENDINGS.iter().any(|ending| letters.ends_with(ending)),
    }
}

/// The same of a query's or a form's parameter.
pub fn is_secret_parameter(name: &str) -> bool {
    let letters = letters(name);
    is_credential(name)
        || PARAMETER_NAMES.contains(&letters.as_str())
        || PARAMETER_ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// The same of a header, whose name is in lower case. `X-Shop-Key` is one, where `shop_key` in a query
/// would name a record.
pub fn is_secret_header(name: &str) -> bool {
    let last_word = name.rsplit(['-', '_']).next().unwrap_or_default();
    (is_secret_parameter(name) || PARAMETER_NAMES.contains(&last_word))
        && !PLAIN_HEADERS.iter().any(|plain| name.ends_with(plain))
}

pub(super) fn ends_in_token(name: &str) -> bool {
    letters(name).ends_with("token")
}

/// Whether a text is no credential, though its name is one's: a price or a count of tokens, or a
/// `key` such as `OPS-17`.
pub fn is_plain_value(name: &str, text: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if name.eq_ignore_ascii_case("key") {
        return text.split_once('-').is_some_and(|(project, number)| {
            project.bytes().all(|byte| byte.is_ascii_uppercase())
                && is_digits(number)
                && number.len() < 8
        });
    }
    let is_amount = text.parse::<f64>().is_ok() && (text.contains(['.', '-']) || text.len() <= 4);
    is_amount && ends_in_token(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_records_and_pages_are_no_credentials() {
        for name in ["api_key", "key", "page_access_token", "X-Amz-Signature", "sig", "session_id"]
        {
            assert!(
                is_secret_parameter(name) && may_name_credential(&format!("{name}=")),
                "{name}"
            );
        }
        for name in ["issueKey", "pageToken", "pagination_token", "$skiptoken", "author", "design"]
        {
            assert!(!is_secret_parameter(name), "{name}");
        }
        assert!(
            ["x-shop-key", "x-auth", "set-cookie", "private-token"]
                .into_iter()
                .all(is_secret_header)
        );
        assert!(!["idempotency-key", "www-authenticate", "etag"].into_iter().any(is_secret_header));
        assert!(!may_name_credential(r#"{"key": "OPS-1", "url": "https://a.example:8/b?page=2"}"#));
    }
}
