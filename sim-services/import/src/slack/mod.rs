//! A Slack workspace export. Each message is a record, and a private conversation is an audience.

mod catalog;
mod conversation;
mod export;
mod listing;
mod members;
mod message;
mod readers;
mod text;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use asof_sim_services::source::Place;

use self::{
    catalog::{Catalog, Entry},
    conversation::SlackConversation,
    export::{ExportFile, SlackExport},
    listing::ConversationKind,
    message::{Message, MessageHistory, Ts},
};
use crate::{error::ImportError, pending::PendingImport};

type ByTime<T> = BTreeMap<Ts, T>;

pub(crate) fn read(
    source: &Path,
    subsystem: &str,
    pending: &mut PendingImport<'_>,
) -> Result<(), ImportError> {
    let mut export = SlackExport::open(source)?;
    let catalog = Catalog::read(&mut export, source, pending)?;
    pending.general_caveat("Reactions and pins have no times, and are left out, as are link previews and the contents of files");
    for entry @ Entry { kind, listing, files, .. } in &catalog.entries {
        let name = listing.name.as_ref().unwrap_or(&listing.id);
        if *kind == ConversationKind::Private && !files.is_empty() {
            let caveat = "With no notice of joining, a private channel's members always were";
            pending.caveat(caveat, name);
        }
        let (histories, places) = histories(&mut export, files, *kind, pending)?;
        let conversation =
            SlackConversation::new(listing, *kind, subsystem, &catalog.directory, &histories);
        if conversation.readers.is_too_long {
            let caveat = "Where the members of a large private channel change very often, a \
                          message is seen by those who were in it then and at the end";
            pending.caveat(caveat, name);
        }
        if conversation.readers.was_ever_public() {
            let names = BTreeSet::from_iter(conversation.names().map(String::from));
            for actor in catalog.outsiders(entry) {
                pending.closed_channels.entry(actor.clone()).or_default().extend(names.clone());
            }
        }
        for ((ts, history), place) in histories.iter().zip(places.values()) {
            let record = conversation.record(*ts, history, place, pending);
            pending.add(record);
        }
    }
    pending.closed_channels.retain(|_, channels| !channels.is_empty());
    for folder in export.folders.keys() {
        pending
            .caveat("Folders that no list names have no known audience, and are left out", folder);
    }
    Ok(())
}

/// Each message of a conversation, and the file in which it is first met.
fn histories(
    export: &mut SlackExport,
    files: &[ExportFile],
    kind: ConversationKind,
    pending: &mut PendingImport<'_>,
) -> Result<(ByTime<MessageHistory>, ByTime<Place>), ImportError> {
    let (mut histories, mut places) = (ByTime::<MessageHistory>::new(), ByTime::new());
    for file in files {
        let (messages, place) = match export.read::<Message>(file) {
            Ok(read) => read,
            // The lost day may say who joined or left, so no message's audience is known.
            Err(error) if kind == ConversationKind::Private && file.is_day() => {
                let caveat = "Private channels with an unreadable day are left out whole";
                pending.caveat(caveat, &error.place.to_string());
                return pending.skip(error).map(|()| Default::default());
            }
            Err(error) => {
                pending.skip(error)?;
                continue;
            }
        };
        for (message, number) in messages.into_iter().zip(1..) {
            let lacks = |what| {
                let message = format!("message {number} of this file has no `{what}`");
                ImportError::new(&place, message, "give the file as it was exported")
            };
            let Some(ts) = message.ts else {
                pending.skip(lacks("ts"))?;
                continue;
            };
            // This only repeats a thread's parent, with a new count of replies.
            if message.is(&["message_replied"]) {
                continue;
            }
            let is_logged = message.is(&["message_changed", "message_deleted"]);
            let Some(subject) = (if is_logged { message.subject() } else { Some(ts) }) else {
                pending.skip(lacks("original_ts"))?;
                continue;
            };
            places.entry(subject).or_insert_with(|| place.clone());
            let history = histories.entry(subject).or_default();
            match (is_logged, &history.current) {
                (true, _) => history.log.push((ts, message)),
                (false, Some(first)) if first.text != message.text => {
                    let message = format!("two different messages have the `ts` {ts}");
                    return Err(ImportError::new(&place, message, "do not mix two exports' files"));
                }
                (false, _) => history.current = Some(message),
            }
        }
    }
    histories.values_mut().for_each(|history| history.log.sort_by_key(|(at, _)| *at));
    Ok((histories, places))
}
