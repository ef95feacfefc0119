//! Text for a terminal. Whatever comes from a world or an agent passes through [`inert`].

mod audit;
mod report;
mod table;
mod trace;

use std::{
    io::{self, Write},
    path::Path,
};

use asof_sim_services::source::{Problems, Severity};
pub(crate) use audit::audit;
pub(crate) use report::{comparison, percent, report, side_by_side};
use serde::Serialize;
pub(crate) use table::Table;
pub(crate) use trace::{effect, ending, entry, trace};

use crate::text::{clip, name};

/// The text on one line, with nothing in it that a terminal would obey.
pub(crate) fn inert(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}');
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || reorders(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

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
