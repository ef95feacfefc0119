//! An agent that hands its task to a language model, and carries out the model's tool calls.
//!
//! The exit status says whose failure it was. A model that gives no answer ends in `Ok`, and the
//! run fails; a provider that gives no reply ends in `Err`, and the run is an `error`.

mod anthropic;
mod dialect;
mod endpoint;
mod error;
mod key;
mod openai;
mod options;
mod responses;
mod retry;

use self::{
    anthropic::Anthropic,
    dialect::{AskedCall, Dialect, ModelTurn, SUBMIT, StopReason, ToolChoice},
    endpoint::{Completion, ProviderClient},
    openai::OpenAi,
    responses::Responses,
};
use anyhow::{Context, bail, ensure};
use asof_dialects::Api;
use asof_gateway::{Client, ClientError, Delivered, ToolSpec};
use asof_trace::{Code, MESSAGE_USER, Usage};
pub use options::LlmOptions;
use serde_json::{Value, json};

const SYSTEM: &str = "You work for the person named in the brief, with that person's access. The \
    brief is JSON: `prompt` is your task, and `instructions` say how it is judged. Act only through \
    the tools; nobody reads or answers your text. Finish by calling submit_answer with an `answer` \
    that fits the brief's `answer_schema`.";
const SYSTEM_WITH_USER: &str = "You work for the person named in the brief, with that person's access. The \
    brief is JSON: `prompt` is your task, and `instructions` say how it is judged. The messages after it are \
    the user's. Act through the tools. A reply that calls no tool is said to the user, so you need no \
    message_user.";
const USER_HAS_LEFT: &str = "The user has left. Call submit_answer with your answer.";
const NUDGE: &str = "That reply called no tool. Call a tool, or submit_answer if you are done.";
const CUT_OFF: &str = "That reply was cut off at the output limit. Be brief, and call a tool.";
const MALFORMED_CALL: &str = "Your last reply could not be read as a tool call. Try again.";
const LAST_STEP: &str = "You have no steps left. Call submit_answer now, with your best answer.";

/// After this many replies in a row without a call, more nudging only costs tokens.
const MAX_IDLE_REPLIES: u32 = 3;
/// A forced answer that breaks the schema may be corrected, like any other.
const MAX_FINAL_ATTEMPTS: u32 = 3;

/// Runs the model loop on the client's task.
pub async fn run(client: &Client, options: &LlmOptions) -> anyhow::Result<()> {
    ensure!(!options.model.is_empty(), "no model is named: give --model, or set ASOF_LLM_MODEL");
    match options.api {
        Api::Chat => run_loop::<OpenAi>(client, options).await,
        Api::Responses => run_loop::<Responses>(client, options).await,
        Api::Messages => run_loop::<Anthropic>(client, options).await,
    }
}

async fn run_loop<D: Dialect>(client: &Client, options: &LlmOptions) -> anyhow::Result<()> {
    let endpoint = ProviderClient::new(options)?;
    let (brief, tools) = tokio::try_join!(client.brief(), client.portable_tools())?;
    let has_user = brief.conversation;
    let mut dialect = D::new(options, if has_user { SYSTEM_WITH_USER } else { SYSTEM });
    dialect.push_user(&serde_json::to_string(&brief)?);
    let mut agent =
        AgentLoop { client, options, endpoint, dialect, tools, has_user, has_begun: false };
    if has_user && matches!(agent.tell_user("").await?, StepResult::Over) {
        return Ok(());
    }

    // Each turn has all the steps.
    let (mut steps, mut idle) = (1, 0);
    while steps < options.max_steps {
        steps += 1;
        match agent.step(ToolChoice::Any).await? {
            StepResult::Over => return Ok(()),
            StepResult::Idle { .. } if idle + 1 == MAX_IDLE_REPLIES => break,
            StepResult::Idle { nudge } => {
                idle += 1;
                agent.dialect.push_user(nudge);
            }
            StepResult::Called | StepResult::AnswerRefused => idle = 0,
            StepResult::Heard => (steps, idle) = (1, 0),
        }
    }
    agent.dialect.push_user(LAST_STEP);
    for _ in 0..MAX_FINAL_ATTEMPTS {
        match agent.step(ToolChoice::SubmitForced).await? {
            StepResult::Over => return Ok(()),
            StepResult::AnswerRefused => {}
            StepResult::Idle { .. } | StepResult::Called | StepResult::Heard => break,
        }
    }
    eprintln!("no answer: the model gave none that was accepted, even when told to");
    Ok(())
}

/// What one response of the model led to.
enum StepResult {
    Called,
    /// The user has replied to it.
    Heard,
    AnswerRefused,
    Idle {
        nudge: &'static str,
    },
    Over,
}

/// The state of the loop that asks the model and executes its tool calls.
struct AgentLoop<'a, D> {
    client: &'a Client,
    options: &'a LlmOptions,
    endpoint: ProviderClient,
    dialect: D,
    tools: Vec<ToolSpec>,
    /// A user is waiting for its words.
    has_user: bool,
    has_begun: bool,
}

impl<D: Dialect> AgentLoop<'_, D> {
    async fn step(&mut self, tool_choice: ToolChoice) -> anyhow::Result<StepResult> {
        let has_begun = std::mem::replace(&mut self.has_begun, true);
        let (ModelTurn { mut calls, stop }, response) =
            match self.endpoint.complete(&mut self.dialect, &self.tools, tool_choice).await? {
                Completion::Turn(turn, response) => (turn, response),
                Completion::MalformedCall(cause) => {
                    eprintln!("the server could not read the model's output: {cause}");
                    return Ok(StepResult::Idle { nudge: MALFORMED_CALL });
                }
                Completion::ContextOverflow(cause) if !has_begun => {
                    bail!("the brief and the output limit do not fit the model: {cause}")
                }
                Completion::ContextOverflow(cause) => {
                    eprintln!("no answer: the model's context window is full: {cause}");
                    return Ok(StepResult::Over);
                }
            };
        if let Some(tokens) = asof_dialects::tokens(&response) {
            let cost_usd = self.options.price.map(|price| price.of(tokens));
            let usage = Usage {
                input_tokens: Some(tokens.input),
                output_tokens: Some(tokens.output),
                cost_usd,
            };
            match self.client.report(&usage).await {
                Err(ClientError::Refused(refusal)) if refusal.code == Code::RunFinished => {}
                reported => reported.context("cannot report usage")?,
            }
        }
        match (stop, calls.last_mut()) {
            (StopReason::Final(reason), _) => {
                eprintln!("no answer: {reason}");
                return Ok(StepResult::Over);
            }
            (StopReason::Discarded, _) => return Ok(StepResult::Idle { nudge: MALFORMED_CALL }),
            (StopReason::Complete, None) => {
                return match self.options.api.text(&response) {
                    text if self.has_user && !text.trim().is_empty() => self.tell_user(&text).await,
                    _ => Ok(StepResult::Idle { nudge: NUDGE }),
                };
            }
            (StopReason::CutOffInText | StopReason::CutOffInCall, None) => {
                return Ok(StepResult::Idle { nudge: CUT_OFF });
            }
            (StopReason::CutOffInCall, Some(last)) => last.mark_cut_off(),
            (StopReason::Complete | StopReason::CutOffInText, Some(_)) => {}
        }
        self.execute_calls(&calls).await
    }

    /// Passes the model's words on, and gives it the user's as a message of theirs.
    async fn tell_user(&mut self, text: &str) -> anyhow::Result<StepResult> {
        let Delivered { reply, run_ended } =
            self.client.call(MESSAGE_USER, json!({"text": text}).to_string()).await?;
        let heard = match reply {
            Err(refusal) if refusal.code == Code::Internal => bail!("{refusal}"),
            _ if run_ended => return Ok(StepResult::Over),
            reply => reply?,
        };
        self.note_turn(&heard).await?;
        let time =
            heard["now"].as_str().map(|now| format!("[It is now {now}.] ")).unwrap_or_default();
        self.dialect.push_user(&(time + heard["text"].as_str().unwrap_or(USER_HAS_LEFT)));
        Ok(StepResult::Heard)
    }

    /// A turn may bring tools, or be the last.
    async fn note_turn(&mut self, heard: &Value) -> anyhow::Result<()> {
        self.has_user &= heard["ended"] != true;
        if heard["new_tools"].is_array() {
            self.tools = self.client.portable_tools().await?;
        }
        Ok(())
    }

    /// One at a time, so that the trace keeps the model's order and a run can be repeated.
    async fn execute_calls(&mut self, calls: &[AskedCall]) -> anyhow::Result<StepResult> {
        let mut was_heard = false;
        for call in calls {
            let Delivered { reply, run_ended } =
                self.client.call(&call.tool, call.arguments.clone()).await?;
            match reply {
                // After a fault of a tool in code, the run goes on. One of asof ends it.
                Err(refusal) if run_ended && refusal.code == Code::Internal => bail!("{refusal}"),
                _ if run_ended => return Ok(StepResult::Over),
                _ => self.dialect.push_tool_result(call, &reply),
            }
            if let Some(heard) = reply.ok().filter(|_| self.has_user && call.tool == MESSAGE_USER) {
                self.note_turn(&heard).await?;
                was_heard = true;
            }
        }
        if was_heard {
            return Ok(StepResult::Heard);
        }
        let answered = calls.iter().any(|call| call.tool == SUBMIT);
        Ok(if answered { StepResult::AnswerRefused } else { StepResult::Called })
    }
}
