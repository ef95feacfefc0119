//! The world that an import adds to.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::Path,
};

use asof_policies::Tz;

use super::{
    Counts, Missing, Refusal, Report, config,
    draft::{Draft, Entry},
    input::place_of,
    stage::Stage,
};
use crate::{
    World,
    source::{
        ARTIFACTS, CONFIG, Document, EVENTS, Place, Problems, Severity, is_stray, open_text,
        same_key,
    },
};

pub(super) struct Target<'a> {
    folder: &'a Path,
    /// `None` for a new world.
    world: Option<World>,
    artifacts: String,
    events: String,
    stage: Stage,
    /// Two imports at once would each replace the event log without the other's events.
    _lock: File,
}

/// The lines that the world does not hold yet.
#[derive(Default)]
struct Additions<'d> {
    artifacts: Vec<&'d str>,
    events: Vec<&'d str>,
    already_there: Counts,
}

impl<'a> Target<'a> {
    /// Gives nothing for a world that has errors, which are then in `problems`.
    pub(super) fn open(folder: &'a Path, problems: &Problems) -> Result<Option<Self>, Refusal> {
        let failed = |cause| unwritable(folder, &cause);
        let mut stage = Stage::default();
        stage.folder(folder).map_err(failed)?;
        let lock = File::open(folder).map_err(failed)?;
        lock.lock().map_err(failed)?;

        let exists = folder.join(CONFIG).exists();
        let mut names = fs::read_dir(folder).map_err(failed)?.flatten().map(|e| e.file_name());
        if !exists && names.any(|name| !is_stray(&name.to_string_lossy())) {
            let message = format!("this folder holds files, but no {CONFIG}");
            let hint = "give a world, or a new or empty folder";
            return Err(Refusal::new(&place_of(folder), message, hint));
        }
        // What is wrong with the file is reported once, when the world is loaded.
        let unheard = Problems::default();
        let document = Document::open(folder, CONFIG, &unheard);
        let settings = document.as_ref().map(|d| d.root(&unheard).entries()).unwrap_or_default();
        let setting = |key, default: &str| {
            let found = settings.iter().find(|(name, _)| same_key(name, key));
            found.and_then(|(_, node)| node.text()).unwrap_or_else(|| default.to_owned())
        };
        let artifacts = setting("artifacts_dir", ARTIFACTS);
        stage.folder(&folder.join(&artifacts)).map_err(failed)?;

        let found = Problems::default();
        let world = exists.then(|| World::load(folder, None, &found)).flatten();
        for problem in found.of(Severity::Error) {
            let file = place_of(&folder.join(&*problem.place.file));
            let message = format!("the world must be mended first: {}", problem.message);
            problems.error(&Place { line: problem.place.line, ..file }, message, problem.hint);
        }
        let events = setting("events_file", EVENTS);
        let target = Self { folder, world, artifacts, events, stage, _lock: lock };
        Ok((found.count(Severity::Error) == 0).then_some(target))
    }

    pub(super) fn timezone(&self) -> Option<Tz> {
        self.world.as_ref().map(|world| world.config.timezone)
    }

    pub(super) fn add(
        mut self,
        format: &str,
        mut draft: Draft<'_>,
    ) -> Result<Option<Report>, Refusal> {
        for name in draft.unused_renames() {
            draft.caveat("No one in the source has a name that --actor gives", &name);
        }
        let missing = self.world.as_ref().map(|world| Missing::from(&world.config, &draft));
        let new = self.additions(&draft.entries, draft.problems);
        if draft.problems.count(Severity::Error) > 0 {
            return Ok(None);
        }
        let folder = self.folder;
        let mut files = Vec::new();
        if !new.artifacts.is_empty() {
            let free = |name: &String| folder.join(name).symlink_metadata().is_err();
            let names = (1..).map(|n: u32| format!("{}/{format}-{n}.jsonl", self.artifacts));
            let name = names.into_iter().find(free).unwrap_or_default();
            self.write(&name, &[], &new.artifacts)?;
            files.push(name);
        }
        if self.world.is_none() {
            self.write(CONFIG, &[], &[config::minimal(&draft).trim_end()])?;
            files.push(CONFIG.to_owned());
        }
        if !new.events.is_empty() {
            let name = self.events.clone();
            self.write(&name, &self.event_log()?, &new.events)?;
            files.push(name);
        }
        self.stage.commit().map_err(|cause| unwritable(folder, &cause))?;
        Ok(Some(Report {
            added: Counts { artifacts: new.artifacts.len(), events: new.events.len() },
            already_there: new.already_there,
            people: draft.actors.len(),
            files,
            add_to_config: missing.unwrap_or_default(),
            caveats: draft.caveats,
        }))
    }

    /// An id that the world has is a clash, unless the world has that very line.
    fn additions<'d>(&self, entries: &'d [Entry], problems: &Problems) -> Additions<'d> {
        let world = self.world.as_ref();
        let event_ids: BTreeSet<&str> =
            world.iter().flat_map(|world| world.events()).map(|event| &*event.id).collect();
        let mut files: BTreeMap<String, BTreeSet<[u8; 32]>> = BTreeMap::new();
        let mut holds = |file: &str, line: &str| {
            let lines = files.entry(file.to_owned());
            lines.or_insert_with(|| digests(&self.folder.join(file))).contains(&digest(line))
        };
        let hint = "an import changes nothing that is there: remove one of the two, or import \
                    into a new folder";
        let mut new = Additions::default();
        for Entry { id, place, line, events } in entries {
            let clash = |id: &str, at: &str| {
                let message = format!("the world already has `{id}`, with other content, at {at}");
                problems.error(place, message, hint);
            };
            let known = world.and_then(|world| world.artifact(id));
            match known {
                None => new.artifacts.push(line),
                Some(old) if holds(&old.place.file, line) => new.already_there.artifacts += 1,
                Some(old) => clash(id, &old.place.to_string()),
            }
            for (id, line) in events {
                if !event_ids.contains(&**id) {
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

    /// The log's bytes, ready for more lines.
    fn event_log(&self) -> Result<Vec<u8>, Refusal> {
        let path = self.folder.join(&self.events);
        let mut bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|cause| unwritable(&path, &cause))?,
        };
        let is_array = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"));
        if is_array || str::from_utf8(&bytes).is_err() {
            let message = "events can be added only to a `.jsonl` file in UTF-8";
            return Err(Refusal::new(&place_of(&path), message, "save the log in that form"));
        }
        if bytes.last().is_some_and(|last| *last != b'\n') {
            bytes.push(b'\n');
        }
        Ok(bytes)
    }

    fn write(&mut self, name: &str, start: &[u8], lines: &[&str]) -> Result<(), Refusal> {
        let path = self.folder.join(name);
        let written = self.stage.file(&path, |file| {
            file.write_all(start)?;
            lines.iter().try_for_each(|line| writeln!(file, "{line}"))
        });
        written.map_err(|cause| unwritable(&path, &cause))
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Refusal {
    let hint = "a world is a folder that you may write to";
    Refusal::new(&place_of(path), format!("cannot write here: {cause}"), hint)
}

fn digest(line: &str) -> [u8; 32] {
    blake3::hash(line.trim().as_bytes()).into()
}

/// A line that cannot be read matches nothing, so its record counts as a clash.
fn digests(path: &Path) -> BTreeSet<[u8; 32]> {
    let lines = open_text(path).into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map_while(Result::ok).map(|line| digest(&line)).collect()
}
