//! `completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Status};
use crate::show;

#[derive(Debug, clap::Args)]
pub(super) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(super) fn run(&self) -> Result<Status> {
        // Not straight to stdout, since the generator panics if its reader has gone away.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "asof", &mut script);
        show::print(String::from_utf8(script)?.trim_end())?;
        Ok(Status::Done)
    }
}
