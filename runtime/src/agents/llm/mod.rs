//! An agent that hands its task to a language model, and carries out the model's tool calls.
//!
//! The exit status says whose failure it was. A model that gives no answer ends in `Ok`, and the
//! run fails; a provider that gives no reply ends in `Err`, and the run is an `error`.

mod anthropic;
mod dialect;
mod endpoint;
mod key;
mod names;
mod openai;
mod options;
mod patience;
mod rejection;
mod responses;
mod tokens;

use anyhow::{Context, bail, ensure};
use asof_gateway::{Client, ClientError, Code};
pub(crate) use options::Options;

use self::{
    anthropic::Anthropic,
    dialect::{Call, Dialect, SUBMIT, Step, Stop, Turn},
    endpoint::{Endpoint, Outcome},
    names::Names,
    openai::OpenAi,
    options::Provider,
    patience::Patience,
    responses::Responses,
};

const SYSTEM: &str = "You work for the person named in the brief, with that person's access. The \
    brief is JSON: `prompt` is your task, and `instructions` say how it is judged. Act only through \
    the tools; nobody reads or answers your text. Finish by calling submit_answer with an `answer` \
    that fits the brief's `answer_schema`.";
const NUDGE: &str = "That reply called no tool. Call a tool, or submit_answer if you are done.";
const CUT_OFF: &str = "That reply was cut off at the output limit. Be brief, and call a tool.";
const GARBLED: &str = "Your last reply could not be read as a tool call. Try again.";
const LAST_STEP: &str = "You have no steps left. Call submit_answer now, with your best answer.";

/// After this many replies in a row without a call, more nudging only costs tokens.
const MOST_IDLE: u32 = 3;
/// A forced answer that breaks the schema may be corrected, like any other.
const LAST_TRIES: u32 = 3;

pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    ensure!(!options.model.is_empty(), "no model is named: give --model, or set ASOF_LLM_MODEL");
    let patience = Patience::start(options)?;
    match options.provider {
        Provider::Openai => work::<OpenAi>(client, options, patience).await,
        Provider::OpenaiResponses => work::<Responses>(client, options, patience).await,
        Provider::Anthropic => work::<Anthropic>(client, options, patience).await,
    }
}

async fn work<D: Dialect>(
    client: &Client,
    options: &Options,
    patience: Patience,
) -> anyhow::Result<()> {
    let endpoint = Endpoint::new::<D>(options, patience)?;
    let (brief, mut tools) = tokio::try_join!(client.brief(), client.tools())?;
    let names = Names::fit(&mut tools);
    let mut dialect = D::new(options, SYSTEM, &tools);
    dialect.say(&brief.to_string());
    let mut conversation =
        Conversation { client, options, endpoint, dialect, names, has_begun: false };

    let mut idle = 0;
    for _ in 1..options.max_steps {
        match conversation.step(Step::Free).await? {
            Progress::Over => return Ok(()),
            Progress::Idle { .. } if idle + 1 == MOST_IDLE => break,
            Progress::Idle { nudge } => {
                idle += 1;
                conversation.dialect.say(nudge);
            }
            Progress::Called | Progress::AnswerRefused => idle = 0,
        }
    }
    conversation.dialect.say(LAST_STEP);
    for _ in 0..LAST_TRIES {
        match conversation.step(Step::Last).await? {
            Progress::Over => return Ok(()),
            Progress::AnswerRefused => {}
            Progress::Idle { .. } | Progress::Called => break,
        }
    }
    eprintln!("no answer: the model gave none that was accepted, even when told to");
    Ok(())
}

enum Progress {
    Called,
    AnswerRefused,
    Idle { nudge: &'static str },
    Over,
}

struct Conversation<'a, D> {
    client: &'a Client,
    options: &'a Options,
    endpoint: Endpoint,
    dialect: D,
    names: Names,
    has_begun: bool,
}

impl<D: Dialect> Conversation<'_, D> {
    async fn step(&mut self, step: Step) -> anyhow::Result<Progress> {
        let has_begun = std::mem::replace(&mut self.has_begun, true);
        let Turn { mut calls, stop, tokens } =
            match self.endpoint.ask(&mut self.dialect, step).await? {
                Outcome::Turn(turn) => turn,
                Outcome::Garbled(cause) => {
                    eprintln!("the server could not read the model's output: {cause}");
                    return Ok(Progress::Idle { nudge: GARBLED });
                }
                Outcome::Overflow(cause) if !has_begun => {
                    bail!("the brief and the output limit do not fit the model: {cause}")
                }
                Outcome::Overflow(cause) => {
                    eprintln!("no answer: the model's context window is full: {cause}");
                    return Ok(Progress::Over);
                }
            };
        if let Some(tokens) = tokens {
            match self.client.report(&tokens.usage(&self.options.prices)).await {
                Err(ClientError::Refused(refusal)) if refusal.code == Code::RunFinished => {}
                reported => reported.context("cannot report usage")?,
            }
        }
        match (stop, calls.last_mut()) {
            (Stop::Final(reason), _) => {
                eprintln!("no answer: {reason}");
                return Ok(Progress::Over);
            }
            (Stop::Void, _) => return Ok(Progress::Idle { nudge: GARBLED }),
            (Stop::Complete, None) => return Ok(Progress::Idle { nudge: NUDGE }),
            (Stop::InText | Stop::InCall, None) => return Ok(Progress::Idle { nudge: CUT_OFF }),
            (Stop::InCall, Some(last)) => last.mark_cut_off(),
            (Stop::Complete | Stop::InText, Some(_)) => {}
        }
        self.carry_out(&calls).await
    }

    /// One at a time, so that the trace keeps the model's order and a run can be repeated.
    async fn carry_out(&mut self, calls: &[Call]) -> anyhow::Result<Progress> {
        for call in calls {
            let tool = self.names.at_gateway(&call.tool);
            let reply = self.client.call_with_text(tool, call.arguments.clone()).await?;
            match &reply {
                Ok(reply) if reply["accepted"] == true && self.has_answered(tool).await => {
                    return Ok(Progress::Over);
                }
                Err(refusal) if refusal.code == Code::RunFinished => return Ok(Progress::Over),
                Err(refusal) if refusal.code == Code::Internal => bail!("{refusal}"),
                _ => self.dialect.reply(call, &reply),
            }
        }
        let answered = calls.iter().any(|call| call.tool == SUBMIT);
        Ok(if answered { Progress::AnswerRefused } else { Progress::Called })
    }

    /// A world may give submit_answer another name, and a live write is `accepted` too.
    async fn has_answered(&self, tool: &str) -> bool {
        tool == SUBMIT
            || matches!(
                self.client.tools().await,
                Err(ClientError::Refused(refusal)) if refusal.code == Code::RunFinished
            )
    }
}
