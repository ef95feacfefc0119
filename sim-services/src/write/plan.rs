//! Holds a write against its service's rules, and works out what it would change.

use asof_data::{Action, Event, Lazy, Matcher, did_you_mean, listed, value};
use asof_policies::{Actor, ArtifactId, GateMode, Instant, Member, same_name};
use serde_json::{Map, Value, json};

use super::request::{Rejection, WriteRequest};
use crate::{
    Fields, ParamType, Service, Verb, View, Withheld,
    layer::WritePlan,
    service::{Field, requirement},
    template,
};

/// Fields whose values, where they name actors, join a private record's audience.
pub(crate) const RECIPIENT_FIELDS: [&str; 4] = ["to", "cc", "bcc", "recipients"];
/// Fields that name who sent a record.
pub(crate) const SENDER_FIELDS: [&str; 2] = ["from", "sender"];

impl View<'_> {
    /// `id` is that of the write's record, and `fresh` the stem of its event's id.
    pub(super) fn plan(
        &self,
        request: &WriteRequest,
        id: &ArtifactId,
        fresh: &ArtifactId,
        now: Instant,
    ) -> Result<WritePlan, Rejection> {
        let (mut verb, mut args) = (None, Map::new());
        if let WriteRequest::Verb { subsystem, verb: name, args: given, .. } = request {
            let service = self.world.service(subsystem);
            let found = service.and_then(|one| one.verbs.iter().find(|known| known.name == *name));
            let missing = || Rejection::Invalid(format!("this service has no verb `{name}`"));
            args = found.ok_or_else(missing)?.args.accept(given).map_err(Rejection::Invalid)?;
            verb = found;
        }
        let subsystem = self.authorize_write(request)?;
        let service = self.world.service(&subsystem);
        let read = |id: &ArtifactId| self.admit(id).and(self.state(id).ok_or(Withheld::Absent));
        let record = request.target().map(read).transpose().map_err(Rejection::Withheld)?;
        let mut record = record.map(|visible| visible.fields).unwrap_or_default();
        self.hidden_fields(&subsystem).into_iter().for_each(|hidden| record.hide(hidden));
        let actor = self.viewpoint.actor();
        let context = |name: &str| own_value(name, actor, now).or_else(|| args.get(name).cloned());

        let (action, fields) = if let Some((verb, service)) = verb.zip(service) {
            for (arg, given) in verb.args.0.iter().filter_map(|a| Some((a, args.get(&a.name)?))) {
                self.with_actors(&arg.kind, given.clone())?;
            }
            check_requirements(verb, service, &record, &context)?;
            (verb.action, template::fill_fields(&verb.set, &context))
        } else {
            let fields = request.fields().cloned().unwrap_or_default();
            self.check_generic(&subsystem, service, request.action(), &fields, &record)?;
            (request.action(), fields)
        };
        let mut plan = WritePlan::unchecked(action, subsystem, id.clone(), fields);
        for (name, item) in verb.iter().flat_map(|v| template::fill_fields(&v.append, &context)) {
            self.append(&mut plan, &record, name, item);
        }
        if verb.is_some() {
            self.check_settable(&plan.subsystem, &plan.fields)?;
        }
        let sets_nothing = plan.fields.is_empty() && verb.is_none_or(|v| !v.set.is_empty());
        if action != Action::Delete && sets_nothing {
            return Err(Rejection::Invalid("the call sets no field".into()));
        }
        self.complete(&mut plan, &record, verb, actor, &context)?;
        if let Some(kind) = verb.and_then(|verb| verb.event.clone()) {
            plan.event = Some(Event {
                id: format!("{fresh}.event").into(),
                kind,
                at: now,
                actors: vec![actor.clone()],
                artifact_ids: Lazy::new(&json!({&*plan.subsystem: plan.target})),
                facts: Lazy::new(&args),
                home: Some(plan.target.clone()),
            });
        }
        Ok(plan)
    }

    /// Like [`Self::plan`], for a tool's own code. As a verb may, it can set fields that the generic
    /// tools cannot. For `system` the view is not the actor's, and no role needs to allow the write.
    pub(crate) fn plan_for_code(
        &self,
        request: &WriteRequest,
        actor: &Actor,
        system: bool,
        id: &ArtifactId,
        now: Instant,
    ) -> Result<WritePlan, Rejection> {
        let record =
            request.target().map(|id| self.fetch_fields(id, GateMode::Enforce)).transpose();
        let subsystem = match (&record, request.subsystem()) {
            (Ok(Some(record)), _) if system => record.subsystem.clone(),
            (Ok(None), Some(named)) if system => named.clone(),
            _ => self.authorize_write(request)?,
        };
        let record =
            record.map_err(Rejection::Withheld)?.map(|record| record.fields).unwrap_or_default();
        let fields = request.fields().cloned().unwrap_or_default();
        self.check_settable(&subsystem, &fields)?;
        let mut plan = WritePlan::unchecked(request.action(), subsystem, id.clone(), fields);
        let context = |name: &str| own_value(name, actor, now);
        self.complete(&mut plan, &record, None, actor, &context)?;
        Ok(plan)
    }

    /// Holds an actor's plan to its service's fields, stamps it, and gives a private record its audience.
    fn complete(
        &self,
        plan: &mut WritePlan,
        record: &Fields<'_>,
        verb: Option<&Verb>,
        actor: &Actor,
        context: Context<'_>,
    ) -> Result<(), Rejection> {
        plan.by_agent = true;
        if let Some(service) = self.world.service(&plan.subsystem) {
            self.conform(plan, service, record, verb)?;
            // Only the service's own stamps may depend on a hidden field.
            let whole = self.state(&plan.target).map(|record| record.fields).unwrap_or_default();
            plan.stamps = stamps(service, plan.action, &whole, context);
        }
        if self.world.is_private(&plan.subsystem) || verb.is_some_and(|verb| verb.private) {
            let recipients = self.recipients(&plan.fields);
            plan.audience =
                Some([Member::Actor(actor.clone())].into_iter().chain(recipients).collect());
        }
        Ok(())
    }

    /// Only the first write to a list copies it. Later ones add to the layer's copy.
    fn append(&self, plan: &mut WritePlan, record: &Fields<'_>, name: String, item: Value) {
        let written = self.layer.get(&plan.target).and_then(|written| written.patch.get(&name));
        let mut items = match record.get(&name) {
            _ if written.is_some_and(Value::is_array) => {
                plan.appended.insert(name.clone());
                Vec::new()
            }
            Some(Value::Array(items)) => items.clone(),
            other => other.cloned().into_iter().collect(),
        };
        items.push(item);
        plan.fields.insert(name, items.into());
    }

    pub(crate) fn recipients(&self, fields: &Map<String, Value>) -> Vec<Member> {
        let written = value::texts(RECIPIENT_FIELDS.iter().filter_map(|name| fields.get(*name)));
        let members = written.iter().flat_map(|text| self.world.config.policy.members(text));
        members.flatten().filter(|member| matches!(member, Member::Actor(_))).collect()
    }

    /// Brings each declared field to its type, and holds it to its workflow.
    pub(super) fn conform(
        &self,
        plan: &mut WritePlan,
        service: &Service,
        record: &Fields<'_>,
        verb: Option<&Verb>,
    ) -> Result<(), Rejection> {
        for field in &service.fields {
            let name = &field.param.name;
            let creates = plan.action == Action::Create;
            let given = plan.fields.get(name).filter(|given| !given.is_null());
            let appends = |verb: &Verb| verb.append.contains_key(name);
            // Code may rewrite a list that verbs append to, whose items have no declared type.
            let is_rewritten = || field.managed && service.verbs.iter().any(appends);
            match given.or(field.default.as_ref().filter(|_| creates)) {
                Some(Value::Array(_)) if given.is_some() && verb.is_none() && is_rewritten() => {}
                Some(_) if verb.is_some_and(appends) => {}
                Some(given) => {
                    let accepted = field.param.accept(given).map_err(Rejection::Invalid)?;
                    check_move(field, record.get(name), Some(&accepted))?;
                    let accepted = self.with_actors(&field.param.kind, accepted)?;
                    plan.fields.insert(name.clone(), accepted);
                }
                None if !creates && !plan.fields.contains_key(name) => {}
                None if field.param.required => {
                    return Err(Rejection::Invalid(format!("the field `{name}` is required")));
                }
                None => check_move(field, record.get(name), None)?,
            }
        }
        Ok(())
    }

    /// The value with each actor in the policy's own spelling. One who joins later does not exist yet.
    fn with_actors(&self, kind: &ParamType, given: Value) -> Result<Value, Rejection> {
        let policy = &self.world.config.policy;
        let is_known = |actor: &&Actor| !policy.joins_after(actor, self.viewpoint.as_of());
        match (kind, given) {
            (ParamType::Actor, Value::String(name)) => {
                policy.actor(&name).filter(is_known).map(|a| json!(a)).ok_or_else(|| {
                    let hint = did_you_mean(&name, policy.actors().filter(is_known));
                    Rejection::Invalid(format!("there is no actor `{name}`: {hint}"))
                })
            }
            (ParamType::List(kind), Value::Array(items)) => {
                items.into_iter().map(|item| self.with_actors(kind, item)).collect()
            }
            (_, other) => Ok(other),
        }
    }
}

type Context<'a> = &'a dyn Fn(&str) -> Option<Value>;

/// What every template can name.
fn own_value(name: &str, actor: &Actor, now: Instant) -> Option<Value> {
    (name == "actor").then(|| json!(actor)).or_else(|| (name == "now").then(|| json!(now)))
}

fn check_requirements(
    verb: &Verb,
    service: &Service,
    record: &Fields<'_>,
    context: Context<'_>,
) -> Result<(), Rejection> {
    for (name, wanted) in template::fill_fields(&verb.require, context) {
        let actual = &match service.version.as_ref() {
            Some(version) if *version == name => {
                json!(version_of(record, version).unwrap_or(1))
            }
            _ => {
                let unset = || service.field(&name)?.default.clone();
                record.get(&name).cloned().or_else(unset).unwrap_or_default()
            }
        };
        // Its operands were optional arguments, and all were left out.
        if wanted.as_object().is_some_and(Map::is_empty)
            && Matcher::is_operators(&verb.require[&name])
        {
            continue;
        }
        let options = wanted.as_array().map_or(std::slice::from_ref(&wanted), Vec::as_slice);
        let options = options.iter().map(Value::to_string).collect::<Vec<_>>().join(" or ");
        if !requirement(&verb.require[&name], wanted)
            .is_ok_and(|matcher| matcher.holds(Some(actual)))
        {
            let cause = format!("`{name}` is {actual}, and {} needs {options}", verb.name);
            return Err(Rejection::Conflict(cause));
        }
    }
    Ok(())
}

/// A record in a state that the workflow does not know may move to any that it does.
fn check_move(field: &Field, from: Option<&Value>, to: Option<&Value>) -> Result<(), Rejection> {
    let is = |value: Option<&Value>, state: &str| {
        value.and_then(Value::as_str).is_some_and(|text| same_name(text, state))
    };
    let Some((state, next)) = field.transitions.iter().find(|(state, _)| is(from, state)) else {
        return Ok(());
    };
    if is(to, state) || next.iter().any(|next| is(to, next)) {
        return Ok(());
    }
    let (name, to) = (&field.param.name, to.and_then(Value::as_str).unwrap_or("nothing"));
    let allowed = if next.is_empty() { "nowhere".into() } else { format!("to {}", listed(next)) };
    let cause = format!("`{name}` cannot move from `{state}` to `{to}`; it can move {allowed}");
    Err(Rejection::Conflict(cause))
}

/// An import from a table writes it as text.
fn version_of(record: &Fields<'_>, field: &str) -> Option<u64> {
    value::text(record.get(field)?)?.trim().parse().ok()
}

fn stamps(
    service: &Service,
    action: Action,
    record: &Fields<'_>,
    context: Context<'_>,
) -> Map<String, Value> {
    let (templates, unset) = match action {
        Action::Create => (&service.on_create, 0),
        Action::Update => (&service.on_update, 1),
        Action::Delete => return Map::new(),
    };
    let mut stamps = template::fill_fields(templates, context);
    if let Some(name) = &service.version {
        let before = version_of(record, name).unwrap_or(unset);
        stamps.insert(name.clone(), before.saturating_add(1).into());
    }
    stamps
}
