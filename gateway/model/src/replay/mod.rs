//! Answers a run's requests from the same task and trial in an earlier store.

mod difference;
mod ignored;
mod pairing;

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

use asof_data::{number, text::counted};
use asof_dialects::{Api, Part};
use asof_gateway::{CallContext, RunLocal};
use asof_live::{Fingerprinter, Recorded};
use asof_policies::{Instant, RunId, Tz};
use asof_store::{Database, Outline, REDACTED, wall_clock};
use asof_trace::{Body, ModelCall};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{ModelError, noting::is_redacted};
use difference::first_difference;
pub(crate) use ignored::Ignored;
use ignored::Masked;
use pairing::{Pairs, Span};

/// A store whose runs' requests are answered again.
pub(crate) struct Replay {
    store: Mutex<Database>,
    runs: HashMap<(String, u32), RunId>,
}

/// The run that a request comes from.
#[derive(Clone)]
pub(crate) struct Asker {
    pub(crate) local: RunLocal,
    pub(crate) clock: Instant,
    trial: Option<(String, u32)>,
    as_of: Instant,
    opened: Instant,
    zone: Tz,
}

/// How far one run has come through its recording.
#[derive(Clone, Default)]
struct Progress {
    recording: Option<Arc<Recording>>,
    /// Places in its outline.
    used: BTreeSet<usize>,
    pairs: Pairs,
}

/// The requests of one earlier run. They stay in the store until one may match.
struct Recording {
    outline: Outline,
    /// The place of each, and the hash of its key unless some of that was redacted.
    requests: Vec<(usize, Option<blake3::Hash>)>,
    fingerprinter: Arc<Fingerprinter>,
}

impl Asker {
    pub(crate) fn of(context: &CallContext<'_>) -> Self {
        Self {
            local: context.local().clone(),
            clock: context.now(),
            trial: context.task_id().map(|task| (task.to_owned(), context.trial())),
            as_of: context.viewpoint().as_of(),
            opened: context.opened_at(),
            zone: context.world().config.timezone,
        }
    }
}

impl Replay {
    pub(crate) fn open(path: &Path) -> Result<Self, ModelError> {
        let opened = Database::read(path).and_then(|store| Ok((store.last_attempts()?, store)));
        let (runs, store) =
            opened.map_err(|cause| ModelError(format!("cannot --replay: {cause}")))?;
        Ok(Self { store: store.into(), runs })
    }

    /// Gives `call` the reply that the same request had. An error says why there is none.
    pub(crate) fn answer(
        &self,
        ignored: &Ignored,
        call: &mut ModelCall,
        asker: &Asker,
    ) -> Result<(), String> {
        // Held throughout, so that two requests at once cannot take the same reply.
        let store = self.store.lock();
        let mut progress = asker.local.with(|progress: &mut Progress| progress.clone());
        let recording = match progress.recording.clone() {
            Some(recording) => recording,
            None => progress.recording.insert(self.read(&store, ignored, asker)?.into()).clone(),
        };
        let (asked, now) = (
            ignored.masked(call),
            Span::new([asker.opened, wall_clock()], [asker.as_of, asker.clock]),
        );
        let unused = recording.requests.iter().filter(|(place, _)| !progress.used.contains(place));
        let (hash, mut fitting) = (hash_of(&asked.key), Vec::new());
        for (place, _) in unused.filter(|(_, own)| own.is_none_or(|own| own == hash)) {
            let (earlier, then) = recording.request(&store, *place)?;
            let Masked { key, values } = ignored.masked(&earlier);
            let (fingerprints, salted) =
                (Some(earlier.fingerprints.clone()), recording.fingerprinter.clone());
            let recorded = Recorded { key, fingerprints, recording: salted, reply: Value::Null };
            let is_redacted = !earlier.fingerprints.is_empty();
            let paired =
                progress.pairs.with((&values, then), (&asked.values, now), asker.zone, is_redacted);
            if let Some((pairs, changed)) = paired.ok().filter(|_| recorded.fits(&asked.key)) {
                fitting.push(((earlier.outage.is_some(), changed, *place), pairs, earlier));
            }
        }
        // A reply that the provider gave at last serves at once, in place of its outages.
        let Some(((.., place), pairs, mut earlier)) =
            fitting.into_iter().min_by_key(|(rank, ..)| *rank)
        else {
            let why = recording.explain(&store, ignored, (&asked, now), &progress, asker.zone)?;
            return Err(format!("the recording has no such request to the model: {why}"));
        };
        if has_redacted_output(&earlier) {
            return Err(
                "a credential was redacted from the recorded reply, so it cannot be given again"
                    .into(),
            );
        }
        pairs.apply(&mut earlier.reply);
        let ModelCall {
            status, reply, reply_as, content_type, streamed, outage, abandoned, ..
        } = earlier;
        let asked = std::mem::take(call);
        *call = ModelCall {
            status,
            reply,
            reply_as,
            content_type,
            streamed,
            outage,
            abandoned,
            ..asked
        };
        progress.used.insert(place);
        asker.local.with(|kept: &mut Progress| *kept = Progress { pairs, ..progress });
        Ok(())
    }

    fn read(
        &self,
        store: &Database,
        ignored: &Ignored,
        asker: &Asker,
    ) -> Result<Recording, String> {
        let slot @ (task, trial) =
            asker.trial.as_ref().ok_or("only a task's run can be replayed")?;
        let run = self
            .runs
            .get(slot)
            .ok_or_else(|| format!("the recording has no trial {trial} of the task `{task}`"))?;
        let outline = store.outline(run).map_err(|cause| cause.to_string())?;
        let fingerprinter = Fingerprinter::new(run).into();
        let mut recording = Recording { outline, requests: Vec::new(), fingerprinter };
        for (place, entry) in recording.outline.entries.iter().enumerate() {
            if matches!(&entry.body, Body::Model(call) if call.status.is_some() || call.outage.is_some() || call.abandoned)
            {
                let (call, _) = recording.request(store, place)?;
                let hash =
                    call.fingerprints.is_empty().then(|| hash_of(&ignored.masked(&call).key));
                recording.requests.push((place, hash));
            }
        }
        Ok(recording)
    }
}

impl Recording {
    /// With the span of its run up to then.
    fn request(&self, store: &Database, place: usize) -> Result<(ModelCall, Span), String> {
        let entry = store.whole_entry(&self.outline, place).map_err(|cause| cause.to_string())?;
        match (self.outline.entries.first().map(|first| (first.at, &first.body)), entry.body) {
            (Some((opened, Body::Start(start))), Body::Model(call)) => {
                let span = Span::new([opened, entry.at], [start.as_of, call.clock]);
                Ok((*call, span))
            }
            _ => Err("the recording is damaged".into()),
        }
    }

    /// How the request differs from the unused one that it agrees with for longest.
    fn explain(
        &self,
        store: &Database,
        ignored: &Ignored,
        (asked, now): (&Masked, Span),
        progress: &Progress,
        zone: Tz,
    ) -> Result<String, String> {
        let mut nearest: Option<(usize, String)> = None;
        for (place, _) in self.requests.iter().filter(|(place, _)| !progress.used.contains(place)) {
            let (earlier, then) = self.request(store, *place)?;
            let recorded = ignored.masked(&earlier);
            let of_values = || {
                progress
                    .pairs
                    .with((&recorded.values, then), (&asked.values, now), zone, false)
                    .err()
            };
            let found = first_difference(&recorded.key, &asked.key)
                .or_else(|| Some((usize::MAX, of_values()?)));
            let found =
                found.unwrap_or((usize::MAX, "it differs in a value that was redacted".into()));
            nearest = nearest.filter(|(agreed, _)| *agreed >= found.0).or(Some(found));
        }
        Ok(match nearest {
            Some((_, difference)) => difference,
            None => {
                format!("it holds {}, and none is left", counted(self.requests.len(), "request"))
            }
        })
    }
}

fn hash_of(key: &Value) -> blake3::Hash {
    blake3::hash(number::normalized(key).to_string().as_bytes())
}

/// A reply may also repeat its request's instructions, which no application reads.
fn has_redacted_output(call: &ModelCall) -> bool {
    match Api::of(&call.path).and_then(|api| api.said(&call.reply)) {
        Some(parts) => parts.iter().any(|part| match part {
            Part::Text { text, .. } => text.contains(REDACTED),
            Part::Call(call) => call.arguments.contains(REDACTED),
            _ => false,
        }),
        None => call.was_answered() && is_redacted(&call.reply),
    }
}
