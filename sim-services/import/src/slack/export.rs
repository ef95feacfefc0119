//! The files of an export, in a folder or a zip archive.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use asof_sim_services::source::{Place, decoded, is_stray};
use serde::de::DeserializeOwned;
use unicode_normalization::UnicodeNormalization;
use zip::ZipArchive;

use super::listing::LISTS;
use crate::{
    error::ImportError,
    input::{self, SizeBudget, place_of},
};

/// Enough for a conversation's files in a workspace of an organisation, inside one or two folders that an archiver added.
const MAX_FOLDER_DEPTH: usize = 6;
/// Where the export of an Enterprise Grid organisation has its workspaces.
const WORKSPACES: &str = "teams";

/// One JSON file of an export.
#[derive(Clone)]
pub(super) struct ExportFile {
    path: PathBuf,
    /// Its position in the archive, if it is in one.
    index: usize,
}

impl ExportFile {
    /// Whether it is named like `2026-03-14.json`, as the files of messages are.
    pub(super) fn is_day(&self) -> bool {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        stem.len() == 10 && stem.chars().all(|c| c.is_ascii_digit() || c == '-')
    }
}

/// An opened export, with its files sorted into lists and conversations.
pub(super) struct SlackExport {
    archive: Option<ZipArchive<BufReader<File>>>,
    /// "" for the top, and the folder of each workspace of an organisation.
    pub(super) workspaces: BTreeSet<String>,
    /// The files of the top and of each workspace, by their paths from the top.
    lists: BTreeMap<String, ExportFile>,
    /// The files of each conversation, by its folder's path from the top.
    pub(super) folders: BTreeMap<String, Vec<ExportFile>>,
}

impl SlackExport {
    pub(super) fn open(source: &Path) -> Result<Self, ImportError> {
        let (archive, entries) = match source.is_dir() {
            true => {
                let files = input::json_files(source, MAX_FOLDER_DEPTH)?;
                (None, files.into_iter().map(|path| ExportFile { path, index: 0 }).collect())
            }
            false => unzip(source).map(|(archive, entries)| (Some(archive), entries))?,
        };
        let is_list =
            |entry: &&ExportFile| LISTS.iter().any(|(name, _)| entry.path.ends_with(name));
        let homes =
            BTreeSet::from_iter(entries.iter().filter(is_list).flat_map(|m| m.path.parent()));
        let roots = BTreeSet::from_iter(homes.iter().map(|home| {
            let holder = home.parent().filter(|up| up.ends_with(WORKSPACES) && *home != source);
            holder.and_then(Path::parent).unwrap_or(home)
        }));
        let roots = Vec::from_iter(roots);
        let [root] = roots[..] else {
            let message = match roots.len() {
                0 => "this is not a Slack export: it has no channels.json".to_owned(),
                several => format!("this holds {several} Slack exports"),
            };
            let hint = "give the folder of one export, or its .zip";
            return Err(ImportError::new(&place_of(source), message, hint));
        };
        let path = |inside: &Path| {
            let steps = inside.strip_prefix(root).into_iter().flatten();
            Vec::from_iter(steps.map(|step| composed(&step.to_string_lossy()))).join("/")
        };
        let (mut lists, mut folders) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for entry in entries.iter().filter(|entry| entry.path.starts_with(root)) {
            match entry.path.parent().filter(|folder| *folder != root && !homes.contains(folder)) {
                Some(folder) => folders.entry(path(folder)).or_default().push(entry.clone()),
                None => drop(lists.insert(path(&entry.path), entry.clone())),
            }
        }
        let workspaces = homes.into_iter().chain([root]).map(path).collect();
        Ok(Self { archive, workspaces, lists, folders })
    }

    /// A list that the export leaves out is empty.
    pub(super) fn list<T: DeserializeOwned>(
        &mut self,
        workspace: &str,
        name: &str,
    ) -> Result<Vec<T>, ImportError> {
        match self.lists.get(&within(workspace, name)).cloned() {
            Some(entry) => self.read(&entry).map(|(items, _)| items),
            None => Ok(Vec::new()),
        }
    }

    pub(super) fn take_folder(&mut self, workspace: &str, name: &str) -> Option<Vec<ExportFile>> {
        self.folders.remove(&within(workspace, name))
    }

    pub(super) fn read<T: DeserializeOwned>(
        &mut self,
        entry: &ExportFile,
    ) -> Result<(Vec<T>, Place), ImportError> {
        let place = place_of(&entry.path);
        let text = match &mut self.archive {
            Some(archive) => {
                let file = archive.by_index(entry.index).map(decoded);
                input::read_all(file.map_err(|cause| input::unreadable(&place, cause))?, &place)?
            }
            None => input::text(&entry.path)?,
        };
        match asof_data::json::parse(&text) {
            Ok(items) => Ok((items, place)),
            Err(cause) => Err(input::bad_json(&cause, &place, "JSON as Slack exports it")),
        }
    }
}

fn within(workspace: &str, name: &str) -> String {
    let slash = if workspace.is_empty() { "" } else { "/" };
    format!("{workspace}{slash}{}", composed(name))
}

/// A name in Unicode NFC, since macOS stores folder names with their accents decomposed.
fn composed(name: &str) -> String {
    name.trim().nfc().collect()
}

/// Nothing is extracted: a member's path serves only to sort it and to name it in messages.
fn unzip(source: &Path) -> Result<(ZipArchive<BufReader<File>>, Vec<ExportFile>), ImportError> {
    let place = place_of(source);
    let damaged = |cause: zip::result::ZipError| {
        let hint = "give the export's .zip as it was downloaded, or the folder it unpacks to";
        ImportError::new(&place, format!("this is not a readable zip archive: {cause}"), hint)
    };
    let file = File::open(source).map_err(|cause| input::unreadable(&place, cause))?;
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let (mut entries, mut budget) = (Vec::new(), SizeBudget::default());
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(damaged)?;
        let name = file.name().map_err(damaged)?;
        let steps = name.split(['/', '\\']).filter(|step| !matches!(*step, "" | "."));
        let path = steps.clone().fold(source.to_owned(), |path, step| path.join(step));
        if input::is_json(&path) && !steps.clone().any(is_stray) {
            budget.spend(file.size(), &place_of(&path))?;
            entries.push(ExportFile { path, index });
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((archive, entries))
}
