//! `asof --help`, with the commands grouped by job.

use clap::Command;

/// Every command stands in one group. `help` is clap's own.
const GROUPS: [(&str, &[&str]); 5] = [
    ("Test an agent", &["demo", "run", "serve", "mcp", "leaks", "agent"]),
    ("Make a world", &["init", "import", "synth", "check", "tasks", "challenge"]),
    ("Read results", &["report", "trace", "compare", "score", "verify", "merge"]),
    ("Work with live services", &["record", "audit", "replay", "draft"]),
    ("Get help", &["completions", "help"]),
];

/// clap has no headings for commands. So it lays out one list, and the headings go between its lines.
pub(super) fn grouped(command: Command) -> Command {
    let listed = GROUPS.iter().flat_map(|(_, names)| *names).filter_map(|name| {
        Some(Command::new(name).about(command.find_subcommand(name)?.get_about()?.clone()))
    });
    let list =
        Command::new("asof").subcommands(listed).help_template("{subcommands}").render_help();
    let (style, mut text) = (*command.get_styles().get_header(), String::new());
    for (plain, styled) in list.to_string().lines().zip(list.ansi().to_string().lines()) {
        let name = plain.strip_prefix("  ").and_then(|rest| rest.split(' ').next());
        let group = GROUPS.iter().find(|(_, names)| names.first().copied() == name);
        text.extend(group.map(|(heading, _)| format!("\n{style}{heading}:{style:#}\n")));
        text.extend([styled, "\n"]);
    }
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n{text}\n\
         {style}Options:{style:#}\n{{options}}{{after-help}}"
    ))
}
