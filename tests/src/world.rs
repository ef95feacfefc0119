//! A world in a temporary folder.

use std::fs;

use serde_json::Value;

use crate::{Command, Expect, Scratch, Server, asof};

/// Removed on drop, with all that lies beside it.
pub struct World(Scratch);

impl World {
    /// A world with this `config.yaml`, and no records yet.
    pub fn new(config: &str) -> Self {
        let world = Self(Scratch::new()).file("config.yaml", config);
        fs::create_dir(world.0.path("world/artifacts")).unwrap();
        world
    }

    /// What `asof init` writes.
    pub fn built_in() -> Self {
        let world = Self(Scratch::new());
        asof(["init", &world.path()]).succeeds();
        world
    }

    /// Writes `artifacts/all.jsonl` from a JSON array.
    pub fn artifacts(self, artifacts: impl Into<Value>) -> Self {
        self.file("artifacts/all.jsonl", lines(&artifacts.into()))
    }

    /// Writes `events.jsonl` from a JSON array.
    pub fn events(self, events: impl Into<Value>) -> Self {
        self.file("events.jsonl", lines(&events.into()))
    }

    /// Writes `tasks.yaml`.
    pub fn tasks(self, yaml: &str) -> Self {
        self.file("tasks.yaml", yaml)
    }

    /// Writes any file of the world.
    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.0.write(&format!("world/{name}"), contents);
        self
    }

    pub fn read(&self, name: &str) -> String {
        self.0.read(&format!("world/{name}"))
    }

    pub fn path(&self) -> String {
        self.0.path("world")
    }

    /// A path outside the world that lasts as long as it does, for a store or a report.
    pub fn beside(&self, name: &str) -> String {
        self.0.path(name)
    }

    /// `asof COMMAND WORLD`.
    pub fn asof(&self, command: &str) -> Command {
        asof([command, &self.path()])
    }

    /// `asof serve WORLD`, on a free loopback port.
    pub fn serve(&self, flags: &[&str]) -> Server {
        self.asof("serve").args(["--listen", "127.0.0.1:0"]).args(flags).listen()
    }
}

fn lines(records: &Value) -> String {
    records.items().iter().map(|record| format!("{record}\n")).collect()
}
