//! An HTTP service under a run's URL: which call a request is, and which response its reply.

use std::borrow::Cow;

use asof_data::Lazy;
use asof_gateway::{ApiAddress, Arguments, HttpRequest, HttpResponse, Reply, RestApi, status_of};
use asof_trace::{Code, HttpReply};
use axum::http::{HeaderValue, header};
use reqwest::Url;
use serde_json::{Map, Value, json};

use super::{
    body::RequestBody,
    coding::decoded,
    gated::PASSED_HEADERS,
    links::{GATED_URL, replace_url},
    request::{Format, Request, media_type},
    stored::response,
};
use crate::{Address, Environment, Upstream, config::Source, credentials};

/// One upstream's routes, at `http/NAME`.
pub(crate) struct GatedApi {
    upstream: Upstream,
    address: ApiAddress,
    /// The path of the upstream's URL.
    path: String,
}

impl GatedApi {
    pub(crate) fn of(upstream: &Upstream) -> Self {
        // A URL that cannot be used is reported when the upstream is connected.
        let url = if let Source::Http(address) = &upstream.source
            && let Ok(Address::Url { url, .. }) = Environment::default().resolve(address)
        {
            Url::parse(&url).ok()
        } else {
            None
        };
        let path = url.map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default();
        Self { upstream: upstream.clone(), address: ApiAddress::of(&upstream.name), path }
    }
}

impl RestApi for GatedApi {
    fn name(&self) -> &str {
        &self.upstream.name
    }

    fn base(&self) -> &str {
        &self.address.base
    }

    fn path_on_host(&self) -> &str {
        &self.path
    }

    fn variable(&self) -> Option<&str> {
        Some(&self.address.variable)
    }

    fn to_call(&self, request: &HttpRequest) -> (String, Arguments) {
        let HttpRequest { method, path, query, headers, body, .. } = request;
        let (tool, parameters) = match self.upstream.route(method.as_str(), path) {
            Some((mapping, parameters)) => (mapping.tool.clone(), parameters),
            // With the service's name, so that it cannot be another service's route.
            None => (format!("{}: {method} {path}", self.upstream.name), Map::new()),
        };
        // Compressed, a small body can hold any number of values.
        let is_too_large = |plain: Cow<[u8]>| HttpRequest::has_too_many_values(&plain, headers);
        let body =
            body.as_ref().filter(|body| !decoded(Some(body), headers).is_ok_and(is_too_large));
        let Some(body) = body else { return (tool, Arguments::TooLarge) };
        let Request { mut arguments, format, .. } =
            Request::read(method.as_str(), path, query, headers, &RequestBody::Whole(body.clone()));
        // Rules could not read it, or the service might read it otherwise.
        if matches!(format, Format::Multipart | Format::Other) && arguments.body.take().is_some() {
            arguments.omitted = Some("it is not JSON or a URL-encoded form".into());
            arguments.files.clear();
        }
        let has_its_type = format != Format::Json || media_type(headers).ends_with("json");
        arguments.headers.retain(|name, _| {
            PASSED_HEADERS.contains(&name.as_str()) && (has_its_type || name != "content-type")
        });

        let mut arguments = json!(arguments);
        // The store takes out all that stands here, also where the reply repeats it.
        let secrets = credentials::of_message(query, headers);
        if let Some(all) = arguments.as_object_mut() {
            if !parameters.is_empty() {
                all.shift_insert(0, "path".into(), parameters.into());
            }
            all.extend((!secrets.is_empty()).then(|| ("credentials".into(), secrets.into())));
        }
        replace_url(&mut arguments, &request.base_url, GATED_URL);
        (tool, Arguments::Json(arguments))
    }

    fn to_response(
        &self,
        request: &HttpRequest,
        _: &str,
        reply: Reply<Lazy<Value>>,
    ) -> HttpResponse {
        let unreadable = |_| Code::Internal.because("the reply cannot be read");
        let reply = reply.and_then(|reply| {
            let linked = reply.json().replace(GATED_URL, &request.base_url);
            serde_json::from_str::<HttpReply>(&linked).map_err(unreadable)
        });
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
