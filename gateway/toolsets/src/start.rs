//! Starts each toolset's first worker, and turns what it declares into tools and checks.

use std::sync::Arc;

use asof_gateway::{Additions, Backend, Tool, ToolEffect, ToolSpec};
use asof_sim_services::source::Problems;
use serde_json::{Value, json};

use crate::{
    Sources, ToolsetConfig,
    check::CodedCheck,
    pool::Pool,
    protocol::{DeclaredTool, Ready},
    schema,
    spawner::Spawner,
    tool::{CodedTool, IDEMPOTENCY_KEY},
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
        additions
            .tools
            .extend(ready.tools.into_iter().map(|declared| (tool(declared, &pool), place.clone())));
        for name in ready.checks {
            let check = Arc::new(CodedCheck { pool: pool.clone(), name: name.clone() });
            if additions.checks.insert(name.clone(), check).is_some() {
                problems.error(
                    &place,
                    format!("there is already a check `{name}`"),
                    "choose another name",
                );
            }
        }
    }
    all_started.then_some(files)
}

async fn load(config: &ToolsetConfig, files: &mut Sources) -> Result<(Arc<Pool>, Ready), String> {
    let (first, ready) = Worker::start(config).await?;
    let sources = Sources::read(config, &ready.files, !ready.checks.is_empty());
    files.add(&sources);
    Ok((Pool::new(Spawner::new(config.clone(), None, sources, first).await?), ready))
}

fn tool(declared: DeclaredTool, pool: &Arc<Pool>) -> Tool {
    let writes = declared.writes;
    described(declared, |spec, takes_key| CodedTool { pool: pool.clone(), spec, writes, takes_key })
}

/// Adds the idempotency key to a write's schema. `backend` is told whether the code declares one itself.
pub(crate) fn described<B: Backend + 'static>(
    DeclaredTool { name, description, mut input_schema, writes, side_effects }: DeclaredTool,
    backend: impl FnOnce(Arc<ToolSpec>, bool) -> B,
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
    let spec = Arc::new(ToolSpec { name, description, input_schema, annotations });
    Tool::new(&spec.name, &spec.description, params, backend(spec.clone(), takes_key))
        .with_effect(effect)
}
