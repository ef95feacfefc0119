//! A refusal as an HTTP response.

use asof_trace::{Code, Refusal};
use axum::{
    Json,
    extract::rejection::BytesRejection,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};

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

impl IntoResponse for HttpRefusal {
    fn into_response(self) -> Response {
        let mut response = (status_of(self.0.code), Json(self.0.body())).into_response();
        if self.0.code == Code::Unauthorized {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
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
