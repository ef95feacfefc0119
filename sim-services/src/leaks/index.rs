//! Every run of so many words in a world, by a 64-bit hash, so that a text costs one look-up for each word.

use std::hash::{DefaultHasher, Hasher};

use asof_data::{each_word, value};
use asof_policies::Instant;
use serde_json::{Map, Value};

use super::{LeakReason, LeakSource};
use crate::{View, World};

/// Every run of so many words in the world's revisions and events.
pub(super) struct PassageIndex {
    pub(super) words: usize,
    /// By hash, and then the oldest record first.
    runs: Vec<WordRun>,
    texts: Vec<FieldText>,
}

/// One place at which a run of words stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WordRun {
    pub(super) hash: u64,
    /// A position in `texts`.
    text: u32,
    /// A position among the world's artifacts.
    pub(super) artifact: u32,
}

/// What one revision put into one field, or one fact of an event.
struct FieldText {
    at: Instant,
    name: Box<str>,
    /// For a fact, its event's position in the log.
    event: Option<u32>,
    has_line_break: bool,
}

impl PassageIndex {
    pub(super) fn of(world: &World, words: usize) -> Self {
        let (mut index, mut hashes) =
            (Self { words, runs: Vec::new(), texts: Vec::new() }, Vec::new());
        for (position, artifact) in world.artifacts.iter().enumerate().rev() {
            let mut add = |fields: &Map<String, Value>, at, event| {
                index.add(fields, position as u32, at, event, &mut hashes)
            };
            artifact.changes().for_each(|(at, fields)| add(&fields, at, None));
            for position in &artifact.homed {
                let event = &world.events[*position as usize];
                add(&event.facts.peek(), event.at, Some(*position));
            }
        }
        index.runs.sort_unstable();
        index.runs.dedup();
        index.runs.shrink_to_fit();
        index
    }

    /// A run stays within one string. `hashes` is only room to work in.
    fn add(
        &mut self,
        fields: &Map<String, Value>,
        artifact: u32,
        at: Instant,
        event: Option<u32>,
        hashes: &mut Vec<u64>,
    ) {
        for (name, field) in fields {
            let (text, before) = (self.texts.len() as u32, self.runs.len());
            let strings = value::texts([field]);
            // Most strings are names or states, which are too short to be worth splitting.
            for string in
                strings.iter().filter(|one| one.len() + 1 >= 2 * self.words || !one.is_ascii())
            {
                hashes.clear();
                each_word(string, |word, _| hashes.push(hash_of_word(word)));
                self.runs.extend(hashes.windows(self.words).map(|run| WordRun {
                    hash: hash_of_run(run),
                    text,
                    artifact,
                }));
            }
            if self.runs.len() > before {
                let has_line_break = strings.iter().any(|string| string.contains('\n'));
                self.texts.push(FieldText {
                    at,
                    name: name.as_str().into(),
                    event,
                    has_line_break,
                });
            }
        }
    }

    /// Where the run stands, the oldest record first.
    pub(super) fn places_of(&self, hash: u64) -> &[WordRun] {
        let rest = &self.runs[self.runs.partition_point(|run| run.hash < hash)..];
        match rest.first().is_some_and(|run| run.hash == hash) {
            true => &rest[..rest.partition_point(|run| run.hash == hash)],
            false => &[],
        }
    }

    /// `None` if the viewpoint may know the run from this place. It may know a visible record's earlier wording.
    pub(super) fn cause(&self, view: View<'_>, run: &WordRun) -> Option<(LeakReason, LeakSource)> {
        let (artifact, text) =
            (&view.world.artifacts[run.artifact as usize], &self.texts[run.text as usize]);
        view.out_of_bounds(artifact, text.at, || match text.event {
            Some(event) => {
                view.hidden_facts(&view.world.events[event as usize]).contains(&&*text.name)
            }
            None => view.hides(&artifact.subsystem, &text.name),
        })
    }

    pub(super) fn has_line_break(&self, run: &WordRun) -> bool {
        self.texts[run.text as usize].has_line_break
    }
}

pub(super) fn hash_of_word(word: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(word.as_bytes());
    hasher.finish()
}

/// The words' hashes are well mixed already, so this only has to depend on their order.
pub(super) fn hash_of_run(words: &[u64]) -> u64 {
    words.iter().fold(0, |hash: u64, word| {
        (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}
