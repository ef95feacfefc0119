//! Finds the credentials in an HTTP message's headers and URLs.

use asof_gateway::route::decoded;
use asof_store::{is_plain_value, is_secret_header, is_secret_parameter};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::{COOKIE, HeaderMap, HeaderValue, SET_COOKIE};

pub(crate) fn header_text(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}

/// The credentials of a message, as it spells them and as they are meant.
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
        if is_secret_parameter(&decoded(name)) && !is_plain_value(name, value) {
            others.extend([value.to_owned(), decoded(&value.replace('+', " "))]);
        }
    }
    let cookies = cookies.iter().map(|value| value.trim_matches([' ', '"']));
    let all = cookies.chain(others.iter().map(String::as_str));
    let mut all: Vec<_> = all.flat_map(|one| [decoded(one), one.to_owned()]).collect();
    all.dedup();
    all
}

/// The password of `Basic` authentication, or the name where that is the key and there is no password.
fn basic_credentials(header: &str) -> Option<String> {
    let (scheme, encoded) = header.split_once(' ')?;
    scheme.eq_ignore_ascii_case("basic").then_some(())?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (name, password) = pair.split_once(':')?;
    Some(if password.is_empty() { name } else { password }.to_owned())
}
