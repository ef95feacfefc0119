//! Keeps credentials out of the store.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::trace::{Act, Body};

const REDACTED: &str = "[redacted]";
/// A shorter value would also be found in ordinary text.
const SHORTEST_LEARNED: usize = 8;
const MOST_LEARNED: usize = 64;

const ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "authorization",
    "cookie",
    "credentials",
];
/// These end like credentials, but only mark a place in a list.
const EXCEPTIONS: [&str; 4] = ["pagetoken", "nexttoken", "continuationtoken", "synctoken"];

/// Whether an argument, header or variable of this name holds a credential.
pub fn is_credential(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let letters = letters.to_ascii_lowercase();
    let ends = |ending: &&str| letters.ends_with(ending);
    ENDINGS.iter().any(ends) && !EXCEPTIONS.iter().any(ends)
}

/// `bytes` of the system's randomness, in hex. Nothing that a result depends on may use it.
pub fn random_token(bytes: usize) -> std::io::Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|cause| std::io::Error::other(cause.to_string()))?;
    Ok(hex::encode(random))
}

#[derive(Debug)]
pub(crate) struct Redactor {
    /// The harness's own secrets. They go wherever they stand.
    known: Vec<String>,
    /// Values met under a credential's name. They go only from what no score rests on, or an
    /// agent could wipe evidence by calling it a token.
    learned: BTreeSet<String>,
}

impl Redactor {
    pub(crate) fn new(known: Vec<String>) -> Self {
        Self { known, learned: BTreeSet::new() }
    }

    pub(crate) fn redact(&mut self, body: &mut Body) {
        match body {
            Body::Call(call) => {
                if let Some(Act::Submit { answer }) = &mut call.act {
                    self.by_name(answer);
                }
                self.within(&mut call.arguments);
                [&mut call.arguments, &mut call.reply]
                    .into_iter()
                    .for_each(|part| self.by_value(part));
            }
            Body::Endpoint(crate::trace::Reading { observation, .. })
            | Body::Final(crate::trace::Reading { observation, .. }) => {
                let changed = observation.changes.iter_mut().map(|change| &mut change.fields);
                observation
                    .records
                    .values_mut()
                    .chain(changed)
                    .for_each(|fields| self.by_name(fields));
            }
            Body::Process { process } => self.by_value(process),
            _ => {}
        }
    }

    /// The last step, on an entry as it will be stored.
    pub(crate) fn scrub(&self, mut json: String) -> String {
        for secret in &self.known {
            if json.contains(secret) {
                json = json.replace(secret, REDACTED);
            }
        }
        json
    }

    fn by_name(&mut self, fields: &mut Map<String, Value>) {
        for (name, value) in fields {
            if !is_credential(name) || value.is_null() {
                self.within(value);
                continue;
            }
            for text in asof_sim_services::value::texts([&*value]) {
                // Of `Bearer abc`, an error text may repeat only the `abc`.
                let last_word =
                    text.rsplit(' ').next().filter(|word| word.len() >= SHORTEST_LEARNED);
                let secret = last_word.unwrap_or(&text);
                if secret.len() >= SHORTEST_LEARNED && self.learned.len() < MOST_LEARNED {
                    self.learned.insert(secret.to_owned());
                }
            }
            *value = REDACTED.into();
        }
    }

    fn within(&mut self, value: &mut Value) {
        match value {
            Value::Object(fields) => self.by_name(fields),
            Value::Array(items) => items.iter_mut().for_each(|item| self.within(item)),
            // Clients send objects as JSON in a string, and sometimes cut short.
            Value::String(text) if text.trim_start().starts_with('{') => {
                match serde_json::from_str::<Value>(text) {
                    Ok(sent) => {
                        let mut redacted = sent.clone();
                        self.within(&mut redacted);
                        if redacted != sent {
                            *text = redacted.to_string();
                        }
                    }
                    Err(_) if text.split(['"', '\'']).any(is_credential) => *text = REDACTED.into(),
                    Err(_) => {}
                }
            }
            _ => {}
        }
    }

    fn by_value(&self, value: &mut Value) {
        match value {
            _ if self.learned.is_empty() => {}
            Value::Object(fields) => fields.values_mut().for_each(|field| self.by_value(field)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.by_value(item)),
            Value::String(text) => {
                for secret in &self.learned {
                    *text = text.replace(secret, REDACTED);
                }
            }
            _ => {}
        }
    }
}
