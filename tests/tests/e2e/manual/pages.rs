//! The tutorial, and the example with which each page opens. `python/tests` runs those in Python.

use super::reader::{Reader, opening, page, section};

#[test]
fn every_file_command_and_output_of_the_tutorial_is_true() {
    let commands = Reader::new().follow(&page("docs/tutorial.md")).len();
    assert!(commands >= 5, "only {commands} blocks were run");
}

macro_rules! opens_with_an_example_that_runs {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            Reader::new().follow(opening(&page(concat!("docs/", stringify!($name), ".md"))));
        }
    )*};
}

opens_with_an_example_that_runs!(
    batches,
    challenge,
    clusters,
    confinement,
    connecting,
    environments,
    finality,
    import,
    protocol,
    rules,
    scoring,
    services,
    synth,
    tasks,
    toolsets,
    worlds
);

#[test]
fn live() {
    let reader = Reader::new();
    reader.shell("git init").succeeds();
    reader.with_python("live").follow(opening(&page("docs/live.md")));
}

#[test]
fn a_signed_seal_holds_for_its_own_store_and_signer_only() {
    let (reader, page) = (Reader::new(), page("docs/store.md"));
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
