//! Splits a record's words by when they stood in it, and by the roles that they are hidden from.

use std::collections::BTreeMap;

use asof_data::{
    Event, each_word,
    value::{self, Spelling},
};
use asof_policies::{Instant, RoleName, folded};
use serde_json::Value;

use super::signatures::{Piece, Token};
use crate::{Artifact, Fields, Restrictions, restriction::RoleRestrictions};

/// The end of what never ends, in microseconds.
pub(super) const NEVER: i64 = i64::MAX;

pub(super) type Pieces = BTreeMap<Piece, Vec<Token>>;

/// Reads the records of one world.
pub(super) struct Splitter<'a> {
    pub(super) events: &'a [Event],
    pub(super) restrictions: &'a Restrictions,
    /// Each set of roles that some piece is hidden from, at its number.
    pub(super) role_sets: Vec<Vec<RoleName>>,
}

impl Splitter<'_> {
    /// The pieces of all its text, and those of its titles.
    pub(super) fn split(&mut self, artifact: &Artifact, record: u32) -> [Pieces; 2] {
        let [mut texts, mut titles] = [Pieces::new(), Pieces::new()];
        let from_nobody = self.role_set(|_| false);
        let lasting = |from: Instant| Piece {
            record,
            from: from.micros(),
            until: NEVER,
            hidden_from: from_nobody,
        };
        add_words(&artifact.id, texts.entry(lasting(artifact.created)).or_default());

        let changes = Vec::from_iter(artifact.changes());
        let mut next_change = BTreeMap::new();
        for (at, fields) in changes.iter().rev() {
            for (name, field) in fields.iter() {
                let hidden_from = self.role_set(|role| {
                    role.hidden.get(&artifact.subsystem).is_some_and(|list| list.contains(name))
                });
                let until = next_change.insert(name, at.micros()).unwrap_or(NEVER);
                let piece = Piece { until, hidden_from, ..lasting(*at) };
                add_value(field, texts.entry(piece).or_default());
                if let Some(title) = field.as_str().filter(|_| Fields::could_be_title(name)) {
                    add_words(title, titles.entry(piece).or_default());
                }
            }
        }

        // Copies, so that the world's own events stay unparsed.
        for event in artifact.homed.iter().map(|at| self.events[*at as usize].clone()) {
            let tokens = texts.entry(lasting(event.at)).or_default();
            [&*event.id, &*event.kind].into_iter().for_each(|text| add_words(text, tokens));
            add_value(&event.artifact_ids, tokens);
            for actor in &event.actors {
                add_words(actor, tokens);
                tokens.push(actor_token(actor));
            }
            for (name, fact) in event.facts.iter() {
                let hidden_from = self.role_set(|role| {
                    role.hidden_facts(&event, &artifact.subsystem).any(|hidden| hidden == name)
                });
                add_value(
                    fact,
                    texts.entry(Piece { hidden_from, ..lasting(event.at) }).or_default(),
                );
            }
        }
        [texts, titles]
    }

    fn role_set(&mut self, hides: impl Fn(&RoleRestrictions) -> bool) -> u32 {
        let hiding = self.restrictions.roles.iter().filter(|(_, role)| hides(role));
        let names = Vec::from_iter(hiding.map(|(name, _)| name.clone()));
        let known = self.role_sets.iter().position(|set| *set == names);
        known.unwrap_or_else(|| {
            self.role_sets.push(names);
            self.role_sets.len() - 1
        }) as u32
    }
}

/// Stands for an event of this actor. No word has an `@`.
pub(super) fn actor_token(name: &str) -> Token {
    Token::of(&format!("@{}", folded(name.trim())))
}

fn add_value(value: &Value, into: &mut Vec<Token>) {
    value::spelled_texts([value], Spelling::Every).iter().for_each(|text| add_words(text, into));
}

fn add_words(text: &str, into: &mut Vec<Token>) {
    each_word(text, |word, _| into.push(Token::of(word)));
}
