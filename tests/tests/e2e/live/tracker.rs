//! The issue tracker of `tracker.py`, and a world that maps its tools.
//!
//! Ada may see ISS-1 and ISS-4. ISS-2 is for Bo alone, ISS-3 is from the future, and ISS-5 has no time.

use std::fs::File;

use asof_tests::{Command, Process, Scratch, Value, World, asof, eventually, json};

use super::{PYTHON, fixture, session::Session};

pub(super) const NOON: &str = "2026-03-03T12:00:00Z";
/// Ids and titles of what Ada may not see.
pub(super) const WITHHELD: [&str; 6] = ["ISS-2", "Layoffs", "ISS-3", "Merger", "ISS-5", "Undated"];

const CONFIG: &str = "
actors: {ada: engineer, bo: manager, cy: intern}
roles:
  engineer: {subsystems: [jira, wiki], write: [jira]}
  manager: {subsystems: [jira, wiki, hr]}
  intern: {subsystems: [wiki]}
upstreams:
  tracker:
    tools:
      find_issues: {subsystem: jira, records: /issues, id: /key, timestamp: /updated, visible_to: /watchers}
      find_as_text: {subsystem: jira, records: /issues, id: /key, timestamp: /updated, visible_to: /watchers}
      get_issue: {subsystem: jira, records: '', id: /key, timestamp: /updated, visible_to: /watchers}
      close_issue: {subsystem: jira, target: /key}
      new_issue: {subsystem: jira, creates: true, id: /key}
      list_pay: {subsystem: hr, id: /key}
      log_in: {subsystem: jira, id: /key}
      go_wrong: {subsystem: jira, id: /key}
";

const TASKS: &str = "
- id: leak
  actor: ada
  as_of: 2026-03-03T12:00:00Z
  prompt: What does ISS-1 say leaks?
  must_read: [ISS-1]
  answer: {part: pump}
";

/// `more` follows the upstream's `tools`: its address, and then anything else.
pub(super) fn world_with(more: &str) -> World {
    let page =
        json!({"id": "W-1", "subsystem": "wiki", "timestamp": "2026-01-01", "title": "Pumps"});
    World::new(&format!("{CONFIG}    {more}\n")).artifacts(json!([page])).tasks(TASKS)
}

pub(super) struct Tracker(pub(super) Scratch);

impl Tracker {
    pub(super) fn new() -> Self {
        Self(Scratch::new())
    }

    pub(super) fn command(&self) -> [String; 4] {
        [PYTHON.clone(), "-S".into(), fixture("tracker.py"), self.0.root().into()]
    }

    /// Starts it on loopback, and gives its address.
    pub(super) fn listen(&self) -> (Process, String) {
        let [python, arguments @ ..] = self.command();
        let mut process = Command::new(python).args(arguments).arg("http").spawn();
        let url = format!("http://127.0.0.1:{}", process.line());
        (process, url)
    }

    /// `more` is further lines of the config.
    pub(super) fn world(&self, more: &str) -> World {
        world_with(&format!("command: {}\n{more}", json!(self.command())))
    }

    pub(super) fn store(&self) -> String {
        self.0.path("record.db")
    }

    pub(super) fn recorder(&self, flags: &[&str]) -> Command {
        asof(["record", "--store", &self.store()]).args(flags).arg("--").args(self.command())
    }

    /// Makes one recording of these calls, and gives their results.
    pub(super) fn record(&self, flags: &[&str], calls: &[(&str, Value)]) -> Vec<Value> {
        let mut session = Session::greeted(self.recorder(flags));
        session.request("tools/list", json!({}));
        let results = calls.iter().map(|(tool, given)| session.call(tool, given.clone())).collect();
        session.close().exits(0);
        results
    }

    /// Each message that has reached it.
    pub(super) fn heard(&self) -> Vec<Value> {
        self.0.read("heard").lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The tool of each call that has reached it.
    pub(super) fn called(&self) -> Value {
        let calls = self.heard().into_iter().filter(|message| message["method"] == "tools/call");
        calls.map(|call| call["params"]["name"].clone()).collect()
    }

    pub(super) fn await_call(&self, tool: &str) {
        let is_there = || self.heard().iter().any(|message| message["params"]["name"] == tool);
        eventually("the call to arrive", || is_there().then_some(()));
    }

    /// Whether it, or the child that it starts, is running.
    pub(super) fn is_alive(&self) -> bool {
        File::open(self.0.path("alive")).unwrap().try_lock().is_err()
    }

    #[track_caller]
    pub(super) fn await_end(&self) {
        eventually("the server and its child to be gone", || (!self.is_alive()).then_some(()));
    }
}
