//! Reads text, numbers and times from Jira's JSON.

use asof_data::value;
use asof_policies::{DayEdge, Instant, Tz};
use serde_json::Value;

/// The trimmed string, unless it is empty.
pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// A whole number, written as a number or as a string.
pub(super) fn count(value: &Value) -> Option<u64> {
    let text = value::text(value)?;
    // A script that passed the reply on may have written 2 as 2.0.
    text.trim().strip_suffix(".0").unwrap_or(text.trim()).parse().ok()
}

/// A time. The error is a phrase to put after the field's name, such as `is missing`.
pub(super) fn instant(value: &Value, zone: Tz) -> Result<Instant, String> {
    let text = value::text(value).ok_or("is missing")?;
    Instant::parse(&text, zone, DayEdge::End).map_err(|cause| format!("is unreadable: {cause}"))
}
