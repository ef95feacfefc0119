//! Times and spans, as people type them in a file, a flag or a request.

use std::time::Duration;

use asof_policies::{DayEdge, Instant, Tz};

/// The longest delay, wait or time-out.
pub const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);

/// A duration with its unit, such as `90s` or `2h 30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // `M` is months to humantime, and minutes to anyone who types it here.
    let span = humantime::parse_duration(&text.to_lowercase())
        .map_err(|cause| format!("`{text}` is not a duration: {cause}"))?;
    if span > MAX_DURATION { Err(format!("`{text}` is longer than 365 days")) } else { Ok(span) }
}

/// The reverse of [`parse_duration`].
pub fn written(span: Duration) -> String {
    humantime::format_duration(span).to_string()
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    parse_duration(&if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_owned() })
}

pub fn instant(text: &str, zone: Tz, edge: DayEdge) -> Result<Instant, String> {
    Instant::parse(text, zone, edge).map_err(|cause| format!("{cause}; {}", cause.hint()))
}
