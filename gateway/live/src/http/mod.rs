//! Live HTTP services: the recording proxy, the server of a replay, and the gate's side of a route.

mod api;
mod body;
mod coding;
mod gated;
mod key;
mod links;
mod multipart;
mod recorder;
mod replay;
mod request;
mod service;
mod stored;

pub(crate) use api::GatedApi;
pub(crate) use gated::GatedRequest;
pub use recorder::HttpRecorder;
pub use replay::serve_replay;
pub use service::{HttpService, outage};
pub(crate) use stored::binary_as_text;
#[cfg(test)]
pub(crate) use {
    body::RequestBody,
    stored::{plain_reply, stored_call},
};
pub use {body::streamed, coding::decoded};
pub(crate) use {
    links::{GATED_URL, Links, replace_url},
    request::{Request, parameters},
};
