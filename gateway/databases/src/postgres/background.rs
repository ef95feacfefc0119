//! The thread that drives connections, so that any other may block on them, even one of another runtime.

use std::{
    pin::pin,
    sync::{Arc, LazyLock},
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
};

use anyhow::{Result, anyhow};
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
});

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Blocks until the work is done. Its sockets, timers and tasks belong to the background thread.
pub(super) fn wait<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let _entered =
        RUNTIME.as_ref().map_err(|cause| anyhow!("cannot start a thread: {cause}"))?.enter();
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    // Within a task it would otherwise be told to yield, to a scheduler that it is blocking.
    let mut work = pin!(tokio::task::unconstrained(work));
    loop {
        match work.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(outcome) => return outcome,
            Poll::Pending => thread::park(),
        }
    }
}
