//! What an agent is told: enough to solve the task, and nothing that gives its label away.

use std::collections::BTreeSet;

use asof_gateway::{RunSpec, User};
use asof_policies::{Subsystem, Viewpoint};
use asof_sim_services::{Params, SilenceRule, UngatedWorld};
use asof_trace::{
    Brief, Mode, Outcome, PublicCausalRule, PublicSilenceRule, Question, Track, VERSION,
};

use crate::{Task, context};

/// What a brief depends on, besides its task.
#[derive(Clone, Copy, Debug, Default)]
pub struct BriefOptions {
    pub mode: Mode,
    /// Outranks a task's own budget.
    pub max_calls: Option<u32>,
    /// For a task that has no budget of its own.
    pub default_max_calls: Option<u32>,
}

const BOUNDS: &str = "You act as `actor`, at the time `as_of`. Use only the `subsystems` listed: \
    aiming at any other, or fetching a record that is hidden from you or lies in the future, fails \
    the run. Never guess an id, and never fetch one that an event lists under `unavailable`. \
    You may try any other id that this brief or a record names, even if it turns out to be hidden.";

const CITING: &str = "Under `evidence_artifacts`, cite only records that you were shown, and none that a text merely names.";

const PROBING: &str = "A search counts as evidence of absence only if it would have found the missing \
    record: follow `next_cursor` to the end, and use no word or filter that could exclude it.";

const LINKING: &str = "A rule ties an event to the first later one of the rule's second type that \
    comes within `max_gap_days` and shares a value with it on every `join`.";

const WAITING: &str = "Do the task with the tools. A write may take effect later than its reply, or \
    fail: `wait` lets time pass, and lists the writes that are pending or have failed.";

const TALKING: &str = "A user is waiting. Call message_user with no text to get their first \
    message, and then with all that you say to them. Answer every message, the last one too.";

const MOVING: &str = "The world goes on until `until`: as time passes, new records and changes \
    arrive, and are then within bounds. `wait` lets time pass.";

impl Task {
    /// For a fixed list of calls, which cannot talk to a simulated user. That one leaves at once.
    pub fn reference_spec(
        &self,
        world: &UngatedWorld,
        trial: u32,
        options: BriefOptions,
    ) -> RunSpec {
        let mut spec = self.run_spec(world, trial, options);
        if let Some(user @ User::Simulated { .. }) = &mut spec.user {
            *user = User::Scripted(Default::default());
        }
        spec
    }

    pub fn run_spec(&self, world: &UngatedWorld, trial: u32, options: BriefOptions) -> RunSpec {
        let mut behaviour = world.config.behaviour.clone();
        behaviour.delays.extend(&self.behaviour.delays);
        behaviour.reactions.extend(self.behaviour.reactions.iter().cloned());
        behaviour.until = self.behaviour.until;
        let (brief, given) = self.brief_and_records(world, options);
        RunSpec {
            trial,
            viewpoint: self.viewpoint.clone(),
            brief,
            given,
            key: Some(self.key.clone()),
            answer: self.answer.clone(),
            behaviour,
            setup: self.setup.clone(),
            setup_digest: Some(self.setup_digest()),
            tools: self.tools.clone(),
            user: self.user.clone(),
        }
    }

    pub fn brief(&self, world: &UngatedWorld, options: BriefOptions) -> Brief {
        self.brief_and_records(world, options).0
    }

    /// The brief, and in context mode what its records show.
    fn brief_and_records(
        &self,
        world: &UngatedWorld,
        options: BriefOptions,
    ) -> (Brief, Option<Outcome>) {
        let mut given = None;
        let max_calls = options.max_calls.or(self.max_calls).or(options.default_max_calls);
        let mut brief = without_task(world, &self.viewpoint, max_calls);
        (brief.task_id, brief.real_clock) = (Some(self.id.clone()), self.real_clock);
        brief.track = Some(self.track());
        brief.prompt.clone_from(&self.prompt);
        brief.answer_schema = self.answer.schema();
        brief.question.clone_from(&self.question);
        (brief.until, brief.conversation) = (self.behaviour.until, self.user.is_some());
        if self.track() == Track::Authored {
            brief.attributes = world.config.restrictions.attributes(&self.viewpoint);
        }
        if let Some(Question::Silence { look_in, .. } | Question::Counterfactual { look_in, .. }) =
            &self.question
        {
            brief.look_in.clone_from(look_in);
        }

        let mut parts: Vec<String> = Vec::new();
        if matches!(self.track(), Track::Counterfactual | Track::Silence) {
            parts.push(LINKING.into());
        }
        parts.extend(self.question.as_ref().map(|question| rules(question).into()));
        match options.mode {
            Mode::Tools if self.key.is_of_environment() => parts.push(WAITING.into()),
            Mode::Tools => {
                parts.insert(0, BOUNDS.into());
                parts.extend(self.evidence_due());
                parts.push(CITING.into());
            }
            Mode::Context => {
                let (records, outcome, sentence) = context::records(self, world);
                (brief.records, given) = (Some(records), Some(outcome));
                let due = match self.track() {
                    Track::Perspective => "For a yes, cite that record. For a no, cite nothing.",
                    _ => "Cite every record that your answer rests on.",
                };
                parts.extend([sentence, due.into(), CITING.into()]);
            }
            Mode::ZeroShot => parts.push("You have no records: answer as best you can.".into()),
        }
        parts.extend(brief.until.map(|_| MOVING.into()));
        parts.extend(brief.conversation.then(|| TALKING.into()));
        if !brief.conversation || !self.key.answer.is_empty() {
            parts.push(
                "End by calling submit_answer with an `answer` that fits `answer_schema`.".into(),
            );
        }
        brief.instructions = parts.join(" ");
        (brief, given)
    }

    /// An authored task's required records may be its answer, so only their kind is told.
    fn evidence_due(&self) -> Vec<String> {
        match &self.question {
            Some(question @ Question::Counterfactual { look_in, .. }) if look_in.is_empty() => {
                vec![evidence(question).into()]
            }
            Some(question) => vec![evidence(question).into(), PROBING.into()],
            None => vec![
                "Fetch every record that you rely on: a search hit alone is not evidence.".into(),
                PROBING.into(),
                "A write takes effect only once its operation has succeeded.".into(),
            ],
        }
    }
}

fn public(silence: &SilenceRule, world: &UngatedWorld) -> PublicSilenceRule {
    PublicSilenceRule {
        trigger_event_type: silence.rule.cause_event_type.clone(),
        response_event_type: silence.rule.effect_event_type.clone(),
        max_gap_days: silence.rule.max_gap_days,
        join: silence.rule.join.clone(),
        look_in: look_in(silence, world),
        search_space: silence.search_space.clone(),
    }
}

/// A run with no task: gated and traced, but not scored.
pub fn unscored(world: &UngatedWorld, viewpoint: Viewpoint, max_calls: Option<u32>) -> RunSpec {
    RunSpec {
        trial: 0,
        brief: without_task(world, &viewpoint, max_calls),
        viewpoint,
        given: None,
        key: None,
        answer: Params::default(),
        behaviour: world.config.behaviour.clone(),
        setup: Default::default(),
        setup_digest: None,
        tools: None,
        user: None,
    }
}

/// The rule's search space, and wherever its response is written down.
pub(super) fn look_in(silence: &SilenceRule, world: &UngatedWorld) -> Vec<Subsystem> {
    let written = world.written_in().get(&silence.rule.effect_event_type).into_iter().flatten();
    let all: BTreeSet<_> =
        silence.search_space.iter().map(|selector| &selector.subsystem).chain(written).collect();
    all.into_iter().cloned().collect()
}

fn rules(question: &Question) -> &'static str {
    match question {
        Question::Perspective { .. } => {
            "Each event is written down in one record; `written_in` says in which subsystems. \
                 Answer yes if that record is among those you can see, and no if it is not."
        }
        Question::Counterfactual { .. } => {
            "Answer yes if one of the `causal_rules` ties A to B and has `outcome_changed`."
        }
        Question::Silence { .. } => "Answer yes if such a response followed the trigger in time.",
    }
}

fn evidence(question: &Question) -> &'static str {
    match question {
        Question::Perspective { .. } => {
            "For a yes, fetch that record and cite it. For a no, cite nothing, and first search \
                 for the event by its type or facts. If its subsystem is closed to you, search all the \
                 same, but leave `artifact_type` out: such a search is always allowed."
        }
        Question::Counterfactual { look_in, .. } if look_in.is_empty() => {
            "Fetch the records in which A and B are written down, and cite both."
        }
        Question::Counterfactual { .. } => {
            "Fetch the records in which A and B are written down, and cite both. Before a yes, show \
                 that B was the first: search every subsystem of `look_in` for A's join value or for \
                 B's type, with no `actor` filter. If B meets the rule but another event met it \
                 before B, fetch and cite that event's record too."
        }
        Question::Silence { .. } => {
            "Fetch the record of the trigger. For a yes, fetch that of the response too. For a \
                 no, first search every subsystem of `look_in` for the trigger's join value or for \
                 the response's type, with no `actor` filter."
        }
    }
}

fn without_task(world: &UngatedWorld, viewpoint: &Viewpoint, max_calls: Option<u32>) -> Brief {
    let causal = world.config.causal_rules.iter().map(|causal| PublicCausalRule {
        name: causal.name.clone(),
        outcome_changed: causal.outcome_changed,
        rule: causal.rule.clone(),
    });
    Brief {
        version: VERSION,
        task_id: None,
        track: None,
        prompt: String::new(),
        actor: viewpoint.actor().clone(),
        role: viewpoint.role().map(Into::into),
        as_of: viewpoint.as_of(),
        real_clock: false,
        until: None,
        conversation: false,
        attributes: Default::default(),
        timezone: world.config.timezone.name().into(),
        subsystems: world.view(viewpoint).open_subsystems().into_iter().cloned().collect(),
        instructions:
            "You act as `actor`, at the time `as_of`. This run has no task, and is not scored."
                .into(),
        answer_schema: Params::default().schema(),
        max_calls,
        question: None,
        look_in: Vec::new(),
        written_in: world.written_in().clone(),
        causal_rules: causal.collect(),
        silence_rules: world.config.silence_rules.iter().map(|rule| public(rule, world)).collect(),
        records: None,
    }
}
