//! Draws tasks from the event log, by seed, and keeps those that are fair and proven solvable.

mod balance;
mod counterfactual;
mod describe;
mod perspective;
mod silence;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use asof_policies::{AUDITOR, Actor, EventType, Instant, Viewpoint};
use asof_sim_services::{Artifact, Chance, Event, View, World, source::Place};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Evidence, Key, Prover, Question, Step, Task, short_digest};

const DEFAULT_QUOTA: usize = 40;
/// How many candidates are looked at for each task that is wanted, so that a large log in which
/// few are fair does not take long.
const TRIES_PER_TASK: usize = 20;

/// Why a candidate did not become a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Dropped {
    /// An event is written down nowhere.
    NoHome,
    /// No allowed description singles the event out, or the rules give two answers.
    Ambiguous,
    /// Finding the evidence would take too many calls.
    TooBroad,
    /// Nobody can see the evidence at the as-of time.
    NotVisible,
    /// No actor and time give the opposite answer about the same event.
    NoCounterpart,
    /// A visible record tells of the hidden event.
    Echoed,
    /// There is no subsystem in which a search could earn the no.
    NothingToSearch,
    /// The reference calls did not score 1.0.
    Unproven,
    /// Too few tasks have the other label.
    Unbalanced,
}

#[derive(Default)]
pub(crate) struct Generated {
    pub(crate) tasks: Vec<Task>,
    pub(crate) dropped: BTreeMap<Dropped, usize>,
    /// The rules that gave at least one task, by their places.
    pub(crate) fruitful: BTreeSet<Place>,
    /// Pairs of a yes and a no whose wording may tell them apart.
    pub(crate) unlike_pairs: usize,
}

struct Generator<'a> {
    world: &'a World,
    prover: &'a Prover,
    chance: Chance,
    /// Each in time order.
    by_type: BTreeMap<&'a EventType, Vec<&'a Event>>,
    /// The same by each actor's folded name, for the types that have been asked about.
    by_actor: RefCell<BTreeMap<EventType, BTreeMap<String, Vec<&'a Event>>>>,
    generated: Generated,
}

pub(crate) async fn generate(
    world: &World,
    prover: &Prover,
    seed: u64,
) -> anyhow::Result<Generated> {
    let by_type = world.event_types().map(|kind| (kind, world.events_of(kind).collect())).collect();
    let chance = Chance::seeded(seed).of("tasks");
    let mut generator = Generator {
        world,
        prover,
        chance,
        by_type,
        by_actor: RefCell::default(),
        generated: Generated::default(),
    };
    generator.perspective().await?;
    generator.counterfactual().await?;
    generator.silence().await?;
    // An id is a digest, so this order tells nothing.
    generator.generated.tasks.sort_by(|a, b| (a.track(), &a.id).cmp(&(b.track(), &b.id)));
    Ok(generator.generated)
}

impl<'a> Generator<'a> {
    fn drop_for(&mut self, reason: Dropped, count: usize) {
        if count > 0 {
            *self.generated.dropped.entry(reason).or_default() += count;
        }
    }

    /// The task, or else a note of why there is none.
    fn kept(&mut self, built: Result<Task, Dropped>) -> Option<Task> {
        built.inspect_err(|reason| self.drop_for(*reason, 1)).ok()
    }

    fn of_type(&self, kind: &EventType) -> &[&'a Event] {
        self.by_type.get(kind).map_or(&[], Vec::as_slice)
    }

    fn home(&self, event: &Event) -> Result<&'a Artifact, Dropped> {
        self.world.home_of(event).ok_or(Dropped::NoHome)
    }

    /// A real actor who can do what `needs` asks, else the auditor. The label has no say in who.
    fn witness(
        &self,
        as_of: Instant,
        draw: &str,
        needs: impl Fn(View<'_>) -> bool,
    ) -> Result<Viewpoint, Dropped> {
        let policy = &self.world.config.policy;
        let mut actors: Vec<&Actor> = policy.actors().collect();
        self.chance.of("witness").of(draw).shuffle(&mut actors, |actor| actor);
        let mut viewpoints = actors
            .iter()
            .map(|a| &***a)
            .chain([AUDITOR])
            .filter_map(|a| policy.viewpoint(a, as_of));
        viewpoints.find(|from| needs(self.world.view(from))).ok_or(Dropped::NotVisible)
    }

    /// `searches` are the reference calls that meet the probes among `evidence`.
    fn task(
        &self,
        question: Question,
        from: Viewpoint,
        answer: Value,
        evidence: Vec<Evidence>,
        searches: Vec<Value>,
    ) -> Task {
        let fetches = evidence.iter().filter_map(|evidence| match evidence {
            Evidence::Fetch { artifacts } => {
                Some(Step::new("fetch_artifact", json!({"artifact_id": artifacts.first()})))
            }
            Evidence::Search { .. } => None,
        });
        let searches = searches.into_iter().map(|mut search| {
            search["limit"] = 50.into();
            Step::new("search_artifacts", search)
        });
        let submit = Step::new("submit_answer", json!({"answer": answer}));
        let Value::Object(answer) = answer else {
            unreachable!("each track's answer is an object")
        };
        let (track, prompt) = (question.track(), question.prose(&from));
        Task {
            id: format!("{track}-{}", short_digest(&json!([from.actor(), from.as_of(), question]))),
            solution: fetches.chain(searches).chain([submit]).collect(),
            key: Key::new(track, answer, evidence, self.world),
            answer: question.answer(),
            question: Some(question),
            setup: Vec::new(),
            behaviour: Default::default(),
            place: None,
            source: Value::Null,
            prompt,
            from,
        }
    }
}

/// The first item of each list, then the second of each, and so on.
fn round_robin<T>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<T> {
    let mut ranked: Vec<_> =
        lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}
