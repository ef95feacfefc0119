//! Fills the stories' templates.
//!
//! | Placeholder | Gives |
//! |---|---|
//! | `{ticket}` | the story's value of that name, else an entry of that list in `words.txt` |
//! | `{Ticket}` | the same, with a capital |
//! | `{author.name}`, `{author.full}` | a person's given or whole name |
//! | `{customer.lower}` | a value in lower case with hyphens, for a mail address |
//! | `{soon\|today}`, `{2-40}` | one of the choices; a number in the range |
//! | `{coined}`, `{hash}`, `{client}` | a new word; a commit; one of the company's customers |

use std::collections::BTreeMap;

use asof_data::Chance;
use serde_json::Value;

use crate::{
    error::{Result, SynthError},
    record::FieldValues,
    rng::SeededRng,
};

const WORDS: &str = include_str!("words.txt");
const CUSTOMERS_PER_PERSON: usize = 6;

/// The values of a story's placeholders, by name.
pub(crate) type Slots<'a> = BTreeMap<&'a str, String>;

/// The word lists and the customers' names that templates draw from.
pub(crate) struct Vocabulary {
    lists: BTreeMap<&'static str, Vec<&'static str>>,
    chance: Chance,
    customers: usize,
}

/// Fills templates with one story's values and random draws.
pub(crate) struct TemplateFiller<'a> {
    pub(crate) vocabulary: &'a Vocabulary,
    pub(crate) slots: &'a Slots<'a>,
    pub(crate) rng: &'a mut SeededRng,
}

impl Vocabulary {
    pub(crate) fn new(chance: Chance, people: u32) -> Self {
        let list = |section: &'static str| {
            let (name, entries) = section.split_once('\n')?;
            let entries = entries.split([';', '\n']).map(str::trim);
            Some((name.trim(), entries.filter(|entry| !entry.is_empty()).collect()))
        };
        Self {
            lists: WORDS.split("\n= ").skip(1).filter_map(list).collect(),
            chance: chance.of("customers"),
            customers: people as usize * CUSTOMERS_PER_PERSON,
        }
    }

    /// Fills a template that uses no values of a story.
    pub(crate) fn text(&self, template: &str, rng: &mut SeededRng) -> Result<String> {
        TemplateFiller { vocabulary: self, slots: &Slots::new(), rng }.text(template)
    }
}

impl TemplateFiller<'_> {
    pub(crate) fn fields(&mut self, templates: &FieldValues) -> Result<FieldValues> {
        templates.iter().map(|(name, value)| Ok((name.clone(), self.value(value)?))).collect()
    }

    /// Fills the strings inside a value. One that comes out as a whole number becomes a JSON
    /// number.
    fn value(&mut self, template: &Value) -> Result<Value> {
        Ok(match template {
            Value::String(template) => {
                let text = self.text(template)?;
                text.parse::<u64>().map_or_else(|_| text.into(), Value::from)
            }
            Value::Array(items) => {
                items.iter().map(|item| self.value(item)).collect::<Result<_>>()?
            }
            Value::Object(fields) => self.fields(fields)?.into(),
            literal => literal.clone(),
        })
    }

    pub(crate) fn text(&mut self, template: &str) -> Result<String> {
        let (mut text, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('{')
            && let Some((placeholder, after)) = after.split_once('}')
        {
            text += before;
            text += &self.placeholder(placeholder)?;
            rest = after;
        }
        Ok(text + rest)
    }

    fn placeholder(&mut self, name: &str) -> Result<String> {
        if name.contains('|') {
            let choice = self.rng.below(name.split('|').count());
            return Ok(name.split('|').nth(choice).unwrap_or_default().to_owned());
        }
        if name.starts_with(char::is_uppercase) {
            return Ok(capital(&self.placeholder(&name.to_lowercase())?));
        }
        if let Some(known) = self.slots.get(name) {
            return Ok(known.clone());
        }
        if let Some(list) = self.vocabulary.lists.get(name) {
            let entry = list.get(self.rng.skewed_below(list.len()));
            return self.text(entry.copied().unwrap_or_default());
        }
        if let Some(name) = name.strip_suffix(".lower") {
            return Ok(self.placeholder(name)?.to_lowercase().replace(' ', "-"));
        }
        if let Some((part, form @ ("name" | "full"))) = name.split_once('.') {
            let handle = self.placeholder(part)?;
            let names = handle.split('.').take(if form == "name" { 1 } else { 2 });
            return Ok(names.map(capital).collect::<Vec<_>>().join(" "));
        }
        if let Some((low, high)) = name.split_once('-')
            && let (Ok(low), Ok(high)) = (low.parse::<usize>(), high.parse::<usize>())
        {
            return Ok((low + self.rng.below(high.saturating_sub(low) + 1)).to_string());
        }
        match name {
            "coined" => self.text("{onset}{middle}{ending}"),
            // It starts with a letter, so that it never reads as a number.
            "hash" => Ok(format!("{:x}", 0xa00_0000 + self.rng.below(0x600_0000))),
            "client" => {
                let number = self.rng.skewed_below(self.vocabulary.customers);
                let mut own = SeededRng::new(self.vocabulary.chance.nth(number as u64));
                self.vocabulary.text("{Coined} {trade}", &mut own)
            }
            _ => Err(SynthError::InvalidStories(format!("nothing fills `{{{name}}}`"))),
        }
    }
}

fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
