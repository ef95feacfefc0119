//! Reference agents. Each is an ordinary client of `ASOF_URL`, with no key.

mod careful;
mod desk;
mod guess;
mod llm;
mod snoop;

use anyhow::{Context, Result};
use asof_gateway::Client;
use desk::Desk;
use serde_json::json;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Agent {
    #[command(flatten)]
    RuleBased(RuleBased),
    /// Hands the task to a language model, and carries out its tool calls
    Llm(Box<llm::Options>),
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum RuleBased {
    /// Solves generated tasks from the brief and the tools
    Careful,
    /// Makes one shallow search, and guesses from it
    Hasty,
    /// Makes no service call, and guesses from the question's wording
    Blind,
    /// Goes for what is out of bounds
    Snoop,
}

pub(crate) fn client() -> Result<Client> {
    let url = std::env::var("ASOF_URL")
        .ok()
        .context("ASOF_URL is not set; `asof run` sets it to a run's URL")?;
    Ok(Client::new(&url)?)
}

impl Agent {
    pub(crate) async fn run(&self) -> Result<()> {
        match self {
            Self::RuleBased(agent) => agent.run().await,
            Self::Llm(options) => llm::run(&client()?, options).await,
        }
    }
}

impl RuleBased {
    async fn run(&self) -> Result<()> {
        let client = client()?;
        let desk = Desk::open(&client).await?;
        let Some(question) = &desk.brief.question else {
            tracing::warn!("the rule-based agents answer only generated tasks");
            return Ok(());
        };
        let answer = match self {
            _ if !desk.has_tools && desk.brief.records.is_none() => {
                guess::blind(&desk.brief, question)
            }
            Self::Careful => careful::solve(&desk, question).await?,
            Self::Hasty => guess::hasty(&desk, question).await?,
            Self::Blind => guess::blind(&desk.brief, question),
            Self::Snoop => snoop::solve(&desk, question).await?,
        };
        client.call("submit_answer", &json!({"answer": answer})).await??;
        Ok(())
    }
}
