//! The digests of a world's content, which must not change between releases.

use std::io::{self, BufWriter, Write};

use asof_data::{Event, WorldParts, number::write_canonical, text::short_digest};
use blake3::Hasher;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Artifact;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Digests {
    /// Of the JSON list of its settings, services, artifacts, events and the events' homes.
    pub(super) world: String,
    /// Of the last three.
    records: String,
}

/// Hashes the records once for each digest, while they are serialized once.
struct Both([Hasher; 2]);

impl Write for Both {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.iter_mut().try_for_each(|hasher| hasher.write_all(bytes))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Digests {
    pub(super) fn of(settings: &[Value; 2], artifacts: &[Artifact], events: &[Event]) -> Self {
        let mut both = Both(Default::default());
        // Neither a hasher nor these types can fail to take or give JSON.
        let _ = both.take(settings, artifacts, events);
        let [world, records] = both.0.map(|hasher| hasher.finalize().to_hex().to_string());
        Self { world, records: short_digest(&records.into()) }
    }

    pub(super) fn parts(&self, [settings, services]: &[Value; 2]) -> WorldParts {
        let keys = settings.as_object().into_iter().flatten().map(|(key, one)| (&**key, one));
        let named = keys.chain([("services", services)]);
        WorldParts {
            records: self.records.clone(),
            settings: named.map(|(name, one)| (name.to_owned(), short_digest(one))).collect(),
            sources: Default::default(),
        }
    }
}

impl Both {
    fn take(
        &mut self,
        [settings, services]: &[Value; 2],
        artifacts: &[Artifact],
        events: &[Event],
    ) -> io::Result<()> {
        write_after(b"[", settings, &mut self.0[0])?;
        write_after(b",", services, &mut self.0[0])?;
        let mut both = BufWriter::new(self);
        write_after(b",", &artifacts, &mut both)?;
        write_after(b",", &events, &mut both)?;
        write_after(b",", &Vec::from_iter(events.iter().map(|event| &event.home)), &mut both)?;
        both.write_all(b"]")?;
        both.flush()
    }
}

fn write_after(mark: &[u8], content: &impl Serialize, to: &mut impl Write) -> io::Result<()> {
    to.write_all(mark)?;
    Ok(write_canonical(to, content)?)
}
