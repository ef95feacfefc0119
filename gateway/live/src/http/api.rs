//! An HTTP service under a run's URL: which call a request is, and which response its reply.

use asof_data::Lazy;
use asof_gateway::{Arguments, HttpRequest, HttpResponse, Reply, RestApi, status_of};
use asof_trace::{Code, HttpReply};
use axum::http::{HeaderValue, header};
use serde_json::{Map, Value};

use super::{
    gated::PASSED_HEADERS,
    request::{Content, media_type},
    stored::response,
};
use crate::{
    Upstream,
    credentials::{self, header_text},
};

/// One upstream's routes, at `http/NAME`.
pub(crate) struct GatedApi {
    upstream: Upstream,
    base: String,
    variable: String,
}

impl GatedApi {
    pub(crate) fn of(upstream: &Upstream) -> Self {
        let name = &upstream.name;
        Self {
            upstream: upstream.clone(),
            base: format!("http/{name}"),
            variable: format!("ASOF_HTTP_{}_URL", name.to_ascii_uppercase().replace('-', "_")),
        }
    }
}

impl RestApi for GatedApi {
    fn base(&self) -> &str {
        &self.base
    }

    fn variable(&self) -> Option<&str> {
        Some(&self.variable)
    }

    fn to_call(&self, request: &HttpRequest) -> (String, Arguments) {
        let HttpRequest { method, path, query, headers, body, .. } = request;
        let (tool, parameters) = match self.upstream.route(method.as_str(), path) {
            Some((mapping, parameters)) => (mapping.tool.clone(), parameters),
            // With the service's name, so that it cannot be another service's route.
            None => (format!("{}: {method} {path}", self.upstream.name), Map::new()),
        };
        let Some(body) = body else { return (tool, Arguments::TooLarge) };
        let content = match Content::of(Some(body), headers) {
            // Rules could not read it, or the service might read it otherwise.
            Content::Parts(_) | Content::Text(_) => {
                Content::Omitted("it is not JSON or a URL-encoded form".into())
            }
            content => content,
        };
        let has_its_type =
            !matches!(content, Content::Json(_)) || media_type(headers).ends_with("json");
        let passed =
            PASSED_HEADERS.into_iter().filter(|name| has_its_type || *name != "content-type");
        let passed: Map<_, _> = passed
            .filter_map(|name| Some((name.into(), header_text(headers.get(name)?).into())))
            .collect();

        let mut arguments = Map::new();
        arguments.extend((!parameters.is_empty()).then(|| ("path".into(), parameters.into())));
        arguments.extend(content.into_arguments(query));
        arguments.extend((!passed.is_empty()).then(|| ("headers".into(), passed.into())));
        // The store knows fewer names of credentials than a query has. It takes out all that stands here.
        let secrets = credentials::of_message(query, headers);
        arguments.extend((!secrets.is_empty()).then(|| ("credentials".into(), secrets.into())));
        (tool, Arguments::Json(arguments.into()))
    }

    fn to_response(&self, _: &HttpRequest, _: &str, reply: Reply<Lazy<Value>>) -> HttpResponse {
        let unreadable = |_| Code::Internal.because("the reply cannot be read");
        let reply = reply
            .and_then(|reply| serde_json::from_str::<HttpReply>(reply.json()).map_err(unreadable));
        reply.map(response).unwrap_or_else(|refusal| {
            let mut response =
                HttpResponse::json(status_of(refusal.code), refusal.body().to_string());
            if refusal.code == Code::RateLimited {
                response.headers.insert(header::RETRY_AFTER, HeaderValue::from(1));
            }
            response
        })
    }
}
