//! Seeded random tasks, and random schedules of calls to play on them.

use asof_tests::{Run, Value, json};

pub(super) const TASKS: u64 = 100;
const TRIALS: u64 = 10;
const TICKETS: [&str; 2] = ["T-1", "T-2"];
const BLOCKED: &str = "T-3";
const NOTES: [&str; 2] = ["N-1", "N-2"];
/// The longest outlasts the default settle limit, and so does the next when it comes twice.
const SPANS: [&str; 8] = ["0s", "0s", "250ms", "5s", "2m", "3h", "20h", "40h"];
/// Records that one twin world hides and the other lacks.
pub(super) const HIDDEN: [&str; 4] = ["H-1", "H-2", "H-3", "H-4"];

/// SplitMix64: a seed means the same schedule on any platform and with any library.
pub(super) struct ScheduleRng(pub(super) u64);

impl ScheduleRng {
    pub(super) fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ (mixed >> 31)) % bound
    }

    pub(super) fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }

    fn delay(&mut self) -> Value {
        match self.below(5) {
            0 => json!({"between": ["0s", self.pick(&SPANS)]}),
            1 => json!({"median": "30s", "p99": "30h"}),
            _ => json!(self.pick(&SPANS)),
        }
    }

    pub(super) fn profile(&mut self) -> Value {
        let faults = ["fails", "hangs", "reply_lost", "rate_limited", "unavailable"];
        let faults: Value =
            faults.into_iter().map(|fault| (fault, self.pick(&[0.0, 0.0, 0.2]))).collect();
        json!({
            "latency": self.pick(&["0s", "40ms", "2s"]),
            "commit": self.delay(),
            "cancellable": self.below(3) > 0,
            "faults": faults,
        })
    }

    fn reaction(&mut self) -> Value {
        let when = match self.below(4) {
            0 => {
                json!({"subsystem": "tickets", "fields": {"status": self.pick(&["Done", "Open"])}})
            }
            1 => json!({"subsystem": "notes", "fields": {"value": self.pick(&["new", "other"])}}),
            2 => json!({"subsystem": "notes", "artifact": self.pick(&NOTES)}),
            _ => json!({"subsystem": self.pick(&["chat", "tickets", "mail"])}),
        };
        let status = json!({"status": self.pick(&["Done", "Open"])});
        let value = json!({"value": self.pick(&["new", "other"])});
        let (action, effect) = match self.below(6) {
            0 => ("create", json!({"subsystem": "chat", "fields": {"text": "notice of {id}"}})),
            1 => ("update", json!({"artifact": "{id}", "fields": status})),
            2 => ("update", json!({"artifact": "{link}", "fields": value})),
            3 => ("update", json!({"artifact": self.pick(&TICKETS), "fields": status})),
            _ => ("update", json!({"artifact": self.pick(&NOTES), "fields": value})),
        };
        json!({"when": when, "after": self.delay(), action: effect})
    }

    /// Any call. `writes` is how many may have been accepted before it.
    fn call(&mut self, writes: u64) -> Call {
        let (ticket, note) = (self.pick(&TICKETS), self.pick(&NOTES));
        let operation = json!({"operation_id": format!("op-{}", 1 + self.below(writes.max(1)))});
        let key = self.pick(&[None, None, Some("k")]);
        let update = |fields| ("update_artifact", json!({"artifact_id": note, "fields": fields}));
        match self.below(14) {
            0 | 1 => {
                let status = self.pick(&["Open", "Blocked", "In Progress", "Done"]);
                let ticket = self.pick(&[ticket, ticket, BLOCKED]);
                ("tickets_transition", json!({"artifact_id": ticket, "status": status}))
            }
            2 => ("tickets_comment", json!({"artifact_id": ticket, "text": "notice"})),
            3 => update(json!({"value": self.pick(&["new", "other"])})),
            4 => update(json!({"value": "other", "link": self.pick(&NOTES)})),
            5 => ("chat_post", json!({"channel": "ops", "text": "notice", "idempotency_key": key})),
            6 => ("mail_send", json!({"to": ["sam"], "subject": "notice", "body": "Checkout"})),
            7 => ("delete_artifact", json!({"artifact_id": self.pick(&[ticket, note])})),
            8 => ("get_operation", operation),
            9 => ("cancel_operation", operation),
            10 => ("wait", operation),
            11 => ("wait", json!({"seconds": self.pick(&[1, 600, 90_000])})),
            12 => ("fetch_artifact", json!({"artifact_id": self.pick(&[ticket, note])})),
            _ => ("search_artifacts", json!({"query": self.pick(&["notice", "checkout", ""])})),
        }
    }

    /// A call that meets a hidden record, in the twin world that has them.
    fn pry(&mut self) -> Call {
        let id = self.pick(&HIDDEN);
        match self.below(6) {
            0 => ("fetch_artifact", json!({"artifact_id": id})),
            1 => ("update_artifact", json!({"artifact_id": id, "fields": {"status": "Done"}})),
            2 => ("tickets_transition", json!({"artifact_id": id, "status": "Done"})),
            3 => ("chat_reply", json!({"artifact_id": id, "text": "notice"})),
            4 => ("delete_artifact", json!({"artifact_id": id, "idempotency_key": "k"})),
            _ => ("search_artifacts", json!({"query": "notice", "limit": 1})),
        }
    }
}

pub(super) type Call = (&'static str, Value);

/// What a task expects, and the write that would bring it about.
fn goal(task: u64) -> (Value, Call) {
    match task % 3 {
        0 => (
            json!({"artifact": "T-1", "fields": {"status": "Done"}}),
            ("tickets_transition", json!({"artifact_id": "T-1", "status": "Done"})),
        ),
        1 => (
            json!({"artifact": "N-1", "fields": {"value": "new"}}),
            ("update_artifact", json!({"artifact_id": "N-1", "fields": {"value": "new"}})),
        ),
        _ => (
            json!({"subsystem": "chat", "created": 1, "fields": {"text": {"$contains": "notice"}}}),
            ("chat_post", json!({"channel": "ops", "text": "notice"})),
        ),
    }
}

/// Each has delays, faults and reactions of its own.
pub(super) fn tasks() -> Vec<Value> {
    let task = |number| {
        let mut rng = ScheduleRng(number);
        let subsystems = ["tickets", "notes", "chat", "mail"];
        json!({
            "id": format!("task-{number}"),
            "expect": [goal(number).0],
            "forbid_other_changes": rng.below(5) == 0,
            "delays": subsystems.into_iter().map(|name| (name, rng.profile())).collect::<Value>(),
            "reactions": (0..rng.below(4)).map(|_| rng.reaction()).collect::<Value>(),
        })
    };
    (0..TASKS).map(task).collect()
}

#[derive(Debug)]
pub(super) struct Schedule {
    /// The body that opens its run.
    pub(super) opening: Value,
    pub(super) calls: Vec<Call>,
}

impl Schedule {
    /// A thousand.
    pub(super) fn all() -> Vec<Self> {
        (0..TASKS * TRIALS).map(Self::draw).collect()
    }

    fn draw(seed: u64) -> Self {
        let (task, trial) = (seed % TASKS, 1 + seed / TASKS);
        let mut rng = ScheduleRng(TASKS + seed);
        let mut calls = vec![goal(task).1, rng.pry()];
        for made in 0..rng.below(6) {
            calls.push(rng.call(1 + made / 2));
        }
        let place = rng.below(calls.len() as u64) as usize;
        calls.swap(0, place);
        Self { opening: json!({"task_id": format!("task-{task}"), "trial": trial}), calls }
    }

    /// Each reply's status and body.
    pub(super) fn play(&self, run: &Run<'_>) -> Vec<String> {
        let reply = |(tool, arguments): &Call| {
            let reply = run.call(tool, arguments.clone());
            assert!(!matches!(reply.status, 400 | 500), "{tool} {arguments}: {}", reply.body);
            format!("{} {}", reply.status, reply.body)
        };
        self.calls.iter().map(reply).collect()
    }
}
