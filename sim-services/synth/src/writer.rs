//! Writes the world's files.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use asof_sim_services::source::{ARTIFACTS, CONFIG, EVENTS};
use serde::Serialize;

use crate::{
    error::{Result, SynthError},
    record::GeneratedRecord,
};

const PARTS: [&str; 4] = [ARTIFACTS, CONFIG, EVENTS, "tasks.yaml"];

/// The open files of a new world. Dropping this before `finish` removes them.
pub(crate) struct WorldWriter {
    folder: PathBuf,
    /// By their paths within the folder.
    open: BTreeMap<String, BufWriter<File>>,
    /// The folders that `add_folder` made.
    added: Vec<PathBuf>,
    finished: bool,
}

impl WorldWriter {
    pub(crate) fn create(folder: &Path) -> Result<Self> {
        let failed = |cause| SynthError::Write(folder.to_owned(), cause);
        fs::create_dir_all(folder).map_err(failed)?;
        if PARTS.iter().any(|part| folder.join(part).symlink_metadata().is_ok()) {
            return Err(SynthError::FolderInUse(folder.to_owned()));
        }
        // Of two processes that passed the check together, only one gets past this.
        fs::create_dir(folder.join(ARTIFACTS)).map_err(failed)?;
        Ok(Self {
            folder: folder.to_owned(),
            open: BTreeMap::new(),
            added: Vec::new(),
            finished: false,
        })
    }

    pub(crate) fn record(&mut self, record: &GeneratedRecord) -> Result<()> {
        self.line(&format!("{ARTIFACTS}/{}.jsonl", record.subsystem), record)
    }

    pub(crate) fn event(&mut self, event: &impl Serialize) -> Result<()> {
        self.line(EVENTS, event)
    }

    /// Makes a new folder of these files, each with its name and its text.
    pub(crate) fn add_folder(
        &mut self,
        name: &str,
        files: impl IntoIterator<Item = Result<(String, String)>>,
    ) -> Result<()> {
        let folder = self.folder.join(name);
        fs::create_dir(&folder).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => SynthError::FolderInUse(self.folder.clone()),
            _ => SynthError::Write(folder.clone(), cause),
        })?;
        self.added.push(folder.clone());
        files.into_iter().try_for_each(|file| {
            let (name, text) = file?;
            let path = folder.join(name);
            fs::write(&path, text).map_err(|cause| SynthError::Write(path, cause))
        })
    }

    /// The config comes last, so that what a killed process leaves cannot be loaded.
    pub(crate) fn finish(mut self, config: &str) -> Result<()> {
        for (name, file) in &mut self.open {
            file.flush().map_err(|cause| SynthError::Write(self.folder.join(name), cause))?;
        }
        self.write(CONFIG, |file| file.write_all(config.as_bytes()).and_then(|()| file.flush()))?;
        self.finished = true;
        Ok(())
    }

    pub(crate) fn line(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, |file| {
            serde_json::to_writer(&mut *file, value)?;
            file.write_all(b"\n")
        })
    }

    fn write(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        let written = match self.open.entry(name.to_owned()) {
            Entry::Occupied(file) => write(file.into_mut()),
            Entry::Vacant(place) => File::create_new(self.folder.join(name))
                .and_then(|file| write(place.insert(BufWriter::new(file)))),
        };
        written.map_err(|cause| SynthError::Write(self.folder.join(name), cause))
    }
}

impl Drop for WorldWriter {
    fn drop(&mut self) {
        if !self.finished {
            // The failure that led here is the one to report.
            for name in self.open.keys() {
                let _ = fs::remove_file(self.folder.join(name));
            }
            for folder in &self.added {
                let _ = fs::remove_dir_all(folder);
            }
            let _ = fs::remove_dir(self.folder.join(ARTIFACTS));
        }
    }
}
