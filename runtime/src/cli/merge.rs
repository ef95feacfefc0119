//! `merge`.

use std::path::PathBuf;

use anyhow::Result;

use super::{exit::ExitStatus, results::ResultFlags};
use crate::batch;

/// The arguments of `asof merge`.
#[derive(Debug, clap::Args)]
pub(super) struct Merge {
    /// The store to write, which must not exist
    out: PathBuf,
    /// The store of each shard, in any order
    #[arg(required = true, value_name = "STORE")]
    stores: Vec<PathBuf>,
    #[command(flatten)]
    results: ResultFlags,
}

impl Merge {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        self.results.deliver(&batch::merge(&self.out, &self.stores)?)
    }
}
