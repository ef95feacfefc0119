//! What a newcomer runs first: `demo`, `init` and `completions`.

use std::fs;

use asof_tests::{Command, Scratch, asof};

#[test]
fn the_demo_shows_every_reference_agent_with_nothing_set_up() {
    let folder = Scratch::new();
    let demo = asof(["demo"]).in_folder(folder.root()).succeeds();
    let demo = demo.says(&["careful", "hasty", "blind", "snoop", "invalid"]);
    let page = fs::read_to_string(demo.stdout.lines().last().unwrap().trim()).unwrap();
    assert_eq!(page, folder.read("asof-runs/demo.html"));
    assert!(page.contains(r#""name":"careful""#) && page.contains(r#""name":"snoop""#));

    let trace = demo.stdout.lines().find_map(|line| line.strip_prefix("  asof trace ")).unwrap();
    asof(["trace", trace]).in_folder(folder.root()).succeeds().says(&["hold-ticket-in-review"]);
    asof(["verify", &folder.path("asof-runs/demo/snoop.db")])
        .succeeds()
        .says(&["all covered by the seal"]);
    crate::report::check_in_browser("demo.py", &folder.path("asof-runs"));
}

#[test]
fn a_shell_completes_commands_flags_and_values() {
    let script = asof(["completions", "bash"]).succeeds().stdout;
    let folder = Scratch::new();
    let complete = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                      _asof asof "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in
        [("asof mer", "merge"), ("asof report --ju", "--junit"), ("asof run --gate mo", "monitor")]
    {
        let bash = Command::new("bash").args(["-c", complete, &folder.write("asof.bash", &script)]);
        assert_eq!(bash.args(typed.split(' ')).succeeds().stdout.trim(), offered);
    }
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        asof(["completions", shell]).succeeds().says(&["junit"]);
    }
    asof(["completions", "csh"]).output().exits(2).says(&["bash", "zsh"]);
}

#[test]
fn init_writes_a_valid_world_into_a_new_or_empty_folder() {
    let folder = Scratch::new();
    fs::create_dir(folder.path("empty")).unwrap();
    for name in ["my worlds/première", "empty"] {
        asof(["init", name]).in_folder(folder.root()).succeeds();
        asof(["check", name]).in_folder(folder.root()).succeeds();
    }
}

#[test]
fn init_never_overwrites_a_file() {
    let folder = Scratch::new();
    folder.write("config.yaml", "mine");
    asof(["init", folder.root()]).output().exits(2).says(&[folder.root()]);
    assert_eq!(folder.read("config.yaml"), "mine");
    assert_eq!(fs::read_dir(folder.root()).unwrap().count(), 1);
}

/// The commands that a help lists, under whatever headings.
pub(crate) fn listed_commands(help: &str) -> Vec<&str> {
    let lines = help.lines().skip_while(|line| !line.starts_with("Usage:"));
    let lines = lines.take_while(|line| *line != "Options:");
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| name.starts_with(char::is_alphabetic)).collect()
}

#[test]
fn the_help_lists_every_command_once_under_its_job() {
    let help = asof(["--help"]).succeeds().stdout;
    assert!(help.contains("\n\nRead results:\n  report  ") && !help.contains('\u{1b}'), "{help}");
    assert_eq!(asof(["help"]).succeeds().stdout, help);
    asof(["help", "compare"]).succeeds().says(&["Usage: asof compare"]);

    let script = asof(["completions", "bash"]).succeeds().stdout;
    let first = script.lines().find_map(|line| line.trim().strip_prefix("opts=\"-")).unwrap();
    let words = first.trim_end_matches('"').split(' ').skip(1);
    let mut all = Vec::from_iter(words.filter(|word| !word.starts_with('-')));
    let mut listed = listed_commands(&help);
    all.sort_unstable();
    listed.sort_unstable();
    assert_eq!(listed, all, "put each command in one of the groups in cli/help.rs");
}
