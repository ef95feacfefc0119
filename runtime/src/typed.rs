//! Times and spans, as people type them in a flag or a request.

use std::time::Duration;

use asof_policies::{DayEdge, Instant, Tz};
use asof_sim_services::parse_duration;

/// A bare number is seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    parse_duration(&if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_owned() })
}

pub(crate) fn instant(text: &str, zone: Tz, edge: DayEdge) -> Result<Instant, String> {
    Instant::parse(text, zone, edge).map_err(|cause| format!("{cause}; {}", cause.hint()))
}
