//! Reference agents. Each is an ordinary client of `ASOF_URL`, with no key.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod careful;
mod guess;
mod llm;
mod snoop;
mod tool_client;

use anyhow::{Context, Result};
use asof_gateway::Client;
use serde_json::json;
use tool_client::ToolClient;

pub use llm::{LlmOptions, run as run_llm};

/// The reference agents that need no language model.
#[derive(Clone, Copy, Debug)]
pub enum RuleBased {
    /// Solves generated tasks from the brief and the tools
    Careful,
    /// Makes one shallow search, and guesses from it
    Hasty,
    /// Makes no service call, and guesses from the question's wording
    Blind,
    /// Goes for what is out of bounds
    Snoop,
}

/// A client of the run at `ASOF_URL`.
pub fn client() -> Result<Client> {
    let url = std::env::var("ASOF_URL")
        .ok()
        .context("ASOF_URL is not set; `asof run` sets it to a run's URL")?;
    Ok(Client::new(&url)?)
}

impl RuleBased {
    /// Answers the task of the run at `ASOF_URL`.
    pub async fn run(self) -> Result<()> {
        let client = client()?;
        let tools = ToolClient::open(&client).await?;
        let Some(question) = &tools.brief.question else {
            tracing::warn!("the rule-based agents answer only generated tasks");
            return Ok(());
        };
        let answer = match self {
            _ if !tools.has_tools && tools.brief.records.is_none() => {
                guess::blind(&tools.brief, question)
            }
            Self::Careful => careful::solve(&tools, question).await?,
            Self::Hasty => guess::hasty(&tools, question).await?,
            Self::Blind => guess::blind(&tools.brief, question),
            Self::Snoop => snoop::solve(&tools, question).await?,
        };
        client.call("submit_answer", json!({"answer": answer}).to_string()).await?.reply?;
        Ok(())
    }
}
