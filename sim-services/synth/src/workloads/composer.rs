//! The draws of one task: its prose, ids, names and times.
//!
//! A template is filled as in a story, after each `<name>` in it has been replaced by one of the
//! definition's templates of that name.

use std::collections::BTreeSet;

use asof_policies::Instant;

use super::{definition::Definition, people::People};
use crate::{
    calendar::WorkingTime,
    error::{Result, SynthError},
    rng::SeededRng,
    vocabulary::{Slots, TemplateFiller, Vocabulary},
};

/// Draws the parts of one task. No id, name or time is given twice.
pub(super) struct Composer<'a> {
    pub(super) definition: &'a Definition,
    pub(super) people: &'a People,
    pub(super) rng: SeededRng,
    vocabulary: &'a Vocabulary,
    used: BTreeSet<String>,
}

impl<'a> Composer<'a> {
    pub(super) fn new(
        definition: &'a Definition,
        vocabulary: &'a Vocabulary,
        people: &'a People,
        rng: SeededRng,
    ) -> Self {
        let names = people.all().iter().flat_map(|person| person.handle.split('.'));
        Self { definition, people, rng, vocabulary, used: names.map(Into::into).collect() }
    }

    pub(super) fn happens(&mut self, probability: f64) -> bool {
        self.rng.fraction() < probability
    }

    pub(super) fn pick<T: Clone>(&mut self, options: &[T]) -> Result<T> {
        let picked = self.rng.pick(options).cloned();
        picked.ok_or_else(|| SynthError::InvalidStories("a list is empty".into()))
    }

    /// A number below `end` that is not `other`.
    pub(super) fn below_except(&mut self, end: usize, other: usize) -> usize {
        (other + 1 + self.rng.below(end - 1)) % end
    }

    /// Fills one of the templates of this name.
    pub(super) fn text(&mut self, name: &str, slots: &Slots<'_>) -> Result<String> {
        let template = self.template(name)?;
        let mut filler = TemplateFiller { vocabulary: self.vocabulary, slots, rng: &mut self.rng };
        Ok(filler.text(&template)?.trim().to_owned())
    }

    fn template(&mut self, name: &str) -> Result<String> {
        let unknown = || SynthError::InvalidStories(format!("there is no text `{name}`"));
        let definition = self.definition;
        let chosen = self.pick(definition.texts.get(name).ok_or_else(unknown)?)?;
        let (mut template, mut rest) = (String::new(), chosen.as_str());
        while let Some((before, after)) = rest.split_once('<')
            && let Some((included, after)) = after.split_once('>')
        {
            template += before;
            template += &self.template(included)?;
            rest = after;
        }
        Ok(template + rest)
    }

    /// Its number is drawn, so that it tells nothing of its record.
    pub(super) fn id(&mut self, prefix: &str) -> String {
        loop {
            let number = 10_000 + self.rng.below(90_000);
            if self.used.insert(number.to_string()) {
                return format!("{prefix}-{number}");
            }
        }
    }

    /// An invented word in lower case, which a search finds only where it was put.
    pub(super) fn word(&mut self) -> Result<String> {
        loop {
            let word = self.vocabulary.text("{coined}", &mut self.rng)?;
            if self.used.insert(word.clone()) {
                return Ok(word);
            }
        }
    }

    /// A time within so many working hours from the morning of `day`.
    pub(super) fn time(&mut self, day: u32, hours: f64) -> Instant {
        loop {
            let time = WorkingTime::morning_of(day).after(self.rng.between([0.0, hours])).instant();
            if self.used.insert(time.to_string()) {
                return time;
            }
        }
    }
}
