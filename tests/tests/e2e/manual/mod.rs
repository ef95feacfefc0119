//! The README and the pages of `docs/` are true: their examples run, and their links lead somewhere.

mod links;
mod pages;
mod reader;
mod readme;
