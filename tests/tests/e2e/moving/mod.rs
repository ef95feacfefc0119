//! A world that moves during a run.

mod history;
mod timers;
mod twins;
