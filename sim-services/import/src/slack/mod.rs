//! A Slack workspace export. Each message is a record, and a private conversation is an audience.

mod blocks;
mod conversation;
mod export;
mod listing;
mod members;
mod message;
mod text;

use std::{collections::BTreeMap, path::Path};

use asof_sim_services::source::Place;
use serde::Deserialize;

use self::{
    conversation::SlackConversation,
    export::{ExportFile, SlackExport},
    listing::{ConversationKind, LISTS, Listing},
    message::{Message, MessageHistory, Ts},
    text::NameDirectory,
};
use crate::{error::ImportError, input::place_of, pending::PendingImport};

type ByTime<T> = BTreeMap<Ts, T>;

const SLACKBOT: &str = "USLACKBOT";

/// An account in `users.json`.
#[derive(Deserialize)]
struct User {
    id: String,
    name: Option<String>,
    is_bot: Option<bool>,
    /// A guest.
    is_restricted: Option<bool>,
}

pub(crate) fn read(
    source: &Path,
    subsystem: &str,
    pending: &mut PendingImport<'_>,
) -> Result<(), ImportError> {
    let mut export = SlackExport::open(source)?;
    let mut directory = people(&mut export, source, pending)?;
    let mut listings = Vec::new();
    for (file, kind) in LISTS {
        for listing in export.list::<Listing>(file)? {
            let is_private = kind == ConversationKind::Public && listing.is_private == Some(true);
            listings.push((if is_private { ConversationKind::Private } else { kind }, listing));
        }
    }
    let public = listings.iter().filter(|(kind, _)| *kind == ConversationKind::Public);
    directory.channels =
        public.filter_map(|(_, l)| Some((l.id.clone(), l.name.clone()?))).collect();

    pending.general_caveat("Reactions and pins have no times, and are left out, as are link previews and the contents of files");
    for (kind, listing) in &listings {
        let name = listing.name.as_ref().unwrap_or(&listing.id);
        let Some(files) = export.take_folder(name).or_else(|| export.take_folder(&listing.id))
        else {
            continue;
        };
        if *kind == ConversationKind::Private {
            let caveat = "A private channel's message is seen by those who were members when it \
                          was posted; with no notice of joining, today's members always were";
            pending.caveat(caveat, name);
        }
        let (histories, places) = histories(&mut export, &files, *kind, pending)?;
        let conversation =
            SlackConversation::new(listing, *kind, subsystem, &directory, &histories);
        for ((ts, history), place) in histories.iter().zip(places.values()) {
            let record = conversation.record(*ts, history, place, pending);
            pending.add(record);
        }
    }
    for folder in export.folders.keys() {
        pending
            .caveat("Folders that no list names have no known audience, and are left out", folder);
    }
    Ok(())
}

fn people(
    export: &mut SlackExport,
    source: &Path,
    pending: &mut PendingImport<'_>,
) -> Result<NameDirectory, ImportError> {
    let mut users: Vec<User> = export.list("users.json")?;
    users.extend(export.list("org_users.json")?);
    if users.is_empty() {
        let message = "the export lists no one in users.json";
        return Err(ImportError::new(&place_of(source), message, "give the whole export"));
    }
    let mut directory = NameDirectory::default();
    directory.bots.insert(SLACKBOT.into(), "slackbot".into());
    let mut accounts = BTreeMap::new();
    for User { id, name, is_bot, is_restricted } in users {
        let name = name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| id.clone());
        if is_restricted == Some(true) {
            let caveat =
                "Guests see every public channel here, though Slack shows them only theirs";
            pending.caveat(caveat, &name);
        }
        let is_bot = is_bot == Some(true) || id == SLACKBOT;
        if is_bot { &mut directory.bots } else { &mut accounts }.insert(id, name);
    }
    directory.people = pending.accounts(&accounts);
    Ok(directory)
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
