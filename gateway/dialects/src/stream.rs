//! Adds a streamed reply up to the one that would have come whole.

use asof_data::json;
use serde_json::{Map, Value, json};

use crate::{Api, chat, events::Events, messages, responses};

/// A reply while it is being streamed.
pub struct Stream {
    events: Events,
    sum: Sum,
}

struct Sum {
    api: Api,
    reply: Map<String, Value>,
    has_ended: bool,
    is_unreadable: bool,
}

impl Stream {
    pub fn new(api: Api) -> Self {
        let sum = Sum { api, reply: Map::new(), has_ended: false, is_unreadable: false };
        Self { events: Events::default(), sum }
    }

    pub fn push(&mut self, piece: &[u8]) {
        self.events.push(piece, |data| self.sum.add(data));
    }

    /// Whether its last event has come, with which a client has the whole reply, or an error.
    pub fn has_ended(&self) -> bool {
        self.sum.has_ended
    }

    /// Whether it has said why the model stopped, after which a client may act on it.
    pub fn is_whole(&self) -> bool {
        self.sum.has_ended || (self.sum.api == Api::Chat && chat::has_finished(&self.sum.reply))
    }

    /// The reply so far, and whether that is all of it. `None` if an event was not understood.
    pub fn finish(mut self) -> Option<(Value, bool)> {
        // Some servers leave out the empty line after the last event, and some Chat's end marker.
        self.push(b"\n\n");
        let is_whole = self.is_whole();
        let Sum { api, reply, is_unreadable, .. } = self.sum;
        let mut reply = Value::from(reply);
        match api {
            Api::Chat => chat::finish(&mut reply),
            Api::Messages => messages::finish(&mut reply),
            Api::Responses => {}
        }
        (!is_unreadable).then_some((reply, is_whole))
    }
}

impl Sum {
    fn add(&mut self, data: &[u8]) {
        let data = data.trim_ascii();
        if self.has_ended || data.is_empty() {
            return;
        } else if data.starts_with(chat::DONE.as_bytes()) {
            self.has_ended = true;
            return;
        }
        let Ok(event @ Value::Object(_)) = json::parse(data) else {
            self.is_unreadable = true;
            return;
        };
        if event["type"] == "error" || !event["error"].is_null() {
            let error = event.get("error").cloned();
            self.reply.insert("error".into(), error.unwrap_or_else(|| json!(event)));
            self.has_ended = true;
            return;
        }
        self.has_ended = match self.api {
            Api::Chat => chat::add(&mut self.reply, event),
            Api::Responses => responses::add(&mut self.reply, event),
            Api::Messages => messages::add(&mut self.reply, event),
        };
    }
}

/// The list under a name, which is made if it is missing.
pub(crate) fn list<'a>(
    fields: &'a mut Map<String, Value>,
    name: &str,
) -> Option<&'a mut Vec<Value>> {
    let list = fields.entry(name).or_insert(Value::Null);
    if list.is_null() {
        *list = json!([]);
    }
    list.as_array_mut()
}

/// Takes over each field that is set.
pub(crate) fn update(fields: &mut Map<String, Value>, newer: Value) {
    if let Value::Object(newer) = newer {
        fields.extend(newer.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

/// A copy of an object with these fields in place of its own.
pub(crate) fn with(object: &Value, changes: Value) -> Value {
    let mut fields = object.as_object().cloned().unwrap_or_default();
    if let Value::Object(changes) = changes {
        fields.extend(changes);
    }
    fields.into()
}
