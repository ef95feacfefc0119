//! What backends keep for one run, outside the run's lock.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::Arc,
};

use asof_trace::Workers;
use parking_lot::Mutex;

/// At most one value of each type. All are dropped when the run is final.
#[derive(Clone)]
pub struct RunLocal {
    workers: Workers,
    values: Arc<Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>>,
}

impl RunLocal {
    pub(crate) fn new(workers: Workers) -> Self {
        Self { workers, values: Arc::default() }
    }

    /// Whether the run is to have the processes that run its code to itself.
    pub fn workers(&self) -> Workers {
        self.workers
    }

    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut values = self.values.lock();
        let value = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        value.clone().downcast().unwrap_or_default()
    }

    pub(crate) fn clear(&self) {
        self.values.lock().clear();
    }
}
