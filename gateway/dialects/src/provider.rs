//! The two vendors whose SDKs an application may use, and how those are told where to go.

/// Shorter keys are placeholders such as `ollama`, which a prompt or a reply may well use as words.
pub const MIN_SECRET_BYTES: usize = 12;

/// The account cannot pay until its owner acts, whatever the status says.
const NO_CREDIT_PHRASES: [&str; 8] = [
    "insufficient_quota",
    "spend_limit_reached",
    "spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "credit_balance_exhausted",
    "billing_hard_limit_reached",
    "credit balance is too low",
    "specified api usage limits",
];

/// A vendor, or any server that imitates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    OpenAi,
    Anthropic,
}

impl Provider {
    pub const ALL: [Self; 2] = [Self::OpenAi, Self::Anthropic];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    /// The first is its own SDK's. LangChain reads the other before that.
    pub fn url_variables(self) -> [&'static str; 2] {
        match self {
            Self::OpenAi => ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
            Self::Anthropic => ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"],
        }
    }

    pub fn default_url(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }
}

/// An empty variable counts as unset: CI systems pass a missing secret that way.
pub fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Whether the body of an error, in lower case, says that the account has run out.
pub fn has_no_credit(body: &str) -> bool {
    NO_CREDIT_PHRASES.iter().any(|phrase| body.contains(phrase))
}
