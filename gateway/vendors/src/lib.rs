//! Serves a world's subsystems in the shape of the Slack Web API and of Jira's REST API.
//!
//! Each request is one call on the gateway's call path, and every record is read through the gated view.
//! Whatever the vendor has and a world does not, such as a numeric id, derives from the one record alone.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod arguments;
mod jira;
mod memory;
mod route;
mod slack;
mod source;
mod text_query;

use asof_gateway::Additions;
use asof_sim_services::{Api, World};

/// Adds the APIs that the world's config asks for, and their routes.
pub fn add_apis(world: &World, additions: &mut Additions) {
    if let Some(subsystem) = world.config.served_as(Api::Slack) {
        slack::add(subsystem, additions);
    }
    if let Some(subsystem) = world.config.served_as(Api::Jira) {
        jira::add(world, subsystem, additions);
    }
}
