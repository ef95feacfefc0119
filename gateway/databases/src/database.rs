//! One of a world's databases, once it has been loaded.

use crate::{engine::Engine, ignore::Ignore, load::BaseTables};

/// What all of its copies have in common.
pub(crate) struct Database {
    pub(crate) name: String,
    pub(crate) engine: Box<dyn Engine>,
    pub(crate) ignore: Ignore,
    pub(crate) tables: BaseTables,
}
