//! Finds named credentials in text: in URLs, forms, XML, and JSON that does not parse.
//!
//! It needs no well-formed document, since a body may be cut short or quoted in prose, and it leaves
//! every other byte as it is.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::{
    names::{
        ends_in_token, is_credential, is_plain_value, is_secret_parameter, may_name_credential,
    },
    values::REDACTED,
};

const MAX_NAME_BYTES: usize = 128;
/// How far the end of a tag, or of an element with children, is looked for.
const MAX_ELEMENT_BYTES: usize = 4096;
/// Of URLs within the parameters of URLs.
const MAX_URL_LAYERS: usize = 2;

/// The text without its credentials, and those. `None` if it has none.
pub(super) fn without_credentials(text: &str) -> Option<(String, Vec<&str>)> {
    let found = if may_name_credential(text) { find(text, 0) } else { return None };
    let (mut kept, mut done) = (String::new(), 0);
    for place in &found {
        kept.extend([&text[done..place.start], REDACTED]);
        done = place.end;
    }
    (done > 0).then(|| (kept + &text[done..], found.into_iter().map(|at| &text[at]).collect()))
}

fn find(text: &str, layer: usize) -> Vec<Range<usize>> {
    let (mut found, mut done) = (Vec::new(), 0);
    for at in memchr::memchr3_iter(b'=', b'<', b':', text.as_bytes()) {
        let place = match text.as_bytes()[at] {
            _ if at < done => continue,
            b'=' => assignment(text, at, layer),
            b'<' => element(text, at),
            _ => url_password(text, at).or_else(|| member(text, at)),
        };
        if let Some(place) = place.filter(|at| !["", REDACTED].contains(&text[at.clone()].trim())) {
            done = place.end;
            found.push(place);
        }
    }
    found
}

fn is_of_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.%[]$:".contains(c)
}

/// What stands before the name that a text ends in, and that name.
fn split_name(text: &str) -> (&str, &str) {
    let name = text.bytes().rev().take(MAX_NAME_BYTES).take_while(|byte| is_of_name(*byte as char));
    text.split_at(text.len() - name.count())
}

fn window(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + MAX_ELEMENT_BYTES)]
}

/// What lies between the quote at `start`, which may be escaped, and its twin or the end of the text.
fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let escapes = |text: &str| text.len() - text.trim_end_matches('\\').len();
    let rest = text[start..].trim_start_matches('\\');
    let quote = rest.chars().next().filter(|c| "\"'".contains(*c))?;
    let (depth, inside) = (text.len() - start - rest.len(), &rest[1..]);
    let mut ends = inside.match_indices(quote).map(|(at, _)| at);
    let end = ends.find(|at| escapes(&inside[..*at]) % (2 * depth + 2) == depth);
    let start = text.len() - inside.len();
    Some(start..end.map_or(text.len(), |end| start + end - depth))
}

/// `name=value` in a URL, a form or a file of variables, or `name="value"` anywhere.
fn assignment(text: &str, at: usize, layer: usize) -> Option<Range<usize>> {
    let (before, name) = split_name(&text[..at]);
    let name = percent_decode_str(name).decode_utf8_lossy();
    if text[at + 1..].starts_with(['"', '\'']) {
        if name == "name" && before.ends_with("form-data; ") {
            return part(text, at);
        }
        let place = is_credential(&name).then(|| quoted(text, at + 1))??;
        return (!is_plain_value(&name, &text[place.clone()])).then_some(place);
    }
    let is_in_url = before.is_empty() || before.ends_with(['?', '&', '#', ';']);
    let is_secret = match is_in_url {
        true => is_secret_parameter(&name),
        false => before.ends_with('\n') && is_credential(&name),
    };
    let rest = if is_secret { &text[at + 1..] } else { window(text, at + 1) };
    let is_end = |c: char| c.is_whitespace() || "&#\"<>\\".contains(c) || (c == '=' && !is_secret);
    let value = rest.split(is_end).next()?.trim_end_matches([')', '\'', ',', ';', '.']);
    let holds_one = || {
        let inner = percent_decode_str(value).decode_utf8_lossy().replace('+', " ");
        !find(&inner, layer + 1).is_empty()
    };
    let goes = match is_secret {
        true => !is_plain_value(&name, value),
        false => is_in_url && layer < MAX_URL_LAYERS && value.contains('%') && holds_one(),
    };
    goes.then(|| at + 1..at + 1 + value.len())
}

/// The content of a part of a multipart body, whose `name=` ends at `at`.
fn part(text: &str, at: usize) -> Option<Range<usize>> {
    let head = window(text, at + 1);
    is_secret_parameter(&head[quoted(head, 0)?]).then_some(())?;
    let start = at + 1 + head.find("\r\n\r\n")? + 4;
    Some(start..text[start..].find("\r\n--").map_or(text.len(), |end| start + end))
}

/// The password in `scheme://user:password@host`.
fn url_password(text: &str, at: usize) -> Option<Range<usize>> {
    text[at..].starts_with("://").then_some(())?;
    let is_end = |c: char| c.is_whitespace() || "/?#\"<>".contains(c);
    let (userinfo, _) = window(text, at + 3).split(is_end).next()?.rsplit_once('@')?;
    Some(at + 3 + userinfo.find(':')? + 1..at + 3 + userinfo.len())
}

/// The value in `"name": value`, as JSON or Python writes it.
fn member(text: &str, at: usize) -> Option<Range<usize>> {
    let key = text[..at].trim_end_matches(' ').strip_suffix(['"', '\''])?.trim_end_matches('\\');
    let name = match split_name(key) {
        // As in `{"name": "Authorization", "value": …}`.
        (before, "value") => {
            let near =
                &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_NAME_BYTES))..];
            near.rsplit('{').next()?.split(['"', '\'']).find(|label| is_credential(label))?
        }
        (_, name) => is_credential(name).then_some(name)?,
    };
    let rest = text[at + 1..].trim_start();
    let start = text.len() - rest.len();
    let length = match rest.bytes().next()? {
        b'{' | b'[' => bracketed(rest),
        b'0'..=b'9' if !ends_in_token(name) => rest.bytes().take_while(u8::is_ascii_digit).count(),
        _ => return quoted(text, start).filter(|at| !is_plain_value(name, &text[at.clone()])),
    };
    Some(start..start + length)
}

/// The length of the object or list with which the text begins.
fn bracketed(text: &str) -> usize {
    let mut depth = 0;
    let end = text.bytes().position(|byte| {
        depth += i32::from(b"{[".contains(&byte)) - i32::from(b"}]".contains(&byte));
        depth == 0
    });
    end.map_or(text.len(), |end| end + 1)
}

/// An opening tag of XML or HTML.
struct Tag<'a> {
    name: &'a str,
    /// From its `<` to its `>`.
    text: &'a str,
    start: usize,
}

impl<'a> Tag<'a> {
    fn at(text: &'a str, start: usize) -> Option<Self> {
        let rest = window(text, start).strip_prefix('<')?;
        let end = rest.find(['<', '>']).filter(|end| rest[*end..].starts_with('>'))?;
        let name = rest.split(|c| !is_of_name(c)).next().filter(|name| !name.is_empty())?;
        Some(Self { name, text: &text[start..start + end + 2], start })
    }

    fn attribute(&self, name: &str) -> Option<Range<usize>> {
        let mut equals = self.text.match_indices('=').map(|(at, _)| at);
        let at = equals.find(|at| split_name(&self.text[..*at]).1.eq_ignore_ascii_case(name))?;
        quoted(self.text, at + 1).map(|place| self.start + place.start..self.start + place.end)
    }

    /// `None` if it is never closed, as `<token>` in prose is not.
    fn content(&self, text: &str) -> Option<Range<usize>> {
        (!self.text.ends_with("/>")).then_some(())?;
        let start = self.start + self.text.len();
        let next = start + text[start..].find('<')?;
        Some(start..next + window(text, next).find(&format!("</{}", self.name))?)
    }
}

/// The content of `<password>`, or the value that a label such as `name="password"` belongs to.
fn element(text: &str, at: usize) -> Option<Range<usize>> {
    let tag = Tag::at(text, at)?;
    let mut labels = ["name", "key"].iter().filter_map(|label| tag.attribute(label));
    let (name, place) = if is_credential(tag.name) {
        (tag.name, tag.content(text)?)
    } else if let Some(label) = labels.find(|label| is_credential(&text[label.clone()])) {
        let value = tag.attribute("value").or_else(|| tag.attribute("content"));
        (&text[label], value.or_else(|| tag.content(text))?)
    } else {
        // `<name>password</name><value>…</value>`, as in XML-RPC.
        let local = tag.name.rsplit(':').next()?.to_ascii_lowercase();
        ["name", "key"].contains(&&*local).then_some(())?;
        let label = tag.content(text).filter(|label| is_credential(&text[label.clone()]))?;
        let next = Tag::at(text, label.end + 1 + window(text, label.end + 1).find('<')?)?;
        let name = next.name.to_ascii_lowercase();
        (name.ends_with("value") || name == "string").then_some(())?;
        (&text[label], next.content(text)?)
    };
    (!is_plain_value(name, text[place.clone()].trim())).then_some(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_credential_leaves_a_text() {
        for text in [
            "<http://a/b?page=2&sig=§>; rel=\"next\", </c?key=§#token=§>",
            "see [it](https://a.example/b?x=1&amp;X-Amz-Signature=§).",
            "user%5Bpassword%5D=§&a=1",
            "postgres://ada:§@db/shop",
            "A=1\nAPI_TOKEN=§\n",
            "<a:login><a:password type='text'>§</a:password><user>ada</user></a:login>",
            r#"<db user="ada" password="§"/><p name='apiKey' value='§'/><p key="secret">§</p>"#,
            "<member><name>password</name>\n<value>§</value></member>",
            r#"got {"token": "§", "n": NaN, 'secret': '§'} and "{\"password\":\"§\"}""#,
            r#"HTTP 500: [{"name": "a", "value": "b"}, {"name": "X-Api-Key", "value": "§"}]"#,
            "Content-Disposition: form-data; name=\"pwd\"\r\n\r\n§\r\n--x",
        ] {
            let sent = text.replace('§', "s3cr%2Fet");
            assert_eq!(without_credentials(&sent).unwrap().0, text.replace('§', REDACTED));
        }
        for text in [
            "send `Bearer <token>` and <b>wait</b>",
            "/issue?key=OPS-17&page_token=abc&sort_key=x",
            "<cost_per_token>0.000125</cost_per_token>",
            "login(user, password=password)",
        ] {
            assert_eq!(without_credentials(text), None);
        }
    }
}
