//! Keeps a large world's records and index on disk, so that its second start is quick.
//!
//! A snapshot is named by a digest of every byte that it was made from, so it is never stale. One
//! that is missing, damaged or cannot be written only costs time.

use std::{
    cmp::Reverse,
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use asof_data::Event;
use asof_policies::{ArtifactId, Subsystem};
use serde::{Deserialize, Serialize};

use super::{Content, Digests};
use crate::{Artifact, index::Index};

/// A smaller world loads about as fast as its snapshot would.
const MIN_WORLD_BYTES: u64 = 1 << 20;
const MAX_SNAPSHOTS: usize = 8;
const ENDING: &str = "snapshot";

/// The folder of snapshots. Each holds a whole world, so it is as secret as any world in it.
pub struct Cache {
    pub folder: PathBuf,
    /// Tells one build of the program from another, since each may read a world differently.
    pub build: String,
}

/// Generic, so that it is written from borrowed parts and read into owned ones.
#[derive(Serialize, Deserialize)]
struct Snapshot<Artifacts, Events, Index> {
    artifacts: Artifacts,
    /// For each artifact, the events that it is home to, and those that decide its audience.
    links: Vec<(Vec<u32>, Option<Vec<u32>>)>,
    events: Events,
    homes: Vec<Option<ArtifactId>>,
    subsystems: Vec<Subsystem>,
    digests: Digests,
    index: Index,
}

impl Cache {
    /// Where the snapshot of these settings and files belongs. `None` for a small world.
    pub(super) fn place(&self, settings: &str, root: &Path, files: &[PathBuf]) -> Option<PathBuf> {
        let sizes = files.iter().map(|file| Some(file.metadata().ok()?.len()));
        sizes.sum::<Option<u64>>().filter(|bytes| *bytes >= MIN_WORLD_BYTES)?;
        let mut hasher = blake3::Hasher::new();
        let mut add = |part: &[u8]| {
            hasher.update(blake3::hash(part).as_bytes());
        };
        [&self.build, settings].iter().for_each(|part| add(part.as_bytes()));
        for file in files {
            // A record's id and subsystem may come from its path.
            add(file.strip_prefix(root).unwrap_or(file).as_os_str().as_encoded_bytes());
            add(blake3::Hasher::new()
                .update_reader(File::open(file).ok()?)
                .ok()?
                .finalize()
                .as_bytes());
        }
        Some(self.folder.join(format!("{}.{ENDING}", hasher.finalize())))
    }

    pub(super) fn read(place: &Path) -> Option<Content> {
        let bytes = fs::read(place).ok()?;
        let (checksum, body) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (checksum_of(place, body) == *checksum).then_some(())?;
        let snapshot: Snapshot<Vec<Artifact>, Vec<Event>, Index> =
            postcard::from_bytes(body).ok()?;
        let Snapshot { mut artifacts, links, mut events, homes, subsystems, digests, index } =
            snapshot;
        for (artifact, links) in artifacts.iter_mut().zip(links) {
            (artifact.homed, artifact.referenced_by) = links;
        }
        events.iter_mut().zip(homes).for_each(|(event, home)| event.home = home);
        let subsystems = subsystems.into_iter().collect();
        Some(Content { artifacts, events, subsystems, index, digests })
    }

    pub(super) fn write(&self, place: &Path, content: &Content) -> io::Result<()> {
        let snapshot = Snapshot {
            artifacts: &content.artifacts,
            links: content
                .artifacts
                .iter()
                .map(|one| (one.homed.clone(), one.referenced_by.clone()))
                .collect(),
            events: &content.events,
            homes: content.events.iter().map(|event| event.home.clone()).collect(),
            subsystems: content.subsystems.iter().cloned().collect(),
            digests: content.digests.clone(),
            index: &content.index,
        };
        let body = postcard::to_stdvec(&snapshot).map_err(io::Error::other)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        // Only its owner can read it, and it appears whole or not at all.
        let mut file =
            tempfile::Builder::new().suffix(&format!(".{ENDING}")).tempfile_in(&self.folder)?;
        file.write_all(&checksum_of(place, &body)).and_then(|()| file.write_all(&body))?;
        file.persist(place)?;
        self.prune()
    }

    fn prune(&self) -> io::Result<()> {
        let paths = fs::read_dir(&self.folder)?.filter_map(|entry| Some(entry.ok()?.path()));
        let mut snapshots: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|ending| ending == ENDING)).collect();
        snapshots.sort_by_cached_key(|path| {
            Reverse(path.metadata().and_then(|about| about.modified()).ok())
        });
        snapshots.iter().skip(MAX_SNAPSHOTS).try_for_each(fs::remove_file)
    }
}

/// Covers the name too, so that one world's snapshot cannot pass for another's.
fn checksum_of(place: &Path, body: &[u8]) -> [u8; blake3::OUT_LEN] {
    let name = place.file_name().unwrap_or_default().as_encoded_bytes();
    blake3::Hasher::new().update(name).update(body).finalize().into()
}
