//! Why a world could not be generated.

use std::{io, ops::RangeInclusive, path::PathBuf};

/// The limit on people times days, which decides the size of the world.
pub(crate) const MAX_PERSON_DAYS: u32 = 2_000_000;
/// The limit on a workload's tasks times items, since a server holds every task in memory.
pub(crate) const MAX_WORKLOAD_ITEMS: u32 = 50_000;

/// Options out of range, a folder that cannot be written, or a bug in the built-in stories.
#[derive(Debug, thiserror::Error)]
pub enum SynthError {
    #[error("{flag} must be from {} to {}, not {given}", .range.start(), .range.end())]
    OutOfRange { flag: &'static str, given: u32, range: RangeInclusive<u32> },
    #[error("--people times --days must be at most {MAX_PERSON_DAYS}, not {0}")]
    TooLarge(u32),
    #[error("--tasks times --items must be at most {MAX_WORKLOAD_ITEMS}, not {0}")]
    TooManyItems(u32),
    #[error("{} already holds a world's files; choose another folder", .0.display())]
    FolderInUse(PathBuf),
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
    #[error("the built-in stories are faulty: {0}")]
    InvalidStories(String),
}

/// The result of a step of generating a world.
pub(crate) type Result<T> = std::result::Result<T, SynthError>;
