//! The settings of a generated world, and their limits.

use std::ops::RangeInclusive;

use serde::Serialize;

use crate::error::{MAX_PERSON_DAYS, Result, SynthError};

/// With fewer people, some roles would have nobody to review their work.
const PEOPLE: RangeInclusive<u32> = 12..=5000;
const DAYS: RangeInclusive<u32> = 1..=3650;

/// The size and seed of a world to generate. Equal options give byte-identical worlds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SynthOptions {
    /// The staff on the first day.
    pub people: u32,
    /// The calendar days on which stories begin. Each then runs to its end.
    pub days: u32,
    pub seed: u64,
}

impl SynthOptions {
    pub(crate) fn validate(self) -> Result<()> {
        check_range("--people", self.people, PEOPLE)?;
        check_range("--days", self.days, DAYS)?;
        match self.people * self.days {
            ..=MAX_PERSON_DAYS => Ok(()),
            size => Err(SynthError::TooLarge(size)),
        }
    }
}

pub(crate) fn check_range(
    flag: &'static str,
    given: u32,
    range: RangeInclusive<u32>,
) -> Result<()> {
    match range.contains(&given) {
        true => Ok(()),
        false => Err(SynthError::OutOfRange { flag, given, range }),
    }
}
