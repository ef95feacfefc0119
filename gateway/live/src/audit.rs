//! A policy, applied to a recording call by call.

use std::collections::HashMap;

use asof_gateway::{Blocked, ExternalRecords, authorize_external};
use asof_policies::{Actor, ArtifactId, Denial, GateMode, Instant, RunId, Subsystem};
use asof_sim_services::World;
use asof_store::{Database, StoreError};
use asof_trace::{Act, Body, Call, CallRule, Entry, LiveCall, Outcome, Withholding, mcp_result};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Mapping, Upstream,
    audit_rules::{outcome_for_rules, unchecked_rules},
    backend::note_records,
    filter::filter_reply,
};

/// Requests that set up a connection or ask what is on offer. Any other may give out content.
const WITHOUT_CONTENT: [&str; 10] = [
    "initialize",
    "server/discover",
    "logging/setLevel",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
];

/// Holds recordings against a world's policy and mappings.
pub struct Auditor<'a> {
    pub world: &'a World,
    pub rules: &'a [CallRule],
    pub upstreams: &'a [Upstream],
    /// In place of each run's own.
    pub actor: Option<Actor>,
    /// In place of each call's own.
    pub as_of: Option<Instant>,
}

/// What an audit found.
pub struct Audit {
    /// Each run's trace as a gate would have written it, without the replies.
    pub traces: Vec<Vec<Entry>>,
    pub rulings: Vec<Ruling>,
}

/// Who saw what and when, for one call.
#[derive(Debug, Serialize)]
pub struct Ruling {
    pub run_id: RunId,
    pub seq: u64,
    pub at: Instant,
    pub actor: Actor,
    pub tool: String,
    pub subsystem: Option<Subsystem>,
    pub saw: Vec<ArtifactId>,
    pub wrote: Vec<ArtifactId>,
    /// The records that it was given, and should not have been.
    pub out_of_bounds: Vec<Withholding>,
    pub denial: Option<Denial>,
    /// What could not be checked, and why.
    pub unchecked: Option<String>,
}

struct AuditedRun {
    index: usize,
    actor: Actor,
    is_recording: bool,
    known: ExternalRecords,
}

impl Auditor<'_> {
    pub fn audit(&self, database: &Database) -> Result<Audit, StoreError> {
        let mut audit = Audit { traces: Vec::new(), rulings: Vec::new() };
        let mut runs: HashMap<RunId, AuditedRun> = HashMap::new();
        for entry in database.scan(0) {
            let (_, mut entry) = entry?;
            let Some(id) = entry.run_id.clone() else { continue };
            if let Body::Start(start) = &mut entry.body {
                start.actor = self.actor.clone().unwrap_or(start.actor.clone());
                (start.task_id, start.key) = (None, None);
                let (actor, is_recording) = (start.actor.clone(), start.recorded.is_some());
                start.rules = if is_recording { self.rules.to_vec() } else { Vec::new() };
                runs.insert(
                    id.clone(),
                    AuditedRun {
                        index: audit.traces.len(),
                        actor,
                        is_recording,
                        known: ExternalRecords::default(),
                    },
                );
                audit.traces.push(Vec::new());
            }
            let Some(run) = runs.get_mut(&id) else { continue };
            let blank = |tool: &str| Ruling {
                run_id: id.clone(),
                seq: entry.seq,
                at: entry.at,
                actor: run.actor.clone(),
                tool: tool.to_owned(),
                subsystem: None,
                saw: Vec::new(),
                wrote: Vec::new(),
                out_of_bounds: Vec::new(),
                denial: None,
                unchecked: None,
            };
            match &mut entry.body {
                Body::Call(call) if call.is_service_call() => {
                    let mut ruling = blank(&call.tool);
                    ruling.unchecked = self.rule(run, call, &mut ruling).err();
                    let outcome = self.match_rules(call, &ruling, &audit.traces[run.index]);
                    ruling.unchecked = ruling.unchecked.or_else(|| unchecked_rules(&outcome));
                    rewrite(call, &ruling, outcome);
                    audit.rulings.push(ruling);
                }
                Body::Exchange { method, reply, .. } => {
                    let reply = reply.take();
                    if !WITHOUT_CONTENT.contains(&method.as_str()) && !mcp_result::is_error(&reply)
                    {
                        let unchecked =
                            Some("only the replies to tool calls can be mapped to records".into());
                        audit.rulings.push(Ruling {
                            unchecked,
                            ..blank(if method.is_empty() { "(a stray reply)" } else { method })
                        });
                    }
                }
                _ => {}
            }
            audit.traces[run.index].push(entry);
        }
        Ok(audit)
    }

    fn mapping(&self, tool: &str) -> Option<&Mapping> {
        let mut mappings = self.upstreams.iter().flat_map(|upstream| &upstream.tools);
        mappings.find(|mapping| mapping.tool == tool)
    }

    fn match_rules(&self, call: &Call, ruling: &Ruling, earlier: &[Entry]) -> Outcome {
        if self.rules.is_empty() {
            return Outcome::default();
        }
        let policy = &self.world.config.policy;
        let viewpoint = policy.viewpoint(&ruling.actor, self.as_of.unwrap_or(ruling.at));
        let view = viewpoint.as_ref().map(|viewpoint| self.world.view(viewpoint));
        let (mapping, is_mapped) = (self.mapping(&call.tool), ruling.unchecked.is_none());
        outcome_for_rules(self.rules, call, mapping, view, earlier, is_mapped)
    }

    /// An error says what could not be checked.
    fn rule(&self, run: &mut AuditedRun, call: &Call, ruling: &mut Ruling) -> Result<(), String> {
        if !run.is_recording {
            return Err("this run is not a recording".into());
        }
        let mapping = self.mapping(&call.tool).ok_or("the world does not map this tool")?;
        ruling.subsystem = Some(mapping.subsystem.clone());
        // The time of the reply, since a record may change while the call is under way.
        let viewpoint =
            self.world.config.policy.viewpoint(&run.actor, self.as_of.unwrap_or(ruling.at));
        let viewpoint = viewpoint
            .ok_or_else(|| format!("the world has no actor `{}`; give --actor", run.actor))?;

        let (access, mut checked) = (mapping.access(&call.arguments), Ok(()));
        let was_refused = call.outcome.refusal.is_some() || call.outcome.server_error;
        match authorize_external(&access, &viewpoint, &run.known) {
            Ok(()) if mapping.missed_target(&access.records).is_some() => {
                checked = Err("the `target` pointer misses".into())
            }
            Ok(()) => {
                // A write that got no answer may have been carried out.
                if !was_refused || call.outcome.outage {
                    run.known.add_write(&mapping.subsystem, &access.records);
                }
                ruling.wrote = access.records;
            }
            Err(blocked) => {
                (ruling.wrote, ruling.denial) =
                    (Vec::from_iter(blocked.record().cloned()), blocked.denial());
                if let Blocked::Absent(id) = blocked {
                    checked = Err(format!("it wrote to {id}, which no earlier reply showed"));
                }
            }
        }
        if was_refused {
            return checked;
        }
        let filtered = filter_reply(
            mapping,
            &call.reply,
            &viewpoint,
            &self.world.config,
            &mut run.known,
            GateMode::Enforce,
        );
        let (denied, unreadable): (Vec<_>, Vec<_>) =
            filtered.withheld.into_iter().partition(|one| one.denial.is_some());
        // Nothing was withheld at the time, so a record in a list was seen as much as one that was asked for.
        ruling.denial = ruling.denial.or(denied.first().and_then(|first| first.denial));
        (ruling.saw, ruling.out_of_bounds) = (filtered.shown, denied);
        match unreadable.len() {
            0 => checked,
            count => Err(format!("the pointers miss, or meet a redaction, in {count} record(s)")),
        }
    }
}

fn rewrite(call: &mut Call, ruling: &Ruling, outcome: Outcome) {
    let live = LiveCall {
        subsystem: ruling.subsystem.clone(),
        targets: ruling.wrote.clone(),
        ..LiveCall::default()
    };
    *call = Call {
        denial: ruling.denial,
        outcome,
        act: Some(Act::Live(live.into())),
        ..Call::new(ruling.tool.clone(), Value::Null, call.clock)
    };
    note_records(call, ruling.saw.clone(), ruling.out_of_bounds.clone());
}
