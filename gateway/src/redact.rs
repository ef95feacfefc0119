//! Keeps credentials out of the store.

use std::collections::VecDeque;

use asof_sim_services::value;
use serde_json::{Map, Value};

use crate::trace::{Act, Body, Reading};

pub(crate) const REDACTED: &str = "[redacted]";
/// A shorter value would also be found in ordinary text.
const SHORTEST_LEARNED: usize = 8;
const SHORTEST_CONFIGURED: usize = 4;
const MOST_LEARNED: usize = 64;
const LONGEST_FIELD: usize = "evidence_artifacts".len();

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
/// These end like credentials, but only mark a place or a request.
const EXCEPTIONS: [&str; 5] =
    ["pagetoken", "nexttoken", "continuationtoken", "synctoken", "progresstoken"];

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

/// The ways in which a reply may repeat a credential, the longest first. Of `Bearer abc` it may
/// hold only the `abc`; and in JSON within text, a quote or a backslash is escaped, once or twice.
fn spellings(credential: &str) -> Vec<String> {
    let last_word = credential.rsplit(' ').next().filter(|word| word.len() >= SHORTEST_LEARNED);
    let escaped = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let forms = [credential].into_iter().chain(last_word.filter(|word| *word != credential));
    let mut all: Vec<_> =
        forms.flat_map(|form| [escaped(&escaped(form)), escaped(form), form.into()]).collect();
    all.dedup();
    all
}

/// The latest values that were taken out, to be taken out of what repeats them.
#[derive(Clone, Debug, Default)]
struct Learned(VecDeque<String>);

impl Learned {
    fn hide(&mut self, value: &mut Value) {
        for text in value::texts([&*value]) {
            if text.len() >= SHORTEST_LEARNED && text != REDACTED {
                for secret in spellings(&text).into_iter().rev() {
                    self.0.retain(|known| *known != secret);
                    self.0.push_front(secret);
                }
                self.0.truncate(MOST_LEARNED);
            }
        }
        *value = REDACTED.into();
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Redactor {
    /// The harness's own tokens. They go wherever they stand.
    tokens: Vec<String>,
    /// Upstreams' credentials, longest first.
    configured: Vec<String>,
    /// Further fields of a live call's arguments and reply.
    pointers: Vec<String>,
    /// Values met under a credential's name. They go only from what no score rests on, or an agent
    /// could wipe evidence by calling it a token.
    named: Learned,
    /// Values met at a pointer. A long list of them must not crowd out a credential.
    pointed: Learned,
}

impl Redactor {
    pub(crate) fn new(tokens: Vec<String>, credentials: &[String], pointers: Vec<String>) -> Self {
        let credentials = credentials.iter().filter(|one| one.len() >= SHORTEST_CONFIGURED);
        let mut configured: Vec<_> = credentials.flat_map(|one| spellings(one)).collect();
        configured.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        configured.dedup();
        Self { tokens, configured, pointers, ..Self::default() }
    }

    pub(crate) fn redact(&mut self, body: &mut Body) {
        match body {
            Body::Call(call) => {
                if let Some(Act::Submit { answer }) = &mut call.act {
                    self.by_name(answer);
                }
                self.exchange(&mut call.arguments, &mut call.reply);
            }
            Body::Exchange { params, reply, .. } => {
                params.get_mut("arguments").into_iter().for_each(|given| self.by_pointer(given));
                self.exchange(params, reply);
            }
            Body::Intent(intent) => self.exchange(&mut intent.arguments, &mut Value::Null),
            Body::UpstreamError { message, .. } => *message = self.text(message),
            Body::Endpoint(Reading { observation, .. })
            | Body::Final(Reading { observation, .. }) => {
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

    /// Takes note of the credentials in a request, before anything can echo them.
    pub(crate) fn learn_from(&mut self, arguments: &Value) {
        self.exchange(&mut arguments.clone(), &mut Value::Null);
    }

    pub(crate) fn text(&self, text: &str) -> String {
        let mut text = text.into();
        self.by_value(&mut text);
        text.as_str().unwrap_or_default().to_owned()
    }

    /// The last step, on an entry as it will be stored.
    pub(crate) fn scrub(&self, mut json: String) -> String {
        for token in &self.tokens {
            if json.contains(token) {
                json = json.replace(token, REDACTED);
            }
        }
        json
    }

    fn exchange(&mut self, arguments: &mut Value, reply: &mut Value) {
        self.within(arguments);
        if !self.pointers.is_empty() {
            self.by_pointer(arguments);
            reply
                .get_mut("structuredContent")
                .into_iter()
                .for_each(|content| self.by_pointer(content));
            for list in ["/content", "/contents"] {
                let items =
                    reply.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
                items
                    .filter_map(|item| {
                        let embeds = item.get("resource").is_some();
                        item.pointer_mut(if embeds { "/resource/text" } else { "/text" })
                    })
                    .for_each(|text| self.inside(text, Self::by_pointer));
            }
        }
        self.by_value(arguments);
        self.by_value(reply);
    }

    fn by_name(&mut self, fields: &mut Map<String, Value>) {
        // Headers and variables are also sent as `{"name": "Authorization", "value": …}`.
        let label = ["name", "key"].iter().find_map(|label| fields.get(*label)?.as_str());
        let is_labelled = label.is_some_and(is_credential);
        for (name, value) in fields {
            if (is_credential(name) || (is_labelled && name == "value")) && !value.is_null() {
                self.named.hide(value)
            } else {
                self.within(value)
            }
        }
    }

    fn within(&mut self, value: &mut Value) {
        match value {
            Value::Object(fields) => self.by_name(fields),
            Value::Array(items) => items.iter_mut().for_each(|item| self.within(item)),
            // Clients send objects as JSON in a string, and sometimes cut short.
            Value::String(text) if text.trim_start().starts_with('{') => {
                let is_broken = || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err();
                if text.split(['"', '\'']).any(is_credential) && is_broken() {
                    *value = REDACTED.into();
                } else {
                    self.inside(value, Self::within);
                }
            }
            Value::String(text) if text.trim_start().starts_with('[') => {
                self.inside(value, Self::within)
            }
            _ => {}
        }
    }

    /// Applies `step` to the JSON in a string. The text stays as it is unless something went.
    fn inside(&mut self, text: &mut Value, step: fn(&mut Self, &mut Value)) {
        let Some(sent) = text.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok())
        else {
            return;
        };
        let mut redacted = sent.clone();
        step(self, &mut redacted);
        if redacted != sent {
            *text = redacted.to_string().into();
        }
    }

    fn by_pointer(&mut self, value: &mut Value) {
        for pointer in self.pointers.clone() {
            self.follow(value, &pointer);
        }
    }

    /// A step of `*` stands for every item or field.
    fn follow(&mut self, value: &mut Value, pointer: &str) {
        let star = pointer
            .match_indices("/*")
            .find(|(at, _)| matches!(pointer[at + 2..].chars().next(), None | Some('/')));
        let Some((at, _)) = star else {
            return value
                .pointer_mut(pointer)
                .into_iter()
                .for_each(|found| self.pointed.hide(found));
        };
        match value.pointer_mut(&pointer[..at]) {
            Some(Value::Array(items)) => {
                items.iter_mut().for_each(|item| self.follow(item, &pointer[at + 2..]))
            }
            Some(Value::Object(fields)) => {
                fields.values_mut().for_each(|field| self.follow(field, &pointer[at + 2..]))
            }
            _ => {}
        }
    }

    fn by_value(&self, value: &mut Value) {
        self.by_configured(value);
        self.named.0.iter().chain(&self.pointed.0).for_each(|secret| replace(value, secret));
    }

    pub(crate) fn by_configured(&self, value: &mut Value) {
        self.configured.iter().for_each(|secret| replace(value, secret));
    }
}

/// A secret that happens to spell a field's name must not change an entry's shape, so only one
/// that is longer than all of those goes from names too.
fn replace(value: &mut Value, secret: &str) {
    match value {
        Value::Object(fields) => {
            if secret.len() > LONGEST_FIELD && fields.keys().any(|name| name.contains(secret)) {
                let renamed = std::mem::take(fields).into_iter();
                fields.extend(renamed.map(|(name, field)| (name.replace(secret, REDACTED), field)));
            }
            fields.values_mut().for_each(|field| replace(field, secret));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, secret)),
        Value::String(text) if text.contains(secret) => *text = text.replace(secret, REDACTED),
        _ => {}
    }
}
