//! What backends keep for one run, from one call to the next.

use std::sync::Arc;

use asof_trace::Workers;
use axum::http::Extensions;
use parking_lot::Mutex;

/// At most one value of each type. A fork gets a clone of each, and all are dropped when the run is final.
#[derive(Clone)]
pub struct RunLocal {
    workers: Workers,
    values: Arc<Mutex<Extensions>>,
}

impl RunLocal {
    pub(crate) fn new(workers: Workers) -> Self {
        Self { workers, values: Arc::default() }
    }

    /// Whether the run is to have the processes that run its code to itself.
    pub fn workers(&self) -> Workers {
        self.workers
    }

    pub fn with<T: Clone + Default + Send + Sync + 'static, R>(
        &self,
        act: impl FnOnce(&mut T) -> R,
    ) -> R {
        act(self.values.lock().get_or_insert_default())
    }

    pub(crate) fn fork(&self) -> Self {
        Self { workers: self.workers, values: Arc::new(Mutex::new(self.values.lock().clone())) }
    }

    pub(crate) fn clear(&self) {
        self.values.lock().clear();
    }
}
