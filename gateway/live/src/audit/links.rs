//! The links by which a recorded client may have gone on to the service itself, unrecorded.

use asof_data::value;
use asof_trace::HttpReply;
use reqwest::Url;
use serde_json::Value;

use crate::http::{Links, parameters};

pub(super) const MAY_HAVE_LEFT: &str =
    "the reply links to the service itself, so the client may have read on outside the recording";

/// The absolute links to `server` that the client got in `Link` or `Location`, or as the next page in
/// `rest`, the body outside its records. The recorder has redirected those in headers under its base.
pub(super) fn leading_out(reply: &HttpReply, rest: &[Value], server: &str) -> Vec<Url> {
    let redirected = reply.base.as_deref().and_then(Links::to);
    let headers =
        value::texts(["link", "location"].iter().filter_map(|name| reply.headers.get(*name)));
    let headers = headers.iter().map(|text| match &redirected {
        Some(links) => links.redirected(text, "", None).into_owned(),
        None => text.to_string(),
    });
    let mut texts: Vec<_> = headers.collect();
    rest.iter().for_each(|payload| next_pages(payload, &mut texts));
    let urls =
        texts.iter().flat_map(|text| text.split(['<', '>'])).filter_map(|url| Url::parse(url).ok());
    urls.filter(|url| url.authority() == server || url.host_str() == Some(server)).collect()
}

fn next_pages(part: &Value, found: &mut Vec<String>) {
    for (name, field) in part.as_object().into_iter().flatten() {
        match name.to_ascii_lowercase().contains("next") {
            true => found.extend(value::texts([field]).into_iter().map(Into::into)),
            false => next_pages(field, found),
        }
    }
}

/// Whether a recorded request is the one that the link asks for.
pub(super) fn is_followed_by(link: &Url, path: &str, query: &Value) -> bool {
    let asked = parameters(link.query().unwrap_or_default().as_bytes());
    link.path().ends_with(path)
        && query.as_object().map_or(asked.is_empty(), |query| *query == asked)
}
