//! The end-to-end tests: one binary, so that they link once, with one module for each topic.

// Clippy's allowance for tests covers helper functions only under `cfg(test)`.
#![cfg(test)]
