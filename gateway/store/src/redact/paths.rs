//! Finds the keys in the path of a URL, such as a webhook's. They have no name, and look like the ids of
//! records, so each counts as a key until the service shows it to be an id.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Redactor, is_credential, is_secret_parameter, values::Learned};

const MIN_KEY_BYTES: usize = 16;
const MIN_ODD_PLACES: usize = 3;
/// At least so many ids are remembered, and at most twice as many.
const MAX_SHOWN: usize = 1 << 16;
/// A field whose name ends like one of these holds a record's id.
const ID_ENDINGS: [&str; 6] = ["id", "ids", "sha", "hash", "slug", "name"];

/// What the paths and the replies of one recording have told.
#[derive(Clone, Debug, Default)]
pub(super) struct PathKeys {
    pub(super) keys: Learned,
    /// The hashes of the ids that look like keys: the newer ones, and the older.
    shown: [BTreeSet<[u8; blake3::OUT_LEN]>; 2],
}

impl PathKeys {
    fn is_shown(&self, word: &str) -> bool {
        let hash = blake3::hash(word.as_bytes());
        self.shown.iter().any(|ids| ids.contains(hash.as_bytes()))
    }

    fn show(&mut self, id: &str) {
        if self.shown[0].len() >= MAX_SHOWN {
            self.shown[1] = std::mem::take(&mut self.shown[0]);
        }
        self.shown[0].insert(blake3::hash(id.as_bytes()).into());
    }

    /// `name` is that of the field in which the value stands.
    fn note_ids(&mut self, name: &str, value: &Value) {
        match value {
            Value::Object(fields) => {
                for (name, field) in fields.iter().filter(|(name, _)| !is_credential(name)) {
                    self.note_ids(name, field);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.note_ids(name, item)),
            Value::String(text) if text.len() >= MIN_KEY_BYTES && !text.contains(' ') => {
                let lower = name.to_ascii_lowercase();
                let is_id = ID_ENDINGS.iter().any(|ending| lower.ends_with(ending))
                    && !is_secret_parameter(name);
                if is_id && !text.starts_with('/') && !text.contains("://") {
                    for id in text.split('/').chain([&**text]).flat_map(random_words) {
                        self.keys.forget(id);
                        self.show(id);
                    }
                // Under another name, what a path has held may be only an echo.
                } else if !text.contains('/') && !self.keys.is_in(text) {
                    random_words(text).for_each(|id| self.show(id));
                }
            }
            _ => {}
        }
    }
}

impl Redactor {
    /// Takes note of the keys in a request's path, which is encoded.
    pub fn learn_path(&mut self, path: &str) {
        for segment in path.split('/') {
            for key in keys_in_path(segment) {
                if self.paths.is_shown(&key) {
                    continue;
                }
                self.paths.keys.learn(&key);
                // A client may encode more of it than is usual.
                if !self.paths.keys.is_in(segment) {
                    self.paths.keys.learn(segment);
                }
            }
        }
    }

    /// Takes note of the ids in a successful reply, which are then no keys.
    pub fn learn_ids(&mut self, reply: &Value) {
        self.paths.note_ids("", reply);
    }
}

/// The parts of an encoded path that are long and random enough to be keys, decoded.
pub fn keys_in_path(path: &str) -> Vec<String> {
    let of_segment = |segment| {
        let decoded = percent_decode_str(segment).decode_utf8_lossy();
        Vec::from_iter(random_words(&decoded).map(String::from))
    };
    path.split('/').flat_map(of_segment).collect()
}

fn random_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_+/=".contains(c));
    words.filter(|word| word.len() >= MIN_KEY_BYTES && is_random(word.as_bytes()))
}

/// It is hex, or in several places does what names and dates seldom do.
fn is_random(word: &[u8]) -> bool {
    let is_hex = word.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    let is_consonant = |byte: &u8| !b"aeiouyAEIOUY".contains(byte);
    let is_odd = |at: &usize| match word[*at..] {
        // A word of a name begins.
        [b'a'..=b'z' | b'0'..=b'9', b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..] => false,
        [b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z', ..]
        | [b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9', ..] => true,
        [b'a'..=b'z', b'A'..=b'Z', ..] | [b'A'..=b'Z', b'A'..=b'Z', b'a'..=b'z', ..] => true,
        _ => word.get(*at..at + 5).is_some_and(|run| {
            let is_one_case =
                run.iter().all(u8::is_ascii_lowercase) || run.iter().all(u8::is_ascii_uppercase);
            is_one_case && run.iter().all(is_consonant)
        }),
    };
    (is_hex && word.iter().any(u8::is_ascii_alphabetic))
        || (0..word.len()).filter(is_odd).count() >= MIN_ODD_PLACES
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEY: &str = "5f0c9a1e-77b2-4d3c-9e41-0a6b8c2d7f13";

    fn stored(redactor: &mut Redactor, path: &str) -> String {
        redactor.learn_path(path);
        redactor.text(path)
    }

    #[test]
    fn keys_leave_a_path_and_names_stay() {
        for (path, left) in [
            (
                "/services/T024BE7LD/B01/qZxWvKdTrbNmYhGfLpsJcAeU",
                "/services/T024BE7LD/B01/[redacted]",
            ),
            ("/bot123:AAH4k-9xQ_v2LmZp7Rt/getMe", "/bot123:[redacted]/getMe"),
            (&format!("/ping/{KEY}.json"), "/ping/[redacted].json"),
            ("/in/x7Kq%2F9Zp%2B2LmW4vT8%3D/a", "/in/[redacted]/a"),
            ("/in/x7Kq%2f9Zp%2b2LmW4vT8/a", "/in/[redacted]/a"),
        ] {
            assert_eq!(stored(&mut Redactor::default(), path), left);
        }
        let names = "/getAuthenticatedUserProfileById/release-notes-2026-03-01/1234567890123456789\
            /2026-03-01T09:00:00Z/report_2026_q1_final_v2.pdf/src%2Fmain%2Fresources/ListObjectsV2Request";
        assert_eq!(keys_in_path(names), [""; 0]);
    }

    #[test]
    fn nearly_every_random_key_is_found() {
        let all = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
        for (letters, length) in [(16, 16), (36, 32), (62, 24), (64, 22)] {
            let is_missed = |seed: &u32| {
                let hash = blake3::hash(&seed.to_le_bytes());
                let key = hash.as_bytes().map(|byte| all[usize::from(byte) % letters]);
                !is_random(&key[..length])
            };
            let missed = (0..10_000).filter(is_missed).count();
            assert!(missed < 20, "{missed} of {length} out of {letters}");
        }
    }

    #[test]
    fn only_an_id_clears_what_a_path_has_held() {
        let path = format!("/a/{KEY}");
        for (reply, is_id_before, is_id_after) in [
            (json!({"items": [{"id": KEY}]}), true, true),
            (json!({"name": format!("projects/{KEY}")}), true, true),
            (json!({"topic": KEY}), true, false),
            (json!({"secret": {"id": KEY}}), false, false),
            (json!({"id": format!("https://a.example{path}"), "name": path}), false, false),
            (json!({"note": format!("sent to {KEY}")}), false, false),
        ] {
            let [mut before, mut after] = [(); 2].map(|()| Redactor::default());
            after.learn_path(&path);
            for (redactor, is_id) in [(&mut before, is_id_before), (&mut after, is_id_after)] {
                redactor.learn_ids(&reply);
                assert_eq!(stored(redactor, &path) == path, is_id, "{reply}");
            }
        }
    }

    #[test]
    fn the_oldest_ids_are_forgotten() {
        let mut paths = PathKeys::default();
        (0..=2 * MAX_SHOWN).for_each(|n| paths.show(&n.to_string()));
        assert_eq!(
            [MAX_SHOWN - 1, MAX_SHOWN].map(|n| paths.is_shown(&n.to_string())),
            [false, true]
        );
    }
}
