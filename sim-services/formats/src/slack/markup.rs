//! Slack's markup as plain text, and back.

use crate::mentions::{self, Piece};

const BROADCASTS: [&str; 3] = ["here", "channel", "everyone"];

/// These are the only three that Slack escapes.
pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn unescaped(markup: &str) -> String {
    markup.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// The markup cut at each `<target|label>`. Any other bracket is one that its writer did not escape.
fn references(markup: &str) -> Vec<Piece<'_, &str>> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (at, _) in markup.match_indices('<') {
        let rest = &markup[at + 1..];
        let Some(end) = rest.find(['<', '>']).filter(|end| rest[*end..].starts_with('>')) else {
            continue;
        };
        let target = rest[..end].split('|').next().unwrap_or_default();
        let is_link = target.contains(':') && !target.contains(char::is_whitespace);
        if is_link || target.starts_with(['@', '#', '!']) {
            pieces.extend([Piece::Text(&markup[done..at]), Piece::Mention(&rest[..end])]);
            done = at + end + 2;
        }
    }
    pieces.push(Piece::Text(&markup[done..]));
    pieces
}

/// As a world holds it. `name_of` is given `@` or `#` and an id.
pub fn plain(markup: &str, mut name_of: impl FnMut(char, &str) -> Option<String>) -> String {
    let mut readable = |inside: &str| {
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        let label = Some(label).filter(|label| !label.is_empty());
        match (target.split_at_checked(1), label) {
            (Some(("@", id)), _) => {
                format!("@{}", name_of('@', id).as_deref().or(label).unwrap_or(id))
            }
            (Some(("#", _)), Some(name)) => format!("#{name}"),
            (Some(("#", id)), None) => {
                format!("#{}", name_of('#', id).as_deref().unwrap_or("private-channel"))
            }
            (Some(("!", word)), Some(label)) if word.contains('^') => label.to_owned(),
            (Some(("!", word)), _) => format!("@{word}"),
            (_, Some(label)) if spells(label, target) => label.to_owned(),
            (_, Some(label)) => format!("{label} ({target})"),
            (_, None) => target.to_owned(),
        }
    };
    let pieces = references(markup).into_iter().map(|piece| match piece {
        Piece::Text(text) => unescaped(text),
        Piece::Mention(inside) => unescaped(&readable(inside)),
    });
    pieces.collect()
}

/// Whether the label is the address, with or without its scheme.
fn spells(label: &str, address: &str) -> bool {
    let bare = address.split_once(':').map(|(_, rest)| rest.trim_start_matches('/'));
    label == address || Some(label) == bare
}

/// Plain text as Slack would send it. `id_of` is given `@` or `#` and what may be a name.
pub fn of_plain(text: &str, id_of: impl Fn(char, &str) -> Option<String>) -> String {
    let reference = |sign, name: &str| match (sign, id_of(sign, name)) {
        ('@', Some(id)) => Some(format!("<@{id}>")),
        (_, Some(id)) => Some(format!("<#{id}|{}>", escaped(name))),
        ('@', None) if BROADCASTS.contains(&name) => Some(format!("<!{name}>")),
        (_, None) => None,
    };
    let pieces = mentions::split(text, reference).into_iter().map(|piece| match piece {
        Piece::Text(text) => linked(text),
        Piece::Mention(reference) => reference,
    });
    pieces.collect()
}

/// Posted markup as Slack sends it back: with its references, and the rest escaped and linked.
pub fn normalized(markup: &str) -> String {
    let pieces = references(markup).into_iter().map(|piece| match piece {
        Piece::Text(text) => linked(&unescaped(text)),
        Piece::Mention(inside) => format!("<{}>", escaped(&unescaped(inside))),
    });
    pieces.collect()
}

/// Escaped, with each URL in brackets.
fn linked(text: &str) -> String {
    let (mut markup, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices("http") {
        let rest = &text[at..];
        if at < done || !["http://", "https://"].iter().any(|scheme| rest.starts_with(scheme)) {
            continue;
        }
        let word = rest.split(|c: char| c.is_whitespace() || "<>|\"`".contains(c)).next();
        let word = word.unwrap_or(rest);
        let closes = if word.contains('(') { "" } else { ")" };
        let url = word.trim_end_matches(|c| ".,;:!?*'".contains(c) || closes.contains(c));
        markup.extend([&escaped(&text[done..at]), "<", &escaped(url), ">"]);
        done = at + url.len();
    }
    markup + &escaped(&text[done..])
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: [(char, &str, &str); 3] =
        [('@', "U1", "sam"), ('@', "U2", "sam lee"), ('#', "C1", "ops")];

    #[test]
    fn plain_text_and_markup_give_each_other() {
        for (text, markup) in [
            ("@sam, @sam lee: see #ops.", "<@U1>, <@U2>: see <#C1|ops>."),
            ("@here 1 < 2 & @sam", "<!here> 1 &lt; 2 &amp; <@U1>"),
            (
                "kim@sam @samuel @sam.okoro #ops-team #12",
                "kim@sam @samuel @sam.okoro #ops-team #12",
            ),
            ("(https://a.example/@sam?b=1&c=2).", "(<https://a.example/@sam?b=1&amp;c=2>)."),
            ("é@ <b> &lt;", "é@ &lt;b&gt; &amp;lt;"),
        ] {
            let id_of = |sign, name: &str| {
                KNOWN.iter().find(|one| (one.0, one.2) == (sign, name)).map(|one| one.1.into())
            };
            let name_of = |sign, id: &str| {
                KNOWN.iter().find(|one| (one.0, one.1) == (sign, id)).map(|one| one.2.into())
            };
            assert_eq!(of_plain(text, id_of), markup);
            assert_eq!(plain(markup, name_of), text);
            assert_eq!(normalized(markup), markup);
        }
    }

    #[test]
    fn a_link_keeps_its_address_and_a_stray_bracket_is_text() {
        let markup = "1 < 2 <https://a.example/log|log> <mailto:a@b.example|a@b.example> <b>";
        assert_eq!(plain(markup, |_, _| None), "1 < 2 log (https://a.example/log) a@b.example <b>");
        assert_eq!(normalized("1 < 2 <@U1> @sam"), "1 &lt; 2 <@U1> @sam");
    }
}
