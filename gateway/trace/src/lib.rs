//! The format of what a store keeps: entries, and the briefs, keys, outcomes and results in them.
//!
//! These types are the released format, so a field is never removed or renamed, and a new one needs a
//! default. The crate does no I/O and reads no clock.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod application;
mod batch;
mod brief;
mod call;
mod call_rule;
mod check;
mod code;
mod ending;
mod entry;
pub mod exchange;
mod finding;
mod fork;
mod grade;
mod http_reply;
mod key;
pub mod mcp_result;
mod model;
mod outcome;
mod process;
mod question;
mod refusal;
mod reply_kind;
mod result;
mod settings;
mod usage;
mod version_1;

pub use application::{AppTool, Application, Source};
pub use asof_data::CallPattern;
pub use batch::{AnswerFrom, BatchPlan, MergedShard, ModelMode, PlannedRun, Shard, unstarted};
pub use brief::{Brief, PublicCausalRule, PublicSilenceRule};
pub use call::{Act, Call, HELP_THE_USER, LiveCall, MESSAGE_USER, Message, SearchArguments};
pub use call_rule::{CallRule, Prerequisite, RuleMatch};
pub use check::{Check, Moment};
pub use code::{CodeCall, CodeStep, CodeVerdict, CodeVerdicts};
pub use ending::Ending;
pub use entry::{Body, Entry, EntryError, EntryHeader, Intent, Reading, Start};
pub use finding::{Finding, FindingKind};
pub use fork::ForkPoint;
pub use grade::{Grade, Grades};
pub use http_reply::HttpReply;
pub use key::{Evidence, Key, NearMiss, Probe, Scope, Track};
pub use model::{Encoding, ModelCall, Tokens};
pub use outcome::{Detail, Outcome, ShownRecord, Withholding, Written};
pub use process::{Exit, Killed, ProcessReport, Routes};
pub use question::{Description, Question, join_values};
pub use refusal::{Code, Refusal, RefusalBody};
pub use reply_kind::ReplyKind;
pub use result::{EffectStatus, Label, OpenEffect, RunResult, Separation, Treatment, Violations};
pub use settings::{Finality, Isolation, Mode, Settings, Workers};
pub use usage::Usage;
pub use version_1::derive_outcomes;

/// The version of entries and results, as commands and routes give them.
pub const VERSION: u32 = 1;
