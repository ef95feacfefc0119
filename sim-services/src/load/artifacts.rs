//! Reads the artifacts folder.

use std::{
    cmp::Reverse,
    collections::HashMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use asof_data::{Lazy, did_you_mean, value};
use asof_policies::{ArtifactId, Instant, Member, Subsystem};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use walkdir::DirEntry;

use super::{
    Loader,
    records::{JsonRecord, each_record},
    spelled,
};
use crate::{
    Artifact, Config,
    artifact::{NEW_ID_PREFIX, Revision},
    service::is_reserved,
    source::{Place, Skipped, walk},
};

/// Of files that may well have been meant as records.
const UNREAD_ENDINGS: [&str; 10] = [
    ".ndjson",
    ".json.txt",
    ".jsonl.txt",
    ".json.gz",
    ".jsonl.gz",
    ".yaml",
    ".yml",
    ".csv",
    ".tsv",
    ".xlsx",
];

impl Loader<'_> {
    /// The files of records in the folder `name`, in a fixed order.
    pub(super) fn artifact_files(&self, name: &str) -> Vec<PathBuf> {
        let unreadable = |cause: &walkdir::Error| {
            let message = format!("cannot read the artifacts: {cause}");
            self.problems.error(&Place::file(name), message, "a world keeps its records here");
            self.problems.skip(Skipped::AnyRecord);
        };
        let holds_records = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if UNREAD_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
                let hint =
                    "records are in `.json` and `.jsonl` files; `asof import csv` reads a table";
                self.problems.warn(&self.place_of(path), "this file is not read", hint);
            }
            name.ends_with(".json") || name.ends_with(".jsonl")
        };
        walk(&self.folder.join(name), usize::MAX)
            .filter_map(|entry| entry.inspect_err(unreadable).ok())
            .map(DirEntry::into_path)
            .filter(holds_records)
            .collect()
    }

    /// Newest first, then by id.
    pub(super) fn artifacts(
        &mut self,
        root: &Path,
        files: &[PathBuf],
        config: &Config,
    ) -> Vec<Artifact> {
        let (mut artifacts, problems) = (Vec::new(), self.problems);
        let mut places: HashMap<ArtifactId, Place> = HashMap::new();
        for path in files {
            // In `jira/2026/`, the subsystem is `jira` if the config knows that name.
            let folders = || {
                path.ancestors()
                    .skip(1)
                    .take_while(|folder| *folder != root)
                    .filter_map(Path::file_name)
            };
            let is_known = |name: &&OsStr| {
                spelled(&name.to_string_lossy(), config.subsystems.keys()).is_some()
            };
            let folder = folders().find(is_known).or_else(|| folders().next());
            let is_read = each_record(path, &self.place_of(path), problems, |record, whole| {
                let stem = path.file_stem().filter(|_| whole);
                let Some(artifact) = self.artifact(record, stem, folder, config) else { return };
                match places.get(&artifact.id) {
                    _ if config.table(&artifact.subsystem).is_some() => problems.error(
                        &artifact.place,
                        format!("`{}` is a table, whose records are its rows", artifact.subsystem),
                        "put the record in the database, or in a task's `setup`",
                    ),
                    Some(first) => problems.error(
                        &artifact.place,
                        format!("the id `{}` is a duplicate: it is also at {first}", artifact.id),
                        "give each artifact its own id; later states of one go under `revisions`",
                    ),
                    None => {
                        places.insert(artifact.id.clone(), artifact.place.clone());
                        artifacts.push(artifact);
                    }
                }
            });
            if !is_read {
                problems.skip(Skipped::AnyRecord);
            }
        }
        artifacts.append(&mut self.rows);
        artifacts
            .sort_unstable_by(|a, b| (Reverse(a.created), &a.id).cmp(&(Reverse(b.created), &b.id)));
        artifacts
    }

    pub(super) fn place_of(&self, path: &Path) -> Place {
        let relative = path.strip_prefix(self.folder).unwrap_or(path);
        Place::file(&relative.strip_prefix(".").unwrap_or(relative).to_string_lossy())
    }

    fn artifact(
        &mut self,
        mut record: JsonRecord<'_>,
        file: Option<&OsStr>,
        folder: Option<&OsStr>,
        config: &Config,
    ) -> Option<Artifact> {
        // macOS hands out names with their accents apart, which is not how anyone types them.
        let name = |name: Option<&OsStr>| Some(name?.to_string_lossy().nfc().collect());
        let id = record.take_id(name(file));
        let subsystem = record.need_text(
            "subsystem",
            name(folder),
            "add it, or put the file in a folder of that name",
        );
        let created = record.take_time(config.timezone, &["created_at", "date"]);
        let subsystem = subsystem.map(|name| self.subsystems.of(&name).into());
        let read = || Artifact::read(id.as_deref()?.into(), subsystem?, created?, record, config);
        let artifact = read();
        if artifact.is_none() {
            self.problems.skip(id.map_or(Skipped::AnyRecord, Skipped::Record));
        }
        artifact
    }
}

impl JsonRecord<'_> {
    pub(super) fn take_id(&mut self, default: Option<String>) -> Option<String> {
        match self.need_text("id", default, "give each record in this file an `id`") {
            Some(id) if id.starts_with(NEW_ID_PREFIX) => self.error(
                format!("the id `{id}` starts with `{NEW_ID_PREFIX}`"),
                "such ids are kept for what runs create",
            ),
            id => id,
        }
    }

    fn audience(&self, written: &Value, config: &Config) -> Vec<Member> {
        let policy = &config.policy;
        let unknown = |name: &str| match Member::role_in(name) {
            Some(role) => {
                let message = format!("`visible_to` names the role `{role}`, which is not defined");
                self.problems.error(&self.place, message, did_you_mean(role, policy.roles.keys()));
            }
            None => {
                let hint = || match spelled(name, policy.roles.keys()) {
                    Some(role) => format!("for the role, write `role:{role}`"),
                    None => did_you_mean(name, policy.actors()),
                };
                let message = format!("`visible_to` names `{name}`, who is not an actor");
                self.problems.warn_with(&self.place, message, hint);
            }
        };
        let texts = value::texts([written]);
        let members = texts.iter().flat_map(|text| policy.members(text));
        members.filter_map(|member| member.map_err(unknown).ok()).collect()
    }
}

impl Artifact {
    /// Reads the rest of a record: its fields, audience, secrets and revisions.
    pub(super) fn read(
        id: ArtifactId,
        subsystem: Subsystem,
        created: Instant,
        mut record: JsonRecord<'_>,
        config: &Config,
    ) -> Option<Self> {
        let later = match record.take("revisions") {
            Some(Value::Array(items)) => items,
            Some(_) => record.error("`revisions` must be a list", "put them in [ ]")?,
            None => Vec::new(),
        };
        let mut artifact = Self {
            id,
            subsystem,
            created,
            deleted: None,
            revisions: Vec::new(),
            place: record.place.clone(),
            homed: Vec::new(),
            referenced_by: None,
        };
        let (place, problems) = (record.place.clone(), record.problems);
        artifact.revise(artifact.created, record, config);

        let dated = |item: Value| {
            let mut record = JsonRecord::of(item, place.clone(), problems)?;
            Some((record.take_time(config.timezone, &[])?, record))
        };
        let mut later: Vec<_> = later.into_iter().filter_map(dated).collect();
        later.sort_by_key(|(at, _)| *at);
        for (at, record) in later {
            artifact.read_revision(at, record, config);
        }
        Some(artifact)
    }

    fn read_revision(
        &mut self,
        at: Instant,
        mut record: JsonRecord<'_>,
        config: &Config,
    ) -> Option<()> {
        let (set, deleted) = (record.take("set"), record.take_text("deleted"));
        if let Some(unknown) = record.fields.keys().next() {
            let hint = "a revision holds `timestamp`, and `set` or `deleted`";
            return record.error(format!("unknown key `{unknown}` in a revision"), hint);
        }
        if at < self.created || self.deleted.is_some() {
            let message = format!("`{}` is revised at {at}, when it does not exist", self.id);
            return record
                .error(message, "date each revision between its creation and its deletion");
        }
        match deleted.map(|text| text.to_lowercase()).as_deref() {
            Some("true") => self.deleted = Some(at),
            Some("false") | None => {}
            Some(_) => return record.error("`deleted` must be true or false", "write `true`"),
        }
        self.revise(at, JsonRecord::of(set?, record.place, record.problems)?, config);
        Some(())
    }

    fn revise(&mut self, at: Instant, mut record: JsonRecord<'_>, config: &Config) {
        let named = record.fields.keys().any(|name| crate::source::same_key(name, "visible_to"));
        let visible_to = match record.take("visible_to") {
            Some(written) => Some(record.audience(&written, config)),
            None if named => None,
            None => self.revisions.last().and_then(|last| last.visible_to.clone()),
        };
        let secrets = crate::artifact::Secrets::of(record.take("secrets").as_ref());
        // An exported `updated_at` would tell of a time that a run has not reached.
        record.take("updated_at");
        if record.fields.get("deleted") == Some(&Value::Bool(false)) {
            record.take("deleted");
        }
        for (name, meant) in record.fields.keys().filter_map(|name| Some((name, misspelt(name)?))) {
            let message = format!("`{name}` is an ordinary field, which agents are shown");
            record.problems.warn(&record.place, message, format!("did you mean `{meant}`?"));
        }
        if let Some(name) = record.fields.keys().find(|name| is_reserved(name)) {
            let hint = "it is reserved: rename the field, or delete with a revision";
            record.error::<()>(format!("`{name}` cannot be set here"), hint);
        }
        self.revisions.push(Revision { at, set: Lazy::new(&record.fields), visible_to, secrets });
    }
}

/// The key that hides something, if `name` is one slip away from it.
fn misspelt(name: &str) -> Option<&'static str> {
    let is_near = |key: &&str| {
        key.len().abs_diff(name.len()) <= 1
            && name.as_bytes()[0].eq_ignore_ascii_case(&key.as_bytes()[0])
            && strsim::osa_distance(&name.to_lowercase(), key) == 1
    };
    ["visible_to", "secrets"].into_iter().find(is_near)
}
