//! The OpenAPI document. Every schema in it comes from the type that the route takes or gives.

use asof_gateway::{Health, RUN_ENDED_HEADER, ToolsReply, UsageAccepted};
use asof_sim_services::{LeakReport, template};
use asof_trace::{Brief, RefusalBody, RunResult, Usage, VERSION};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::bodies::{Abort, EntryList, NewPlay, NewRun, RunList, RunStatus, StartedRun, TaskList};
use super::{leaks::AssistantAnswer, played::Played};

type AnyObject = Map<String, Value>;

pub(super) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut api = Api {
        requests: settings
            .clone()
            .with(|settings| settings.inline_subschemas = true)
            .into_generator(),
        replies: settings.for_serialize().into_generator(),
        paths: json!({}),
    };

    api.add::<Health>("get /healthz", "health", "Whether the server is up");
    api.add::<TaskList>("get /v1/tasks", "listTasks", "List the tasks' briefs");
    api.add_with_body::<NewRun, StartedRun>("post /v1/runs", "startRun", "Start or fork a run")["parameters"] =
        json!([
            query("brief", &json!({"type": "boolean"})),
            query("tools", &json!({"enum": ["plain", "openai", "anthropic"]}))
        ]);
    api.add::<RunList>("get /v1/runs", "listRuns", "List runs, a page at a time")["parameters"] =
        json!([
            query("cursor", &json!({"type": "string"})),
            query("limit", &json!({"type": "integer"}))
        ]);
    api.add::<RunStatus>(
        "get /v1/runs/{id}",
        "getRun",
        "Get a run's result, or its state while it is open",
    );
    api.add::<RunStatus>("post /v1/runs/{id}/finish", "finishRun", "End a run, and get its result");
    api.add::<RunResult>(
        "post /v1/runs/{id}/peek",
        "peekRun",
        "Get the result that an open run would have if it were finished now",
    );
    api.add_with_body::<Abort, RunStatus>(
        "post /v1/runs/{id}/abort",
        "abortRun",
        "End a run in error, because its agent could not finish",
    )["requestBody"]["required"] = true.into();
    api.add::<EntryList>("get /v1/runs/{id}/trace", "getTrace", "Get a run's trace");
    api.add_with_body::<NewPlay, Played>(
        "post /v1/plays",
        "playTask",
        "Play a task with the config's agent, and get the result; needs --play",
    )["requestBody"]["required"] = true.into();
    let leaks = api.add_with_body::<Vec<AssistantAnswer>, LeakReport>(
        "post /v1/leaks",
        "findLeaks",
        "Find what was out of bounds in an assistant's answers",
    );
    leaks["parameters"] = json!([query("words", &json!({"type": "integer"}))]);
    api.add::<Brief>("get /r/{secret}/brief", "getBrief", "Get the run's brief");
    let tools = api.add::<ToolsReply>("get /r/{secret}/tools", "listTools", "List the run's tools");
    if let Some(parameters) = tools["parameters"].as_array_mut() {
        parameters.push(query("format", &json!({"enum": ["openai", "anthropic"]})));
    }
    let route = "post /r/{secret}/tools/{name}";
    let call = api.add_with_body::<AnyObject, AnyObject>(route, "callTool", "Call a tool");
    call["responses"]["200"]["headers"][RUN_ENDED_HEADER] =
        json!({"description": "Present if the run is over", "schema": {"const": "true"}});
    api.add_with_body::<Usage, UsageAccepted>(
        "post /r/{secret}/usage",
        "reportUsage",
        "Report tokens and cost; reports add up",
    );
    api.add_with_body::<AnyObject, AnyObject>(
        "post /r/{secret}/mcp",
        "mcp",
        "The same tools, over MCP's streamable HTTP",
    );

    let refusal = content(&json!(api.replies.subschema_for::<RefusalBody>()));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "asof", "version": VERSION.to_string()},
        "paths": api.paths,
        "components": {
            "securitySchemes": {"admin": {"type": "http", "scheme": "bearer"}},
            "responses": {"Refusal": {"description": "The request was refused", "content": refusal}},
            "schemas": api.replies.take_definitions(true),
        },
    })
}

struct Api {
    /// In a request, a field with a default is optional. In a reply it is always there.
    requests: SchemaGenerator,
    replies: SchemaGenerator,
    paths: Value,
}

impl Api {
    /// `route` is a method and a path. Returns the operation, to add to.
    fn add<Gives: JsonSchema>(&mut self, route: &str, id: &str, summary: &str) -> &mut Value {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let operation = &mut self.paths[path][method];
        *operation = json!({"operationId": id, "summary": summary});
        if path.starts_with("/v1/") {
            operation["security"] = json!([{"admin": []}]);
        }
        let in_path = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        if path.contains('{') {
            operation["parameters"] = template::placeholders(path).map(in_path).collect();
        }
        operation["responses"] = json!({
            "200": {"description": "Done", "content": content(&json!(self.replies.subschema_for::<Gives>()))},
            "default": {"$ref": "#/components/responses/Refusal"},
        });
        operation
    }

    fn add_with_body<Takes: JsonSchema, Gives: JsonSchema>(
        &mut self,
        route: &str,
        id: &str,
        summary: &str,
    ) -> &mut Value {
        let body = content(&json!(self.requests.subschema_for::<Takes>()));
        let operation = self.add::<Gives>(route, id, summary);
        operation["requestBody"] = json!({"content": body});
        operation
    }
}

fn content(schema: &Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

fn query(name: &str, schema: &Value) -> Value {
    json!({"name": name, "in": "query", "schema": schema})
}
