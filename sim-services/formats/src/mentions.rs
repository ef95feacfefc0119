//! Finds `@name` and `#name` in plain text.

const MAX_NAME_BYTES: usize = 100;

/// A piece of a text.
pub(crate) enum Piece<'t, T> {
    Text(&'t str),
    Mention(T),
}

/// The text cut at each mention that `known` knows. It is given the sign and the name, longest first.
pub(crate) fn split<T>(text: &str, known: impl Fn(char, &str) -> Option<T>) -> Vec<Piece<'_, T>> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (at, sign) in text.char_indices().filter(|(_, c)| ['@', '#'].contains(c)) {
        if at < done || text[..at].ends_with(|c| is_in_name(c) || c == '/') {
            continue;
        }
        let rest = &text[at + 1..];
        // `@sam.okoro` and `#ops-team` are not `@sam` and `#ops`.
        let is_end = |end: &usize| {
            let after = &rest[*end..];
            rest[..*end].ends_with(is_in_name)
                && !after.strip_prefix(['.', '-']).unwrap_or(after).starts_with(is_in_name)
        };
        let ends = (1..=rest.len().min(MAX_NAME_BYTES)).rev();
        let mut ends = ends.filter(|end| rest.is_char_boundary(*end)).filter(is_end);
        if let Some((mention, end)) = ends.find_map(|end| Some((known(sign, &rest[..end])?, end))) {
            pieces.extend([Piece::Text(&text[done..at]), Piece::Mention(mention)]);
            done = at + 1 + end;
        }
    }
    pieces.push(Piece::Text(&text[done..]));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    pieces
}
