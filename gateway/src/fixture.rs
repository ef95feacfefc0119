//! A tiny world for unit tests, and a run on it.

use std::{fs, sync::Arc};

use asof_policies::{Instant, Viewpoint};
use asof_sim_services::{
    Params, UngatedWorld,
    source::{Place, Problems, Severity},
};
use asof_store::Store;
use asof_trace::{Body, Call, Settings};
use serde_json::{Value, from_value, json};

use crate::{Additions, Arguments, Catalog, Gateway, Reply, Run, RunSpec, Secrets, Tool};

const CONFIG: &str = "
version: 1
actors: {ann: staff, bob: boss}
roles:
  staff: {subsystems: [notes, wiki, mail], write: [notes, mail]}
  boss: {subsystems: [notes, wiki, mail, pay]}
subsystems: {mail: {service: mail}}
";
const ARTIFACTS: &str = r#"
{"id": "N-1", "subsystem": "notes", "timestamp": "2026-01-01", "title": "Pears", "body": "See N-3."}
{"id": "N-2", "subsystem": "notes", "timestamp": "2026-01-02", "title": "Plums"}
{"id": "N-3", "subsystem": "notes", "timestamp": "2026-01-03", "title": "Private", "visible_to": ["bob"]}
{"id": "N-4", "subsystem": "notes", "timestamp": "2026-03-01", "title": "Future"}
{"id": "W-1", "subsystem": "wiki", "timestamp": "2026-01-01", "title": "Read only"}
{"id": "P-1", "subsystem": "pay", "timestamp": "2026-01-01", "title": "Closed"}
"#;
const EVENTS: &str = r#"{"id": "e-1", "type": "picked", "timestamp": "2026-01-05T08:00:00Z", "actors": ["ann"], "home": "N-1", "artifact_ids": {"notes": "N-1", "wiki": "W-1", "pay": "P-1"}}"#;

pub(crate) fn as_of() -> Instant {
    from_value(json!("2026-02-01T00:00:00Z")).unwrap()
}

/// The world under these `delays`, and Ann's viewpoint on it.
pub(crate) fn world(delays: &str) -> (UngatedWorld, Viewpoint) {
    let (folder, problems) = (tempfile::tempdir().unwrap(), Problems::default());
    fs::create_dir(folder.path().join("artifacts")).unwrap();
    let config = format!("{CONFIG}delays: {{{delays}}}");
    for (name, text) in
        [("config.yaml", &*config), ("artifacts/all.jsonl", ARTIFACTS), ("events.jsonl", EVENTS)]
    {
        fs::write(folder.path().join(name), text.trim()).unwrap();
    }
    let loaded = UngatedWorld::load(folder.path(), None, &problems, &[], |_| ());
    assert_eq!(problems.count(Severity::Error), 0, "{problems:?}");
    let (world, ()) = loaded.unwrap();
    let viewpoint = world.config.policy.viewpoint("ann", as_of()).unwrap();
    (world, viewpoint)
}

/// The conditions of a test's run.
#[derive(Default)]
pub(crate) struct Setup {
    pub(crate) delays: &'static str,
    pub(crate) settings: Settings,
    pub(crate) max_calls: Option<u32>,
    pub(crate) tools: Vec<Tool>,
}

impl Setup {
    pub(crate) fn delays(delays: &'static str) -> Self {
        Self { delays, ..Self::default() }
    }

    pub(crate) async fn open(self) -> TestRun {
        let (world, viewpoint) = world(self.delays);
        let tools = self.tools.into_iter().map(|tool| (tool, Place::file("config.yaml")));
        let catalog = Catalog::new(
            &world,
            Additions { tools: tools.collect(), ..Additions::default() },
            &Problems::default(),
        );
        let store = Store::in_memory().unwrap();
        let gateway =
            Gateway::new(world.gated(), catalog.into(), self.settings, store, Secrets::default());
        let brief = json!({
            "version": 1, "prompt": "", "actor": "ann", "as_of": as_of(), "timezone": "UTC",
            "subsystems": [], "instructions": "", "answer_schema": {}, "max_calls": self.max_calls,
            "written_in": {}, "causal_rules": [], "silence_rules": [],
        });
        let spec = RunSpec {
            setup_digest: None,
            trial: 0,
            viewpoint,
            brief: from_value(brief).unwrap(),
            given: None,
            key: None,
            answer: Params::default(),
            behaviour: world.config.behaviour.clone(),
            setup: Default::default(),
            tools: None,
            user: None,
        };
        TestRun(gateway.unwrap().open(spec).await.unwrap())
    }
}

/// An open run of Ann's, on an in-memory store.
pub(crate) struct TestRun(pub(crate) Arc<Run>);

impl TestRun {
    /// The reply, and the call as the store holds it.
    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> (Reply, Call) {
        let reply = self.0.call(tool, Arguments::Json(arguments)).await;
        (reply.map(|body| body.into_parsed()), self.calls().await.pop().unwrap())
    }

    pub(crate) async fn fetch(&self, id: &str) -> (Reply, Call) {
        self.call("fetch_artifact", json!({"artifact_id": id})).await
    }

    pub(crate) async fn calls(&self) -> Vec<Call> {
        let calls =
            self.0.trace().await.unwrap().into_iter().filter_map(|entry| match entry.body {
                Body::Call(call) => Some(*call),
                _ => None,
            });
        calls.collect()
    }
}
