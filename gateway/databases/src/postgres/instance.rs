//! One run's database.

use std::sync::Arc;

use anyhow::Result;

use super::{Shared, server::Session, transaction::PostgresTransaction};
use crate::engine::{Instance, Transaction};

/// The copy, and asof's one connection to it.
pub(super) struct PostgresCopy {
    shared: Arc<Shared>,
    name: String,
    url: String,
    session: Option<Arc<Session>>,
    /// Which of the server's transactions had ended when it was last asked.
    seen: String,
}

impl PostgresCopy {
    pub(super) fn new(shared: Arc<Shared>, base: &str) -> Result<Self> {
        let name = shared.owner.create(base)?;
        let mut copy =
            Self { shared, name, url: String::new(), session: None, seen: String::new() };
        copy.may_have_changed()?;
        copy.url = copy.shared.proxy.admit(&copy.name)?;
        Ok(copy)
    }

    /// An application may end the other sessions of its database.
    fn session(&mut self) -> Result<Arc<Session>> {
        let session = match self.session.take().filter(|session| !session.0.is_closed()) {
            Some(session) => session,
            None => self.shared.server.connect(&self.name)?.into(),
        };
        Ok(self.session.insert(session).clone())
    }
}

impl Instance for PostgresCopy {
    fn address(&self) -> String {
        self.url.clone()
    }

    /// Each commit that wrote changes the snapshot, though so does one in any other database.
    fn may_have_changed(&mut self) -> Result<bool> {
        let now = self
            .session()?
            .texts("SELECT pg_catalog.pg_current_snapshot()::text", &[])?
            .concat()
            .concat();
        Ok(std::mem::replace(&mut self.seen, now) != self.seen)
    }

    fn read(&mut self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(PostgresTransaction::read(self.session()?)?))
    }

    fn write(&mut self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(PostgresTransaction::write(self.session()?)?))
    }
}

impl Drop for PostgresCopy {
    fn drop(&mut self) {
        self.shared.proxy.revoke(&self.name);
        self.session = None;
        // What fails here is tried again when the owner is dropped.
        drop(self.shared.owner.drop_one(&self.name));
    }
}
