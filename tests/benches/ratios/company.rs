//! A simulated company of a given size, with a cache of its own.

use std::{collections::BTreeMap, fs};

use asof_tests::{Command, Expect, Run, Scratch, Server, asof};

/// People and days. Each step is about ten times the one before.
pub(crate) const THOUSAND: [u32; 2] = [12, 28];
pub(crate) const TEN_THOUSAND: [u32; 2] = [80, 47];
pub(crate) const HUNDRED_THOUSAND: [u32; 2] = [80, 465];
pub(crate) const MILLION: [u32; 2] = [800, 465];

pub(crate) struct Company(Scratch);

impl Company {
    pub(crate) fn of([people, days]: [u32; 2]) -> Self {
        let folder = Scratch::new();
        let size = ["--people", &people.to_string(), "--days", &days.to_string()];
        let counts = &asof(["synth", &folder.path("world")]).args(size).json()["counts"];
        println!("  ({} artifacts and {} events)", counts["artifacts"], counts["events"]);

        // The same files with no tasks to draw, which tells loading from generating.
        let config = folder.read("world/config.yaml");
        let config: Vec<_> = config.lines().filter(|line| !line.starts_with("max_")).collect();
        let bare = "artifacts_dir: ../world/artifacts\nevents_file: ../world/events.jsonl\n\
            max_perspective_questions: 0\nmax_counterfactual_questions: 0\nmax_silence_questions: 0";
        folder.write("bare/config.yaml", format!("{}\n{bare}\n", config.join("\n")));
        Self(folder)
    }

    pub(crate) fn serve(&self) -> Server {
        self.start("world")
    }

    pub(crate) fn serve_without_tasks(&self) -> Server {
        self.start("bare")
    }

    fn start(&self, world: &str) -> Server {
        let command = asof(["serve", &self.0.path(world), "--max-calls", "4000000000"]);
        command.env("XDG_CACHE_HOME", self.0.path("cache")).listen()
    }

    /// `asof COMMAND WORLD`, with the company's cache.
    pub(crate) fn asof(&self, command: &str) -> Command {
        asof([command, &self.0.path("world")]).env("XDG_CACHE_HOME", self.0.path("cache"))
    }

    pub(crate) fn write_tasks(&self, yaml: &str) {
        self.0.write("world/tasks.yaml", yaml);
    }

    pub(crate) fn forget_snapshots(&self) {
        drop(fs::remove_dir_all(self.0.path("cache")));
    }

    pub(crate) fn artifacts(&self) -> String {
        self.0.path("world/artifacts")
    }

    /// The words of the wiki that have five letters or more, the commonest first.
    pub(crate) fn words(&self) -> Vec<String> {
        let text = self.0.read("world/artifacts/wiki.jsonl");
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for line in text.lines() {
            let record: serde_json::Value = serde_json::from_str(line).expect("a record");
            let words = record["body"].text().split(|c: char| !c.is_ascii_alphabetic());
            words
                .filter(|word| word.len() >= 5)
                .for_each(|word| *counts.entry(word.to_lowercase()).or_default() += 1);
        }
        let mut words: Vec<_> = counts.into_iter().collect();
        words.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        words.into_iter().map(|(word, _)| word).collect()
    }
}

/// A run as a real actor, whom all three gates apply to, late in the company's history.
pub(crate) fn late_run(server: &Server) -> Run<'_> {
    let tasks = server.tasks();
    let by_people = tasks.iter().filter(|task| task["role"] == "engineer");
    let latest = by_people.max_by_key(|task| task["as_of"].text()).expect("a task as an engineer");
    server.explore(latest["actor"].text(), latest["as_of"].text())
}

/// A line of the server's `/proc/PID/status`, in bytes.
pub(crate) fn memory(server: &Server, line: &str) -> f64 {
    memory_of(server.process.id(), line)
}

pub(crate) fn memory_of(process: u32, line: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).expect("Linux");
    let value = status.lines().find_map(|one| one.strip_prefix(line)?.split_whitespace().nth(1));
    1024.0 * value.and_then(|kib| kib.parse::<f64>().ok()).expect("a size")
}
