//! The inverted index over the base world.
//!
//! It only narrows. A document holds every revision and event of one artifact, so its matches are
//! a superset of any viewpoint's, and the gate and the exact match decide afterwards. Documents
//! are numbered in the order of results, so a search stops at the end of its page, and nothing is
//! ranked by statistics that hidden records would sway.

use tantivy::{
    DocSet, IndexBuilder, ReloadPolicy, Searcher, TERMINATED, TantivyDocument, TantivyError, Term,
    directory::RamDirectory,
    query::{AllQuery, BooleanQuery, EnableScoring, PhraseQuery, Query, Scorer, TermQuery},
    schema::{Field, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions},
    tokenizer::{PreTokenizedString, Token},
};

use super::{Search, words::each_word};
use crate::{Artifact, Event, Fields};

/// Longer words are indexed by their start, which keeps them under tantivy's own limit.
const LONGEST_WORD: usize = 64;
const WRITER_ARENA: usize = 16 << 20;

pub(crate) struct Index {
    searcher: Searcher,
    text: Field,
    title: Field,
    subsystem: Field,
    actor: Field,
}

/// Positions of artifacts, in the order of results.
pub(super) struct Candidates(Option<Box<dyn Scorer>>);

impl Iterator for Candidates {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let scorer = self.0.as_mut().filter(|scorer| scorer.doc() != TERMINATED)?;
        let position = scorer.doc();
        scorer.advance();
        Some(position as usize)
    }
}

impl Index {
    pub(crate) fn build(artifacts: &[Artifact], events: &[Event]) -> Result<Self, TantivyError> {
        let indexing = TextFieldIndexing::default()
            .set_fieldnorms(false)
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let prose = TextOptions::default().set_indexing_options(indexing);
        let mut schema = Schema::builder();
        let text = schema.add_text_field("text", prose.clone());
        let title = schema.add_text_field("title", prose);
        let subsystem = schema.add_text_field("subsystem", STRING);
        let actor = schema.add_text_field("actor", STRING);

        // One segment, so that a document's number is its artifact's position.
        let mut writer = IndexBuilder::new()
            .schema(schema.build())
            .single_segment_index_writer(RamDirectory::create(), WRITER_ARENA)?;
        for artifact in artifacts {
            let homed = || artifact.homed.iter().map(|at| &events[*at as usize]);
            let revised = artifact.texts_by_revision().flat_map(|(_, texts)| texts);
            let texts =
                revised.chain(homed().flat_map(Event::texts)).chain([(*artifact.id).into()]);
            let titles = artifact.revisions.iter().flat_map(|revision| &revision.set);
            let titles = titles.filter(|(name, _)| Fields::could_be_title(name));

            let mut document = TantivyDocument::new();
            document.add_pre_tokenized_text(text, tokens(texts));
            document.add_pre_tokenized_text(title, tokens(titles.filter_map(|(_, v)| v.as_str())));
            document.add_text(subsystem, clipped(&artifact.subsystem));
            for name in homed().flat_map(|event| &event.actors) {
                document.add_text(actor, actor_key(name));
            }
            writer.add_document(document)?;
        }
        let reader = writer.finalize()?.reader_builder().reload_policy(ReloadPolicy::Manual);
        Ok(Self { searcher: reader.try_into()?.searcher(), text, title, subsystem, actor })
    }

    /// The artifacts from position `start` on that may match, in their title if `by_title`.
    pub(super) fn candidates(
        &self,
        search: &Search,
        by_title: bool,
        start: usize,
    ) -> Result<Candidates, TantivyError> {
        let field = if by_title { self.title } else { self.text };
        let mut all: Vec<_> = search.query.terms().iter().map(|term| phrase(field, term)).collect();
        all.extend(search.subsystem.iter().map(|name| word(self.subsystem, name)));
        all.extend(search.actor.iter().map(|name| word(self.actor, &actor_key(name))));
        if all.is_empty() {
            all.push(Box::new(AllQuery));
        }
        self.run(&BooleanQuery::intersection(all), start)
    }

    /// The artifacts that may hold at least `least` of the words.
    pub(super) fn holding(&self, words: &[&str], least: usize) -> Result<Candidates, TantivyError> {
        let any = words.iter().map(|one| word(self.text, one)).collect();
        self.run(&BooleanQuery::union_with_minimum_required_clauses(any, least), 0)
    }

    fn run(&self, query: &dyn Query, start: usize) -> Result<Candidates, TantivyError> {
        let segment = self.searcher.segment_readers().first();
        let Some(segment) = segment.filter(|segment| start < segment.max_doc() as usize) else {
            return Ok(Candidates(None));
        };
        let weight = query.weight(EnableScoring::disabled_from_searcher(&self.searcher))?;
        let mut scorer = weight.scorer(segment, 1.0)?;
        // `seek` may only go forward.
        if (scorer.doc() as usize) < start {
            scorer.seek(start as u32);
        }
        Ok(Candidates(Some(scorer)))
    }
}

fn clipped(word: &str) -> &str {
    &word[..word.floor_char_boundary(LONGEST_WORD)]
}

fn actor_key(name: &str) -> String {
    let folded: String = name.trim().chars().flat_map(char::to_lowercase).collect();
    clipped(&folded).to_owned()
}

fn word(field: Field, word: &str) -> Box<dyn Query> {
    Box::new(TermQuery::new(Term::from_field_text(field, clipped(word)), IndexRecordOption::Basic))
}

fn phrase(field: Field, words: &[String]) -> Box<dyn Query> {
    if let [only] = words {
        return word(field, only);
    }
    let terms = words.iter().map(|word| Term::from_field_text(field, clipped(word)));
    Box::new(PhraseQuery::new(terms.collect()))
}

fn tokens<S: AsRef<str>>(texts: impl Iterator<Item = S>) -> PreTokenizedString {
    let mut tokens = Vec::new();
    for text in texts {
        each_word(text.as_ref(), |word, _| {
            let (position, text) = (tokens.len(), clipped(word).to_owned());
            tokens.push(Token { offset_from: 0, offset_to: 0, position, text, position_length: 1 });
        });
    }
    PreTokenizedString { text: String::new(), tokens }
}
