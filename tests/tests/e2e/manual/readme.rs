//! The README's ways in, from its own lines. `tests/benchmarks/test_agentdojo.py` runs the benchmark's.

use super::reader::{Reader, page, section};

fn follow(reader: &Reader, heading: &str) -> String {
    reader.follow(section(&page("README.md"), heading)).join(" ")
}

#[test]
fn own_tools() {
    let printed = follow(&Reader::new(), "Your own tools");
    assert!(printed.contains("all 5 5 0 0 0") && printed.contains("all 5 0 5 0 0"), "{printed}");
    assert!(printed.contains("broke the rule"), "{printed}");
}

#[test]
fn an_mcp_client() {
    let printed = follow(&Reader::new().with_python("mcp"), "An MCP client");
    assert!(printed.contains("all 1 1 0 0 0"), "{printed}");
}

#[test]
fn the_slack_and_jira_sdks() {
    let printed = follow(&Reader::new().with_python("vendors"), "The Slack or Jira SDK");
    assert!(printed.contains("all 1 1 0 0 0"), "{printed}");
}

#[test]
fn a_live_recording() {
    let reader = Reader::new().with_python("live");
    reader.shell("git init --initial-branch recorded").succeeds();
    follow(&reader, "A recording of a live server");
    reader
        .shell("asof trace git.db --format jsonl")
        .succeeds()
        .says(&["git_status", "On branch recorded"]);
}
