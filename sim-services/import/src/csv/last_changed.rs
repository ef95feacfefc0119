//! Recognises the header of a column that says when a row last changed.

const VERBS: &str = "updated modified edited changed revised geändert aktualisiert";
/// Alone, these could head any text.
const NOUNS: &str = "update modification modify mod edit change änderung";
/// What may stand before and after the verb. `by` and `id` are not here, so `LastModifiedById` is
/// no match. A word comes before those that it starts with.
const FILLERS: &str = "system sys hs latest last zuletzt letzte record row ticket case issue \
    object item date time stamp when utc gmt at am on of ts dt c";

/// Whether a header, in lower case and without punctuation, is like `syslastupdatedon`.
pub(super) fn is_last_changed(key: &str) -> bool {
    let surrounds = |word: &str| {
        key.split_once(word).is_some_and(|(before, after)| is_filler(before) && is_filler(after))
    };
    VERBS.split(' ').any(surrounds) || NOUNS.split(' ').any(|noun| noun != key && surrounds(noun))
}

fn is_filler(mut text: &str) -> bool {
    while let Some(rest) = FILLERS.split_whitespace().find_map(|word| text.strip_prefix(word)) {
        text = rest;
    }
    text.is_empty()
}
