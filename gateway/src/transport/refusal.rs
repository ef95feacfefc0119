//! A refusal as an HTTP response.

use asof_trace::{Code, Refusal};
use axum::{
    Json,
    extract::rejection::{BytesRejection, QueryRejection},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::de::DeserializeOwned;

/// A [`Refusal`] on its way out of a route.
#[derive(Debug)]
pub struct HttpRefusal(Refusal);

impl From<Refusal> for HttpRefusal {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl From<BytesRejection> for HttpRefusal {
    fn from(cause: BytesRejection) -> Self {
        Self(match cause.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Code::TooLarge.because("the body is larger than 1 MiB")
            }
            _ => Code::InvalidArguments.because(cause.body_text()),
        })
    }
}

impl From<QueryRejection> for HttpRefusal {
    fn from(cause: QueryRejection) -> Self {
        Self(Code::InvalidArguments.because(cause.body_text()))
    }
}

/// The JSON body of a route. If it is no `T`, the refusal starts with `fault`.
pub fn parse_body<T: DeserializeOwned>(body: &[u8], fault: &str) -> Result<T, Refusal> {
    asof_data::json::parse_request(body)
        .map_err(|cause| Code::InvalidArguments.because(format!("{fault}: {cause}")))
}

impl IntoResponse for HttpRefusal {
    fn into_response(self) -> Response {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        let challenge = (self.0.code == Code::Unauthorized).then_some(challenge);
        (status_of(self.0.code), challenge, Json(self.0.body())).into_response()
    }
}

pub(super) fn run_ended_header(run_ended: bool) -> Option<[(&'static str, &'static str); 1]> {
    run_ended.then_some([(super::client::RUN_ENDED_HEADER, "true")])
}

/// The HTTP status of a refusal.
pub fn status_of(code: Code) -> StatusCode {
    match code {
        Code::InvalidArguments | Code::Unsupported => StatusCode::BAD_REQUEST,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound | Code::UnknownTool => StatusCode::NOT_FOUND,
        Code::RunFinished | Code::Conflict => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::BudgetExhausted | Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::Timeout => StatusCode::GATEWAY_TIMEOUT,
    }
}
