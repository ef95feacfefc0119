//! A policy, applied to a recording call by call.

mod call;
mod links;
mod rest;
mod rules;
mod ruling;

use std::collections::{BTreeSet, HashMap};

use asof_policies::{Actor, Instant, RunId};
use asof_sim_services::World;
use asof_store::{Database, REDACTED, StoreError, keys_in_path};
use asof_trace::{Body, Call, CallRule, Entry, HttpReply, ReplyKind, exchange, mcp_result};
use call::{History, MappedCall};
use rules::{outcome_for_rules, unchecked_rules};
use serde_json::Value;

pub use ruling::Ruling;

use crate::{Mapping, Upstream, answer::Answer};
use asof_gateway::route::Route;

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
    /// If that is another.
    recorded_as: Option<Actor>,
    is_recording: bool,
    history: History,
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
                let actor = self.actor.clone().unwrap_or(start.actor.clone());
                let recorded_as = Some(std::mem::replace(&mut start.actor, actor.clone()))
                    .filter(|own| *own != actor);
                let (is_recording, mut history) = (start.recorded.is_some(), History::default());
                history.server = start.recorded.clone().unwrap_or_default();
                (start.task_id, start.key) = (None, None);
                start.rules = if is_recording { self.rules.to_vec() } else { Vec::new() };
                let index = audit.traces.len();
                runs.insert(
                    id.clone(),
                    AuditedRun { index, actor, recorded_as, is_recording, history },
                );
                audit.traces.push(Vec::new());
            }
            let Some(run) = runs.get_mut(&id) else { continue };
            let blank = |tool: &str, at| Ruling {
                recorded_as: run.recorded_as.clone(),
                ..Ruling::blank(id.clone(), entry.seq, at, run.actor.clone(), tool)
            };
            match &mut entry.body {
                Body::Call(call) if call.is_service_call() => {
                    let (mut ruling, answer) =
                        (blank(&call.tool, call.clock), Answer::recorded(call));
                    if let Answer::Http(HttpReply { head_seq: Some(seq), .. }) = &answer {
                        completed.insert((id.clone(), *seq));
                    }
                    if let Some((_, path)) = call.tool.split_once(' ') {
                        run.history.open_links.retain(|(_, link)| {
                            !links::is_followed_by(link, path, &call.arguments["query"])
                        });
                    }
                    // The time of the reply, since a record may change while the call is under way.
                    let as_of = self.as_of.unwrap_or(entry.at);
                    let earlier = &audit.traces[run.index];
                    self.rule_on_call(run, call, &answer, as_of, earlier, &mut ruling);
                    audit.rulings.push(ruling);
                }
                Body::Exchange { method, params, reply } => {
                    let name = if method.is_empty() { "(a stray reply)" } else { method.as_str() };
                    let is_call = exchange::is_call(method);
                    let unchecked = unchecked_exchange(method, params, &reply.take(), &run.history);
                    if is_call || unchecked.is_some() {
                        audit.rulings.push(Ruling { unchecked, is_call, ..blank(name, entry.at) });
                    }
                }
                _ => {}
            }
            audit.traces[run.index].push(entry);
        }
        for ruling in &mut audit.rulings {
            let open = &runs[&ruling.run_id].history.open_links;
            if open.binary_search_by_key(&ruling.seq, |(seq, _)| *seq).is_ok() {
                ruling.unchecked.get_or_insert(links::MAY_HAVE_LEFT.into());
            }
        }
        audit.rulings.retain(|ruling| !completed.contains(&(ruling.run_id.clone(), ruling.seq)));
        Ok(audit)
    }

    /// Fills in the ruling, and makes the call the one that a gate would have traced.
    fn rule_on_call(
        &self,
        run: &mut AuditedRun,
        call: &mut Call,
        answer: &Answer,
        as_of: Instant,
        earlier: &[Entry],
        ruling: &mut Ruling,
    ) {
        let mapped = self.mapping(run, call);
        let mapping = mapped.ok().map(|(_, mapping)| mapping);
        let kind = match answer.kind(mapping, &call.arguments) {
            _ if call.outcome.refusal.is_some() => ReplyKind::Outage,
            ReplyKind::Answered => ReplyKind::Answered,
            // The status of the HTTP response that carried an MCP error may have shown it.
            _ if call.outcome.outage => ReplyKind::Outage,
            kind => kind,
        };
        ruling.note_call(mapping, call, answer, kind);
        let viewpoint = self.world.config.policy.viewpoint(&run.actor, as_of);
        ruling.unchecked = match (mapped, &viewpoint) {
            (Err(cause), _) => Some(cause.into()),
            (_, None) => Some(format!("the world has no actor `{}`; give --actor", run.actor)),
            (Ok((upstream, mapping)), Some(viewpoint)) => {
                let (world, mappings) = (self.world, &upstream.tools[..]);
                let mapped = MappedCall { world, mapping, mappings, call, answer, kind, viewpoint };
                mapped.rule(&mut run.history, ruling).err()
            }
        };
        let view = viewpoint.as_ref().map(|viewpoint| self.world.view(viewpoint));
        let outcome = outcome_for_rules(self.rules, call, mapping, view, earlier, ruling);
        ruling.unchecked = ruling.unchecked.take().or_else(|| unchecked_rules(&outcome));
        ruling::rewrite(call, ruling, outcome);
    }

    /// The mapping of a call, or why there is none. An HTTP request becomes the call of its route
    /// that a gate would have made of it.
    fn mapping(
        &self,
        run: &AuditedRun,
        call: &mut Call,
    ) -> Result<(&Upstream, &Mapping), &'static str> {
        if !run.is_recording {
            return Err("this run is not a recording");
        } else if !call.is_http() {
            let is_its = |one: &&Mapping| one.route.is_none() && one.tool == call.tool;
            let found =
                self.upstreams.iter().find_map(|one| Some((one, one.tools.iter().find(is_its)?)));
            return found.ok_or("the world does not map this tool");
        }
        let (method, path) = call.tool.split_once(' ').unwrap_or_default();
        let mut all = self.upstreams.iter().flat_map(|one| &one.tools);
        if path.contains(REDACTED) && all.any(|one| fits_once_redacted(one, method, path)) {
            return Err("its route depends on a part of the path that was redacted");
        }
        let mut routes =
            self.upstreams.iter().filter_map(|one| Some((one, one.route(method, path)?)));
        let (upstream, (mapping, parameters)) =
            routes.next().ok_or("the world does not map this route")?;
        if routes.next().is_some() {
            return Err("more than one upstream maps this route");
        }
        call.tool.clone_from(&mapping.tool);
        if let Some(arguments) = call.arguments.as_object_mut() {
            arguments.insert("path".into(), parameters.into());
        }
        Ok((upstream, mapping))
    }
}

/// Whether a route has fixed text that a recording takes for a key, and may be that of a stored request.
fn fits_once_redacted(mapping: &Mapping, method: &str, path: &str) -> bool {
    let written = mapping.tool.rsplit(": ").next().unwrap_or_default();
    let keys = keys_in_path(written);
    let redacted = keys.iter().fold(written.to_owned(), |text, key| text.replace(key, REDACTED));
    !keys.is_empty() && Route::parse(&redacted).is_ok_and(|route| route.fit(method, path).is_some())
}

/// Why a message that is no tool call cannot be accounted for, if so.
fn unchecked_exchange(
    method: &str,
    params: &Value,
    reply: &Value,
    history: &History,
) -> Option<String> {
    let tells_of_id = |told: &Value, asked: &str| {
        rest::unknown_id(&told.to_string(), |id| history.met.contains(id) || asked.contains(id))
    };
    match method {
        _ if exchange::is_http(method) => {
            Some("the recording ends within this streamed reply".into())
        }
        _ if method.starts_with("notifications/") => tells_of_id(params, ""),
        "resources/list" => tells_of_id(reply, ""),
        _ if !exchange::is_call(method) => None,
        _ if mcp_result::is_error(reply) => tells_of_id(reply, &params.to_string()),
        _ => Some("only the replies to tool calls can be mapped to records".into()),
    }
}
