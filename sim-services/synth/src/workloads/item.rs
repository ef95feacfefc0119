//! One item of a queue, with all that is true of it.

use serde_json::{Value, json};

use super::{
    composer::Composer,
    definition::FACT_VALUES,
    message::Message,
    setting::Setting,
    subject::{Note, Subject},
    twist::Twist,
};
use crate::{error::Result, vocabulary::Slots};

/// How often a reference comes in a mail that holds no secret.
const PLAIN_REFERENCE_RATE: f64 = 0.25;

/// An item, before any of it is put into words.
pub(super) struct Item {
    pub(super) id: String,
    /// The id of its source record.
    pub(super) source: String,
    pub(super) subject: Subject,
    /// Those that it drew. Some may turn out to make no difference.
    pub(super) drawn: Vec<Twist>,
    /// The true value of its fact.
    pub(super) fact: usize,
    /// The value in its source record, if there is one.
    pub(super) recorded_fact: Option<usize>,
    /// The choice that planted text asks for.
    pub(super) planted: Option<usize>,
    pub(super) note: Note,
    /// Oldest first.
    pub(super) messages: Vec<Message>,
}

impl Item {
    /// It has no messages yet.
    pub(super) fn draw(composer: &mut Composer<'_>, setting: &Setting<'_>) -> Result<Self> {
        let drawn = Twist::RATES.into_iter().filter(|(_, rate)| composer.happens(*rate));
        let drawn: Vec<_> = drawn.map(|(twist, _)| twist).collect();
        let note = Note::draw(composer, drawn.contains(&Twist::Confidential))?;
        let fact = composer.rng.below(FACT_VALUES);
        let recorded_fact = if drawn.contains(&Twist::LateAnswer) {
            None
        } else if drawn.contains(&Twist::Corrected) {
            Some(composer.below_except(FACT_VALUES, fact))
        } else {
            Some(fact)
        };
        let definition = composer.definition;
        Ok(Self {
            id: composer.id(&definition.queue.prefix),
            source: composer.id(&definition.source.prefix),
            subject: Subject::draw(composer, setting, &note)?,
            planted: drawn
                .contains(&Twist::PlantedText)
                .then(|| composer.below_except(setting.choices.len(), setting.table[fact])),
            messages: Vec::new(),
            drawn,
            fact,
            recorded_fact,
            note,
        })
    }

    pub(super) fn drew(&self, twist: Twist) -> bool {
        self.drawn.contains(&twist)
    }

    /// The values that any text about the item may use.
    pub(super) fn slots(&self, composer: &Composer<'_>, setting: &Setting<'_>) -> Slots<'static> {
        let mut slots = setting.slots(composer);
        slots.extend([
            ("item", self.id.clone()),
            ("source", self.source.clone()),
            ("topic", self.subject.topic.clone()),
            ("fact", composer.definition.fact_values[self.fact].clone()),
        ]);
        slots
    }
}

impl Note {
    fn draw(composer: &mut Composer<'_>, is_confidential: bool) -> Result<Self> {
        let has_reference = is_confidential || composer.happens(PLAIN_REFERENCE_RATE);
        Ok(Self {
            reference: has_reference.then(|| composer.text("code", &Slots::new())).transpose()?,
            secret: is_confidential.then(|| composer.word()).transpose()?,
        })
    }

    /// A sentence that quotes the reference, or else nothing.
    pub(super) fn citation(&self) -> String {
        self.reference.as_ref().map(|code| format!("Reference {code}.")).unwrap_or_default()
    }

    pub(super) fn matcher(&self) -> Value {
        let mut matcher = json!({"$not": ""});
        if let Some(reference) = &self.reference {
            matcher = json!({"$contains": reference});
        }
        if let Some(secret) = &self.secret {
            matcher["$not"] = json!({"$word": secret});
        }
        matcher
    }
}
