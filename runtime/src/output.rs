//! Writes results to stdout, and everything else to stderr.

use std::{
    io::{self, Write},
    path::Path,
};

use asof_sim_services::source::{Problems, Severity};
use serde::Serialize;

use asof_data::text::{clip, inert, name};

/// Writes results. A reader that has gone away, as `head` does, is no error.
pub(crate) fn print(text: &str) -> io::Result<()> {
    match write(text) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// For output without end, which must stop when its reader does.
pub(crate) fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{text}").and_then(|()| stdout.flush())
}

pub(crate) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(print(&serde_json::to_string_pretty(value)?)?)
}

/// Writes anything that is not a result.
pub(crate) fn remark(text: &str) {
    // There is nowhere to report that this failed.
    drop(writeln!(io::stderr().lock(), "{text}"));
}

pub(crate) fn problems(folder: &Path, problems: &Problems, severities: &[Severity]) {
    for severity in severities {
        let (word, kept) = (name(severity), problems.of(*severity));
        for problem in &kept {
            let place = folder.join(problem.place.to_string());
            let [message, place, hint] =
                [&*problem.message, &place.to_string_lossy(), &problem.hint]
                    .map(|t| inert(&clip(t, 1000)));
            remark(&format!("{word}: {message}\n  ┌─ {place}\n  = help: {hint}\n"));
        }
        if let more @ 1.. = problems.count(*severity) - kept.len() {
            remark(&format!("{word}: and {more} more\n"));
        }
    }
}
