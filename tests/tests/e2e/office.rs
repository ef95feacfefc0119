//! A small world with every built-in service, and the moves that tests of writes make in it.

use asof_tests::{Expect, Run, Server, Value, World, json};

pub(crate) const AS_OF: &str = "2026-03-03T00:00:00Z";

const CONFIG: &str = "
actors: {maria: staff, sam: staff, lena: staff, vic: visitor, rhea: reader}
roles:
  staff:
    subsystems: [tickets, wiki, chat, mail, crm, helpdesk, code, notes, archive]
    write: [tickets, wiki, chat, mail, crm, helpdesk, code, notes, archive]
  visitor: {subsystems: [tickets, chat], write: [chat]}
  reader: {subsystems: [tickets]}
subsystems:
  tickets: {service: tickets}
  wiki: {service: wiki}
  chat: {service: chat}
  mail: {service: mail, audience: participants}
  crm: {service: crm}
  helpdesk: {service: helpdesk}
  code: {service: code}
  archive: {survives_reset: true}
";

/// `more` is added to its `config.yaml`.
pub(crate) fn office(more: &str) -> World {
    World::new(&format!("{CONFIG}{more}\n")).artifacts(records())
}

pub(crate) fn records() -> Vec<Value> {
    let records = [
        ("tickets", json!({"id": "T-1", "title": "Checkout errors", "status": "Open"})),
        ("tickets", json!({"id": "T-2", "title": "Slow search", "status": "Open"})),
        ("tickets", json!({"id": "T-3", "title": "Old exports", "status": "Blocked"})),
        ("wiki", json!({"id": "W-1", "title": "On call", "body": "Ring extension 41."})),
        ("chat", json!({"id": "M-1", "channel": "general", "text": "Good morning"})),
        ("crm", json!({"id": "A-1", "title": "Acme", "type": "account", "health": "healthy"})),
        ("crm", json!({"id": "O-1", "title": "Deal", "type": "opportunity", "stage": "Proposal"})),
        ("helpdesk", json!({"id": "C-1", "title": "Cannot log in", "status": "Open"})),
        ("code", json!({"id": "P-1", "title": "Fix rounding", "state": "open"})),
        ("notes", json!({"id": "N-1", "title": "Scratch", "value": "old"})),
        ("notes", json!({"id": "N-2", "title": "Jotter", "value": "old"})),
        ("archive", json!({"id": "R-1", "title": "Ledger", "value": "old"})),
    ];
    let complete = |(subsystem, mut record): (&str, Value)| {
        record["subsystem"] = subsystem.into();
        record["timestamp"] = "2026-03-01T09:00:00Z".into();
        record
    };
    records.map(complete).into()
}

/// A `tasks.yaml` of Maria's tasks. Each needs only its `id` and its checks.
pub(crate) fn tasks(tasks: impl Into<Value>) -> String {
    let complete = |task: &Value| {
        let mut task = task.clone();
        for (name, value) in [("actor", "maria"), ("as_of", AS_OF), ("prompt", "Do the work.")] {
            task[name] = task.get(name).cloned().unwrap_or(value.into());
        }
        task
    };
    format!("{:#}", tasks.into().items().iter().map(complete).collect::<Value>())
}

/// An unscored run.
pub(crate) fn maria(server: &Server) -> Run<'_> {
    server.explore("maria", AS_OF)
}

/// Asserts that `actual` has each field of `expected`, with the same value.
#[track_caller]
pub(crate) fn assert_has(actual: &Value, expected: impl Into<Value>) {
    for (name, value) in expected.into().as_object().unwrap() {
        assert_eq!(&actual[name], value, "`{name}` of {actual:#}");
    }
}

pub(crate) trait Moves {
    /// Makes a write that must commit at once, and gives its record's id.
    fn commit(&self, tool: &str, arguments: Value) -> String;
    /// Makes a write that must stay pending, and gives its operation's id.
    fn begin(&self, tool: &str, arguments: Value) -> String;
    /// Sets the field `value` of a record, and gives the reply.
    fn set(&self, id: &str, value: &str) -> Value;
    fn record(&self, id: &str) -> Value;
    fn wait(&self, seconds: f64) -> Value;
    /// Waits for an operation, and gives its state.
    fn wait_for(&self, operation: &str) -> Value;
    /// Milliseconds from [`AS_OF`] to the run's clock, within that month.
    fn clock(&self) -> u64;
    /// Every record that the run can find, as it is shown.
    fn everything(&self) -> Vec<String>;
}

impl Moves for Run<'_> {
    #[track_caller]
    fn commit(&self, tool: &str, arguments: Value) -> String {
        let reply = self.call(tool, arguments).ok();
        assert_eq!(reply["status"], "succeeded", "{reply}");
        reply["artifact_id"].text().to_owned()
    }

    #[track_caller]
    fn begin(&self, tool: &str, arguments: Value) -> String {
        let reply = self.call(tool, arguments).ok();
        assert_eq!(reply["status"], "pending", "{reply}");
        reply["operation_id"].text().to_owned()
    }

    #[track_caller]
    fn set(&self, id: &str, value: &str) -> Value {
        self.call("update_artifact", json!({"artifact_id": id, "fields": {"value": value}})).ok()
    }

    #[track_caller]
    fn record(&self, id: &str) -> Value {
        self.fetch(id).ok()["artifact"].take()
    }

    #[track_caller]
    fn wait(&self, seconds: f64) -> Value {
        self.call("wait", json!({"seconds": seconds})).ok()
    }

    #[track_caller]
    fn wait_for(&self, operation: &str) -> Value {
        self.call("wait", json!({"operation_id": operation})).ok()["operation"].take()
    }

    #[track_caller]
    fn clock(&self) -> u64 {
        let reply = self.wait(0.0);
        let rest = reply["now"].text().strip_prefix("2026-03-").unwrap().trim_end_matches('Z');
        let parts: Vec<f64> = rest.split(['T', ':']).map(|part| part.parse().unwrap()).collect();
        let minutes = ((parts[0] - 3.0) * 24.0 + parts[1]) * 60.0 + parts[2];
        ((minutes * 60.0 + parts[3]) * 1000.0).round() as u64
    }

    #[track_caller]
    fn everything(&self) -> Vec<String> {
        self.find(json!({"limit": 50})).iter().map(|id| self.fetch(id).body).collect()
    }
}
