//! The files of an export, in a folder or a zip archive.

use std::{
    collections::BTreeMap,
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use unicode_normalization::UnicodeNormalization;
use zip::ZipArchive;

use super::super::{
    Refusal,
    input::{self, Allowance, place_of},
};
use crate::source::{Place, decoded, is_stray};

/// A conversation's folder, in a wrapping folder or two that an archiver added.
const DEEPEST: usize = 4;
const LISTS: [&str; 4] = ["channels.json", "groups.json", "dms.json", "mpims.json"];

#[derive(Clone)]
pub(super) struct Member {
    path: PathBuf,
    /// Its position in the archive, if it is in one.
    index: usize,
}

pub(super) struct Export {
    archive: Option<ZipArchive<BufReader<File>>>,
    /// The files at the top, by name.
    lists: BTreeMap<String, Member>,
    /// The files of each conversation, by its folder's name.
    pub(super) folders: BTreeMap<String, Vec<Member>>,
}

impl Export {
    pub(super) fn open(source: &Path) -> Result<Self, Refusal> {
        let (archive, members) = match source.is_dir() {
            true => {
                let files = input::json_files(source, DEEPEST)?;
                (None, files.into_iter().map(|path| Member { path, index: 0 }).collect())
            }
            false => unzip(source).map(|(archive, members)| (Some(archive), members))?,
        };
        let is_list = |member: &&Member| LISTS.iter().any(|name| member.path.ends_with(name));
        let mut roots: Vec<_> =
            members.iter().filter(is_list).flat_map(|m| m.path.parent()).collect();
        roots.sort();
        roots.dedup();
        let [root] = roots[..] else {
            let message = match roots.len() {
                0 => "this is not a Slack export: it has no channels.json".to_owned(),
                several => format!("this holds {several} Slack exports"),
            };
            let hint = "give the folder of one workspace's export, or its .zip";
            return Err(Refusal::new(&place_of(source), message, hint));
        };
        let mut export = Self { archive, lists: BTreeMap::new(), folders: BTreeMap::new() };
        for member in &members {
            let Ok(inside) = member.path.strip_prefix(root) else { continue };
            let steps: Vec<_> = inside.iter().map(|step| step.to_string_lossy()).collect();
            match &steps[..] {
                [name] => drop(export.lists.insert(name.to_string(), member.clone())),
                [folder, _] => {
                    export.folders.entry(composed(folder)).or_default().push(member.clone())
                }
                _ => {}
            }
        }
        Ok(export)
    }

    /// A list that the export leaves out is empty.
    pub(super) fn list<T: DeserializeOwned>(&mut self, name: &str) -> Result<Vec<T>, Refusal> {
        match self.lists.get(name).cloned() {
            Some(member) => self.read(&member).map(|(items, _)| items),
            None => Ok(Vec::new()),
        }
    }

    pub(super) fn take_folder(&mut self, name: &str) -> Option<Vec<Member>> {
        self.folders.remove(&composed(name))
    }

    pub(super) fn read<T: DeserializeOwned>(
        &mut self,
        member: &Member,
    ) -> Result<(Vec<T>, Place), Refusal> {
        let place = place_of(&member.path);
        let text = match &mut self.archive {
            Some(archive) => {
                let file = archive.by_index(member.index).map(decoded);
                input::read_all(file.map_err(|cause| input::unreadable(&place, cause))?, &place)?
            }
            None => input::text(&member.path)?,
        };
        match serde_json::from_str(&text) {
            Ok(items) => Ok((items, place)),
            Err(cause) => Err(input::bad_json(&cause, &place, "JSON as Slack exports it")),
        }
    }
}

/// macOS stores the accents in a folder's name apart from their letters.
fn composed(name: &str) -> String {
    name.trim().nfc().collect()
}

/// Nothing is extracted: a member's path serves only to sort it and to name it in messages.
fn unzip(source: &Path) -> Result<(ZipArchive<BufReader<File>>, Vec<Member>), Refusal> {
    let place = place_of(source);
    let damaged = |cause: zip::result::ZipError| {
        let hint = "give the export's .zip as it was downloaded, or the folder it unpacks to";
        Refusal::new(&place, format!("this is not a readable zip archive: {cause}"), hint)
    };
    let file = File::open(source).map_err(|cause| input::unreadable(&place, cause))?;
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let (mut members, mut allowance) = (Vec::new(), Allowance::default());
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(damaged)?;
        let name = file.name().map_err(damaged)?;
        let steps = name.split(['/', '\\']).filter(|step| !matches!(*step, "" | "."));
        let path = steps.clone().fold(source.to_owned(), |path, step| path.join(step));
        if input::is_json(&path) && !steps.clone().any(is_stray) {
            allowance.spend(file.size(), &place_of(&path))?;
            members.push(Member { path, index });
        }
    }
    members.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((archive, members))
}
