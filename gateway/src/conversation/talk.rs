//! The tool `message_user`.

use std::sync::Arc;

use asof_policies::Instant;
use asof_sim_services::{Param, ParamType};
use asof_trace::{Act, Check, Code, MESSAGE_USER, Message, Moment};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    transcript::Exchange,
    user::{Script, User},
};
use crate::{
    call::{
        backend::{Backend, Execution, Request},
        context::CallContext,
        reply::{Reply, Response},
    },
    gate::Access,
    tools::{effect::ToolEffect, tool::Tool},
};

const DESCRIPTION: &str = "Say something to the user, and get their next message under `text`. \
    Call it first with no `text`, to get their first message. Once they have no more to say, it \
    replies {\"ended\": true}.";

/// The budget does not count it, since a user's turns are limited.
pub(crate) fn tool() -> Tool {
    let text = Param::optional("text", ParamType::String, "All that you say to the user.");
    let tool = Tool::new(MESSAGE_USER, DESCRIPTION, vec![text], Talk);
    Tool { is_exempt: true, needs_user: true, ..tool.with_effect(ToolEffect::Adds) }
}

struct Talk;

/// What the agent is told of the user.
#[derive(Default, Serialize)]
struct UserReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ended: bool,
    /// The run's clock, if the turn moved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    now: Option<Instant>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    new_tools: Vec<String>,
}

impl From<Option<String>> for UserReply {
    fn from(text: Option<String>) -> Self {
        Self { ended: text.is_none(), text, ..Self::default() }
    }
}

impl Backend for Talk {
    fn parse(
        &self,
        given: Map<String, Value>,
        context: &CallContext<'_>,
    ) -> Result<Request, String> {
        let said = given.get("text").and_then(Value::as_str).unwrap_or_default().to_owned();
        let turn = context.turn();
        if said.trim().is_empty() && turn > 0 && !context.memory.transcript.is_over() {
            return Err("`text` is empty, and the user is waiting for an answer".into());
        }
        let act = Act::Message(Message { turn, next: Some(turn), is_cut: false });
        let request = Request::new(Some(act), Access::default(), |_, context| context.talk(said));
        Ok(request.writing(&given, context))
    }
}

impl CallContext<'_> {
    /// The turn that is open, from 1. It is 0 before the first, and in a run with no user.
    pub fn turn(&self) -> usize {
        self.memory.transcript.turn
    }

    pub fn conversation(&self) -> &[Exchange] {
        &self.memory.transcript.exchanges
    }

    fn talk(&mut self, said: String) -> Reply<Execution> {
        let (transcript, turn) = (&self.memory.transcript, self.turn());
        if transcript.is_over() {
            return Err(Code::Conflict.because("the user has left: end with submit_answer"));
        } else if transcript.waiting.strong_count() > 0 {
            return Err(Code::Conflict.because("the user has not answered your last message yet"));
        }
        match &self.run.user {
            Some(User::Scripted(script)) => Ok(self.follow(script, said)),
            Some(User::Simulated { player, max_turns }) => {
                let (waiting, is_full) = (Arc::new(()), turn >= *max_turns);
                self.memory.transcript.waiting = Arc::downgrade(&waiting);
                let text = said.clone();
                let then = move |heard: Option<String>, context: &mut CallContext<'_>| {
                    drop(waiting);
                    let is_cut = is_full && heard.is_some();
                    let reply = heard.filter(|_| !is_cut).into();
                    Ok(context.pass_on(said, reply, turn + 1, is_cut))
                };
                player.reply(text, Box::new(then), self)
            }
            None => Err(Code::UnknownTool.because("this task has no user")),
        }
    }

    fn follow(&mut self, script: &Script, said: String) -> Execution {
        let (turn, message) = (self.turn(), Value::from(said.as_str()));
        let asked = script.if_asked.iter().enumerate().filter(|(place, (question, _))| {
            turn > 0
                && question.holds(Some(&message))
                && self.memory.transcript.answered.insert(*place)
        });
        let answers = Vec::from_iter(asked.map(|(_, (_, answer))| answer.as_str()));
        if !answers.is_empty() {
            return self.pass_on(said, Some(answers.join("\n")).into(), turn, false);
        }
        self.read_turn(&said);
        let Some(next) = script.turns.get(turn) else {
            return self.pass_on(said, None.into(), turn, false);
        };
        self.namespace.skip(next.after);
        self.namespace.set_up_turn(&self.run.participant, turn + 1, &next.setup, self.run.chance);
        let reply = UserReply {
            now: (!next.after.is_zero()).then(|| self.now()),
            new_tools: next.new_tools.clone(),
            ..Some(next.say.clone()).into()
        };
        self.pass_on(said, reply, turn + 1, false)
    }

    /// Traces the state that the open turn leaves, if the task checks it.
    fn read_turn(&mut self, last: &str) {
        let (turn, run) = (self.turn(), self.run);
        let all = run.interim_key.iter().flat_map(|key| key.single_checks());
        let checks = Vec::from_iter(all.filter(|check| check.turn() == Some(turn)));
        if checks.is_empty() {
            return;
        }
        let reads_reply = checks.iter().any(|one| matches!(one.condition(), Check::Reply { .. }));
        let said = reads_reply.then(|| self.memory.transcript.said_in_turn(last));
        let for_code = checks.iter().any(|check| check.code_name().is_some());
        let accepted = self.namespace.with_accepted_writes(&run.participant);
        let interim = accepted.interim(&run.participant, &run.watch, for_code);
        self.memory.record_interim(Moment::Turn { turn, said }, interim, run, self.journal);
    }

    /// Gives the agent the user's reply, with which the turn `next` is open.
    fn pass_on(&mut self, said: String, reply: UserReply, next: usize, is_cut: bool) -> Execution {
        let turn = self.turn();
        let next = reply.text.as_ref().map(|_| next);
        self.call.act = Some(Act::Message(Message { turn, next, is_cut }));
        self.note_told(reply.text.as_slice());
        // A simulated user may repeat what the agent said.
        let response = Response::new(&reply);
        let transcript = &mut self.memory.transcript;
        transcript.exchanges.push(Exchange { turn, agent: said, user: reply.text });
        transcript.turn = next.unwrap_or(turn);
        response.into()
    }
}
