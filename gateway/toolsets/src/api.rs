//! A toolset's routes as an HTTP API: which call a request is, and which response its reply.

use std::sync::Arc;

use asof_data::{Lazy, did_you_mean, text};
use asof_gateway::{
    Access, Additions, ApiAddress, Arguments, Backend, CallContext, HttpRequest, HttpResponse,
    IDEMPOTENCY_KEY, Reply, Request, RestApi, Tool, ToolEffect, ToolSpec,
    route::{Route, decoded},
    status_of,
};
use asof_sim_services::{
    ParamType, Params,
    source::{Place, Problems},
};
use asof_trace::Code;
use serde_json::{Map, Value, json};

use crate::schema;

/// One toolset's routes, at `http/NAME`.
pub(crate) struct ToolsetApi {
    name: String,
    address: ApiAddress,
    routes: Vec<RoutedTool>,
}

struct RoutedTool {
    route: Route,
    name: String,
    params: Params,
}

impl ToolsetApi {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), address: ApiAddress::of(name), routes: Vec::new() }
    }

    pub(crate) fn add(
        &mut self,
        written: &str,
        tool: &ToolSpec,
        place: &Place,
        problems: &Problems,
    ) {
        match self.routed(written, tool) {
            Ok(routed) => self.routes.push(routed),
            Err((cause, hint)) => {
                let message =
                    format!("`{written}` cannot be the route of `{}`: {cause}", tool.name);
                problems.error(place, message, hint);
            }
        }
    }

    fn routed(&self, written: &str, tool: &ToolSpec) -> Result<RoutedTool, (String, String)> {
        let route = Route::parse(written)
            .map_err(|cause| (cause.into(), "write it like `GET /orders/{id}`".into()))?;
        let params = Params(schema::params(&tool.input_schema));
        if let Some(name) = route.parameters().find(|name| params.get(name).is_none()) {
            return Err((
                format!("it has no argument `{name}`"),
                did_you_mean(name, params.names()),
            ));
        }
        if let Some(other) = self.routes.iter().find(|other| other.route.is_like(&route)) {
            let hint = "give each function another method or path".into();
            return Err((format!("`{}` has that route already", other.name), hint));
        }
        Ok(RoutedTool { route, name: tool.name.clone(), params })
    }

    /// Adds the API, if it has any route.
    pub(crate) fn serve(self, additions: &mut Additions, place: &Place, problems: &Problems) {
        if self.routes.is_empty() {
            return;
        }
        let name = &self.name;
        let is_taken = (additions.apis.iter())
            .any(|other| other.name() == name || other.variable() == self.variable());
        if let Err(hint) = ApiAddress::check_name(name) {
            problems.error(
                place,
                format!("`{name}` cannot be the name of a toolset with routes"),
                hint,
            );
        } else if is_taken {
            problems.error(
                place,
                format!("there is already an HTTP API `{name}`"),
                "choose another name",
            );
        } else {
            let tool = Tool::external(&self.unknown_route(), UnknownRoute).at_third_party(name);
            additions.tools.push((tool.with_effect(ToolEffect::Reads), place.clone()));
            additions.apis.push(Arc::new(self));
        }
    }

    /// No function can have this name.
    fn unknown_route(&self) -> String {
        format!("{}.unknown_route", self.name)
    }
}

impl RestApi for ToolsetApi {
    fn name(&self) -> &str {
        &self.name
    }

    fn base(&self) -> &str {
        &self.address.base
    }

    fn variable(&self) -> Option<&str> {
        Some(&self.address.variable)
    }

    fn to_call(&self, request: &HttpRequest) -> (String, Arguments) {
        let HttpRequest { method, path, headers, body, .. } = request;
        // curl and urllib call any body a form, unless they are told otherwise.
        let is_json = body.as_ref().is_some_and(|body| body.trim_ascii_start().starts_with(b"{"));
        let is_form = headers.get("content-type").is_none_or(|kind| {
            kind.as_bytes().to_ascii_lowercase().starts_with(b"application/x-www-form-urlencoded")
        });
        let mut arguments = request.arguments(is_form && !is_json);
        let fitting =
            self.routes.iter().filter_map(|one| Some((one, one.route.fit(method.as_str(), path)?)));
        let Some((tool, of_path)) = fitting.max_by_key(|(one, _)| one.route.specificity()) else {
            let sent = match arguments {
                Arguments::Json(sent) => sent,
                Arguments::Malformed { text, .. } => text.into(),
                Arguments::TooLarge => Value::Null,
            };
            let asked =
                json!({"request": format!("{method} {}", decoded(path)), "arguments": sent});
            return (self.unknown_route(), Arguments::Json(asked));
        };
        if let Arguments::Json(Value::Object(fields)) = &mut arguments {
            fields.extend(of_path);
            // Clients send a key with every POST, also with one that only reads.
            if let (Some(key), Some(_)) =
                (headers.get("idempotency-key"), tool.params.get(IDEMPOTENCY_KEY))
            {
                fields
                    .insert(IDEMPOTENCY_KEY.into(), String::from_utf8_lossy(key.as_bytes()).into());
            }
            for (name, value) in fields {
                tool.params.get(name).into_iter().for_each(|param| read_flags(&param.kind, value));
            }
        }
        (tool.name.clone(), arguments)
    }

    fn to_response(&self, _: &HttpRequest, _: &str, reply: Reply<Lazy<Value>>) -> HttpResponse {
        match reply {
            // The default status is 200.
            Ok(value) => HttpResponse::json(Default::default(), value.json().to_owned()),
            Err(refusal) => HttpResponse::json(status_of(refusal.code), refusal.body().to_string()),
        }
    }
}

/// A path, a query and a form have only text. The call path converts it to every type but this one.
fn read_flags(kind: &ParamType, value: &mut Value) {
    match (kind, value) {
        (ParamType::List(item), Value::Array(items)) => {
            items.iter_mut().for_each(|one| read_flags(item, one));
        }
        (ParamType::List(item), one @ Value::String(_)) if **item == ParamType::Boolean => {
            read_flags(item, one);
            if one.is_boolean() {
                *one = json!([one.take()]);
            }
        }
        (ParamType::Boolean, value) => match value.as_str().map(str::to_ascii_lowercase).as_deref()
        {
            Some("true" | "1") => *value = true.into(),
            Some("false" | "0") => *value = false.into(),
            _ => {}
        },
        _ => {}
    }
}

/// The backend of the requests that fit no route.
struct UnknownRoute;

impl Backend for UnknownRoute {
    fn parse(&self, arguments: Map<String, Value>, _: &CallContext<'_>) -> Result<Request, String> {
        let asked = arguments.get("request").and_then(Value::as_str).unwrap_or_default();
        let refusal =
            Code::UnknownTool.because(format!("there is no route `{}`", text::clip(asked, 500)));
        Ok(Request::new(None, Access::default(), |_, _| Err(refusal)))
    }
}
