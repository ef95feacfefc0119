//! Hidden means absent: a world, and one with only what the run sees of it, answer every route alike.

use std::{cell::RefCell, collections::BTreeSet};

use asof_tests::{Expect, Reply, Run, Value, json};
use proptest::sample::select;

use super::{
    company::{CHANNELS, HOURS, PEOPLE, PROJECTS, Record, WORDS, records, time, world},
    jira, slack,
};
use crate::model::for_all;

/// So that what is drawn for a request, and the time that it takes, could give a record away.
const DELAYS: &str = "delays: {default: {latency: {between: [1ms, 900ms]}, commit: {between: [0s, 9s]}, faults: {rate_limited: 0.05}}}";

#[test]
fn hidden_records_and_fields_never_change_a_reply() {
    let served = RefCell::new(BTreeSet::new());
    for_all(6, &(records(), select(&PEOPLE[..]), HOURS / 3..HOURS), |(records, actor, now)| {
        let until_now = |record: &Record| {
            let mut record = Record { deleted: None, ..record.clone() };
            record.states.retain(|state| state.hour <= now);
            record
                .states
                .iter_mut()
                .filter(|_| actor == "bob")
                .for_each(|state| state.priority = None);
            record
        };
        let issues = records
            .iter()
            .filter(|one| one.is_issue_seen(actor, now))
            .map(|one| until_now(one).issue());
        let messages = records
            .iter()
            .filter(|one| one.is_message_seen(actor, now))
            .map(|one| until_now(one).message());
        let whole =
            world(records.iter().flat_map(|record| [record.issue(), record.message()]), DELAYS);
        let twin = world(issues.chain(messages), DELAYS);

        // The requests name every message that there ever was, as the auditor finds them.
        let flags = ["--max-calls", "9999"];
        let (whole, twin) = (whole.serve(&flags), twin.serve(&flags));
        let auditor = whole.explore("auditor", &time(HOURS));
        let mut all = (0..).map(|_| {
            slack(&auditor, "search.messages", json!({"query": "after:2026-01-01", "count": 100}))
        });
        let all =
            all.find(|reply| reply.status == 200).unwrap().json["messages"]["matches"].clone();
        let [ours, theirs] = [&whole, &twin].map(|server| {
            let run = server.explore(actor, &time(now));
            let mut heard = Transcript { run: &run, replies: Vec::new() };
            heard.slack_requests(all.items());
            heard.jira_requests(&records);
            let calls =
                run.calls().into_iter().filter(|call| call["outcome"].get("refusal").is_none());
            served.borrow_mut().extend(calls.map(|call| call["tool"].text().to_owned()));
            heard.replies
        });
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs, "as {actor} at {now}");
        }
        assert_eq!(ours.len(), theirs.len());
    });
    assert_eq!(served.borrow().len(), 18 + 27, "not every route was served: {served:?}");
}

/// Every byte that a run is sent, but for the `Date` header and the run's own URL.
struct Transcript<'a> {
    run: &'a Run<'a>,
    replies: Vec<String>,
}

impl Transcript<'_> {
    fn hear(&mut self, request: &str, mut reply: Reply) -> Value {
        reply.headers.remove("date");
        // The two servers' ports may differ in length.
        reply.headers.remove("content-length");
        let body = reply.body.replace(&self.run.url, "");
        self.replies.push(format!("{request}: {} {:?} {body}", reply.status, reply.headers));
        reply.json
    }

    fn slack(&mut self, method: &str, arguments: Value) -> Value {
        self.hear(&format!("{method} {arguments}"), slack(self.run, method, arguments))
    }

    fn jira(&mut self, route: &str, body: impl Into<Value>) -> Value {
        self.hear(route, jira(self.run, route, body))
    }

    fn slack_requests(&mut self, messages: &[Value]) {
        let me = self.slack("auth.test", json!({}))["user_id"].clone();
        for method in
            ["api.test", "users.list", "users.info", "users.profile.get", "conversations.open"]
        {
            self.slack(method, json!({"user": me, "users": me}));
        }
        let ids =
            BTreeSet::from_iter(messages.iter().map(|message| message["channel"]["id"].text()));
        for channel in ids.iter().chain(&CHANNELS) {
            for method in ["conversations.info", "conversations.members", "chat.postMessage"] {
                self.slack(method, json!({"channel": channel, "text": "pump"}));
            }
            let first =
                self.slack("conversations.history", json!({"channel": channel, "limit": 2}));
            self.slack(
                "conversations.history",
                json!({"channel": channel, "cursor": first["response_metadata"]["next_cursor"]}),
            );
            self.slack("search.messages", json!({"query": format!("in:{channel}"), "count": 3}));
        }
        for (n, message) in messages.iter().enumerate() {
            let ts = &message["ts"];
            let named = json!({"channel": message["channel"]["id"], "ts": ts, "timestamp": ts, "thread_ts": ts, "text": "x", "name": "ok"});
            let writes: &[&[&str]] = &[
                &["chat.postMessage"],
                &["chat.update"],
                &["reactions.add", "reactions.remove"],
                &["chat.delete"],
            ];
            for method in writes[n % 4].iter().chain(&["conversations.replies"]) {
                self.slack(method, named.clone());
            }
        }
        for method in ["conversations.list", "users.conversations"] {
            self.slack(method, json!({"types": "public_channel,private_channel,im,mpim"}));
        }
        for word in WORDS {
            self.slack("search.messages", json!({"query": word, "count": 3, "page": 2}));
        }
    }

    fn jira_requests(&mut self, records: &[Record]) {
        let lists = [
            "myself",
            "user?username=bob",
            "user/search",
            "user/assignable/search",
            "field",
            "status",
            "priority",
            "issuetype",
            "project",
            "project/search",
        ];
        for path in lists {
            // The same draws strike in every case, so once might never be served.
            for _ in 0..2 {
                self.jira(&format!("GET {path}"), ());
            }
        }
        for project in PROJECTS {
            self.jira(&format!("GET project/{project}"), ());
            self.jira(&format!("GET issue/createmeta/{project}/issuetypes"), ());
            self.jira(
                "POST issue",
                json!({"fields": {"project": {"key": project}, "summary": "pump"}}),
            );
        }
        for (n, key) in records.iter().map(Record::key).enumerate() {
            let issue =
                self.jira(&format!("GET issue/{key}?expand=changelog,transitions,names"), ());
            let comment = issue["fields"]["comment"]["comments"][0]["id"].as_str().unwrap_or("1");
            let part = ["comment", "changelog", "transitions", &format!("comment/{comment}")]
                [n % 4]
                .to_owned();
            self.jira(&format!("GET issue/{key}/{part}"), ());
            let (route, body) = match n % 5 {
                0 => {
                    (format!("PUT issue/{key}"), json!({"fields": {"priority": {"name": "high"}}}))
                }
                1 => (format!("PUT issue/{key}/assignee"), json!({"name": "cy"})),
                2 => (format!("POST issue/{key}/comment"), json!({"body": "leak"})),
                3 => (
                    format!("POST issue/{key}/transitions"),
                    json!({"transition": issue["transitions"][0]}),
                ),
                _ => (format!("DELETE issue/{key}"), json!(null)),
            };
            self.jira(&route, body);
        }
        for jql in [
            "",
            "project = SEC AND status = Open",
            "priority = High",
            "priority IS EMPTY",
            "text ~ seal ORDER BY priority",
            "updated > -20h",
        ] {
            for route in ["POST search", "POST search/jql", "POST search/approximate-count"] {
                self.jira(route, json!({"jql": jql, "maxResults": 3, "expand": "changelog"}));
            }
        }
        // Its reply tells the time, and so the latency of every call before it.
        self.jira("GET serverInfo", ());
    }
}
