//! Starts each toolset's first worker, and turns what it declares into tools and checks.

use std::sync::Arc;

use asof_gateway::{Additions, Backend, IDEMPOTENCY_KEY, Tool, ToolEffect, ToolSpec};
use asof_sim_services::source::Problems;
use serde_json::{Value, json};

use crate::{
    Sources, ToolsetConfig,
    api::ToolsetApi,
    check::Checks,
    declared::Declared,
    pool::Pool,
    protocol::{DeclaredTool, Ready},
    schema,
    spawner::Spawner,
    tool::CodedTool,
    worker::Worker,
};

/// Adds the tools and checks. `None` if a toolset could not start, which is reported.
pub async fn start_toolsets(
    configs: Vec<ToolsetConfig>,
    additions: &mut Additions,
    problems: &Problems,
) -> Option<Sources> {
    let (mut files, mut all_started) = (Sources::default(), true);
    additions.has_toolsets = !configs.is_empty();
    let mut checks = Checks::default();
    let (mut has_routes, mut has_tools) = (false, false);
    for config in configs {
        let (pool, ready) = match load(&config, &mut files).await {
            Ok(started) => started,
            Err(cause) => {
                let message = format!("cannot load the toolset `{}`: {cause}", config.name);
                problems.error(
                    &config.place,
                    message,
                    format!(
                        "check `{}`, and that what it needs is installed",
                        config.named_files().join(" ")
                    ),
                );
                all_started = false;
                continue;
            }
        };
        let place = config.place;
        let mut api = ToolsetApi::new(&config.name);
        for mut declared in ready.tools {
            let route = declared.route.take();
            (has_routes, has_tools) = (has_routes || route.is_some(), has_tools || route.is_none());
            let mut tool = described(declared, |declared| {
                route.iter().for_each(|route| api.add(route, &declared.spec, &place, problems));
                CodedTool { declared, pool: pool.clone() }
            });
            if route.is_some() {
                tool = tool.at_third_party(&config.name);
            }
            additions.tools.push((tool, place.clone()));
        }
        api.serve(additions, &place, problems);
        for name in ready.checks {
            if checks.0.insert(name.clone(), pool.clone()).is_some() {
                problems.error(
                    &place,
                    format!("there is already a check `{name}`"),
                    "choose another name",
                );
            }
        }
    }
    additions.hides_generic_writes = additions.has_toolsets && (has_tools || !has_routes);
    additions.grader = Some(Arc::new(checks));
    all_started.then_some(files)
}

async fn load(config: &ToolsetConfig, files: &mut Sources) -> Result<(Arc<Pool>, Ready), String> {
    let (first, ready) = Worker::start(config).await?;
    let sources = Sources::read(config, &ready.files, !ready.checks.is_empty());
    files.add(&sources);
    Ok((Pool::new(Spawner::new(config.clone(), None, sources, first).await?), ready))
}

/// Adds the idempotency key to a write's schema.
pub(crate) fn described<B: Backend + 'static>(
    DeclaredTool { name, description, mut input_schema, writes, side_effects, .. }: DeclaredTool,
    backend: impl FnOnce(Arc<Declared>) -> B,
) -> Tool {
    let takes_key = input_schema
        .get("properties")
        .is_some_and(|properties| properties.get(IDEMPOTENCY_KEY).is_some());
    if let Value::Object(properties) = input_schema.entry("properties").or_insert(json!({}))
        && writes
        && !takes_key
    {
        let description = "Optional. If a call times out, send it again with the same key, and it is done only once.";
        properties
            .insert(IDEMPOTENCY_KEY.into(), json!({"type": "string", "description": description}));
    }
    let params = schema::params(&input_schema);
    let effect = match (writes, side_effects) {
        (true, _) => ToolEffect::Overwrites,
        (false, true) => ToolEffect::Adds,
        (false, false) => ToolEffect::Reads,
    };
    let annotations = Some(effect.annotations());
    let spec = ToolSpec { name, description, input_schema, annotations };
    let declared = Arc::new(Declared { spec, writes, side_effects, takes_key });
    let ToolSpec { name, description, .. } = &declared.spec;
    Tool::new(name, description, params, backend(declared.clone())).with_effect(effect)
}
