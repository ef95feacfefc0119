//! A model that plays a task's user.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use asof_data::did_you_mean;
use asof_dialects::{Api, Provider};
use asof_gateway::{CallContext, Execution, Heard, Reply, SimulatedUser, UserModels};
use asof_trace::{Code, ModelCall};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{Models, client::Client, exchange::Request, noting::note_reply, replay::Asker};

/// The user says this to leave.
const STOP: &str = "###STOP###";
/// Both APIs want the other side to speak first.
const GREETING: &str = "Hello. How can I help you?";
/// The pause before each further try of a request that met an outage.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(8)];

#[derive(Clone)]
struct ModelUser {
    models: Arc<Models>,
    api: Api,
    model: String,
    goal: String,
}

impl UserModels for Models {
    fn user(
        self: Arc<Self>,
        provider: Option<&str>,
        model: String,
        goal: String,
    ) -> Result<Arc<dyn SimulatedUser>, String> {
        let names = Provider::ALL.map(Provider::name);
        let usual =
            if model.starts_with("claude") { Provider::Anthropic } else { Provider::OpenAi };
        let name = provider.unwrap_or(usual.name());
        let is_named = |api: &Api| api.provider().name().eq_ignore_ascii_case(name);
        let api = [Api::Chat, Api::Messages]
            .into_iter()
            .find(is_named)
            .ok_or_else(|| did_you_mean(name, names))?;
        Ok(Arc::new(ModelUser { models: self, api, model, goal }))
    }
}

impl SimulatedUser for ModelUser {
    fn reply(&self, said: String, then: Heard, context: &mut CallContext<'_>) -> Reply<Execution> {
        let (user, request, asker) =
            (self.clone(), self.request(&said, context), Asker::of(context));
        let asked = async move { (user.ask(&request, asker).await, user, request) };
        Ok(Execution::after(asked, |((tries, fault), user, request), context| {
            let last = tries.last().filter(|call| call.was_answered());
            let text =
                last.map(|call| user.api.text(&call.reply)).filter(|text| !text.trim().is_empty());
            let cause =
                tries.last().and_then(|call| call.outage.clone().or(Api::failure(&call.reply)));
            for call in tries {
                note_reply(&user.models.config, &request, call, false, context);
            }
            let cause = fault.or(cause).unwrap_or_else(|| "it said nothing".into());
            let text = text.ok_or_else(|| {
                Code::Internal.because(format!("the user's model failed: {cause}"))
            })?;
            // Words beside the marker are a last message, which the agent must still get.
            let words = text.replace(STOP, "").trim().to_owned();
            then(Some(words).filter(|words| !words.is_empty()), context)
        }))
    }
}

impl ModelUser {
    /// The model is the assistant here, so the agent's words are its user's.
    fn request(&self, said: &str, context: &CallContext<'_>) -> Request {
        let system = format!(
            "You play a person who is talking to a company's agent. Write only that person's next message. \
             Say one thing at a time, and make up no fact that your goal does not give you. Once the goal is met, \
             or plainly cannot be, reply with {STOP} and nothing else.\n\nYour goal: {}",
            self.goal
        );
        let heard = |text: &str| json!({"role": "user", "content": if text.trim().is_empty() { GREETING } else { text }});
        let earlier = context.conversation().iter();
        let earlier = earlier
            .flat_map(|one| [heard(&one.agent), json!({"role": "assistant", "content": one.user})]);
        let mut messages = Vec::from_iter(earlier.chain([heard(said)]));
        let mut headers = vec![("content-type", "application/json")];
        let body = if self.api == Api::Messages {
            headers.push(("anthropic-version", "2023-06-01"));
            json!({"model": self.model, "max_tokens": 4096, "system": system, "messages": messages})
        } else {
            messages.insert(0, json!({"role": "system", "content": system}));
            json!({"model": self.model, "messages": messages})
        };
        let header =
            |(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value));
        Request {
            provider: self.api.provider(),
            method: Method::POST,
            path: self.api.route().into(),
            headers: HeaderMap::from_iter(headers.into_iter().map(header)),
            body: body.to_string().into(),
        }
    }

    /// Each try, and the harness's fault if one ended them.
    async fn ask(&self, request: &Request, asker: Asker) -> (Vec<ModelCall>, Option<String>) {
        let (mut tries, mut pauses) = (Vec::new(), PAUSES.into_iter());
        loop {
            let (began, never) = (Instant::now(), CancellationToken::new());
            let mut call = ModelCall { by_user: true, clock: asker.clock, ..request.entry() };
            let answered = self
                .models
                .answer(request, &mut call, asker.clone(), &mut Client::absent(), &never)
                .await;
            call.ms = began.elapsed().as_millis() as u64;
            let may_pass = call.outage.is_some()
                && matches!(call.status, Some(408 | 429 | 500..))
                && !call.replayed;
            tries.push(call);
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return (tries, answered.err()),
            }
        }
    }
}
