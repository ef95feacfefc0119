//! Turns a tool's arguments into a typed request, or says what is wrong with them.

use std::{borrow::Cow, sync::Arc, time::Duration};

use asof_policies::{ArtifactId, DayEdge, Instant, Subsystem, Viewpoint};
use asof_sim_services::{
    Cursor, Intent, Mapping, Param, Params, Query, Search, World, source::did_you_mean, value,
};
use serde_json::{Map, Value};

use super::{Does, Tool};
use crate::trace::{Act, Live, Searched};

const DEFAULT_HITS: usize = 10;
const MOST_HITS: usize = 50;
const MOST_QUERY_WORDS: usize = 256;
const LONGEST_WAIT: f64 = 365.0 * 86_400.0;

#[derive(Debug)]
pub(crate) enum Request {
    Brief,
    Fetch(ArtifactId),
    Search { asked: Box<Searched>, search: Box<Search>, after: Option<Cursor>, limit: usize },
    Submit(Map<String, Value>),
    Write { intent: Intent, key: Option<String> },
    Live { mapping: Arc<Mapping>, arguments: Map<String, Value> },
    GetOperation(String),
    CancelOperation(String),
    Wait { span: Option<Duration>, operation: Option<String> },
}

impl Request {
    /// What the agent wrote in an answer or a write.
    pub(crate) fn texts(&self) -> Vec<Cow<'_, str>> {
        let fields = match self {
            Self::Submit(answer) => Some(answer),
            Self::Write { intent, .. } => intent.fields(),
            Self::Live { mapping, arguments } => mapping.writes().then_some(arguments),
            _ => None,
        };
        let Some(fields) = fields else { return Vec::new() };
        let mut texts = value::texts(fields.values());
        texts.extend(fields.keys().map(Cow::from));
        texts
    }

    /// What the trace keeps of it, for the scorer.
    pub(crate) fn act(&self) -> Option<Act> {
        match self {
            Self::Fetch(id) => Some(Act::Fetch { artifact: id.clone() }),
            Self::Search { asked, .. } => Some(Act::Search((**asked).clone())),
            Self::Submit(answer) => Some(Act::Submit { answer: answer.clone() }),
            Self::Write { intent, .. } => Some(Act::Write {
                artifact: intent.target().cloned(),
                subsystem: intent.subsystem().cloned(),
                operation: None,
            }),
            Self::Live { mapping, .. } => Some(Act::Live(
                Live { subsystem: Some(mapping.subsystem.clone()), ..Live::default() }.into(),
            )),
            _ => None,
        }
    }
}

/// Arguments that have passed their schema, under our names for them.
struct Args<'a> {
    given: Map<String, Value>,
    world: &'a World,
    from: &'a Viewpoint,
}

impl Tool {
    pub(crate) fn parse(
        &self,
        arguments: &Value,
        answer: &Param,
        world: &World,
        from: &Viewpoint,
    ) -> Result<Request, String> {
        let given = arguments.as_object().ok_or("the arguments must be a JSON object")?;
        // An upstream checks its own arguments.
        let accepted = if matches!(self.does, Does::Live(_)) {
            Map::new()
        } else {
            self.params.accept(given)?
        };
        let accepted = accepted.into_iter();
        let renamed = accepted.map(|(name, value)| (self.ours(&name).to_owned(), value));
        let mut args = Args { given: renamed.chain(self.fixed.clone()).collect(), world, from };
        let key = args.text("idempotency_key");
        let write = |intent| Request::Write { intent, key };
        Ok(match &self.does {
            Does::Brief => Request::Brief,
            Does::Fetch => Request::Fetch(args.need("artifact_id")?.into()),
            Does::Search => args.search()?,
            Does::Submit => {
                args.given = Params(vec![answer.clone()]).accept(&args.given)?;
                Request::Submit(args.object("answer"))
            }
            Does::Create => {
                let subsystem = args.subsystem()?.ok_or("`artifact_type` is empty")?;
                write(Intent::Create { subsystem, fields: args.object("fields") })
            }
            Does::Update => write(Intent::Update {
                target: args.need("artifact_id")?.into(),
                fields: args.object("fields"),
            }),
            Does::Delete => write(Intent::Delete { target: args.need("artifact_id")?.into() }),
            Does::Verb { subsystem, verb } => {
                let targeted = args.given.contains_key("artifact_id");
                write(Intent::Verb {
                    subsystem: subsystem.clone(),
                    verb: verb.clone(),
                    target: targeted.then(|| args.need("artifact_id")).transpose()?.map(Into::into),
                    args: args.given,
                })
            }
            Does::Live(mapping) => {
                Request::Live { mapping: mapping.clone(), arguments: given.clone() }
            }
            Does::GetOperation => Request::GetOperation(args.need("operation_id")?),
            Does::CancelOperation => Request::CancelOperation(args.need("operation_id")?),
            Does::Wait => args.wait()?,
        })
    }
}

impl Args<'_> {
    /// Models send an empty string for an argument that they mean to leave out.
    fn text(&mut self, name: &str) -> Option<String> {
        let given = self.given.shift_remove(name)?;
        Some(given.as_str()?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn need(&mut self, name: &str) -> Result<String, String> {
        self.text(name).ok_or_else(|| format!("`{name}` is empty"))
    }

    fn object(&mut self, name: &str) -> Map<String, Value> {
        match self.given.shift_remove(name) {
            Some(Value::Object(fields)) => fields,
            _ => Map::new(),
        }
    }

    fn subsystem(&mut self) -> Result<Option<Subsystem>, String> {
        let Some(name) = self.text("artifact_type") else { return Ok(None) };
        let unknown = || {
            let hint = did_you_mean(&name, self.world.view(self.from).open_subsystems());
            format!("there is no subsystem `{name}`: {hint}")
        };
        self.world.subsystem(&name).cloned().map(Some).ok_or_else(unknown)
    }

    fn time(&mut self, name: &str, edge: DayEdge) -> Result<Option<Instant>, String> {
        let zone = self.world.config.timezone;
        let time = self.text(name).map(|text| Instant::parse(&text, zone, edge)).transpose();
        time.map_err(|cause| format!("`{name}`: {cause}; {}", cause.hint()))
    }

    fn search(&mut self) -> Result<Request, String> {
        let asked = Searched {
            query: self.text("query").unwrap_or_default(),
            subsystem: self.subsystem()?,
            actor: self.text("actor").map(Into::into),
            from: self.time("from_date", DayEdge::Start)?,
            to: self.time("to_date", DayEdge::End)?,
            cursor: self.text("cursor"),
        };
        let search = asked.search();
        if search.query.words().count() > MOST_QUERY_WORDS {
            return Err(format!("`query` has more than {MOST_QUERY_WORDS} words"));
        }
        let foreign = "`cursor` is not from this search: repeat its query and filters";
        let after = asked.cursor.as_ref().map(|text| Cursor::read(text, &search).ok_or(foreign));
        let limit = match self.given.get("limit").and_then(Value::as_i64) {
            None => DEFAULT_HITS,
            Some(limit @ 1..) => usize::try_from(limit).unwrap_or(MOST_HITS).min(MOST_HITS),
            Some(_) => return Err("`limit` must be at least 1".into()),
        };
        Ok(Request::Search {
            after: after.transpose()?,
            asked: asked.into(),
            search: search.into(),
            limit,
        })
    }

    fn wait(&mut self) -> Result<Request, String> {
        match (self.given.get("seconds").and_then(Value::as_f64), self.text("operation_id")) {
            (None, None) => Err("give `seconds` or `operation_id`".into()),
            (Some(seconds), _) if !(0.0..=LONGEST_WAIT).contains(&seconds) => {
                Err(format!("`seconds` must be from 0 to {LONGEST_WAIT}"))
            }
            (seconds, operation) => {
                Ok(Request::Wait { span: seconds.map(Duration::from_secs_f64), operation })
            }
        }
    }
}

impl Searched {
    pub fn search(&self) -> Search {
        Search {
            query: Query::parse(&self.query),
            subsystem: self.subsystem.clone(),
            actor: self.actor.clone(),
            from: self.from,
            to: self.to,
        }
    }
}
