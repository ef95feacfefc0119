//! Keeps the real keys out of what a provider sends back, which an application may print or pass on.

use axum::{
    body::Bytes,
    http::{HeaderMap, HeaderValue},
};
use memchr::memmem::Finder;

/// The keys that asof holds.
pub(crate) struct Keys(Vec<Finder<'static>>);

/// Masks them in one body, however it is cut into pieces.
pub(crate) struct Masker<'a> {
    keys: &'a Keys,
    /// The end of the last piece, which may be the beginning of a key.
    held: Vec<u8>,
}

impl Keys {
    pub(crate) fn new(keys: &[String]) -> Self {
        Self(keys.iter().map(|key| Finder::new(key).into_owned()).collect())
    }

    pub(crate) fn masker(&self) -> Masker<'_> {
        Masker { keys: self, held: Vec::new() }
    }

    pub(crate) fn mask_headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut().filter(|value| self.are_in(value.as_bytes())) {
            *value = HeaderValue::from_static("*");
        }
    }

    fn are_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|key| key.find(bytes).is_some())
    }

    /// How many of the last bytes are the beginning of a key.
    fn unfinished(&self, bytes: &[u8]) -> usize {
        let starts =
            self.0.iter().flat_map(|key| (1..key.needle().len()).map(|end| &key.needle()[..end]));
        starts.filter(|start| bytes.ends_with(start)).map(<[u8]>::len).max().unwrap_or(0)
    }
}

impl Masker<'_> {
    /// What can be passed on now. The body keeps its length.
    pub(crate) fn push(&mut self, piece: Bytes) -> Bytes {
        if self.held.is_empty() && !self.keys.are_in(&piece) && self.keys.unfinished(&piece) == 0 {
            return piece;
        }
        let mut bytes = [&self.held, &piece[..]].concat();
        for key in &self.keys.0 {
            for at in Vec::from_iter(key.find_iter(&bytes)) {
                bytes[at..at + key.needle().len()].fill(b'*');
            }
        }
        self.held = bytes.split_off(bytes.len() - self.keys.unfinished(&bytes));
        bytes.into()
    }

    pub(crate) fn finish(&mut self) -> Bytes {
        std::mem::take(&mut self.held).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_wherever_the_pieces_part() {
        let (keys, body) =
            (Keys::new(&["sk-sk-real-key".into()]), "sk-sk-sk-real-key, sk-sk-real-key; sk");
        for size in 1..body.len() {
            let mut masker = keys.masker();
            let pieces = body.as_bytes().chunks(size).map(Bytes::copy_from_slice);
            let mut passed = Vec::from_iter(pieces.flat_map(|piece| masker.push(piece)));
            passed.extend(masker.finish());
            assert_eq!(passed, b"sk-**************, **************; sk", "in pieces of {size}");
        }
    }

    #[test]
    fn a_whole_event_is_never_held_back() {
        let keys = Keys::new(&["sk-real-key".into()]);
        assert_eq!(keys.masker().push("data: sk-\n\n".into()), "data: sk-\n\n");
    }
}
