//! Operations, from their acceptance to their end, and the reactions that they set off.

use std::{sync::Arc, time::Duration};

use asof_policies::{ArtifactId, Instant, Member, OperationId};
use serde_json::json;

use super::{Namespace, Tenant};
use crate::{
    Action, Chance, Fault, Intent, OperationState, Profile, Reach, Reaction, Rejection, Status,
    template,
    write::{Effect, Operation, Plan, Work},
};

/// When an operation that hangs is due.
const NEVER: Duration = Duration::MAX;
/// Reactions may form a cycle. One write's chain stops at this depth, or at this many in all.
const DEEPEST_CHAIN: usize = 16;
const LONGEST_CHAIN: usize = 100;

impl Namespace {
    /// Accepts a write, or refuses it and changes nothing. One with no delay commits at once.
    pub fn write(
        &mut self,
        tenant: &Arc<Tenant>,
        intent: Intent,
        profile: &Profile,
        chance: Chance,
    ) -> Result<OperationId, Rejection> {
        let now = self.clock.now();
        let number = self.present.get(&tenant.ordinal).map_or(0, |presence| presence.writes) + 1;
        let fresh = tenant.fresh_id(number);
        let plan = self.view(tenant).plan(&intent, &fresh, tenant.clock_at(now))?;
        self.present.entry(tenant.ordinal).or_default().writes = number;

        let handle = OperationId::from(format!("op-{number}"));
        let hangs = profile.strikes(Fault::Hangs, chance);
        let due = if hangs { NEVER } else { now.saturating_add(profile.commit(chance)) };
        let operation = Operation {
            state: self.first_state(handle.clone(), None, &plan, tenant, now),
            tenant: tenant.clone(),
            work: Work::Agent(intent),
            fresh,
            fails: profile.strikes(Fault::Fails, chance),
            cancellable: profile.cancellable(),
            chance,
            depth: 0,
        };
        self.enqueue(due, operation);
        self.catch_up();
        Ok(handle)
    }

    /// Commits what has come due, in order, each at its own time.
    pub fn catch_up(&mut self) {
        let now = self.clock.now();
        while let Some(first) = self.queue.first_entry().filter(|first| first.key().0 <= now) {
            let ((due, _), operation) = first.remove_entry();
            self.commit(operation, due);
        }
        if self.queue.is_empty() {
            self.chains.clear();
        }
    }

    /// One of the run's own writes. It is not told of reactions.
    pub fn operation(&self, tenant: &Tenant, handle: &str) -> Option<&OperationState> {
        let ended = self.present.get(&tenant.ordinal)?.ended.get(handle);
        let pending = || self.pending_of(tenant).find(|state| &*state.handle == handle);
        ended.or_else(pending).filter(|state| state.root.is_none())
    }

    /// Every pending operation, whoever began it.
    pub fn pending(&self) -> impl Iterator<Item = &OperationState> {
        self.queue.values().map(|operation| &operation.state)
    }

    /// The run's pending operations, reactions included.
    pub fn pending_of(&self, tenant: &Tenant) -> impl Iterator<Item = &OperationState> {
        let run = tenant.run.clone();
        self.pending().filter(move |state| state.owner == run)
    }

    /// How long until `handle` is due or, without one, the run's next operation. `None` if that
    /// will never be.
    pub fn due_in(&self, tenant: &Tenant, handle: Option<&str>) -> Option<Duration> {
        let ((due, _), _) = self.queue.iter().find(|(_, operation)| {
            let state = &operation.state;
            state.owner == tenant.run && handle.is_none_or(|handle| &*state.handle == handle)
        })?;
        (*due != NEVER).then(|| due.saturating_sub(self.clock.now()))
    }

    /// Asks the service to cancel the run's pending operations that `which` picks.
    pub fn cancel(&mut self, tenant: &Tenant, which: impl Fn(&OperationState) -> bool) {
        let clock = self.now(tenant);
        let picked = |_: &_, op: &mut Operation| op.state.owner == tenant.run && which(&op.state);
        let picked: Vec<_> = self.queue.extract_if(.., picked).collect();
        for (place, mut operation) in picked {
            operation.state.clock = clock;
            if operation.cancellable {
                operation.state.status = Status::Cancelled;
            } else {
                operation.state.cancel_requested = true;
            }
            self.announce(&operation);
            if !operation.cancellable {
                self.queue.insert(place, operation);
            }
        }
    }

    fn first_state(
        &self,
        handle: OperationId,
        root: Option<OperationId>,
        plan: &Plan,
        tenant: &Tenant,
        now: Duration,
    ) -> OperationState {
        OperationState {
            handle,
            owner: tenant.run.clone(),
            root,
            action: plan.action,
            subsystem: plan.subsystem.clone(),
            artifact: plan.target.clone(),
            status: Status::Pending,
            cause: None,
            cancel_requested: false,
            chain_cut: false,
            reach: Reach::of(plan, &tenant.behaviour.reactions, &self.world),
            clock: tenant.clock_at(now),
        }
    }

    fn enqueue(&mut self, due: Duration, operation: Operation) {
        self.announce(&operation);
        self.accepted += 1;
        self.queue.insert((due, self.accepted), operation);
    }

    fn announce(&mut self, Operation { state, tenant, .. }: &Operation) {
        let Some(presence) = self.present.get_mut(&tenant.ordinal) else {
            return self.unclaimed_news.push(state.clone());
        };
        presence.news.push(state.clone());
        if state.status != Status::Pending && state.root.is_none() {
            presence.ended.insert(state.handle.clone(), state.clone());
        }
    }

    fn commit(&mut self, mut operation: Operation, due: Duration) {
        let tenant = operation.tenant.clone();
        operation.state.clock = tenant.clock_at(due);
        let mut reactions = Vec::new();
        match self.replan(&operation, operation.state.clock) {
            Ok(plan) => {
                self.apply(&plan, &tenant, operation.state.clock, operation.depth == 0);
                operation.state.status = Status::Succeeded;
                reactions = self.reactions_to(&plan, &operation, due);
            }
            Err(cause) => {
                (operation.state.status, operation.state.cause) = (Status::Failed, Some(cause));
            }
        }
        if !reactions.is_empty() {
            let root = operation.state.root.as_ref().unwrap_or(&operation.state.handle);
            let length = self.chains.entry((tenant.ordinal, root.clone())).or_default();
            let room = if operation.depth < DEEPEST_CHAIN { LONGEST_CHAIN - *length } else { 0 };
            operation.state.chain_cut = reactions.len() > room;
            reactions.truncate(room);
            *length += reactions.len();
        }
        self.announce(&operation);
        reactions.into_iter().for_each(|(due, reaction)| self.enqueue(due, reaction));
    }

    fn replan(&self, operation: &Operation, at: Instant) -> Result<Plan, String> {
        let view = self.view(&operation.tenant);
        let gone = || format!("{} no longer exists", operation.state.artifact);
        match &operation.work {
            _ if operation.fails => Err("the service failed to apply it".into()),
            Work::Agent(intent) => {
                view.plan(intent, &operation.fresh, at).map_err(|why| match why {
                    Rejection::Invalid(cause) | Rejection::Conflict(cause) => cause,
                    Rejection::Withheld(_) | Rejection::Forbidden(..) => gone(),
                })
            }
            Work::Reaction(plan) if plan.action == Action::Create => Ok((**plan).clone()),
            Work::Reaction(plan) => {
                view.state(&plan.target).map(|_| (**plan).clone()).ok_or_else(gone)
            }
        }
    }

    fn reactions_to(
        &self,
        plan: &Plan,
        cause: &Operation,
        now: Duration,
    ) -> Vec<(Duration, Operation)> {
        let tenant = &cause.tenant;
        let root = cause.state.root.as_ref().unwrap_or(&cause.state.handle);
        let start = |(index, reaction): (usize, &Reaction)| {
            // Ids follow the lineage, so that no id tells how many other reactions there were.
            let handle = format!("{}.r{index}", cause.state.handle).into();
            let fresh = ArtifactId::from(format!("{}.r{index}", cause.fresh));
            let plan = self.plan_reaction(reaction, plan, tenant, &fresh, cause.state.clock)?;
            let chance = cause.chance.of("reaction").nth(index as u64);
            let operation = Operation {
                state: self.first_state(handle, Some(root.clone()), &plan, tenant, now),
                tenant: tenant.clone(),
                cancellable: tenant.behaviour.delays.profile([&*plan.subsystem]).cancellable(),
                work: Work::Reaction(Box::new(plan)),
                fresh,
                fails: false,
                chance,
                depth: cause.depth + 1,
            };
            Some((now.saturating_add(reaction.after.draw(chance)), operation))
        };
        tenant.behaviour.reactions.iter().enumerate().filter_map(start).collect()
    }

    /// What `reaction` would write, if the committed `cause` sets it off.
    fn plan_reaction(
        &self,
        reaction: &Reaction,
        cause: &Plan,
        tenant: &Tenant,
        fresh: &ArtifactId,
        now: Instant,
    ) -> Option<Plan> {
        let view = self.view(tenant);
        let record = view.state(&cause.target)?.fields;
        if !reaction.is_set_off_by(cause, &record) {
            return None;
        }
        let lookup = |name: &str| match name {
            "id" => Some(json!(cause.target)),
            "actor" => Some(json!(tenant.from.actor())),
            "now" => Some(json!(now)),
            field => record.get(field).cloned(),
        };
        let fields = template::fill_fields(&reaction.fields, &lookup);
        match &reaction.effect {
            Effect::Update(target) => {
                let target = view.state(&template::fill_text(target, &lookup))?;
                let (subsystem, id) = (target.subsystem.clone(), target.id.clone());
                Some(Plan::unchecked(Action::Update, subsystem, id, fields))
            }
            Effect::Create(subsystem) => {
                let mut audience = view.recipients(&fields);
                if audience.is_empty() {
                    audience.push(Member::Actor(tenant.from.actor().clone()));
                }
                let plan =
                    Plan::unchecked(Action::Create, subsystem.clone(), fresh.clone(), fields);
                Some(Plan {
                    audience: self.world.is_private(subsystem).then_some(audience),
                    ..plan
                })
            }
        }
    }
}
