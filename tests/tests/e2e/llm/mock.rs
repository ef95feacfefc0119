//! A scripted provider on loopback, which refuses any request that the real one would.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, Weak},
    thread,
    time::{Duration, Instant},
};

use asof_tests::{Value, json};

use super::{anthropic, openai, responses};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    OpenAi,
    Responses,
    Anthropic,
}

impl Api {
    pub(super) fn name(self) -> &'static str {
        if self == Self::Responses { "openai-responses" } else { self.pick("openai", "anthropic") }
    }

    pub(super) fn key_variable(self) -> &'static str {
        self.pick("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
    }

    pub(super) fn pick<T>(self, openai: T, anthropic: T) -> T {
        if self == Self::Anthropic { anthropic } else { openai }
    }
}

/// A tool's name, and its arguments as text.
pub(super) type Written = (&'static str, &'static str);

/// What the mock does with one request. A script's last move repeats.
#[derive(Clone)]
pub(super) enum Move {
    Calls(Vec<Written>),
    /// The output limit is reached within the last call.
    CutOff(Vec<Written>),
    Says(&'static str),
    Raw {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
    After(Duration, Box<Move>),
    HangsUp,
    /// Until the client hangs up.
    Silence,
}

impl Move {
    /// In the form that both APIs share.
    pub(super) fn error(status: u16, message: &str) -> Self {
        Self::raw(status, json!({"type": "error", "error": {"message": message}}))
    }

    pub(super) fn raw(status: u16, body: impl std::fmt::Display) -> Self {
        Self::Raw { status, headers: Vec::new(), body: body.to_string() }
    }

    pub(super) fn header(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Raw { headers, .. } = &mut self {
            headers.push((name, value.into()));
        }
        self
    }

    /// Asks for the shortest pause, so that a test of retries does not wait out the back-off.
    pub(super) fn briefly(self) -> Self {
        self.header("retry-after-ms", "1")
    }
}

#[derive(Clone)]
pub(super) struct Request {
    pub(super) at: Instant,
    pub(super) line: String,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: Value,
}

impl Request {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The conversation, as JSON text.
    pub(super) fn said(&self) -> String {
        self.body["messages"].to_string()
    }
}

pub(super) type Verdict = Result<(), String>;

pub(super) fn demand(holds: bool, fault: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// What both APIs take for a tool's name.
pub(super) fn tool_name(name: &Value) -> Verdict {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let fits = |name: &str| (1..=64).contains(&name.len()) && name.chars().all(allowed);
    demand(name.as_str().is_some_and(fits), format!("{name} cannot be a tool's name"))
}

/// Demands an object with no field outside the list.
pub(super) fn only(value: &Value, allowed: &[&str]) -> Verdict {
    let mut names = value.as_object().ok_or(format!("not an object: {value}"))?.keys();
    let extra = names.find(|name| !allowed.contains(&name.as_str()));
    extra.map_or(Ok(()), |name| Err(format!("{name}: extra inputs are not permitted")))
}

pub(super) fn list<'a>(value: &'a Value, what: &str) -> Result<&'a Vec<Value>, String> {
    value.as_array().filter(|items| !items.is_empty()).ok_or(format!("{what} must not be empty"))
}

struct State {
    api: Api,
    script: Vec<Move>,
    requests: Vec<Request>,
    faults: Vec<String>,
}

/// Stops listening on drop.
pub(super) struct Mock {
    pub(super) api: Api,
    address: SocketAddr,
    state: Option<Arc<Mutex<State>>>,
}

impl Mock {
    pub(super) fn start(api: Api, script: Vec<Move>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let state = State { api, script, requests: Vec::new(), faults: Vec::new() };
        let state = Arc::new(Mutex::new(state));
        let weak = Arc::downgrade(&state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| weak.strong_count() > 0) {
                let state = weak.clone();
                thread::spawn(move || Self::serve(stream, &state));
            }
        });
        Self { api, address, state: Some(state) }
    }

    pub(super) fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// As each provider's SDK takes it.
    pub(super) fn base_url(&self) -> String {
        self.origin() + self.api.pick("/v1", "")
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.state.as_ref().unwrap().lock().unwrap().requests.clone()
    }

    pub(super) fn faults(&self) -> Vec<String> {
        self.state.as_ref().unwrap().lock().unwrap().faults.clone()
    }

    fn serve(stream: TcpStream, state: &Weak<Mutex<State>>) -> Option<()> {
        let request = read(&stream).ok()?;
        let (api, turn, next) = state.upgrade()?.lock().unwrap().take(request);
        play(stream, api, turn, next).ok()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.state = None;
        // Wakes the listener, so that it sees that the state is gone.
        let _ = TcpStream::connect(self.address);
    }
}

impl State {
    fn take(&mut self, request: Request) -> (Api, usize, Move) {
        let turn = self.requests.len();
        let check: fn(&Request) -> Verdict = match self.api {
            Api::OpenAi => openai::check,
            Api::Responses => responses::check,
            Api::Anthropic => anthropic::check,
        };
        let verdict = check(&request);
        self.requests.push(request);
        let next = match verdict {
            Ok(()) => self.script[turn.min(self.script.len() - 1)].clone(),
            Err(fault) => {
                self.faults.push(format!("request {turn}: {fault}"));
                Move::error(400, &fault)
            }
        };
        (self.api, turn, next)
    }
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers: BTreeMap<_, _> = lines
        .map_while(|line| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned())))
        .collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Ok(Request { at: Instant::now(), line, headers, body })
}

fn play(mut stream: TcpStream, api: Api, turn: usize, next: Move) -> io::Result<()> {
    let write: fn(usize, &str, &[Written], bool) -> Value = match api {
        Api::OpenAi => openai::response,
        Api::Responses => responses::response,
        Api::Anthropic => anthropic::response,
    };
    let (status, headers, body) = match next {
        Move::Calls(calls) => (200, Vec::new(), write(turn, "", &calls, false).to_string()),
        Move::CutOff(calls) => (200, Vec::new(), write(turn, "", &calls, true).to_string()),
        Move::Says(text) => (200, Vec::new(), write(turn, text, &[], false).to_string()),
        Move::Raw { status, headers, body } => (status, headers, body),
        Move::After(pause, next) => {
            thread::sleep(pause);
            return play(stream, api, turn, *next);
        }
        Move::HangsUp => return Ok(()),
        Move::Silence => return stream.read_to_end(&mut Vec::new()).map(drop),
    };
    let mut head = format!("HTTP/1.1 {status} Mock\r\nconnection: close\r\n");
    head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    stream.write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}
