//! Text for a terminal. Whatever comes from a world or an agent is made inert first.

mod claims;
mod comparison;
mod report;
mod table;
mod trace;

pub use comparison::comparison;
pub use report::{percent, report, side_by_side};
pub use table::TextTable;
pub use trace::{effect, ending, entry, trace_closing, trace_opening};
