//! The tools that a world offers, and how they are described to an agent.

pub(crate) mod alias;
mod built_in;
pub(crate) mod cache;
pub(crate) mod catalog;
pub(crate) mod effect;
pub(crate) mod list;
mod portable;
pub(crate) mod rest;
pub mod route;
pub(crate) mod spec;
pub(crate) mod tool;
