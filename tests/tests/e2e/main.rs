//! The end-to-end tests: one binary, so that they link once, with one module for each topic.

// Clippy's allowance for tests covers helper functions only under `cfg(test)`.
#![cfg(test)]

mod agents;
mod bad_input;
mod bakery;
mod coverage;
mod first_steps;
mod gate;
mod llm;
mod mcp;
mod model;
mod modes;
mod routes;
mod run;
mod scoring;
mod search;
mod serve;
mod store;
mod tasks;
mod twins;
mod violations;
mod worlds;
mod yard;
