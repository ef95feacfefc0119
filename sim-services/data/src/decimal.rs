//! The exact value of a number, however many digits it has.

use std::{cmp::Ordering, fmt};

use serde_json::Number;

/// A number that would need more zeros than this is written with an exponent.
const MAX_ZEROS: i128 = 40;
/// Exponents stop here, so that adding to one cannot overflow.
const MAX_EXPONENT: i128 = i128::MAX / 4;

/// `digits` times ten to the `exponent`, with no zero at either end of the digits. Zero has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    is_negative: bool,
    digits: String,
    exponent: i128,
}

impl Decimal {
    const ZERO: Self = Self { is_negative: false, digits: String::new(), exponent: 0 };

    pub(crate) fn of(number: &Number) -> Self {
        Self::parse(number.as_str()).unwrap_or(Self::ZERO)
    }

    /// Reads what JSON spells, and also `+5`, `007` and `.5`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (is_negative, unsigned) = split_sign(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let (all, (is_small, power)) = ([whole, fraction].concat(), split_sign(exponent));
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        (is_digits(&all) && is_digits(power)).then_some(())?;

        let padded = all.trim_start_matches('0');
        let digits = padded.trim_end_matches('0');
        if digits.is_empty() {
            return Some(Self::ZERO);
        }
        let power = power.parse().unwrap_or(MAX_EXPONENT).min(MAX_EXPONENT);
        let shift = (padded.len() - digits.len()) as i128 - fraction.len() as i128;
        let exponent = if is_small { shift - power } else { shift + power };
        Some(Self { is_negative, digits: digits.into(), exponent })
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.exponent >= 0
    }

    /// How many digits stand before the point.
    fn magnitude(&self) -> i128 {
        self.digits.len() as i128 + self.exponent
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = |one: &Self| (!one.digits.is_empty(), one.magnitude());
        let by_size = size(self).cmp(&size(other)).then_with(|| self.digits.cmp(&other.digits));
        let by_sign = other.is_negative.cmp(&self.is_negative);
        by_sign.then(if self.is_negative { by_size.reverse() } else { by_size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// One JSON spelling for each value.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { is_negative, digits, exponent } = self;
        let (sign, point) = (if *is_negative { "-" } else { "" }, self.magnitude());
        let zeros = |count: i128| "0".repeat(count.unsigned_abs() as usize);
        match exponent {
            _ if digits.is_empty() => f.write_str("0"),
            _ if *exponent > MAX_ZEROS || point < -MAX_ZEROS => {
                write!(f, "{sign}{digits}e{exponent}")
            }
            0.. => write!(f, "{sign}{digits}{}", zeros(*exponent)),
            _ if point <= 0 => write!(f, "{sign}0.{}{digits}", zeros(point)),
            _ => {
                let (whole, fraction) = digits.split_at(point as usize);
                write!(f, "{sign}{whole}.{fraction}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_ordered_by_every_digit_and_read_back_as_they_are_written() {
        let ascending = "-1e99999999999999999999 -1000000000000000001 -1e18 -2.5 -2 -1e-400 0 1e-400 \
                         0.05 .5 1 1.000000000000000001 1.000000000000000002 007 +12.5 1e18 \
                         1000000000000000001 1e400 1e999999999999999999999999999999999999999999";
        let all = Vec::from_iter(ascending.split(' ').map(|text| Decimal::parse(text).unwrap()));
        for (at, a) in all.iter().enumerate() {
            assert_eq!(Decimal::of(&a.to_string().parse().unwrap()), *a);
            for (other, b) in all.iter().enumerate() {
                assert_eq!(a.cmp(b), at.cmp(&other), "{a} and {b}");
            }
        }
    }

    #[test]
    fn words_are_no_numbers() {
        for text in ["", "-", ".", "inf", "NaN", "e5", "1e", "1.2.3", "--1", "1_000", "1e+-2"] {
            assert_eq!(Decimal::parse(text), None, "{text}");
        }
    }
}
