//! The built-in world, read straight from its files: a second opinion on the tasks drawn from it.

use std::{cmp::Reverse, fs, sync::OnceLock};

use asof_tests::{Expect, Value, World};
use chrono::{DateTime, NaiveDateTime, Utc};

pub(crate) const TRACKS: [&str; 3] = ["perspective", "counterfactual", "silence"];

pub(crate) struct Bakery {
    /// The generated tasks: briefs, each with its `key`.
    pub(crate) tasks: Vec<Value>,
    pub(crate) events: Vec<Value>,
    pub(crate) artifacts: Vec<Value>,
}

impl Bakery {
    /// With the default seed.
    pub(crate) fn get() -> &'static Self {
        Self::draws().next().unwrap()
    }

    /// With a few seeds, each drawn once for all tests.
    pub(crate) fn draws() -> impl Iterator<Item = &'static Self> {
        static DRAWS: [OnceLock<Bakery>; 4] = [const { OnceLock::new() }; 4];
        DRAWS.iter().zip(0..).map(|(draw, seed)| draw.get_or_init(|| Self::seeded(seed)))
    }

    fn seeded(seed: u64) -> Self {
        let world = World::built_in();
        let records = |text: String| -> Vec<Value> {
            text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
        };
        let files = fs::read_dir(format!("{}/artifacts", world.path())).unwrap();
        let texts = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        let listed = world.asof("tasks").args(["--keys", "--seed", &seed.to_string()]).json();
        let mut tasks = listed["tasks"].items().to_vec();
        tasks.retain(|task| task["track"] != "authored");
        Self {
            tasks,
            events: records(world.read("events.jsonl")),
            artifacts: texts.flat_map(records).collect(),
        }
    }

    /// Never none, so that no loop over them passes by doing nothing.
    pub(crate) fn track(&self, track: &str) -> Vec<&Value> {
        let tasks: Vec<_> = self.tasks.iter().filter(|task| task["track"] == track).collect();
        assert!(tasks.len() >= 10, "only {} {track} tasks", tasks.len());
        tasks
    }

    pub(crate) fn labelled(&self, track: &str, label: bool) -> Vec<&Value> {
        let tasks: Vec<_> = self.track(track).into_iter().filter(|t| is_yes(t) == label).collect();
        assert!(!tasks.is_empty());
        tasks
    }

    pub(crate) fn fitting(&self, told: &Value) -> Vec<&Value> {
        let fits = |event: &&Value| {
            event["type"] == told["type"]
                && told["actors"].items().iter().all(|one| event["actors"].items().contains(one))
                && told["facts"].as_object().unwrap().iter().all(|(k, v)| event["facts"][k] == *v)
                && event["timestamp"].text().starts_with(told["date"].as_str().unwrap_or(""))
        };
        self.events.iter().filter(fits).collect()
    }

    /// The one event that a part of a task's question describes.
    pub(crate) fn event(&self, task: &Value, part: &str) -> &Value {
        let fitting = self.fitting(&task["question"][part]);
        assert_eq!(fitting.len(), 1, "{}", task["prompt"]);
        fitting[0]
    }

    pub(crate) fn home(&self, event: &Value) -> &Value {
        let ids = values(event, if event["home"].is_null() { "artifact_ids" } else { "home" });
        let named =
            || self.artifacts.iter().filter(|artifact| ids.contains(&artifact["id"].text()));
        let existing = named().filter(|artifact| time(artifact) <= time(event));
        let newest =
            existing.min_by_key(|artifact| (Reverse(time(artifact)), artifact["id"].text()));
        newest.or(named().min_by_key(|artifact| time(artifact))).unwrap()
    }
}

/// The name of the answer's one required field.
pub(crate) fn verdict(task: &Value) -> &str {
    task["answer_schema"]["required"][0].text()
}

pub(crate) fn is_yes(task: &Value) -> bool {
    task["key"]["answer"][verdict(task)].as_bool().unwrap()
}

/// Of a record or an event in the files, which give local times.
pub(crate) fn time(record: &Value) -> DateTime<Utc> {
    let local: NaiveDateTime = record["timestamp"].text().parse().unwrap();
    local.and_local_timezone(chrono_tz::Europe::Berlin).unwrap().to_utc()
}

pub(crate) fn as_of(task: &Value) -> DateTime<Utc> {
    task["as_of"].text().parse().unwrap()
}

/// The strings at or below a dotted path.
pub(crate) fn values<'a>(event: &'a Value, path: &str) -> Vec<&'a str> {
    fn leaves(value: &Value) -> Vec<&str> {
        match value {
            Value::Object(fields) => fields.values().flat_map(leaves).collect(),
            Value::Array(items) => items.iter().flat_map(leaves).collect(),
            other => other.as_str().into_iter().collect(),
        }
    }
    leaves(path.split('.').fold(event, |value, step| &value[step]))
}
