//! How the changes of different authors meet in the one queue.

use std::{fs, sync::Arc, time::Duration};

use asof_data::{Chance, ClockKind, OperationStatus};
use asof_policies::GateMode;
use serde_json::{Value, from_value, json};

use super::{Author, Change, Fate, Namespace, Participant};
use crate::{Checked, Search, Step, UngatedWorld, WriteRequest, source::Problems};

const CONFIG: &str = "
actors: {ann: staff}
roles: {staff: {subsystems: [orders, refunds], write: [orders, refunds]}}
reactions:
  - when: {subsystem: orders, fields: {status: packed}}
    after: 5s
    update: {artifact: '{id}', fields: {status: shipped}}
";

struct Shop {
    namespace: Namespace,
    run: Arc<Participant>,
}

impl Shop {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let order = |id| json!({"id": id, "subsystem": "orders", "timestamp": "2026-01-01", "status": "open"});
        fs::create_dir(folder.path().join("artifacts")).unwrap();
        fs::write(folder.path().join("config.yaml"), CONFIG).unwrap();
        fs::write(
            folder.path().join("artifacts/all.json"),
            json!([order("O-1"), order("O-2")]).to_string(),
        )
        .unwrap();
        let (world, ()) =
            UngatedWorld::load(folder.path(), None, &Problems::default(), &[], |_| ()).unwrap();
        let as_of = from_value(json!("2026-02-01T00:00:00Z")).unwrap();
        let viewpoint = world.config.policy.viewpoint("ann", as_of).unwrap();
        let mut namespace = Namespace::new(world.gated(), ClockKind::Virtual);
        let run = namespace.join(
            "run".into(),
            viewpoint,
            world.config.behaviour.clone().into(),
            Arc::default(),
        );
        Self { namespace, run }
    }

    fn begin(&self, author: Author) -> Change {
        self.namespace.begin(&self.run, author)
    }

    fn accept(&mut self, mut change: Change, request: WriteRequest, seconds: u64) {
        self.namespace
            .stage(&mut change, Step { checked: Checked::AsCode, ..request.into() })
            .unwrap();
        let delay = Duration::from_secs(seconds);
        self.namespace.accept(
            change,
            Fate { delay, fails: false, cancellable: true, chance: Chance::UNUSED },
        );
        self.namespace.catch_up();
    }

    fn set(&mut self, author: Author, id: &str, fields: Value, seconds: u64) {
        let request =
            WriteRequest::Update { target: id.into(), fields: from_value(fields).unwrap() };
        self.accept(self.begin(author), request, seconds);
    }

    /// Code that reads `O-1`, or else looks for refunds, and then creates one.
    fn refund(&mut self, reads_order: bool, seconds: u64) {
        let mut change = self.begin(Author::Code);
        let refunds = Search { subsystem: Some("refunds".into()), ..Search::default() };
        match reads_order {
            true => self.namespace.note_read(&mut change, &"O-1".into(), false),
            false => self.namespace.note_search(&mut change, refunds, false),
        }
        self.accept(change, new_refund(), seconds);
    }

    fn status(&self, id: &str, pending: bool) -> Value {
        let view = self.namespace.view_with(&self.run, pending);
        view.fetch(id, GateMode::Enforce).unwrap().fields.get("status").unwrap().clone()
    }

    /// Lets everything come due, and says which operations succeeded.
    fn settled<const N: usize>(mut self) -> [bool; N] {
        self.namespace.pass(Duration::from_secs(3600));
        self.namespace.catch_up();
        let status = |at: usize| {
            self.namespace.operation(&self.run, &format!("op-{}", at + 1)).unwrap().status
        };
        std::array::from_fn(|at| status(at) == OperationStatus::Succeeded)
    }
}

fn new_refund() -> WriteRequest {
    WriteRequest::Create {
        subsystem: "refunds".into(),
        fields: from_value(json!({"amount": 5})).unwrap(),
    }
}

#[test]
fn code_fails_if_a_write_that_it_did_not_see_changes_what_it_read() {
    for (id, status, succeeds) in
        [("O-1", "held", false), ("O-1", "open", true), ("O-2", "held", true)]
    {
        let mut shop = Shop::new();
        shop.refund(true, 60);
        shop.set(Author::Agent, id, json!({"status": status}), 0);
        assert_eq!(shop.settled(), [succeeds, true], "{id} {status}");
    }
}

#[test]
fn a_reaction_is_such_a_write_and_so_is_a_record_that_a_search_would_now_find() {
    let mut shop = Shop::new();
    shop.set(Author::Agent, "O-1", json!({"status": "packed"}), 0);
    shop.refund(true, 60);
    assert_eq!(shop.settled(), [true, false]);

    let mut shop = Shop::new();
    shop.refund(false, 60);
    shop.accept(shop.begin(Author::Agent), new_refund(), 0);
    assert_eq!(shop.settled(), [false, true]);
}

#[test]
fn code_that_only_sets_a_field_conflicts_only_over_that_field() {
    for (fields, succeeds) in [(json!({"note": "late"}), true), (json!({"status": "lost"}), false)]
    {
        let mut shop = Shop::new();
        shop.set(Author::Code, "O-1", json!({"status": "held"}), 60);
        shop.set(Author::Agent, "O-1", fields, 0);
        assert_eq!(shop.settled(), [succeeds, true]);
    }
}

#[test]
fn code_builds_on_the_pending_writes_of_every_author() {
    for author in [Author::Agent, Author::Client, Author::Code] {
        for is_cancelled in [false, true] {
            let mut shop = Shop::new();
            shop.set(author.clone(), "O-1", json!({"status": "held"}), 60);
            shop.refund(true, 0);
            assert_eq!(
                shop.namespace.due_in(&shop.run, Some("op-2")),
                Some(Duration::from_secs(60))
            );
            if is_cancelled {
                shop.namespace.cancel(&shop.run, Some("op-1"));
            }
            assert_eq!(shop.settled(), [!is_cancelled; 2], "{author:?}");
        }
    }
}

#[test]
fn the_pending_view_is_what_the_queue_will_make_of_a_record() {
    let mut shop = Shop::new();
    let mut set = |author, status: &str, seconds| {
        shop.set(author, "O-1", json!({"status": status}), seconds);
        [shop.status("O-1", false), shop.status("O-1", true)]
    };
    assert_eq!(set(Author::Agent, "slow", 60), ["open", "slow"]);
    assert_eq!(set(Author::Agent, "overtaking", 0), ["overtaking", "slow"]);
    assert_eq!(set(Author::Client, "in order", 0), ["overtaking", "in order"]);
    shop.namespace.cancel(&shop.run, Some("op-3"));
    assert_eq!(shop.status("O-1", true), "slow");
}

#[test]
fn a_refusal_that_a_backend_foresees_fails_the_write_and_those_behind_it() {
    for (refusal, succeed) in [(Some("frozen".to_owned()), false), (None, true)] {
        let mut shop = Shop::new();
        for _ in 0..2 {
            let fate = Fate {
                delay: Duration::from_secs(60),
                fails: false,
                cancellable: true,
                chance: Chance::UNUSED,
            };
            shop.namespace.accept(shop.begin(Author::Elsewhere("pay".into())), fate);
        }
        shop.namespace.foresee(&shop.run, "op-1", Some("frozen".into()));
        shop.namespace.foresee(&shop.run, "op-1", refusal);
        assert_eq!(shop.settled(), [succeed; 2]);
    }
}
