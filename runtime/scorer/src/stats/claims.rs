//! What the claims of valid, final and separate results do not cover, by the runs' evidence and routes.

use asof_trace::{EffectStatus, FindingKind, RunResult, Workers};
use serde::Serialize;

/// For each claim, what nothing in the traces rules out.
#[derive(Debug, Default, Serialize)]
pub struct NotChecked {
    pub valid: Vec<&'static str>,
    #[serde(rename = "final")]
    pub last: Vec<&'static str>,
    pub separate: Vec<&'static str>,
}

type Gap = (&'static str, fn(&RunResult) -> bool);

const VALID: &[Gap] = &[
    ("whether the agent read the keys", |run| is_open(run, &["world_and_store", "process"])),
    ("whether it knew a public benchmark's answers", |run| is_open(run, &["benchmark"])),
    ("access within the environment", |run| run.has(FindingKind::Ungated)),
    ("parts of the grading", |run| run.has(FindingKind::Unchecked)),
];

const FINAL: &[Gap] = &[("what became of writes to live services", |run| {
    run.open_effects.iter().any(|effect| effect.status == EffectStatus::Unknown)
})];

const SEPARATE: &[Gap] = &[
    ("state in the world's code, whose workers the runs shared", |run| {
        run.isolation.workers == Some(Workers::Shared)
    }),
    ("files that the world's code writes", |run| is_open(run, &["code"])),
    ("what live services keep", |run| is_open(run, &["upstream"])),
    ("what the agent keeps on its machine", |run| {
        is_open(run, &["process", "file_writes", "descendants"])
    }),
    ("what the agent keeps on the network", |run| is_open(run, &["process", "network"])),
];

impl NotChecked {
    pub(super) fn of(runs: &[&RunResult]) -> Self {
        let found = |gaps: &[Gap]| {
            let met = gaps.iter().filter(|(_, applies)| runs.iter().any(|run| applies(run)));
            met.map(|(what, _)| *what).collect()
        };
        Self { valid: found(VALID), last: found(FINAL), separate: found(SEPARATE) }
    }
}

fn is_open(run: &RunResult, routes: &[&str]) -> bool {
    run.isolation.routes_open.iter().any(|route| routes.contains(&route.as_str()))
}
