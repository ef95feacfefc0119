//! What a recorder stores and a replay then answers, over generated traffic.

use std::sync::Arc;

use asof_policies::Instant;
use asof_store::{Journal, Redactor};
use asof_trace::{Body, Call};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    Fingerprinter,
    http_index::RecordedHttp,
    mcp_key,
    requests::{Recorded, RecordedRequests},
};
use crate::{
    credentials,
    http::{Request, RequestBody, plain_reply, stored_call},
    recorded::{record_request, recorded_call},
};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data; boundary=x";

/// A message, as a client or a service sends it.
#[derive(Clone, Debug, Default)]
struct Message {
    target: String,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Message {
    fn of(kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            target: "/a".into(),
            headers: vec![("content-type", kind.into())],
            body: body.into(),
        }
    }

    fn headers(&self) -> HeaderMap {
        let headers = self.headers.iter();
        headers
            .map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()))
            .collect()
    }

    fn request(&self) -> Request {
        let (path, query) = self.target.split_once('?').unwrap_or((&self.target, ""));
        Request::read(
            "POST",
            path,
            query,
            &self.headers(),
            &RequestBody::Whole(self.body.clone().into()),
        )
    }
}

/// A recording that is kept in memory.
struct Tape(Journal, Fingerprinter);

impl Tape {
    fn new() -> Self {
        let journal = Journal::new("run-1".into(), Redactor::default());
        Self(journal.unstored_copy(), Fingerprinter::new("run-1"))
    }

    fn http(&mut self, request: &Message, reply: &Message) {
        let query = request.target.split_once('?').unwrap_or_default().1;
        self.0.redactor.learn(&credentials::of_message(query, &request.headers()));
        let reply = Ok(plain_reply(StatusCode::OK, &reply.headers(), Some(&reply.body)));
        let at = Instant::from_micros(0);
        let call = stored_call(&request.request(), at, reply, &mut self.0.redactor, &self.1);
        self.0.record_redacted(Body::Call(call.into()));
    }

    fn mcp(&mut self, arguments: Value, result: Value) {
        let call = Call::new("tool".into(), arguments, Instant::from_micros(0));
        record_request(
            &mut self.0,
            &self.1,
            Body::Call(recorded_call(call, Ok(result), None).into()),
        );
    }

    /// Each call as the store gives it back.
    fn calls(&self) -> impl Iterator<Item = Call> {
        self.0.unsent().unwrap().into_iter().filter_map(|entry| match entry.body {
            Body::Call(call) => Some(*call),
            _ => None,
        })
    }
}

fn recorder_of(
    call: &Call,
    recording: &Arc<Fingerprinter>,
) -> impl FnOnce(Value, Value) -> Recorded + use<> {
    let (fingerprints, recording) = (call.live().unwrap().fingerprints.clone(), recording.clone());
    |key, reply| Recorded { key, fingerprints, recording, reply }
}

fn part(name: &str, more: &str, content: &[u8]) -> Vec<u8> {
    let head = format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"{more}\r\n\r\n");
    [head.as_bytes(), content, b"\r\n--x--\r\n"].concat()
}

/// A request that differs from all others of other `place`s or `n`s, often only in what is not stored.
fn request(place: usize, n: u8) -> Message {
    let value = format!("{n}{}", "value0".repeat(6));
    let at = |target: String| Message { target, ..Message::default() };
    let with = |name, value| Message { headers: vec![(name, value)], ..at("/a".into()) };
    match place {
        0 => at(format!("/a?key={value}")),
        1 => at(format!("/a?q=%F{n}")),
        2 => Message {
            headers: vec![("cookie", format!("last={value}"))],
            ..at(format!("/a/{value}"))
        },
        3 => with("range", format!("bytes={n}-")),
        4 => with("if-none-match", value),
        5 => with("accept", format!("text/x-{n}")),
        6 => with("x-tenant", value),
        7 => Message::of("application/json", json!({"a": [{"password": value}]}).to_string()),
        8 => Message::of(FORM, format!("sig={value}")),
        9 => Message::of("text/xml", format!("<token>{value}</token>")),
        10 => Message::of("image/png", [0xff, n]),
        11 => Message::of(MULTIPART, part("f", "", &[0xff, n])),
        12 => Message::of(MULTIPART, part("g", &format!("; filename=\"{n}\""), b"same")),
        _ => at(format!("/a?pin={n}")),
    }
}

fn arguments(place: usize, n: u8) -> Value {
    let value = format!("{n}{}", "value0".repeat(6));
    match place % 5 {
        0 => json!({"token": value}),
        1 => json!({"note": format!("see {value}")}),
        2 => json!({"url": format!("https://a.example/?sig={value}")}),
        3 => json!({"nested": json!({"secret": value}).to_string()}),
        _ => json!({value: 1}),
    }
}

/// The credential under that name in each format, with a repeat of it under no name.
fn bodies(name: &str, secret: &str) -> Vec<(&'static str, Vec<u8>)> {
    let in_url = utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string();
    let in_xml = secret.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    let json = json!({"a": [{name: secret}], "said": format!("got {secret} back")}).to_string();
    let url = format!("https://a.example/f?x=1&{name}={in_url}");
    let xml = format!("<n:{name} a='1'>{in_xml}</n:{name}>");
    let texts = [
        ("application/json", json.clone()),
        ("application/json", json.replace('/', "\\/")),
        ("application/json", json!({"inner": json}).to_string()),
        ("application/json", json!([{"name": name, "value": secret}]).to_string()),
        (
            "application/json",
            json!({"link": url}).to_string().replace('&', "\\u0026").replace('=', "\\u003d"),
        ),
        ("application/json", json!({"xml": xml}).to_string()),
        ("application/json", format!(r#"{{"n": NaN, "{name}": {}"#, json!(secret))),
        ("application/x-ndjson", format!("{{}}\n{json}\n")),
        ("text/event-stream", format!("event: a\ndata: {json}\n\n")),
        (FORM, format!("a=1&{name}={in_url}")),
        (FORM, format!("back={}", utf8_percent_encode(&url, NON_ALPHANUMERIC))),
        (FORM, xml.clone()),
        ("text/xml", format!("<?xml version=\"1.0\"?><a>{xml}<said>{in_xml}</said></a>")),
        ("text/xml", format!("<a {name}=\"{in_xml}\"/>")),
        ("text/xml", format!("<{name}><![CDATA[{secret}]]></{name}>")),
        ("text/xml", format!("<m><name>{name}</name><value><string>{in_xml}</string></value></m>")),
        ("text/html", format!("<input name=\"{name}\" value=\"{in_xml}\">")),
        ("text/html", format!("<a href=\"{}\">", url.replace('&', "&amp;"))),
        ("text/plain", format!("use postgres://ada:{in_url}@db.example/shop")),
    ];
    let others = [
        (MULTIPART, part(name, "", secret.as_bytes())),
        (MULTIPART, part("file", "; filename=\"a.xml\"", xml.as_bytes())),
        ("text/xml", xml.encode_utf16().flat_map(u16::to_le_bytes).chain([0xff]).collect()),
    ];
    texts.into_iter().map(|(kind, text)| (kind, text.into())).chain(others).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..ProptestConfig::default() })]

    #[test]
    fn a_replay_gives_a_request_its_own_reply_or_none(
        recorded in prop::collection::vec((0..14_usize, 0..3_u8), 1..12),
        asked in prop::collection::vec((0..14_usize, 0..3_u8), 12),
    ) {
        let mut tape = Tape::new();
        for (place, n) in &recorded {
            tape.http(&request(*place, *n), &Message::of("text/plain", format!("{place} {n}")));
            tape.mcp(arguments(*place, *n), json!({"to": format!("{} {n}", place % 5)}));
        }
        let (mut http, mut mcp) = (RecordedHttp::default(), RecordedRequests::default());
        let recording = Arc::new(Fingerprinter::new("run-1"));
        for call in tape.calls() {
            let recorded = recorder_of(&call, &recording);
            match call.is_http() {
                true => http.add(call, recorded),
                false => mcp.add(recorded(mcp_key(&Value::Null, &call.arguments), call.reply.into_parsed())),
            }
        }
        for (place, n) in asked.iter().chain(recorded.iter().rev()) {
            let reply = http.reply(&request(*place, *n).request().key(), "").ok().and_then(|reply| reply.body);
            prop_assert_eq!(reply, recorded.contains(&(*place, *n)).then(|| format!("{place} {n}")));
            let reply = mcp.reply(&mcp_key(&Value::Null, &arguments(*place, *n)), "").ok().flatten();
            let is_recorded = recorded.iter().any(|(other, m)| other % 5 == place % 5 && m == n);
            let due = is_recorded.then(|| json!({"to": format!("{} {n}", place % 5)}));
            prop_assert_eq!(reply, due.as_ref());
        }
    }

    #[test]
    fn no_planted_credential_reaches_a_store(
        name in select(&["password", "access_token", "clientSecret", "API-KEY", "private_key"][..]),
        secret in r#"[a-z/+=&<"é ]{0,4}PLANTED[0-9]{2}[a-z/+=&é]{0,4}"#,
    ) {
        for (kind, body) in bodies(name, &secret) {
            let (message, plain) = (Message::of(kind, body.clone()), Message::of("text/plain", "kept"));
            let mut tapes = [(); 5].map(|()| Tape::new());
            tapes[0].http(&message, &plain);
            tapes[1].http(&plain, &message);
            if let Ok(text) = String::from_utf8(body) {
                tapes[2].mcp(json!({"text": text}), json!({}));
                tapes[3].mcp(json!({}), json!({"content": [{"type": "text", "text": text}]}));
                tapes[4].mcp(json!({}), json!({"error": {"code": 1, "message": text}}));
            }
            prop_assert_eq!(tapes[0].calls().count(), 1);
            for call in tapes.iter().flat_map(Tape::calls) {
                let binary = call.http_reply().and_then(|reply| BASE64_STANDARD.decode(reply.base64?).ok());
                let binary = String::from_utf8_lossy(&binary.unwrap_or_default()).replace('\0', "");
                let stored = json!([call, binary]).to_string();
                prop_assert!(!stored.contains("PLANTED"), "{kind}: {stored}");
            }
        }
    }
}
