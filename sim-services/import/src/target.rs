//! The world that an import adds to.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::Path,
};

use asof_policies::Tz;
use asof_sim_services::source::{
    ARTIFACTS, CONFIG, Document, EVENTS, Place, Problems, Severity, is_stray, open_text, same_key,
};

use crate::{
    LoadWorld,
    config::{self, MissingConfig},
    error::ImportError,
    existing::ExistingWorld,
    input::place_of,
    pending::{PendingImport, RecordLines},
    stage::StagedFiles,
    summary::{ImportCounts, ImportSummary},
};

/// The folder of a new or existing world, locked for one import.
pub(crate) struct TargetWorld<'a> {
    folder: &'a Path,
    /// `None` for a new world.
    world: Option<ExistingWorld>,
    artifacts: String,
    events: String,
    stage: StagedFiles,
    /// Two imports at once would each replace the event log without the other's events.
    _lock: File,
}

/// The lines that the world does not hold yet.
#[derive(Default)]
struct Additions<'d> {
    artifacts: Vec<&'d str>,
    events: Vec<&'d str>,
    already_there: ImportCounts,
}

impl<'a> TargetWorld<'a> {
    /// Returns `None` for a world that has errors, and adds them to `problems`.
    pub(crate) fn open(
        folder: &'a Path,
        load_world: LoadWorld,
        problems: &Problems,
    ) -> Result<Option<Self>, ImportError> {
        let failed = |cause| unwritable(folder, &cause);
        let mut stage = StagedFiles::default();
        stage.folder(folder).map_err(failed)?;
        let lock = File::open(folder).map_err(failed)?;
        lock.lock().map_err(failed)?;

        let exists = folder.join(CONFIG).exists();
        // An import that was killed leaves hidden files, and a folder that holds only those.
        let is_leftover = |name: &String| {
            name == ARTIFACTS && visible_names(&folder.join(name)).is_ok_and(|all| all.is_empty())
        };
        if !exists && !visible_names(folder).map_err(failed)?.iter().all(is_leftover) {
            let message = format!("this folder holds files, but no {CONFIG}");
            let hint = "give a world, or a new or empty folder";
            return Err(ImportError::new(&place_of(folder), message, hint));
        }
        // What is wrong with the file is reported once, when the world is loaded.
        let ignored = Problems::default();
        let document = Document::open(folder, CONFIG, &ignored);
        let settings = document.as_ref().map(|d| d.root(&ignored).entries()).unwrap_or_default();
        let setting = |key, default: &str| {
            let found = settings.iter().find(|(name, _)| same_key(name, key));
            found.and_then(|(_, node)| node.text()).unwrap_or_else(|| default.to_owned())
        };
        let artifacts = setting("artifacts_dir", ARTIFACTS);
        stage.folder(&folder.join(&artifacts)).map_err(failed)?;

        let found = Problems::default();
        let world = exists.then(|| ExistingWorld::load(folder, load_world, &found)).flatten();
        for problem in found.of(Severity::Error) {
            let file = place_of(&folder.join(&*problem.place.file));
            let message = format!("the world must be mended first: {}", problem.message);
            problems.error(&Place { line: problem.place.line, ..file }, message, problem.hint);
        }
        let events = setting("events_file", EVENTS);
        let target = Self { folder, world, artifacts, events, stage, _lock: lock };
        Ok((found.count(Severity::Error) == 0).then_some(target))
    }

    pub(crate) fn timezone(&self) -> Option<Tz> {
        self.world.as_ref().map(|world| world.timezone)
    }

    /// Writes what the world lacks. Returns `None`, and writes nothing, if there are errors.
    pub(crate) fn add(
        mut self,
        format: &str,
        mut pending: PendingImport<'_>,
    ) -> Result<Option<ImportSummary>, ImportError> {
        for name in pending.unused_renames() {
            pending.caveat("No one in the source has a name that --actor gives", &name);
        }
        let missing = self.world.as_ref().map(|world| MissingConfig::find(world, &pending));
        let new = self.additions(&pending.entries, pending.problems);
        if pending.problems.count(Severity::Error) > 0 {
            return Ok(None);
        }
        let folder = self.folder;
        let mut files = Vec::new();
        // The config goes first: from then on the folder is a world, which a retry can complete.
        if self.world.is_none() {
            self.write(CONFIG, &[], &[config::minimal(&pending).trim_end()])?;
        }
        if !new.artifacts.is_empty() {
            let free = |name: &String| folder.join(name).symlink_metadata().is_err();
            let names = (1..).map(|n: u32| format!("{}/{format}-{n}.jsonl", self.artifacts));
            let name = names.into_iter().find(free).unwrap_or_default();
            self.write(&name, &[], &new.artifacts)?;
            files.push(name);
        }
        if self.world.is_none() {
            files.push(CONFIG.to_owned());
        }
        if !new.events.is_empty() {
            let name = self.events.clone();
            self.write(&name, &self.event_log()?, &new.events)?;
            files.push(name);
        }
        self.stage.commit().map_err(|cause| unwritable(folder, &cause))?;
        Ok(Some(ImportSummary {
            added: ImportCounts { artifacts: new.artifacts.len(), events: new.events.len() },
            already_there: new.already_there,
            people: pending.actors.len(),
            files,
            add_to_config: missing.unwrap_or_default(),
            caveats: pending.caveats,
            ..ImportSummary::default()
        }))
    }

    /// Picks out the new lines. An id that the world already has is an error, unless its line is
    /// identical.
    fn additions<'d>(&self, entries: &'d [RecordLines], problems: &Problems) -> Additions<'d> {
        let world = self.world.as_ref();
        let mut files: BTreeMap<String, BTreeSet<[u8; 32]>> = BTreeMap::new();
        let mut holds = |file: &str, line: &str| {
            let lines = files.entry(file.to_owned());
            lines.or_insert_with(|| digests(&self.folder.join(file))).contains(&digest(line))
        };
        let hint = "an import changes nothing that is there: remove one of the two, or import \
                    into a new folder";
        let mut new = Additions::default();
        for RecordLines { id, place, line, events } in entries {
            let clash = |id: &str, at: &str| {
                let message = format!("the world already has `{id}`, with other content, at {at}");
                problems.error(place, message, hint);
            };
            let known = world.and_then(|world| world.artifact_places.get(id));
            match known {
                None => new.artifacts.push(line),
                Some(old) if holds(&old.file, line) => new.already_there.artifacts += 1,
                Some(old) => clash(id, &old.to_string()),
            }
            for (id, line) in events {
                if !world.is_some_and(|world| world.event_ids.contains(id)) {
                    new.events.push(line);
                } else if known.is_some() || holds(&self.events, line) {
                    new.already_there.events += 1;
                } else {
                    clash(id, &self.events);
                }
            }
        }
        new
    }

    /// The event log's bytes, ending in a line break unless it is empty.
    fn event_log(&self) -> Result<Vec<u8>, ImportError> {
        let path = self.folder.join(&self.events);
        let mut bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|cause| unwritable(&path, &cause))?,
        };
        let is_array = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"));
        if is_array || str::from_utf8(&bytes).is_err() {
            let message = "events can be added only to a `.jsonl` file in UTF-8";
            return Err(ImportError::new(&place_of(&path), message, "save the log in that form"));
        }
        if bytes.last().is_some_and(|last| *last != b'\n') {
            bytes.push(b'\n');
        }
        Ok(bytes)
    }

    fn write(&mut self, name: &str, start: &[u8], lines: &[&str]) -> Result<(), ImportError> {
        let path = self.folder.join(name);
        let written = self.stage.file(&path, |file| {
            file.write_all(start)?;
            lines.iter().try_for_each(|line| writeln!(file, "{line}"))
        });
        written.map_err(|cause| unwritable(&path, &cause))
    }
}

fn visible_names(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.flatten().map(|e| e.file_name().display().to_string());
    Ok(names.filter(|name| !is_stray(name)).collect())
}

fn unwritable(path: &Path, cause: &io::Error) -> ImportError {
    let hint = "a world is a folder that you may write to";
    ImportError::new(&place_of(path), format!("cannot write here: {cause}"), hint)
}

fn digest(line: &str) -> [u8; 32] {
    blake3::hash(line.trim().as_bytes()).into()
}

/// The digest of each line of a file. An unreadable line matches nothing, so its record is reported
/// as a conflict.
fn digests(path: &Path) -> BTreeSet<[u8; 32]> {
    let lines = open_text(path).into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map_while(Result::ok).map(|line| digest(&line)).collect()
}
