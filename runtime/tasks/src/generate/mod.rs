//! Draws tasks from the event log, by seed, and keeps those that are fair and proven solvable.

mod balance;
mod candidate;
mod counterfactual;
mod describe;
mod hard_pairs;
mod near_miss;
mod perspective;
mod probe;
mod silence;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use asof_data::{Chance, Event, LinkRule, text};
use asof_policies::{AUDITOR, Actor, EventType, Instant, Viewpoint};
use asof_sim_services::{Artifact, UngatedWorld, View, source::Place};
use asof_trace::{Evidence, Question, Track};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Prover, SolutionCall, Task, TaskConfig};

const DEFAULT_QUOTA: usize = 40;
/// How many candidates are looked at for each task that is wanted, so that a large log in which
/// few are fair does not take long.
const MAX_CANDIDATES_PER_TASK: usize = 20;

/// Which cases the counterfactual and silence tracks ask about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    #[default]
    Standard,
    /// Every no is a near miss.
    Hard,
}

/// Why a candidate did not become a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Dropped {
    /// No record holds the event.
    NoHome,
    /// No allowed description singles the event out, or the rules give two answers.
    Ambiguous,
    /// Finding the evidence would take too many calls.
    TooBroad,
    /// Nobody can see the evidence at the as-of time.
    NotVisible,
    /// No actor and time give the opposite answer about the same event.
    NoCounterpart,
    /// A visible record repeats the facts of the hidden event.
    Echoed,
    /// The actor can search no subsystem that would prove a "no".
    NothingToSearch,
    /// The reference calls did not score 1.0.
    Unproven,
    /// Too few tasks have the other label.
    Unbalanced,
}

/// The generated tasks, and statistics on the candidates that were dropped.
#[derive(Default)]
pub struct Generated {
    pub tasks: Vec<Task>,
    pub dropped: BTreeMap<Dropped, usize>,
    /// The rules that gave at least one task, by their places.
    pub used_rules: BTreeSet<Place>,
    /// Pairs of a yes and a no whose wording may tell them apart.
    pub unlike_pairs: usize,
}

/// The state shared by the three tracks while they generate tasks from one world and seed.
struct Generator<'a> {
    world: &'a UngatedWorld,
    config: &'a TaskConfig,
    prover: &'a Prover,
    chance: Chance,
    level: Level,
    /// The events of each type, in time order.
    by_type: BTreeMap<&'a EventType, Vec<&'a Event>>,
    /// The events of a type by each actor's folded name. Filled when a type is first needed.
    by_actor: RefCell<BTreeMap<EventType, BTreeMap<String, Vec<&'a Event>>>>,
    generated: Generated,
}

/// No track's tasks depend on which other tracks are generated.
pub async fn generate(
    world: &UngatedWorld,
    config: &TaskConfig,
    prover: &Prover,
    seed: u64,
    level: Level,
    tracks: &BTreeSet<Track>,
) -> anyhow::Result<Generated> {
    let by_type = world.event_types().map(|kind| (kind, world.events_of(kind).collect())).collect();
    let chance = Chance::seeded(seed).of("tasks");
    let mut generator = Generator {
        world,
        config,
        prover,
        chance,
        level,
        by_type,
        by_actor: RefCell::default(),
        generated: Generated::default(),
    };
    for track in tracks {
        match track {
            Track::Perspective => generator.perspective().await?,
            Track::Counterfactual => generator.counterfactual().await?,
            Track::Silence => generator.silence().await?,
            Track::Authored => {}
        }
    }
    // An id is a digest, so this order does not hint at the labels.
    generator.generated.tasks.sort_by(|a, b| (a.track(), &a.id).cmp(&(b.track(), &b.id)));
    Ok(generator.generated)
}

impl<'a> Generator<'a> {
    fn count_dropped(&mut self, reason: Dropped, count: usize) {
        if count > 0 {
            *self.generated.dropped.entry(reason).or_default() += count;
        }
    }

    /// Returns the task, or counts the reason why it was dropped.
    fn task_or_count_dropped(&mut self, built: Result<Task, Dropped>) -> Option<Task> {
        built.inspect_err(|reason| self.count_dropped(*reason, 1)).ok()
    }

    fn of_type(&self, kind: &EventType) -> &[&'a Event] {
        self.by_type.get(kind).map_or(&[], Vec::as_slice)
    }

    fn home(&self, event: &Event) -> Result<&'a Artifact, Dropped> {
        self.world.home_of(event).ok_or(Dropped::NoHome)
    }

    /// Whether the view shows the event with every fact that a rule reads in it.
    fn shows_for_rules(&self, view: View<'_>, event: &Event) -> bool {
        let hidden = view.hidden_facts(event);
        let is_hidden = |path: &str| {
            let mut steps = Event::path_steps(path);
            steps.next() == Some("facts")
                && steps
                    .next()
                    .is_some_and(|fact| hidden.iter().any(|name| name.eq_ignore_ascii_case(fact)))
        };
        let reads_hidden = |rule: &LinkRule| {
            let causes = rule.join.iter().map(|join| &join.cause).chain(&rule.match_field);
            let causes = causes.filter(|_| rule.cause_event_type == event.kind);
            let effects = rule.join.iter().map(|join| &join.effect);
            causes
                .chain(effects.filter(|_| rule.effect_event_type == event.kind))
                .any(|path| is_hidden(path))
        };
        view.shows(event) && (hidden.is_empty() || !self.rules().any(reads_hidden))
    }

    fn rules(&self) -> impl Iterator<Item = &'a LinkRule> + use<'a> {
        let config = &self.world.config;
        let causal = config.causal_rules.iter().map(|causal| &causal.rule);
        causal.chain(config.silence_rules.iter().map(|silence| &silence.rule))
    }

    /// The viewpoint of a randomly drawn actor whose view satisfies `needs`, or else the auditor's.
    /// The draw does not depend on the label.
    fn choose_viewpoint(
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
        viewpoints.find(|viewpoint| needs(self.world.view(viewpoint))).ok_or(Dropped::NotVisible)
    }

    /// `searches` are the reference calls that meet the probes among `evidence`.
    fn task(
        &self,
        about: &Event,
        question: Question,
        viewpoint: Viewpoint,
        answer: Value,
        evidence: Vec<Evidence>,
        searches: Vec<Value>,
    ) -> Task {
        let fetches = evidence.iter().filter_map(|evidence| match evidence {
            Evidence::Fetch { artifacts } => {
                Some(SolutionCall::new("fetch_artifact", json!({"artifact_id": artifacts.first()})))
            }
            Evidence::Search { .. } => None,
        });
        let searches = searches.into_iter().map(|mut search| {
            search["limit"] = describe::PAGE_HITS.into();
            SolutionCall::new("search_artifacts", search)
        });
        let submit = SolutionCall::new("submit_answer", json!({"answer": answer}));
        let Value::Object(answer) = answer else {
            unreachable!("each track's answer is an object")
        };
        let (track, prompt) = (question.track(), crate::wording::prompt(&question, &viewpoint));
        Task {
            real_clock: false,
            user: None,
            id: format!(
                "{track}-{}",
                text::short_digest(&json!([viewpoint.actor(), viewpoint.as_of(), question]))
            ),
            solution: fetches.chain(searches).chain([submit]).collect(),
            key: self.config.key(track, answer, evidence),
            answer: crate::wording::answer_fields(&question),
            question: Some(question),
            about: Some(about.id.clone()),
            setup: Default::default(),
            behaviour: Default::default(),
            tools: None,
            max_calls: None,
            idle_passes: false,
            flaws: Vec::new(),
            place: None,
            source: Value::Null,
            prompt,
            viewpoint,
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
