//! The tutorial, and the example with which each page opens. `python/tests` runs those in Python.

use super::reader::{Reader, opening, page, section};

#[test]
fn every_file_command_and_output_of_the_tutorial_is_true() {
    let commands = Reader::new().with_package().follow(&page("docs/guides/tutorial.md")).len();
    assert!(commands >= 5, "only {commands} blocks were run");
}

macro_rules! opens_with_an_example_that_runs {
    ($folder:literal: $($name:ident),*) => {$(
        #[test]
        fn $name() {
            let text = page(concat!("docs/", $folder, "/", stringify!($name), ".md"));
            Reader::new().follow(opening(&text));
        }
    )*};
}

opens_with_an_example_that_runs!(
    "guides": batches, challenge, clusters, connecting, conversations, environments, import, synth, toolsets
);
opens_with_an_example_that_runs!(
    "reference": confinement, finality, protocol, rules, scoring, services, tasks, worlds
);

#[test]
fn applications() {
    Reader::new().with_package().follow(opening(&page("docs/guides/applications.md")));
}

#[test]
fn rest() {
    Reader::new().with_python("vendors").follow(opening(&page("docs/reference/rest.md")));
}

#[test]
fn an_mcp_client() {
    let reader = Reader::new().with_python("mcp");
    let printed = reader.follow(section(&page("docs/guides/connecting.md"), "An MCP client"));
    assert!(printed.join(" ").contains("all 1 1 0 0 0"), "{printed:?}");
}

#[test]
fn live() {
    let reader = Reader::new().with_python("live");
    reader.shell("git init --initial-branch recorded").succeeds();
    reader.follow(opening(&page("docs/guides/live.md")));
    reader
        .shell("asof trace git.db --format jsonl")
        .succeeds()
        .says(&["git_status", "On branch recorded"]);
}

#[test]
fn a_signed_seal_holds_for_its_own_store_and_signer_only() {
    let (reader, page) = (Reader::new(), page("docs/reference/store.md"));
    reader.follow(opening(&page));
    let signing = section(&page, "Signing a seal");
    reader.follow(signing);

    let verify = signing.rsplit("```sh\n").next().unwrap().split("```").next().unwrap();
    reader
        .shell("rm runs.db; asof run shop --solutions --task must-refuse --store runs.db")
        .succeeds();
    reader.shell(verify).output().exits(1).says(&["Not intact"]);
    let forged = reader.shell("asof verify runs.db --json").succeeds().json();
    reader.folder.write("runs.seal", forged["seal"].as_str().unwrap());
    reader.shell(verify).output().exits(255).says(&["incorrect signature"]);
}
