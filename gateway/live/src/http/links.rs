//! A service's absolute links to itself. A client that followed one would leave asof.

use std::borrow::Cow;

use asof_data::value::edit_strings;
use axum::http::{HeaderMap, HeaderValue};
use regex::Regex;
use reqwest::Url;
use serde_json::Value;

/// Stands for a run's URL of the service in a trace, since that URL is a secret.
pub(crate) const GATED_URL: &str = "http://upstream.invalid";
const LOOPBACK_HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// Finds the links to one service, under either scheme, and also as JSON escapes them.
pub(crate) struct Links {
    /// With no user, no query and no `/` at its end.
    pub(crate) base: String,
    /// The path of the base, plain and with its slashes escaped.
    paths: [String; 2],
    origin: Regex,
}

impl Links {
    pub(crate) fn to(base: &str) -> Option<Self> {
        let url = Url::parse(base).ok()?;
        let (host, path) = (url.host_str()?, url.path().trim_end_matches('/'));
        let hosts = if LOOPBACK_HOSTS.contains(&host) { &LOOPBACK_HOSTS[..] } else { &[host] };
        let hosts = Vec::from_iter(hosts.iter().map(|host| regex::escape(host))).join("|");
        let port = url.port().map_or("(?::80|:443)?".into(), |port| format!(":{port}"));
        Some(Self {
            base: url.origin().ascii_serialization() + path,
            paths: [path.into(), path.replace('/', "\\/")],
            origin: Regex::new(&format!(r"(?i-u)(?:https?:)?(?://|\\/\\/)(?:{hosts}){port}"))
                .ok()?,
        })
    }

    pub(crate) fn are_in(&self, text: &str) -> bool {
        self.origin.is_match(text)
    }

    /// The text with `to` in place of the base. A link to the same host that lies outside the base gets
    /// `outside` in place of its origin, or else stays.
    pub(crate) fn redirected<'a>(
        &self,
        text: &'a str,
        to: &str,
        outside: Option<&str>,
    ) -> Cow<'a, str> {
        let goes_on = |rest: &str| {
            rest.trim_start_matches(['.', ':'])
                .starts_with(|c: char| c.is_alphanumeric() || "-_%@".contains(c))
        };
        let (mut new, mut done) = (String::new(), 0);
        for found in self.origin.find_iter(text) {
            let (before, rest) = (&text[..found.start()], &text[found.end()..]);
            let has_other_scheme = before.ends_with(':') && !found.as_str().starts_with(['h', 'H']);
            if found.start() < done || has_other_scheme || goes_on(rest) {
                continue;
            }
            let mut under = self.paths.iter().filter_map(|path| rest.strip_prefix(path));
            let under = under.find(|rest| !goes_on(rest)).map(|rest| (to, rest));
            if let Some((start, rest)) = under.or(outside.zip(Some(rest))) {
                new.extend([&before[done..], start]);
                done = text.len() - rest.len();
            }
        }
        if done == 0 { text.into() } else { (new + &text[done..]).into() }
    }

    pub(super) fn redirect_headers(&self, headers: &mut HeaderMap, to: &str) {
        for value in headers.values_mut() {
            if let Ok(Cow::Owned(new)) = value.to_str().map(|text| self.redirected(text, to, None))
            {
                *value = HeaderValue::try_from(new).unwrap_or(HeaderValue::from_static(""));
            }
        }
    }

    /// Leads every link in a gated reply to [`GATED_URL`]. One outside the base then fits no route.
    pub(crate) fn gate(&self, reply: &mut Value) {
        let outside = format!("{GATED_URL}/-");
        edit_strings(reply, &|text| {
            if let Cow::Owned(new) = self.redirected(text, GATED_URL, Some(&outside)) {
                *text = new;
            }
        });
    }
}

/// Replaces one URL with another wherever a text holds it, as when a client sends a link back.
pub(crate) fn replace_url(value: &mut Value, from: &str, to: &str) {
    edit_strings(value, &|text| {
        if text.contains(from) {
            *text = text.replace(from, to);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_the_base_is_redirected_and_no_other_url() {
        let links = Links::to("https://ada:pw@shop.example/api/?key=1").unwrap();
        for (text, new) in [
            ("<https://shop.example/api/a?p=2>, <HTTP://Shop.Example:443/api>", "<TO/a?p=2>, <TO>"),
            (r#""https:\/\/shop.example\/api\/a""#, r#""TO\/a""#),
            ("//shop.example/api/a", "TO/a"),
            ("https://shop.example/api2/a", "OUT/api2/a"),
        ] {
            assert_eq!(links.redirected(text, "TO", Some("OUT")), new);
        }
        for other in
            ["https://shop.example.com/api", "https://shop.example:8/api", "ssh://shop.example/api"]
        {
            assert_eq!(links.redirected(other, "TO", Some("OUT")), other);
        }
    }
}
