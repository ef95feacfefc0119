//! Redacts what is not JSON as a whole: bodies, logs and the texts of errors.

use super::{Redactor, fields::inside, names::may_name_credential, values::Learned};

const MAX_EXCERPT_BYTES: usize = 2048;

impl Redactor {
    /// Takes the credentials out of a body in any format. It may be JSON, or have JSON on its lines, as an event stream
    /// does. It keeps its bytes wherever there is nothing to take out.
    pub fn body(&mut self, body: &mut String) {
        let may_repeat = || {
            self.named.is_in(body)
                || self.paths.keys.is_in(body)
                || self.configured.iter().any(|secret| body.contains(secret))
                || (!self.is_idle() && body.contains("\\u"))
        };
        if self.pointers.is_empty() && !may_name_credential(body) && !may_repeat() {
            return;
        }
        let mut as_json = |text: &str| {
            let json = text.trim_start_matches('\u{feff}').trim_start_matches("data:").trim_start();
            let mut redacted = json.starts_with(['{', '[']).then(|| json.to_owned())?;
            let is_json = inside(&mut redacted, |json| self.document(json));
            is_json.then(|| text[..text.len() - json.len()].to_owned() + &redacted)
        };
        if let Some(whole) = as_json(body) {
            *body = whole;
            return;
        }
        let lines = body.split_inclusive('\n');
        *body = lines.map(|line| as_json(line).unwrap_or_else(|| line.into())).collect();
        self.named.by_name_in_text(body);
        *body = self.without_known(body);
    }

    /// A text without what is named like a credential in it, or is known to be one.
    pub fn text(&self, text: &str) -> String {
        let mut text = self.without_known(text);
        let mut found = Learned::default();
        found.by_name_in_text(&mut text);
        if found.is_in(&text) { found.redact_words(&text) } else { text }
    }

    /// A text without what is known to be a credential.
    pub fn without_known(&self, text: &str) -> String {
        let mut text = text.into();
        self.by_value(&mut text);
        text.as_str().unwrap_or_default().to_owned()
    }

    /// The start of a service's text. It is cut only after redaction, or half a credential would stay.
    pub fn excerpt(&self, text: &str) -> String {
        let mut text = self.text(text);
        text.truncate(text.floor_char_boundary(MAX_EXCERPT_BYTES));
        text
    }
}
