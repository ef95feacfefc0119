//! What an agent is told. Its mistakes are replies like any other.

use asof_sim_services::Lazy;
use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub type Reply = Result<Value, Refusal>;
/// A reply on its way out. It is written as JSON once, for both the trace and the agent.
pub(crate) type Served = Result<Lazy<Value>, Refusal>;

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidArguments,
    Unauthorized,
    Forbidden,
    NotFound,
    UnknownTool,
    RunFinished,
    Conflict,
    TooLarge,
    BudgetExhausted,
    RateLimited,
    Internal,
    Unavailable,
    Timeout,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into() }
    }

    fn status(self) -> StatusCode {
        match self {
            Self::InvalidArguments => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound | Self::UnknownTool => StatusCode::NOT_FOUND,
            Self::RunFinished | Self::Conflict => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::BudgetExhausted | Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::Timeout => StatusCode::GATEWAY_TIMEOUT,
        }
    }
}

impl Refusal {
    pub(crate) fn finished() -> Self {
        Code::RunFinished.because("this run has ended")
    }

    pub fn body(&self) -> Value {
        json!({"error": self})
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.code.status(), Json(self.body())).into_response();
        if self.code == Code::Unauthorized {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
