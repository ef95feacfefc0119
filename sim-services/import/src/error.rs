//! The error that readers and the writer return.

use asof_sim_services::source::Place;

/// An error in the source or the world, with its location and a hint. It stops the import, unless
/// it is about one CSV row, which is reported with the others, or one file that can be left out.
#[derive(Debug)]
pub(crate) struct ImportError {
    pub(crate) place: Place,
    pub(crate) message: String,
    pub(crate) hint: String,
    /// The source is past a size limit, so leaving one file out is no remedy.
    pub(crate) is_past_limit: bool,
}

impl ImportError {
    pub(crate) fn new(place: &Place, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            place: place.clone(),
            message: message.into(),
            hint: hint.into(),
            is_past_limit: false,
        }
    }
}
