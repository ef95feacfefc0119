//! Follows docs/tutorial.md from top to bottom.

use std::{env, fs, path::Path};

use asof_tests::{Command, Scratch, binary, repository};

/// A block after prose that ends in a path and a colon is saved there. A block of `sh` is run, and
/// must succeed unless the prose before it says that it exits with 1. Each line of a block of `text`
/// must be in what the last one printed.
#[test]
fn every_file_command_and_output_of_the_tutorial_is_true() {
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let folder = Scratch::new();
    let installed = Path::new(binary()).parent().unwrap().display();
    let path = format!("{installed}:{}", env::var("PATH").unwrap());
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (mut printed, mut commands) = (String::new(), 0);
    for part in page.split("```").collect::<Vec<_>>().chunks_exact(2) {
        let (prose, (language, block)) = (words(part[0]), part[1].split_once('\n').unwrap());
        let file = prose.strip_suffix("`:").and_then(|rest| rest.rsplit('`').next());
        match (language, file) {
            ("sh", _) => {
                let shell = Command::new("sh").args(["-ec", block]).env("PATH", &path);
                let status = i32::from(prose.contains("exits with 1"));
                let output = shell.in_folder(folder.root()).output().exits(status);
                printed = words(&format!("{} {}", output.stdout, output.stderr));
                commands += 1;
            }
            ("text", _) => {
                for line in block.lines().map(words) {
                    assert!(printed.contains(&line), "`{line}` is not in: {printed}");
                }
            }
            (_, Some(file)) => drop(folder.write(file, block)),
            (_, None) => panic!("this block is neither saved nor run:\n{block}"),
        }
    }
    assert!(commands >= 5, "only {commands} blocks were run");
}
