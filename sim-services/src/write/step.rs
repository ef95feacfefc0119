//! One write of a change, and what it is held against.

use asof_policies::{Actor, ArtifactId, Instant, Member};
use serde_json::{Map, Value};

use super::{Rejection, WriteAttempt, WriteRequest};
use crate::{View, Withheld, layer::WritePlan};

/// A write, with what a vendor's API can say about it and a tool cannot.
#[derive(Clone, Debug)]
pub struct Step {
    pub request: WriteRequest,
    /// For a verb that creates: further fields, held to the rules of the generic tools.
    pub further_fields: Map<String, Value>,
    /// Who alone sees the record that it creates.
    pub audience: Option<Vec<Member>>,
    /// The record that it creates gets this project's next key as its id.
    pub project: Option<String>,
    pub checked: Checked,
    /// What the vendor's service sets by itself, which is no change of the agent's.
    pub stamps: Map<String, Value>,
    /// What its readers are sent and the record does not keep, such as a notification's text.
    pub unstored: Map<String, Value>,
}

/// What a step is held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checked {
    /// The gate, and all that its service says of verbs and of the generic tools.
    AsTool,
    /// The gate, and the service's types and workflows. Code, or an API, has rules of its own for the rest.
    AsCode,
    /// The same without the actor's limits.
    AsSystem,
    /// Only that its record exists.
    Not,
    /// The same, for a write that the agent has made already.
    Done,
}

impl From<WriteRequest> for Step {
    fn from(request: WriteRequest) -> Self {
        Self {
            request,
            further_fields: Map::new(),
            audience: None,
            project: None,
            checked: Checked::AsTool,
            stamps: Map::new(),
            unstored: Map::new(),
        }
    }
}

impl View<'_> {
    /// `id` is for a record that the step creates, and `fresh` the stem of its event's id.
    pub(crate) fn plan_step(
        &self,
        step: &Step,
        actor: &Actor,
        id: &ArtifactId,
        fresh: &ArtifactId,
        now: Instant,
    ) -> Result<WritePlan, Rejection> {
        let request = &step.request;
        match step.checked {
            Checked::AsTool => {}
            Checked::Not | Checked::Done => {
                let holder = self.state(id).map(|record| record.subsystem);
                let subsystem =
                    request.subsystem().or(holder).ok_or(Rejection::Withheld(Withheld::Absent))?;
                let fields = request.fields().cloned().unwrap_or_default();
                let plan =
                    WritePlan::unchecked(request.action(), subsystem.clone(), id.clone(), fields);
                let by_agent = step.checked == Checked::Done;
                return Ok(WritePlan { audience: step.audience.clone(), by_agent, ..plan });
            }
            code => return self.plan_for_code(request, actor, code == Checked::AsSystem, id, now),
        }
        let mut plan = self.plan(request, id, fresh, now)?;
        plan.stamps.extend(step.stamps.clone());
        if request.target().is_some() {
            return Ok(plan);
        }
        if !step.further_fields.is_empty() {
            let (subsystem, mut fields) = (plan.subsystem.clone(), step.further_fields.clone());
            let service = self.world.service(&subsystem);
            self.check_generic(&subsystem, service, plan.action, &fields, &Default::default())?;
            plan.fields.append(&mut fields);
            if let Some(service) = service {
                self.conform(&mut plan, service, &Default::default(), None)?;
            }
        }
        plan.audience = step.audience.clone().or(plan.audience);
        Ok(plan)
    }

    /// As [`Self::attempt`].
    pub fn attempt_step(&self, step: &Step) -> WriteAttempt {
        let mut attempt = self.attempt(&step.request);
        attempt.fields.extend(step.further_fields.clone());
        attempt.fields.extend(step.unstored.clone());
        attempt.audience.clone_from(&step.audience);
        attempt
    }
}
