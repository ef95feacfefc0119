//! Slack's timestamps.

use std::fmt;

use asof_data::value;
use asof_policies::Instant;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

/// Seconds and microseconds, as `1773498600.000200`: a message's time, and its id in its conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ts(pub Instant);

impl Ts {
    /// From any number of seconds.
    pub fn parse(text: &str) -> Option<Self> {
        let (seconds, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
        fraction.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
        let micros: i64 = format!("{fraction:0<6.6}").parse().ok()?;
        let seconds = seconds.parse::<i64>().ok()?.saturating_mul(1_000_000);
        Some(Self(Instant::from_micros(seconds.saturating_add(micros))))
    }
}

impl fmt::Display for Ts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = self.0.micros();
        write!(f, "{}.{:06}", micros.div_euclid(1_000_000), micros.rem_euclid(1_000_000))
    }
}

impl Serialize for Ts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// As an export holds it. More than ten digits would be milliseconds.
impl<'de> Deserialize<'de> for Ts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let ts = value::text(&value).and_then(|text| Self::parse(&text));
        ts.filter(|ts| (0..10_i64.pow(16)).contains(&ts.0.micros()))
            .ok_or_else(|| D::Error::custom(format!("{value} is not a Slack timestamp")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_is_read_as_clients_write_it() {
        for (written, read) in [
            ("1773498600.000200", Some("1773498600.000200")),
            ("1773498600.5", Some("1773498600.500000")),
            ("1773498600.1234567", Some("1773498600.123456")),
            ("0", Some("0.000000")),
            ("1.-5", None),
            ("1.é", None),
            ("yesterday", None),
        ] {
            assert_eq!(Ts::parse(written).map(|ts| ts.to_string()).as_deref(), read, "{written}");
        }
    }
}
