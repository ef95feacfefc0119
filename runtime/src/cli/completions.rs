//! `completions`.

use anyhow::Result;
use clap_complete::Shell;

use super::exit::ExitStatus;
use crate::output;

/// The arguments of `asof completions`.
#[derive(Debug, clap::Args)]
pub(super) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(super) fn run(&self, mut command: clap::Command) -> Result<ExitStatus> {
        // Not straight to stdout, since the generator panics if its reader has gone away.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "asof", &mut script);
        output::print(String::from_utf8(script)?.trim_end())?;
        Ok(ExitStatus::Done)
    }
}
