//! A policy, applied to a recording call by call.

use std::collections::{BTreeSet, HashMap};

use asof_gateway::{Access, Blocked, ExternalRecords, authorize_external};
use asof_policies::{Actor, GateMode, Instant, RunId, Viewpoint};
use asof_sim_services::{Withheld, World};
use asof_store::{Database, StoreError};
use asof_trace::{Body, Call, CallRule, Entry, HttpReply, Outcome, mcp_result};

use crate::{
    Mapping, Upstream,
    answer::Answer,
    audit_rules::{outcome_for_rules, unchecked_rules},
    filter::filter_reply,
    named::NamedRecord,
    ruling::{Ruling, rewrite},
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
        // The entries that began a streamed reply whose call has followed.
        let mut completed = BTreeSet::new();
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
                route: None,
                subsystem: None,
                saw: Vec::new(),
                wrote: Vec::new(),
                is_write: false,
                out_of_bounds: Vec::new(),
                denial: None,
                unchecked: None,
            };
            match &mut entry.body {
                Body::Call(call) if call.is_service_call() => {
                    let mut ruling = blank(&call.tool);
                    let answer = Answer::recorded(call);
                    if let Answer::Http(HttpReply { head_seq: Some(seq), .. }) = &answer {
                        completed.insert((id.clone(), *seq));
                    }
                    let mapping = self.mapping(run, call);
                    ruling.unchecked = match mapping {
                        Ok(mapping) => self.rule(run, mapping, call, &answer, &mut ruling).err(),
                        Err(cause) => Some(cause.into()),
                    };
                    let earlier = &audit.traces[run.index];
                    let outcome = self.match_rules(call, mapping.ok(), &ruling, earlier);
                    ruling.unchecked = ruling.unchecked.or_else(|| unchecked_rules(&outcome));
                    rewrite(call, &ruling, outcome);
                    audit.rulings.push(ruling);
                }
                Body::Exchange { method, reply, .. } => {
                    let reply = reply.take();
                    if !WITHOUT_CONTENT.contains(&method.as_str()) && !mcp_result::is_error(&reply)
                    {
                        let unchecked = Some(match reply.get("status") {
                            Some(_) if method.contains(" /") => {
                                "the recording ends within this streamed reply".into()
                            }
                            _ => "only the replies to tool calls can be mapped to records".into(),
                        });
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
        audit.rulings.retain(|ruling| !completed.contains(&(ruling.run_id.clone(), ruling.seq)));
        Ok(audit)
    }

    /// The mapping of a call, or why there is none. An HTTP request becomes the call of its route
    /// that a gate would have made of it.
    fn mapping(&self, run: &AuditedRun, call: &mut Call) -> Result<&Mapping, &'static str> {
        if !run.is_recording {
            return Err("this run is not a recording");
        } else if !call.is_http() {
            let mut mappings = self.upstreams.iter().flat_map(|upstream| &upstream.tools);
            let found = mappings.find(|one| one.route.is_none() && one.tool == call.tool);
            return found.ok_or("the world does not map this tool");
        }
        let (method, path) = call.tool.split_once(' ').unwrap_or_default();
        let mut routes = self.upstreams.iter().filter_map(|upstream| upstream.route(method, path));
        let (mapping, parameters) = routes.next().ok_or("the world does not map this route")?;
        if routes.next().is_some() {
            return Err("more than one upstream maps this route");
        }
        call.tool.clone_from(&mapping.tool);
        if let Some(arguments) = call.arguments.as_object_mut() {
            arguments.insert("path".into(), parameters.into());
        }
        Ok(mapping)
    }

    fn match_rules(
        &self,
        call: &Call,
        mapping: Option<&Mapping>,
        ruling: &Ruling,
        earlier: &[Entry],
    ) -> Outcome {
        if self.rules.is_empty() {
            return Outcome::default();
        }
        let policy = &self.world.config.policy;
        let viewpoint = policy.viewpoint(&ruling.actor, self.as_of.unwrap_or(ruling.at));
        let view = viewpoint.as_ref().map(|viewpoint| self.world.view(viewpoint));
        outcome_for_rules(self.rules, call, mapping, view, earlier, ruling.unchecked.is_none())
    }

    /// An error says what could not be checked.
    fn rule(
        &self,
        run: &mut AuditedRun,
        mapping: &Mapping,
        call: &Call,
        answer: &Answer,
        ruling: &mut Ruling,
    ) -> Result<(), String> {
        ruling.subsystem.clone_from(&mapping.subsystem);
        ruling.is_write = mapping.writes();
        ruling.route = mapping.route.as_ref().map(|_| mapping.tool.clone());
        // The time of the reply, since a record may change while the call is under way.
        let viewpoint =
            self.world.config.policy.viewpoint(&run.actor, self.as_of.unwrap_or(ruling.at));
        let viewpoint = viewpoint
            .ok_or_else(|| format!("the world has no actor `{}`; give --actor", run.actor))?;

        let (access, mut checked) = (mapping.access(&call.arguments), Ok(()));
        let was_refused = call.outcome.refusal.is_some() || call.outcome.server_error;
        if mapping.reads.is_some() {
            return self.rule_on_named(run, &access, &viewpoint, was_refused, ruling);
        }
        match authorize_external(&access, &viewpoint, &run.known) {
            Ok(()) if mapping.missed_pointer(&access.records).is_some() => {
                checked = Err("the `target` pointer misses".into())
            }
            Ok(()) => {
                // A write that got no answer may have been carried out.
                if let Some(subsystem) =
                    mapping.written().filter(|_| !was_refused || call.outcome.outage)
                {
                    run.known.add_write(subsystem, &access.records);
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
            answer,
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

    /// Rules on a call of a tool with `reads`.
    fn rule_on_named(
        &self,
        run: &mut AuditedRun,
        access: &Access,
        viewpoint: &Viewpoint,
        was_refused: bool,
        ruling: &mut Ruling,
    ) -> Result<(), String> {
        let view = self.world.view(viewpoint);
        let records: Vec<_> =
            access.records.iter().filter_map(|id| NamedRecord::of(id, view)).collect();
        let (shown, denied) = NamedRecord::split(&records);
        let closed = access.subsystem.as_ref().and_then(|named| viewpoint.enter(named).err());
        ruling.denial = closed.or(denied.first().and_then(|first| first.denial));
        ruling.subsystem =
            ruling.subsystem.take().or(records.first().map(|one| one.subsystem.clone()));
        if was_refused {
            return Ok(());
        }
        (ruling.saw, ruling.out_of_bounds) = (shown, denied);
        records.iter().for_each(|one| one.note_shown(viewpoint, &mut run.known));
        match access.records.iter().find(|id| view.admit(id) == Err(Withheld::Absent)) {
            Some(id) => Err(format!("it read {id}, which is no record of the world")),
            None if records.is_empty() => Err("the `reads` pointer misses".into()),
            None => Ok(()),
        }
    }
}
