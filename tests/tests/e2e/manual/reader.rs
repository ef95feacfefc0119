//! Follows a part of the manual from top to bottom, as its reader would.

use std::{env, fs, os::unix::fs::symlink, path::Path};

use asof_tests::{Command, Scratch, binary, python_with, repository};

pub(super) fn page(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// The text under this heading, up to the next heading of the second level or below.
pub(super) fn section<'a>(page: &'a str, heading: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!("# {heading}\n")).expect(heading);
    opening(rest)
}

/// The text before the first heading of the second level or below.
pub(super) fn opening(page: &str) -> &str {
    page.split_once("\n##").map_or(page, |(opening, _)| opening)
}

/// Someone in a folder that has the checkout's `examples/`, with `asof` on the `PATH`.
pub(super) struct Reader {
    pub(super) folder: Scratch,
    path: String,
    has_package: bool,
}

impl Reader {
    pub(super) fn new() -> Self {
        let folder = Scratch::new();
        symlink(repository().join("examples"), folder.path("examples")).unwrap();
        Self { folder, path: env::var("PATH").unwrap(), has_package: false }.with_program(binary())
    }

    /// Activates one of the tests' Python environments.
    pub(super) fn with_python(self, environment: &str) -> Self {
        self.with_program(&python_with(environment))
    }

    /// As after the README's `pip install ./python pytest`, but from the source.
    pub(super) fn with_package(self) -> Self {
        Self { has_package: true, ..self.with_python("package") }
    }

    fn with_program(self, program: &str) -> Self {
        let path = format!("{}:{}", Path::new(program).parent().unwrap().display(), self.path);
        Self { path, ..self }
    }

    pub(super) fn shell(&self, script: &str) -> Command {
        // The environment is installed already, so `pip install` only checks that it has the packages.
        let pip = r#"pip() { [ "$1" = install ]; shift; python3 -c 'import sys, importlib.metadata as m; [*map(m.version, sys.argv[1:])]' "$@"; }"#;
        let mut shell = Command::new("sh").args(["-ec", &format!("{pip}\n{script}")]);
        if self.has_package {
            shell = shell.env("PYTHONPATH", repository().join("python/src"));
            shell = shell.env("PYTEST_PLUGINS", "asof.pytest").env("ASOF_BIN", binary());
        }
        shell.env("PATH", &self.path).in_folder(self.folder.root())
    }

    /// A block after prose that ends in a path and a colon is saved there. A block of `sh` is run, and
    /// must succeed unless the prose before it says that it exits with 1. Each line of a block of `text`
    /// must be in what the last one printed. Returns what each block of `sh` printed.
    pub(super) fn follow(&self, text: &str) -> Vec<String> {
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut printed = Vec::new();
        for part in text.split("```").collect::<Vec<_>>().chunks_exact(2) {
            let (prose, (language, block)) = (words(part[0]), part[1].split_once('\n').unwrap());
            let file = prose.strip_suffix("`:").and_then(|rest| rest.rsplit('`').next());
            match (language, file) {
                ("sh", _) => {
                    let status = i32::from(prose.contains("exits with 1"));
                    let output = self.shell(block).output().exits(status);
                    printed.push(words(&format!("{} {}", output.stdout, output.stderr)));
                }
                ("text", _) => {
                    let last = printed.last().unwrap();
                    for line in block.lines().map(words) {
                        assert!(last.contains(&line), "`{line}` is not in: {last}");
                    }
                }
                (_, Some(file)) => drop(self.folder.write(file, block)),
                (_, None) => panic!("this block is neither saved nor run:\n{block}"),
            }
        }
        assert!(!printed.is_empty(), "there is nothing to run in:\n{text}");
        printed
    }
}
