//! Reads the escapes of JSON, URLs and HTML, wherever in a text they stand.

use std::{borrow::Cow, iter, sync::LazyLock};

use crate::json;
use regex::{Captures, Regex};

/// How many times over a text may have been escaped, as a URL in JSON in a URL is.
const MAX_LAYERS: usize = 4;
/// How the names of HTML's accented letters end, as in `&eacute;`.
const ACCENTS: [&str; 10] =
    ["acute", "grave", "circ", "uml", "tilde", "ring", "cedil", "slash", "caron", "strok"];

#[expect(clippy::expect_used, reason = "the pattern is a constant")]
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let json = r#"(?:\\u[[:xdigit:]]{4})+|\\[nrtbf\\/"]"#;
    let bytes = r"(?:%[[:xdigit:]]{2})+|(?:\\x[[:xdigit:]]{2})+";
    Regex::new(&format!("({json})|({bytes})|&(#?[[:alnum:]]{{2,8}});")).expect("a valid pattern")
});

/// The text, and what is left of it as each layer of escapes is read.
pub(super) fn readings(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let next = |text: &Cow<'_, str>| {
        memchr::memchr3(b'\\', b'%', b'&', text.as_bytes())?;
        match ESCAPE.replace_all(text, unescaped) {
            Cow::Owned(read) => Some(Cow::Owned(read)),
            Cow::Borrowed(_) => None,
        }
    };
    iter::successors(Some(Cow::Borrowed(text)), next).take(1 + MAX_LAYERS)
}

fn unescaped(found: &Captures<'_>) -> String {
    if let Some(name) = found.get(3) {
        return entity(name.as_str()).unwrap_or(" ".into());
    }
    if found.get(1).is_some() {
        return json::parse(format!("\"{}\"", &found[0])).unwrap_or_default();
    }
    let bytes = hex::decode(found[0].replace(['%', '\\', 'x'], "")).unwrap_or_default();
    // What is not UTF-8 is Latin-1, as in Python's `\xe9`.
    String::from_utf8(bytes)
        .unwrap_or_else(|e| e.into_bytes().into_iter().map(char::from).collect())
}

/// An accent is left off, since secrets are matched without. `None` for most punctuation.
fn entity(name: &str) -> Option<String> {
    if let Some(number) = name.strip_prefix('#') {
        let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |hex| (hex, 16));
        return char::from_u32(u32::from_str_radix(digits, radix).ok()?).map(Into::into);
    }
    let letters = match name {
        "amp" => "&",
        "lt" => "<",
        "gt" => ">",
        "shy" => "",
        "szlig" => "ss",
        _ if name.len() == 5 && name.ends_with("lig") => &name[..2],
        _ => ACCENTS.contains(&&name[1..]).then_some(&name[..1])?,
    };
    Some(letters.into())
}
