//! The store while it is being written: one thread owns the file, and commits in groups.

use std::{
    path::Path,
    sync::{Arc, mpsc},
    time::Duration,
};

use asof_trace::{BatchPlan, Body, PlannedRun};
use tokio::sync::oneshot;

use crate::{Database, StoreError, records::Records, row::Row};

/// Bounds how long the first entry of a group waits for the rest to be written.
const MAX_GROUP_JOBS: usize = 512;
/// A commit has a cost of its own, whatever it holds. So after a group of this many jobs, which
/// shows that the gateway is busy, the next group is given a moment to gather.
const MIN_BUSY_GROUP_JOBS: usize = 4;
const GROUP_COMMIT_DELAY: Duration = Duration::from_micros(100);

enum Job {
    Append(Vec<Row>, oneshot::Sender<Result<(), StoreError>>),
    Use(Box<dyn FnOnce(&mut Database) + Send>),
}

/// A store that is being written. Jobs are done in the order in which they were handed in, so a read
/// sees every earlier append.
#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
    path: Arc<Path>,
    pub(crate) records: Arc<Records>,
}

impl Store {
    /// Creates the file, or adds to the store that is there.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Self::start(Database::append_to(path)?, path)
    }

    pub fn in_memory() -> Result<Self, StoreError> {
        Self::start(Database::in_memory()?, Path::new("in memory"))
    }

    fn start(database: Database, path: &Path) -> Result<Self, StoreError> {
        let (jobs, inbox) = mpsc::channel();
        let thread = std::thread::Builder::new().name("store".into());
        thread
            .spawn(move || work(database, &inbox))
            .map_err(|cause| StoreError::at(path, cause))?;
        Ok(Self { jobs, path: path.into(), records: Arc::default() })
    }

    /// Takes the rows' place in the order at once. The future says when they are committed.
    pub(crate) fn append(
        &self,
        rows: Vec<Row>,
    ) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let (done, outcome) = oneshot::channel();
        self.submit(Job::Append(rows, done), outcome)
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Database) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.with(|database| read(database)).await
    }

    pub async fn plan_batch(&self, batch: BatchPlan) -> Result<(), StoreError> {
        self.append(vec![Row::of_store(Body::Batch { batch: batch.into() })]).await
    }

    pub async fn plan_run(&self, run: PlannedRun) -> Result<(), StoreError> {
        self.append(vec![Row::of_store(Body::Planned(run))]).await
    }

    /// Marks a clean stop, and returns the digest that covers the whole store.
    pub async fn seal(&self) -> Result<String, StoreError> {
        self.with(|database| {
            database.check_still_there()?;
            let seal = match database.seal()? {
                Some(unchanged) => unchanged,
                None => database.append([Row::of_store(Body::Seal)].iter())?,
            };
            database.fold_journal();
            Ok(seal)
        })
        .await
    }

    async fn with<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Database) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (done, outcome) = oneshot::channel();
        self.submit(Job::Use(Box::new(|database| drop(done.send(job(database))))), outcome).await
    }

    fn submit<T>(
        &self,
        job: Job,
        outcome: oneshot::Receiver<Result<T, StoreError>>,
    ) -> impl Future<Output = Result<T, StoreError>> + use<T> {
        // If the thread is gone, the job is dropped, and with it the sender of its outcome.
        drop(self.jobs.send(job));
        let path = self.path.clone();
        async move {
            outcome.await.unwrap_or_else(|_| Err(StoreError::at(&path, "its writer has stopped")))
        }
    }
}

fn work(mut database: Database, inbox: &mpsc::Receiver<Job>) {
    let mut group = Vec::new();
    while let Ok(first) = inbox.recv() {
        for job in [first].into_iter().chain(inbox.try_iter().take(MAX_GROUP_JOBS)) {
            match job {
                Job::Append(rows, done) => group.push((rows, done)),
                Job::Use(job) => {
                    commit(&mut database, &mut group);
                    job(&mut database);
                }
            }
        }
        let is_busy = group.len() >= MIN_BUSY_GROUP_JOBS;
        commit(&mut database, &mut group);
        if is_busy {
            std::thread::sleep(GROUP_COMMIT_DELAY);
        }
    }
}

type Group = Vec<(Vec<Row>, oneshot::Sender<Result<(), StoreError>>)>;

fn commit(database: &mut Database, group: &mut Group) {
    if !group.is_empty() {
        let outcome = database.append(group.iter().flat_map(|(rows, _)| rows)).map(drop);
        group.drain(..).for_each(|(_, done)| drop(done.send(outcome.clone())));
    }
}
