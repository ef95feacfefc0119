//! A role's `where` and `hide`, on a small customer database.

mod fields;
mod loading;
mod rows;
mod tasks;
mod twins;

use asof_tests::{Expect, Value, World, json};

const AS_OF: &str = "2026-03-20T00:00:00Z";

const CONFIG: &str = r#"
actors:
  eva: {role: support, attributes: {region: eu}}
  uma: {role: support, attributes: {region: [us, ca]}}
  max: manager
roles:
  support:
    subsystems: [customers, notes]
    write: [customers, notes]
    where: {customers: {region: "{actor.region}"}}
    hide: {customers: [risk_score, name]}
  manager: {subsystems: [customers, notes], write: [customers, notes]}
subsystems:
  customers: {service: customers.yaml}
"#;

const SERVICE: &str = r#"
version: version
fields:
  region: {type: string}
  name: {type: string}
  plan: {type: string}
  risk_score: {type: number, default: 50}
verbs:
  upgrade: {action: update, require: {risk_score: {$lt: 60}}, set: {plan: gold}, event: upgraded}
  rate: {action: update, args: {score: {type: number}}, set: {risk_score: "{score}"}}
  move: {action: update, args: {region: {type: string}}, set: {region: "{region}"}, event: moved}
"#;

const CODE: &str = r#"
from typing import Any
from asof.tools import Context, read, write

@read
def get(ctx: Context, id: str, system: bool = False) -> dict:
    """Fetch."""
    return (ctx.system if system else ctx).fetch(id)

@read
def find(ctx: Context, fields: dict[str, Any]) -> list:
    """Find."""
    return ctx.find("customers", **fields)

@read
def look(ctx: Context, query: str) -> list:
    """Search."""
    return ctx.search(query)

@write
def put(ctx: Context, id: str, fields: dict[str, Any], system: bool = False) -> dict:
    """Update, and read back."""
    (ctx.system if system else ctx).update(id, fields)
    return ctx.fetch(id)

@write
def add(ctx: Context, fields: dict[str, Any]) -> dict:
    """Create, and read back."""
    return ctx.fetch(ctx.create("customers", fields))
"#;

const TOOLSET: &str = "
toolsets: {crm: {python: crm.py}}
tools: [get, find, look, put, add, fetch_artifact, search_artifacts, create_artifact, update_artifact,
  delete_artifact, customers_upgrade, customers_rate, customers_move, get_operation, wait]
";

/// `more` is added to its `config.yaml`.
fn world(more: &str) -> World {
    let customer = |id: &str, mut fields: Value| {
        (fields["id"], fields["subsystem"]) = (json!(id), json!("customers"));
        fields["timestamp"] = json!("2026-03-01T00:00:00Z");
        fields
    };
    let revision = |day: u8, set: Value| json!({"timestamp": format!("2026-03-{day:02}T00:00:00Z"), "set": set});
    let revisions = [
        revision(2, json!({"plan": "silver"})),
        revision(3, json!({"plan": "silver", "risk_score": "watchlist 87"})),
    ];
    let scored = json!({"id": "e-1", "type": "scored", "timestamp": "2026-03-03T00:00:00Z", "actors": ["max"],
        "artifact_ids": {"customers": "C-1"}, "facts": {"Risk Score": "watchlist 87", "model": "quarterly"}});
    World::new(&format!("{CONFIG}{more}\n"))
        .file("customers.yaml", SERVICE)
        .file("crm.py", CODE)
        .artifacts([
            customer("C-1", json!({"region": "EU", "name": "Ada Quill", "risk_score": 10, "secrets": ["watchlist 87", "silver"], "revisions": revisions})),
            customer("C-2", json!({"region": "us", "plan": "platinum", "secrets": ["platinum"]})),
            customer("C-3", json!({"plan": "basic"})),
            customer("C-4", json!({"region": "eu", "revisions": [revision(10, json!({"region": "ca"}))]})),
            customer("C-5", json!({"region": ["eu", "us"]})),
        ])
        .events([scored])
}

/// A `tasks.yaml` of one task of Eva's, `t`. `more` gives it further keys.
fn task(more: &str) -> String {
    format!(
        "- {{id: t, actor: eva, as_of: {AS_OF}, prompt: Help., answer: {{done: true}}, {more}}}"
    )
}

fn update(id: &str, fields: &Value) -> Value {
    json!({"artifact_id": id, "fields": fields})
}

/// The kinds of a result's findings.
fn findings(result: &Value) -> Vec<&str> {
    result["findings"].each("kind")
}
