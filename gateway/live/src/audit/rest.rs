//! Accounts for what a client was sent besides the mapped records. The gate drops all that, and a
//! recording has passed it on.

use std::{collections::BTreeSet, sync::LazyLock};

use asof_data::{json, value, words};
use asof_policies::ArtifactId;
use asof_trace::Withholding;
use regex::Regex;
use serde_json::Value;

use crate::{answer::Answer, filter::Filter};

/// Words that only say how a call went.
const STATUS_WORDS: &str = "a accepted added all an and are as at been by changed closed comment \
    complete completed created deleted done edited file for found from has have here id in is issue issues it \
    item items match matches message moved new no now of ok on page posted queued record records removed \
    result results returned saved sent set showing status stored succeeded success successful successfully \
    the to total updated was were with written wrote";
/// These look like the ids of records.
const STANDARDS: [&str; 5] = ["UTF", "ISO", "SHA", "RFC", "HTTP"];

/// An id such as `OPS-17` in the text that `is_known` denies.
pub(super) fn unknown_id(text: &str, is_known: impl Fn(&str) -> bool) -> Option<String> {
    static ID: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)[A-Z]+-[0-9]+(?-u:\b)").ok());
    let mut ids = ID.as_ref()?.find_iter(text).map(|found| found.as_str());
    let id = ids.find(|id| !is_known(id) && !STANDARDS.iter().any(|name| id.starts_with(name)))?;
    Some(format!("it was told of {id} outside the mapped records"))
}

/// The account of one reply.
pub(super) struct Rest<'a> {
    filter: &'a Filter<'a>,
    /// The records that the run has been shown or has written, or that this reply gave out of bounds.
    met: &'a BTreeSet<ArtifactId>,
    /// The arguments, and all of the reply that has been ruled on.
    accounted: Vec<Value>,
    pub(super) out_of_bounds: Vec<Withholding>,
    /// Texts that may hold anything, and those in which only ids are looked for.
    prose: Vec<String>,
    remarks: Vec<String>,
}

impl<'a> Rest<'a> {
    /// `records` are the mapped ones.
    pub(super) fn new(
        filter: &'a Filter<'a>,
        met: &'a BTreeSet<ArtifactId>,
        records: Option<Value>,
    ) -> Self {
        let accounted = [filter.arguments.clone(), filter.mapping.tool.replace('_', " ").into()];
        let accounted = accounted.into_iter().chain(records).collect();
        let (out_of_bounds, prose, remarks) = Default::default();
        Self { filter, met, accounted, out_of_bounds, prose, remarks }
    }

    /// Rules on each record in `payloads`, and says what of the answer remains unaccounted for. The text
    /// of an error is the server's own, so it is only searched for records and their ids.
    pub(super) fn account(
        &mut self,
        payloads: Vec<Value>,
        answer: &Answer,
        is_error: bool,
    ) -> Result<(), String> {
        for mut payload in payloads {
            self.filter.admit_unmapped(&mut payload, false, &mut self.out_of_bounds);
            self.read(&payload, !is_error && !self.filter.mapping.writes());
        }
        if let Some(mut metadata) = answer.metadata() {
            self.filter.admit_unmapped(&mut metadata, false, &mut self.out_of_bounds);
            self.read(&metadata, false);
        }
        match answer.prose() {
            Some(texts) if is_error => self.remarks.extend(texts),
            Some(texts) => self.prose.extend(texts),
            None => return Err("the reply holds more than text, or not all of it was kept".into()),
        }
        if self.prose.is_empty() && self.remarks.is_empty() {
            return Ok(());
        }
        let accounted = Value::from(std::mem::take(&mut self.accounted)).to_string();
        let is_known = |id: &str| self.met.contains(id) || value::mentions(&accounted, id);
        let mut texts = self.prose.iter().chain(&self.remarks);
        if let Some(cause) = texts.find_map(|text| unknown_id(text, is_known)) {
            return Err(cause);
        } else if self.prose.is_empty() {
            return Ok(());
        }
        let known =
            BTreeSet::from_iter(words(&format!("{accounted} {STATUS_WORDS}").replace("\\n", " ")));
        let is_new = |word: &String| !known.contains(word) && word.contains(char::is_alphabetic);
        match self.prose.iter().any(|text| words(text).iter().any(is_new)) {
            true => Err("the reply has content outside the mapped records".into()),
            false => Ok(()),
        }
    }

    /// Sorts the texts of a value whose records have been ruled on. With `is_read`, a sentence counts as
    /// prose; in any case the objects of a list do, which may be records of another shape.
    fn read(&mut self, part: &Value, is_read: bool) {
        match part {
            Value::Object(_) if self.is_record(part) => self.accounted.push(part.clone()),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match field {
                        Value::Array(_)
                            if name.to_ascii_lowercase().contains("error")
                                || name.starts_with("detail") =>
                        {
                            self.remarks.push(field.to_string())
                        }
                        _ => self.read(field, is_read),
                    }
                }
            }
            Value::Array(items) => {
                for item in items {
                    match item.is_object() && !self.is_record(item) {
                        true => self.prose.push(value::texts([item]).join(" ")),
                        false => self.read(item, is_read),
                    }
                }
            }
            Value::String(text) => match json::parse::<Value>(text) {
                Ok(mut inner) if inner.is_object() || inner.is_array() => {
                    self.filter.admit_unmapped(&mut inner, false, &mut self.out_of_bounds);
                    self.read(&inner, is_read);
                }
                _ if is_read && text.contains(' ') => self.prose.push(text.clone()),
                // A bare id in the reply to a write is that of what it made.
                _ if text.contains(' ') => self.remarks.push(text.clone()),
                _ => {}
            },
            _ => {}
        }
    }

    fn is_record(&self, part: &Value) -> bool {
        let mut ids =
            self.filter.mappings.iter().filter_map(|one| one.records.as_ref()?.id_of(part));
        self.filter.rule_unmapped(part, false).is_some() || ids.any(|id| self.met.contains(&id))
    }
}
