//! Random issues and messages, with revisions, audiences and deletions, and a plain model of who sees what.

use asof_tests::{Value, World, json};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{select, subsequence},
};

pub(super) const PEOPLE: [&str; 3] = ["ann", "bob", "cy"];
pub(super) const PROJECTS: [&str; 3] = ["OPS", "WEB", "SEC"];
pub(super) const CHANNELS: [&str; 4] = ["ops", "web", "sec", "direct"];
pub(super) const STATUSES: [&str; 3] = ["Open", "In Progress", "Done"];
pub(super) const PRIORITIES: [&str; 3] = ["Low", "Medium", "High"];
pub(super) const WORDS: [&str; 4] = ["pump", "valve", "seal", "leak"];
/// Times are whole hours from the start of 2 March, below this.
pub(super) const HOURS: i64 = 96;

/// Bob sees no priority, and Cy no issue with `seal` in its title.
const CONFIG: &str = "
actors: {ann: full, bob: blind, cy: narrow}
roles:
  full: {subsystems: [chat, tickets], write: [chat, tickets]}
  blind: {subsystems: [chat, tickets], write: [chat, tickets], hide: {tickets: [priority]}}
  narrow: {subsystems: [chat, tickets], write: [chat, tickets], where: {tickets: {title: {$not_contains: seal}}}}
subsystems: {chat: {api: slack}, tickets: {api: jira}}
";

/// A record from one time on.
#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) hour: i64,
    pub(super) words: Vec<&'static str>,
    pub(super) status: &'static str,
    pub(super) priority: Option<&'static str>,
    pub(super) assignee: Option<&'static str>,
    pub(super) labels: Vec<&'static str>,
    /// Of a comment or a reply.
    pub(super) remark: Option<&'static str>,
}

/// It is written to the world twice: as an issue, and as a message.
#[derive(Clone, Debug)]
pub(super) struct Record {
    pub(super) number: usize,
    /// Its project and its channel.
    pub(super) place: usize,
    pub(super) author: &'static str,
    pub(super) audience: Option<Vec<&'static str>>,
    pub(super) states: Vec<State>,
    pub(super) deleted: Option<i64>,
}

pub(super) fn time(hour: i64) -> String {
    format!("2026-03-{:02} {:02}:00", 2 + hour / 24, hour % 24)
}

pub(super) fn records() -> impl Strategy<Value = Vec<Record>> {
    let one_of = |names: &'static [&'static str]| option::of(select(names));
    let state = (
        0..HOURS,
        subsequence(&WORDS[..], 1..3),
        select(&STATUSES[..]),
        one_of(&PRIORITIES),
        one_of(&PEOPLE),
        subsequence(&WORDS[..], 0..3),
        one_of(&WORDS),
    )
        .prop_map(|(hour, words, status, priority, assignee, labels, remark)| State {
            hour,
            words,
            status,
            priority,
            assignee,
            labels,
            remark,
        });
    let audience = option::weighted(0.3, subsequence(&PEOPLE[..], 1..3));
    let record = (
        0..12_usize,
        select(&PEOPLE[..]),
        audience,
        vec(state, 1..4),
        option::weighted(0.1, 1..HOURS),
    );
    vec(record, 10..40).prop_map(|records| {
        let record = |((place, author, audience, mut states, lifetime), number): (
            (_, _, _, Vec<State>, Option<i64>),
            _,
        )| {
            states.sort_by_key(|state| state.hour);
            states.dedup_by_key(|state| state.hour);
            let deleted = lifetime.map(|hours| states.last().unwrap().hour + hours);
            Record { number, place, author, audience, states, deleted }
        };
        records.into_iter().zip(1..).map(record).collect()
    })
}

impl Record {
    pub(super) fn project(&self) -> &'static str {
        PROJECTS[self.place % PROJECTS.len()]
    }

    pub(super) fn key(&self) -> String {
        format!("{}-{}", self.project(), self.number)
    }

    pub(super) fn in_force(&self, hour: i64) -> Option<&State> {
        self.states
            .iter()
            .rfind(|state| state.hour <= hour)
            .filter(|_| self.deleted.is_none_or(|at| hour < at))
    }

    pub(super) fn is_message_seen(&self, actor: &str, hour: i64) -> bool {
        self.in_force(hour).is_some()
            && self.audience.as_ref().is_none_or(|all| all.contains(&actor))
    }

    pub(super) fn is_issue_seen(&self, actor: &str, hour: i64) -> bool {
        self.is_message_seen(actor, hour)
            && (actor != "cy" || !self.in_force(hour).unwrap().words.contains(&"seal"))
    }

    pub(super) fn issue(&self) -> Value {
        self.written(json!({"id": self.key(), "subsystem": "tickets", "reporter": self.author}), |state| {
            let comments = state.remark.map(|text| json!([{"author": "ann", "at": time(state.hour), "text": text}]));
            json!({"title": state.words.join(" "), "status": state.status, "priority": state.priority, "body": state.hour,
                "assignee": state.assignee, "labels": state.labels, "comments": comments})
        })
    }

    /// Every other one is as an import would write it, and some of those are replies to the one before.
    pub(super) fn message(&self) -> Value {
        let (channel, hour) = (CHANNELS[self.place % CHANNELS.len()], self.states[0].hour);
        let id = match self.number % 2 {
            0 if channel != "direct" => {
                format!("C0{}-{}", self.place % CHANNELS.len(), self.imported_ts())
            }
            _ => format!("CHAT-{}", self.number),
        };
        let mut fixed =
            json!({"id": id, "subsystem": "chat", "sender": self.author, "channel": channel});
        if channel == "direct" {
            fixed["to"] = json!([PEOPLE[hour as usize % 3]]);
        } else if self.number % 4 == 3 {
            fixed["thread"] = format!("CHAT-{}", self.number - 2).into();
        }
        self.written(fixed, |state| {
            let replies = state
                .remark
                .map(|text| json!([{"sender": "bob", "at": time(state.hour), "text": text}]));
            json!({"text": state.words.join(" "), "replies": replies})
        })
    }

    pub(super) fn imported_ts(&self) -> String {
        format!("{}.{:06}", 1_772_409_600 + 3600 * self.states[0].hour, self.number)
    }

    fn written(&self, mut record: Value, fields: impl Fn(&State) -> Value) -> Value {
        let later = self.states[1..]
            .iter()
            .map(|state| json!({"timestamp": time(state.hour), "set": fields(state)}));
        let deletion = self.deleted.map(|hour| json!({"timestamp": time(hour), "deleted": true}));
        record["revisions"] = later.chain(deletion).collect();
        record["timestamp"] = time(self.states[0].hour).into();
        record["visible_to"] = json!(self.audience);
        let all = record.as_object_mut().unwrap();
        all.extend(fields(&self.states[0]).as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        record
    }
}

pub(super) fn world(records: impl IntoIterator<Item = Value>, more: &str) -> World {
    World::new(&format!("{CONFIG}{more}")).artifacts(Value::from_iter(records))
}
