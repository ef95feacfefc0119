//! The end-to-end tests: one binary, so that they link once, with one module for each topic.

// Clippy's allowance for tests covers helper functions only under `cfg(test)`.
#![cfg(test)]

mod agents;
mod authored;
mod bad_input;
mod bakery;
mod batches;
mod coverage;
mod definitions;
mod delays;
mod faults;
mod finality;
mod first_steps;
mod gate;
mod import;
mod limits;
mod live;
mod llm;
mod mcp;
mod mishaps;
mod model;
mod modes;
mod names;
mod office;
mod reactions;
mod redaction;
mod released;
mod replay;
mod report;
mod routes;
mod run;
mod saved_files;
mod scoring;
mod search;
mod separation;
mod serve;
mod services;
mod simulation;
mod small_logs;
mod snapshot;
mod store;
mod synth;
mod tasks;
mod twins;
mod violations;
mod worlds;
mod yard;
