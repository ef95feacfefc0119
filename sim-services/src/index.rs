//! The inverted index over the base world.
//!
//! The index only selects candidates. A document holds every revision and event of one artifact, so
//! its matches are a superset of any viewpoint's; the gate and an exact match then filter them.
//! Documents are numbered in result order, so a search stops at the end of its page, and no ranking
//! depends on statistics that hidden records would affect.

use std::{
    io,
    path::{Path, PathBuf},
};

use asof_data::{
    Event, each_word,
    value::{self, Spelling},
};
use asof_policies::folded;
use tantivy::{
    Directory, DocSet, IndexBuilder, ReloadPolicy, Searcher, TERMINATED, TantivyDocument,
    TantivyError, Term,
    directory::{OwnedBytes, RamDirectory},
    query::{AllQuery, BooleanQuery, EnableScoring, PhraseQuery, Query, Scorer, TermQuery},
    schema::{Field, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions},
};

use crate::{Artifact, Fields};

/// Longer words are indexed by their start, which keeps them under tantivy's own limit.
const MAX_WORD_BYTES: usize = 64;
/// Text is indexed as its folded words with spaces between, which this built-in tokenizer splits.
const TOKENIZER: &str = "whitespace";
const WRITER_MEMORY_BYTES: usize = 16 << 20;

/// An in-memory tantivy index with one document for each artifact.
pub(crate) struct Index {
    directory: RamDirectory,
    searcher: Searcher,
    text: Field,
    title: Field,
    subsystem: Field,
    actor: Field,
}

/// Positions of artifacts, in the order of results.
pub(crate) struct Candidates(Option<Box<dyn Scorer>>);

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
            .set_tokenizer(TOKENIZER)
            .set_fieldnorms(false)
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let prose = TextOptions::default().set_indexing_options(indexing);
        let mut schema = Schema::builder();
        let text = schema.add_text_field("text", prose.clone());
        let title = schema.add_text_field("title", prose);
        let subsystem = schema.add_text_field("subsystem", STRING);
        let actor = schema.add_text_field("actor", STRING);

        // One segment, so that a document's number is its artifact's position.
        let directory = RamDirectory::create();
        let mut writer = IndexBuilder::new()
            .schema(schema.build())
            .single_segment_index_writer(directory.clone(), WRITER_MEMORY_BYTES)?;
        for artifact in artifacts {
            let mut document = TantivyDocument::new();
            let (mut prose, mut titles) = (String::new(), String::new());
            append_words(&artifact.id, &mut prose);
            for (_, fields) in artifact.changes() {
                value::spelled_texts(fields.values(), Spelling::Every)
                    .iter()
                    .for_each(|one| append_words(one, &mut prose));
                let named = fields.iter().filter(|(name, _)| Fields::could_be_title(name));
                named
                    .filter_map(|(_, one)| one.as_str())
                    .for_each(|one| append_words(one, &mut titles));
            }
            for event in artifact.homed.iter().map(|at| events[*at as usize].clone()) {
                event.texts().iter().for_each(|one| append_words(one, &mut prose));
                event.actors.iter().for_each(|name| document.add_text(actor, actor_key(name)));
            }
            document.add_text(text, prose);
            document.add_text(title, titles);
            document.add_text(subsystem, clipped(&artifact.subsystem));
            writer.add_document(document)?;
        }
        writer.finalize()?;
        Self::open(directory)
    }

    pub(crate) fn files(&self) -> io::Result<Vec<(String, OwnedBytes)>> {
        let read = |path: PathBuf| {
            let bytes = self.directory.open_read(&path).map_err(io::Error::other)?.read_bytes()?;
            Ok((path.to_string_lossy().into_owned(), bytes))
        };
        self.searcher.index().directory().list_managed_files().into_iter().map(read).collect()
    }

    pub(crate) fn from_files(files: &[(&str, &[u8])]) -> Result<Self, TantivyError> {
        let directory = RamDirectory::create();
        files
            .iter()
            .try_for_each(|(name, bytes)| directory.atomic_write(Path::new(name), bytes))?;
        Self::open(directory)
    }

    fn open(directory: RamDirectory) -> Result<Self, TantivyError> {
        let index = tantivy::Index::open(directory.clone())?;
        let field = |name| index.schema().get_field(name);
        Ok(Self {
            searcher: index
                .reader_builder()
                .reload_policy(ReloadPolicy::Manual)
                .try_into()?
                .searcher(),
            text: field("text")?,
            title: field("title")?,
            subsystem: field("subsystem")?,
            actor: field("actor")?,
            directory,
        })
    }

    /// The artifacts from position `start` on that may match, in their title if `by_title`.
    /// Each must also hold the `phrases`, in any field.
    pub(crate) fn candidates(
        &self,
        query: &asof_data::Query,
        phrases: impl Iterator<Item = Vec<String>>,
        subsystem: Option<&str>,
        actor: Option<&str>,
        by_title: bool,
        start: usize,
    ) -> Result<Candidates, TantivyError> {
        let field = if by_title { self.title } else { self.text };
        let mut all: Vec<_> = query.terms().iter().map(|term| phrase(field, term)).collect();
        all.extend(phrases.map(|words| phrase(self.text, &words)));
        all.extend(subsystem.iter().map(|name| word(self.subsystem, name)));
        all.extend(actor.iter().map(|name| word(self.actor, &actor_key(name))));
        if all.is_empty() {
            all.push(Box::new(AllQuery));
        }
        self.run(&BooleanQuery::intersection(all), start)
    }

    /// The artifacts that may hold at least `least` of the words.
    pub(crate) fn holding(&self, words: &[&str], least: usize) -> Result<Candidates, TantivyError> {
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
    &word[..word.floor_char_boundary(MAX_WORD_BYTES)]
}

fn actor_key(name: &str) -> String {
    clipped(&folded(name.trim())).to_owned()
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

fn append_words(text: &str, into: &mut String) {
    each_word(text, |word, _| into.extend([clipped(word), " "]));
}
