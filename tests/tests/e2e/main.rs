//! The end-to-end tests: one binary, so that they link once, with one module for each topic.

// Clippy's allowance for tests covers helper functions only under `cfg(test)`.
#![cfg(test)]

mod agents;
mod authored;
mod bad_input;
mod batches;
mod challenge;
mod coverage;
mod definitions;
mod delays;
mod environments;
mod failures;
mod faults;
mod finality;
mod fixtures;
mod gate;
mod getting_started;
mod guidance;
mod import;
mod leaks;
mod limits;
mod live;
mod llm;
mod mcp;
mod model;
mod modes;
mod names;
mod reactions;
mod redaction;
mod released;
mod replay;
mod report;
mod restrictions;
mod routes;
mod rules;
mod run;
mod saved_files;
mod scoring;
mod search;
mod separation;
mod serve;
mod services;
mod setup;
mod simulation;
mod small_logs;
mod snapshot;
mod store;
mod synth;
mod tasks;
mod toolsets;
mod twin_worlds;
mod unchanged_data;
mod verdicts;
mod violations;
mod worlds;
