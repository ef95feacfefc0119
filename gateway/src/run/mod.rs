//! An open run: its state, the path of its calls, its end and its forks.

mod call;
mod conditions;
mod finality;
pub(crate) mod fork;
pub(crate) mod observing;
pub(crate) mod rows;
pub(crate) mod rule_notes;
pub(crate) mod state;
#[cfg(test)]
mod tests;
