//! A policy, applied to a recording call by call.

use std::collections::HashMap;

use asof_policies::{Actor, ArtifactId, Denial, Instant, RunId, Subsystem};
use asof_sim_services::{Config, Gate, Mapping};
use serde::Serialize;
use serde_json::Value;

use super::{Lens, Stop, is_refusal};
use crate::{
    Database, StoreError,
    trace::{Act, Body, Call, Entry, Live, Withholding},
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

pub struct Auditor<'a> {
    pub config: &'a Config,
    /// In place of each run's own.
    pub actor: Option<Actor>,
    /// In place of each call's own.
    pub as_of: Option<Instant>,
}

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

struct Audited {
    index: usize,
    actor: Actor,
    is_recording: bool,
    lens: Lens,
}

impl Auditor<'_> {
    pub fn audit(&self, database: &Database) -> Result<Audit, StoreError> {
        let mut audit = Audit { traces: Vec::new(), rulings: Vec::new() };
        let mut runs: HashMap<RunId, Audited> = HashMap::new();
        for entry in database.scan(0) {
            let (_, mut entry) = entry?;
            let Some(id) = entry.run_id.clone() else { continue };
            if let Body::Start(start) = &mut entry.body {
                start.actor = self.actor.clone().unwrap_or(start.actor.clone());
                (start.task_id, start.key) = (None, Value::Null);
                let (actor, is_recording) = (start.actor.clone(), start.recorded.is_some());
                runs.insert(
                    id.clone(),
                    Audited {
                        index: audit.traces.len(),
                        actor,
                        is_recording,
                        lens: Lens::default(),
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
                    rewrite(call, &ruling);
                    audit.rulings.push(ruling);
                }
                Body::Exchange { method, reply, .. } => {
                    let reply = reply.take();
                    if !WITHOUT_CONTENT.contains(&method.as_str()) && !is_refusal(&reply) {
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

    /// An error says what could not be checked.
    fn rule(&self, run: &mut Audited, call: &Call, ruling: &mut Ruling) -> Result<(), String> {
        if !run.is_recording {
            return Err("this run is not a recording".into());
        }
        let mut mappings = self.config.upstreams.iter().flat_map(|upstream| &upstream.tools);
        let mapping: &Mapping = mappings
            .find(|mapping| mapping.tool == call.tool)
            .ok_or("the world does not map this tool")?;
        ruling.subsystem = Some(mapping.subsystem.clone());
        // The time of the reply, since a record may change while the call is under way.
        let from = self.config.policy.viewpoint(&run.actor, self.as_of.unwrap_or(ruling.at));
        let from =
            from.ok_or_else(|| format!("the world has no actor `{}`; give --actor", run.actor))?;

        let mut checked = Ok(());
        match run.lens.permit(mapping, &from, &call.arguments) {
            Ok(targets) => {
                // A write that got no answer may have been carried out.
                if !is_refusal(&call.reply) || call.live().is_some_and(|live| live.failed) {
                    run.lens.wrote(mapping, &targets);
                }
                ruling.wrote = targets;
            }
            Err(Stop::Forbidden(denial)) => ruling.denial = Some(denial),
            Err(Stop::Unseen(id, denial)) => {
                checked = denial
                    .map(drop)
                    .ok_or_else(|| format!("it wrote to {id}, which no earlier reply showed"));
                (ruling.wrote, ruling.denial) = (vec![id], denial);
            }
            Err(Stop::NoTarget) => checked = Err("the `target` pointer misses".into()),
        }
        if is_refusal(&call.reply) {
            return checked;
        }
        let sifted = run.lens.sift(mapping, &call.reply, &from, self.config, Gate::Enforce);
        let (denied, unreadable): (Vec<_>, Vec<_>) =
            sifted.withheld.into_iter().partition(|one| one.denial.is_some());
        // Nothing was withheld at the time, so a record in a list was seen as much as one that was asked for.
        ruling.denial = ruling.denial.or(denied.first().and_then(|first| first.denial));
        (ruling.saw, ruling.out_of_bounds) = (sifted.shown, denied);
        match unreadable.len() {
            0 => checked,
            count => Err(format!("the pointers miss, or meet a redaction, in {count} record(s)")),
        }
    }
}

fn rewrite(call: &mut Call, ruling: &Ruling) {
    let live = Live {
        subsystem: ruling.subsystem.clone(),
        targets: ruling.wrote.clone(),
        shown: ruling.saw.clone(),
        withheld: ruling.out_of_bounds.clone(),
        failed: false,
    };
    *call = Call {
        denial: ruling.denial,
        act: Some(Act::Live(live.into())),
        ..Call::new(ruling.tool.clone(), Value::Null, call.clock)
    };
}
