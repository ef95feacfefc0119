//! Divides tasks between training and testing.

use asof_data::Chance;

use crate::Task;

/// One task in this many is held out for testing.
const ONE_IN: u64 = 5;

/// One of the two parts of a world's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    Train,
    Test,
}

impl Task {
    /// Depends only on the event that the task is about, or on an authored task's id. So no seed,
    /// level or other task changes it, and the two tasks of a pair are never parted.
    pub fn split(&self) -> Split {
        let about = self.about.as_deref().unwrap_or(&self.id);
        let digest = Chance::seeded(0).of("split").of(about).bits();
        if digest.is_multiple_of(ONE_IN) { Split::Test } else { Split::Train }
    }
}
