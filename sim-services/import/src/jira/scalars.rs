//! Reads text, numbers, times and lists from Jira's JSON.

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
    // A bulk changelog gives Unix time: seconds in Atlassian's example, or milliseconds.
    match count(value).and_then(|number| i64::try_from(number).ok()) {
        Some(seconds @ 100_000_000..10_000_000_000) => {
            return Ok(Instant::from_micros(seconds * 1_000_000));
        }
        Some(millis @ 100_000_000_000..10_000_000_000_000) => {
            return Ok(Instant::from_micros(millis * 1000));
        }
        _ => {}
    }
    let text = value::text(value).ok_or("is missing")?;
    Instant::parse(&text, zone, DayEdge::End).map_err(|cause| format!("is unreadable: {cause}"))
}

pub(super) fn items(list: Value) -> Vec<Value> {
    if let Value::Array(items) = list { items } else { Vec::new() }
}
