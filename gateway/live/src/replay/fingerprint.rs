//! Salted hashes of what a recording does not keep of a request, by which a replay still tells requests
//! apart.

use std::{collections::BTreeMap, num::NonZeroU32};

use asof_data::{Memo, number, value::pointer_to_field as step};
use ring::pbkdf2;
use serde_json::Value;

/// By JSON pointer into a request's key, `ROUNDS:HEX`.
pub(crate) type Fingerprints = BTreeMap<String, String>;

/// Whoever holds a store can try guesses against it, so each try at a password is made slow.
const SLOW_ROUNDS: u32 = 10_000;
/// A value with so many letters and digits in a row cannot be guessed, and needs one round.
const RANDOM_RUN_BYTES: usize = 32;
/// A part of a key with more redacted values gets one fingerprint as a whole.
const MAX_PER_PART: usize = 8;
const MAX_CACHED: usize = 4096;

/// Makes and checks the fingerprints of one recording.
pub struct Fingerprinter {
    salt: String,
    /// By a quick hash of the value. Most requests repeat the credential of the one before.
    cache: Memo<blake3::Hash, String, MAX_CACHED>,
}

impl Fingerprinter {
    /// `salt` is the recording's random id.
    pub fn new(salt: &str) -> Self {
        Self { salt: salt.to_owned(), cache: Memo::default() }
    }

    /// One for each place at which the key of a request as it was `sent` differs from that as `stored`.
    pub fn of(&self, sent: &Value, stored: &Value) -> Fingerprints {
        let mut all = Fingerprints::new();
        for (name, part) in sent.as_object().into_iter().flatten() {
            let (pointer, mut found) = (step("", name), Vec::new());
            differences(part, &stored[name], &pointer, &mut found);
            if found.len() > MAX_PER_PART {
                found = vec![(pointer, part, &stored[name])];
            }
            all.extend(found.into_iter().map(|(pointer, sent, stored)| {
                let is_random = has_random_run(sent) && !has_random_run(stored);
                (pointer, self.hash(sent, if is_random { 1 } else { SLOW_ROUNDS }))
            }));
        }
        all
    }

    pub(super) fn is_of(&self, fingerprint: &str, value: &Value) -> bool {
        fingerprint == self.hash(value, if fingerprint.starts_with("1:") { 1 } else { SLOW_ROUNDS })
    }

    fn hash(&self, value: &Value, rounds: u32) -> String {
        let mut value = number::normalized(value);
        value.sort_all_objects();
        let quick = blake3::hash(format!("{rounds}:{value}").as_bytes());
        self.cache.get(&quick, || {
            let (mut hash, times) = ([0; 12], NonZeroU32::new(rounds).unwrap_or(NonZeroU32::MIN));
            let salt = self.salt.as_bytes();
            pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, times, salt, quick.as_bytes(), &mut hash);
            (format!("{rounds}:{}", hex::encode(hash)), 1)
        })
    }
}

fn differences<'a>(
    sent: &'a Value,
    stored: &'a Value,
    pointer: &str,
    found: &mut Vec<(String, &'a Value, &'a Value)>,
) {
    match (sent, stored) {
        _ if found.len() > MAX_PER_PART || sent == stored => {}
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            a.iter().for_each(|(name, a)| differences(a, &b[name], &step(pointer, name), found))
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (at, (a, b)) in a.iter().zip(b).enumerate() {
                differences(a, b, &format!("{pointer}/{at}"), found);
            }
        }
        _ => found.push((pointer.to_owned(), sent, stored)),
    }
}

fn has_random_run(value: &Value) -> bool {
    let is_random =
        |run: &str| run.len() >= RANDOM_RUN_BYTES && run.contains(|c: char| c.is_ascii_digit());
    value
        .as_str()
        .is_some_and(|text| text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random))
}
