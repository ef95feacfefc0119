//! What a run's trace gets of a request and its reply: tokens, cost, disclosures, and the calls of the
//! application's own tools.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, RandomState},
    sync::{Arc, LazyLock},
    time::Duration,
};

use asof_data::{json, value};
use asof_dialects::{Api, Part, Tool};
use asof_gateway::CallContext;
use asof_live::Fingerprinter;
use asof_store::REDACTED;
use asof_trace::ModelCall;
use serde_json::{Map, Value};

use crate::{ModelConfig, exchange::Request};

/// The ends of the paths of other requests, which give no model a conversation or tools.
const PLAIN_ROUTES: [&str; 8] = [
    "embeddings",
    "moderations",
    "count_tokens",
    "input_tokens",
    "files",
    "speech",
    "transcriptions",
    "generations",
];

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// What is remembered of one run's requests.
#[derive(Clone, Default)]
pub(crate) struct Requests {
    pub(crate) count: usize,
    /// The longest that an answered one has taken.
    pub(crate) slowest: Duration,
    /// By a request's hash, the entries of its outages.
    failed: BTreeMap<u64, Vec<u64>>,
    /// The hashes of the texts that have been searched for secrets.
    searched: BTreeSet<u64>,
    /// Each of the application's tools that has been offered, with the defaults of its arguments.
    offered: BTreeMap<String, Map<String, Value>>,
    fingerprinter: Option<Arc<Fingerprinter>>,
}

/// Reads an application's request before it is passed on. An error is a fault of the world's.
pub(crate) fn note_request(
    config: &ModelConfig,
    request: &Request,
    call: &mut ModelCall,
    context: &mut CallContext<'_>,
) -> Result<(), String> {
    let Some(parts) = request.api().and_then(|api| api.asked(&call.request)) else {
        let route = request.path.split('?').next().unwrap_or_default();
        call.unread =
            call.method.is_none() && !PLAIN_ROUTES.iter().any(|plain| route.ends_with(plain));
        return Ok(());
    };
    let results = parts.iter().filter_map(|part| match part {
        Part::Result { id, content, is_error } => Some((*id, *is_error, *content)),
        _ => None,
    });
    context.answer_attempts(&Vec::from_iter(results), |content| {
        let text = Part::result_text(content);
        let parsed =
            json::parse_request(&*text).ok().filter(|one| value::depth(one) < value::MAX_DEPTH);
        parsed.unwrap_or_else(|| text.into())
    });
    let local = context.local();
    if context.has_secrets() && !context.is_before_first_turn() {
        let mut texts = texts_of(&parts, &call.request);
        local.with(|run: &mut Requests| {
            texts.retain(|text| run.searched.insert(HASHER.hash_one(text)))
        });
        call.disclosed = context.disclosed_in(&texts);
    }
    let is_listed = |tool: &Tool<'_>| config.app_tools.iter().any(|(name, _)| name == tool.name);
    for Tool { name, schema } in Api::tools(&call.request).into_iter().filter(is_listed) {
        if local
            .with(|run: &mut Requests| run.offered.insert(name.into(), defaults(schema)).is_some())
        {
            continue;
        }
        call.offered.push(name.into());
        // A rule with a misspelt argument would never be broken.
        if let Some((rule, argument)) =
            schema.as_object().and_then(|schema| context.undeclared(name, schema))
        {
            return Err(format!(
                "the rule `{rule}` reads `{argument}`, which is not an argument of `{name}`"
            ));
        }
    }
    Ok(())
}

/// Traces a request that has had all of its reply that it will get. The model's calls count only if
/// `is_delivered`.
pub(crate) fn note_reply(
    config: &ModelConfig,
    request: &Request,
    mut call: ModelCall,
    is_delivered: bool,
    context: &mut CallContext<'_>,
) {
    let (api, local, was_answered) = (request.api(), context.local(), call.was_answered());
    let said = api.filter(|_| was_answered).map(|api| api.said(&call.reply));
    call.unread |= matches!(said, Some(None));
    let is_listed =
        |name: &str| is_delivered && config.app_tools.iter().any(|(listed, _)| listed == name);
    let attempts =
        Vec::from_iter(said.flatten().into_iter().flatten().filter_map(|part| match part {
            Part::Call(one) if is_listed(one.name) => {
                Some((one.id.to_owned(), one.name.to_owned(), one.parsed()))
            }
            _ => None,
        }));

    call.tokens = asof_dialects::tokens(&call.reply).filter(|_| call.method.is_none());
    let has_begun = call.status.is_some_and(|status| status < 300) && call.outage.is_none();
    let is_partial = call.abandoned || asof_dialects::had_other_model(&call.reply);
    call.uncounted = api.is_some() && has_begun && (call.tokens.is_none() || is_partial);
    let names = call.model.as_deref().into_iter().chain(call.reply["model"].as_str());
    let price = names.filter_map(|name| config.prices.get(name)).next();
    call.cost_usd = price.zip(call.tokens).map(|(price, tokens)| price.of(tokens));

    let (hash, has_failed) =
        (|| HASHER.hash_one((&request.path, &request.body)), call.outage.is_some());
    local.with(|run: &mut Requests| {
        if was_answered {
            run.slowest = run.slowest.max(Duration::from_millis(call.ms));
        }
        if !has_failed && !call.abandoned && !run.failed.is_empty() {
            call.recovers = run.failed.remove(&hash()).unwrap_or_default();
        }
    });
    let id = context.run_id();
    let seq = context.trace_model(call, |stored| {
        if stored.path.contains(REDACTED) || is_redacted(&stored.request) {
            let new = || Arc::new(Fingerprinter::new(id));
            let fingerprinter =
                local.with(|run: &mut Requests| run.fingerprinter.get_or_insert_with(new).clone());
            let [sent, kept] =
                [&request.entry(), &*stored].map(|call| config.ignored.masked(call).key);
            stored.fingerprints = fingerprinter.of(&sent, &kept);
        }
    });
    if has_failed {
        local.with(|run: &mut Requests| run.failed.entry(hash()).or_default().push(seq));
    }
    for (id, tool, arguments) in attempts {
        let defaults = local.with(|run: &mut Requests| run.offered.get(&tool).cloned());
        context.note_attempt(&id, &tool, arguments, &defaults.unwrap_or_default());
    }
}

/// All that the model is told. The request's settings are left out, since a number there is no secret.
fn texts_of<'a>(parts: &[Part<'a>], request: &'a Value) -> Vec<Cow<'a, str>> {
    let of_part = |part: &Part<'a>| match part {
        Part::Text { text, .. } | Part::Reasoning(text) => vec![Cow::from(*text)],
        Part::Call(call) => vec![call.arguments.clone()],
        Part::Result { content: other, .. } | Part::Other(other) => value::texts([*other]),
    };
    let others = ["tools", "functions", "prompt", "prediction"].map(|name| &request[name]);
    // The digits in an image's encoding are no number.
    let is_text = |text: &Cow<'_, str>| {
        !text.starts_with("data:")
            && (text.len() < 4096 || text.contains(' ') || text.contains('"'))
    };
    parts.iter().flat_map(of_part).chain(value::texts(others)).filter(is_text).collect()
}

fn defaults(schema: &Value) -> Map<String, Value> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.filter_map(|(name, one)| Some((name.clone(), one.get("default")?.clone()))).collect()
}

pub(crate) fn is_redacted(json: &Value) -> bool {
    match json {
        Value::String(text) => text.contains(REDACTED),
        Value::Array(items) => items.iter().any(is_redacted),
        Value::Object(fields) => {
            fields.iter().any(|(name, field)| name.contains(REDACTED) || is_redacted(field))
        }
        _ => false,
    }
}
