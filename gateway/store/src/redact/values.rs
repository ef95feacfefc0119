//! Finds a secret wherever a value repeats it.

use asof_data::value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

use super::recent::{MIN_DISTINCT_BYTES, Recent};

/// What stands in the place of a credential.
pub const REDACTED: &str = "[redacted]";
/// Of JSON within a string within JSON. Without a bound, a megabyte could exhaust the stack.
pub(super) const MAX_JSON_LAYERS: usize = 3;
const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const MAX_FORMAT_KEY_BYTES: usize = "evidence_artifacts".len();

/// The ways in which a reply may repeat a credential. Of `Bearer abc` it may hold only the `abc`; in
/// JSON within text, it is escaped once or twice, perhaps to ASCII; and URLs and XML have escapes too.
pub(super) fn spellings(credential: &str) -> Vec<String> {
    let last_word = credential.rsplit(' ').next().filter(|word| word.len() >= MIN_DISTINCT_BYTES);
    let escaped = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let in_ascii = |text: &str| {
        let unit = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        escaped(text).encode_utf16().map(unit).collect()
    };
    let forms = [credential].into_iter().chain(last_word.filter(|word| *word != credential));
    let spell = |form: &str| {
        // Most credentials have nothing that is ever escaped.
        if form.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)) {
            return vec![form.to_owned()];
        }
        let in_url = utf8_percent_encode(form, IN_URL).to_string();
        let in_xml = form.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        vec![
            escaped(&escaped(form)),
            in_ascii(form),
            escaped(form).replace('/', "\\/"),
            escaped(form),
            in_url.replace("%20", "+"),
            in_url.replace("%2F", "/"),
            in_url,
            in_xml.replace('"', "&quot;"),
            in_xml,
            form.into(),
        ]
    };
    let mut all: Vec<_> = forms.flat_map(spell).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Takes out a secret that no agent chose, and not a character besides.
pub(super) fn remove(value: &mut Value, secret: &str) {
    match value {
        Value::Object(fields) => {
            // A short one may spell the name of a field that gives an entry its shape.
            if secret.len() > MAX_FORMAT_KEY_BYTES
                && fields.keys().any(|name| name.contains(secret))
            {
                rename(fields, |name| name.replace(secret, REDACTED));
            }
            fields.values_mut().for_each(|field| remove(field, secret));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, secret)),
        Value::String(text) if text.contains(secret) => *text = text.replace(secret, REDACTED),
        _ => {}
    }
}

fn rename(fields: &mut Map<String, Value>, renamed: impl Fn(String) -> String) {
    *fields = std::mem::take(fields).into_iter().map(|(name, one)| (renamed(name), one)).collect();
}

/// The latest values that were taken out, to be taken out of what repeats them.
///
/// An agent chooses these, so it can aim one at any text. Their removal therefore never makes a
/// shorter id out of a longer one, and never joins two records of a JSON text into one.
#[derive(Clone, Debug, Default)]
pub(super) struct Learned(Recent);

impl Learned {
    pub(super) fn hide(&mut self, value: &mut Value) {
        value::texts([&*value]).iter().for_each(|text| self.learn(text));
        *value = REDACTED.into();
    }

    pub(super) fn learn(&mut self, text: &str) {
        if text.len() >= MIN_DISTINCT_BYTES && text != REDACTED {
            spellings(text).iter().for_each(|secret| self.0.add(secret.as_bytes()));
        }
    }

    pub(super) fn forget(&mut self, text: &str) {
        spellings(text).iter().for_each(|secret| self.0.remove(secret.as_bytes()));
    }

    /// Learns a value as a URL, a form, XML or JSON spells it, and as it is meant.
    pub(super) fn learn_written(&mut self, text: &str) {
        let text = text.trim().trim_start_matches("<![CDATA[").trim_end_matches("]]>");
        self.learn(text);
        if text.contains(['%', '+']) {
            self.learn(&percent_decode_str(text).decode_utf8_lossy());
            self.learn(&percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy());
        } else if text.contains('&') {
            let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
            self.learn(
                &entities.iter().fold(text.to_owned(), |all, (from, to)| all.replace(from, to)),
            );
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn remove_from(&self, value: &mut Value) {
        if !self.is_empty() {
            self.redact_value(value, 0);
        }
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        self.0.find_in(text).next().is_some()
    }

    fn redact_value(&self, value: &mut Value, layer: usize) {
        match value {
            Value::Object(fields) => {
                let goes = |name: &String| {
                    (layer > 0 || name.len() > MAX_FORMAT_KEY_BYTES) && self.is_in(name)
                };
                if fields.keys().any(goes) {
                    rename(
                        fields,
                        |name| if goes(&name) { self.redact_words(&name) } else { name },
                    );
                }
                fields.values_mut().for_each(|field| self.redact_value(field, layer));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_value(item, layer)),
            Value::Number(number) if self.0.contains(number.as_str()) => *value = REDACTED.into(),
            Value::String(text) if self.is_in(text) => {
                let is_nested =
                    layer < MAX_JSON_LAYERS && text.trim_start().starts_with(['{', '[']);
                *text = match is_nested.then(|| asof_data::json::parse(&*text).ok()).flatten() {
                    Some(json) => self.rewrite(&json, layer + 1),
                    None => self.redact_words(text),
                };
            }
            _ => {}
        }
    }

    /// If the secret lay across the JSON's parts, all of it goes. It stays JSON, so that an audit
    /// counts it as unreadable.
    fn rewrite(&self, json: &Value, layer: usize) -> String {
        let mut redacted = json.clone();
        self.redact_value(&mut redacted, layer);
        let text = redacted.to_string();
        if redacted == *json || self.is_in(&text) {
            Value::from([REDACTED]).to_string()
        } else {
            text
        }
    }

    /// Takes out each secret with the rest of any word that it begins or ends in.
    pub(super) fn redact_words(&self, text: &str) -> String {
        let is_of_word = |c: char| c.is_alphanumeric() || c == '.';
        let (mut kept, mut done) = (String::new(), 0);
        for std::ops::Range { start, end } in self.0.find_in(text) {
            if start >= done {
                kept.extend([text[done..start].trim_end_matches(is_of_word), REDACTED]);
            }
            if end > done {
                done = text.len() - text[end..].trim_start_matches(char::is_alphanumeric).len();
            }
        }
        kept + &text[done..]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn without(secrets: &[&str], mut value: Value) -> Value {
        let mut learned = Learned::default();
        learned.hide(&mut json!(secrets));
        learned.remove_from(&mut value);
        value
    }

    #[test]
    fn a_learned_value_goes_with_the_words_that_it_cuts() {
        for (secrets, text, left) in [
            (&["1 for more"][..], "see ISS-21 for more.", "see ISS-[redacted]."),
            (&["4 is out, a"], "so v2.4 is out, at last", "so [redacted] last"),
            (&["aaaa-bbbb", "bbbb-cccc"], "(aaaa-bbbb-cccc)", "([redacted])"),
            (&["sésame-ouvre"], r"got s\u00e9same-ouvre!", "got [redacted]!"),
        ] {
            assert_eq!(without(secrets, text.into()), left);
        }
    }

    #[test]
    fn json_in_a_text_keeps_its_records_apart_or_goes_whole() {
        let text = r#"[{"id": "A-1", "pin": 12345678}, {"id": "A-2"}]"#;
        let left = r#"[{"id":"A-1","pin":"[redacted]"},{"id":"A-2"}]"#;
        assert_eq!(without(&["12345678"], text.into()), left);
        assert_eq!(without(&[r#"A-1","pin":12345678},{"id":""#], text.into()), text);
        assert_eq!(
            without(&[r#"A-1", "pin": 12345678}, {"id": ""#], text.into()),
            r#"["[redacted]"]"#
        );
    }
}
