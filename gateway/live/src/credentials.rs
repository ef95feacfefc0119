//! Finds the credentials in an HTTP message's headers and URLs.

use asof_store::{REDACTED, is_credential};
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{COOKIE, HeaderMap, HeaderValue, SET_COOKIE};

use crate::route::decoded;

/// Beside the names that are credentials anywhere. These are so only as a parameter's whole name.
const NAMES: [&str; 10] =
    ["key", "auth", "sig", "jwt", "sid", "session", "pat", "pass", "pwd", "hmac"];
const ENDINGS: [&str; 8] = [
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

/// Whether a query's or a form's parameter of this name holds a credential.
pub(crate) fn is_secret_parameter(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let letters = letters.to_ascii_lowercase();
    is_credential(name)
        || NAMES.contains(&letters.as_str())
        || ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// The same of a header, whose name is in lower case. `X-Shop-Key` is one, where `shop_key` in a query
/// would name a record.
pub(crate) fn is_secret_header(name: &str) -> bool {
    let last_word = name.rsplit(['-', '_']).next().unwrap_or_default();
    (is_secret_parameter(name) || NAMES.contains(&last_word))
        && !PLAIN_HEADERS.iter().any(|plain| name.ends_with(plain))
}

pub(crate) fn header_text(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}

/// The credentials of a message, in each form in which a reply may repeat them. A redactor forgets
/// the first ones first, so cookies, of which there may be many, come before the others.
pub(crate) fn of_message(query: &str, headers: &HeaderMap) -> Vec<String> {
    let cookie_value = |pair: &str| pair.split_once('=').map(|(_, value)| value.to_owned());
    let (mut cookies, mut others) = (Vec::new(), Vec::new());
    for (name, value) in headers.iter().filter(|(name, _)| is_secret_header(name.as_str())) {
        let text = header_text(value);
        if name == COOKIE {
            cookies.extend(text.split(';').filter_map(cookie_value));
        } else if name == SET_COOKIE {
            cookies.extend(text.split(';').next().and_then(cookie_value));
        } else {
            others.extend(basic_credentials(&text));
            others.push(text);
        }
    }
    for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        if is_secret_parameter(&decoded(name)) {
            others.extend([value.to_owned(), decoded(&value.replace('+', " "))]);
        }
    }
    let cookies = cookies.iter().map(|value| value.trim_matches([' ', '"']));
    let all = cookies.chain(others.iter().map(String::as_str));
    let mut all: Vec<_> = all.flat_map(|one| [in_url(one), decoded(one), one.to_owned()]).collect();
    all.dedup();
    all
}

fn in_url(text: &str) -> String {
    const ENCODED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text.rsplit(' ').next().unwrap_or(text), ENCODED).to_string()
}

/// The password of `Basic` authentication, or the name where that is the key and there is no password.
fn basic_credentials(header: &str) -> Option<String> {
    let (scheme, encoded) = header.split_once(' ')?;
    scheme.eq_ignore_ascii_case("basic").then_some(())?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (name, password) = pair.split_once(':')?;
    Some(if password.is_empty() { name } else { password }.to_owned())
}

/// A form, or a text with URLs in it, without the values of its secret parameters.
pub(crate) fn without_secret_parameters(text: &str) -> String {
    let redact = |piece: &str| match piece.split_once('=') {
        Some((name, rest)) if !name.contains([' ', '/']) && is_secret_parameter(&decoded(name)) => {
            let end = rest.find(['&', '#', '>', '"', ' ']).unwrap_or(rest.len());
            format!("{name}={REDACTED}{}", &rest[end..])
        }
        _ => piece.to_owned(),
    };
    text.split_inclusive(['?', '&', '#']).map(redact).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_records_and_pages_are_no_credentials() {
        for name in ["api_key", "key", "access_token", "X-Amz-Signature", "sig", "jsessionid"] {
            assert!(is_secret_parameter(name), "{name}");
        }
        for name in ["issueKey", "project_key", "pageToken", "author", "design"] {
            assert!(!is_secret_parameter(name), "{name}");
        }
        assert!(
            ["x-shop-key", "x-auth", "set-cookie", "private-token"]
                .into_iter()
                .all(is_secret_header)
        );
        assert!(!["idempotency-key", "www-authenticate", "etag"].into_iter().any(is_secret_header));
    }

    #[test]
    fn a_link_loses_only_its_secret_values() {
        assert_eq!(
            without_secret_parameters(
                "<http://a/b?page=2&sig=x%3D>; rel=\"next\", </c?key=1#token=2>"
            ),
            "<http://a/b?page=2&sig=[redacted]>; rel=\"next\", </c?key=[redacted]#token=[redacted]>"
        );
    }
}
