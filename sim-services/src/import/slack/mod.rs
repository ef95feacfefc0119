//! A Slack workspace export. Each message is a record, and a private conversation is an audience.

mod conversation;
mod export;
mod members;
mod message;
mod text;

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

use self::{
    conversation::Conversation,
    export::{Export, Member},
    message::{Life, Message, Ts},
    text::Directory,
};
use super::{Refusal, draft::Draft, input::place_of};
use crate::source::Place;

type ByTime<T> = BTreeMap<Ts, T>;

const SLACKBOT: &str = "USLACKBOT";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Public,
    Private,
    Direct,
}

/// Should two lists claim one folder, the more private has it.
const LISTS: [(&str, Kind); 4] = [
    ("dms.json", Kind::Direct),
    ("mpims.json", Kind::Direct),
    ("groups.json", Kind::Private),
    ("channels.json", Kind::Public),
];

#[derive(Deserialize)]
struct Listing {
    id: String,
    name: Option<String>,
    members: Option<Vec<String>>,
    is_private: Option<bool>,
}

#[derive(Deserialize)]
struct User {
    id: String,
    name: Option<String>,
    is_bot: Option<bool>,
    /// A guest.
    is_restricted: Option<bool>,
}

pub(super) fn read(source: &Path, subsystem: &str, draft: &mut Draft<'_>) -> Result<(), Refusal> {
    let mut export = Export::open(source)?;
    let mut directory = people(&mut export, source, draft)?;
    let mut listings = Vec::new();
    for (file, kind) in LISTS {
        for listing in export.list::<Listing>(file)? {
            let is_private = kind == Kind::Public && listing.is_private == Some(true);
            listings.push((if is_private { Kind::Private } else { kind }, listing));
        }
    }
    let public = listings.iter().filter(|(kind, _)| *kind == Kind::Public);
    directory.channels =
        public.filter_map(|(_, l)| Some((l.id.clone(), l.name.clone()?))).collect();

    draft.remark("Reactions and pins have no times, and are left out, as are link previews and the contents of files");
    for (kind, listing) in &listings {
        let name = listing.name.as_ref().unwrap_or(&listing.id);
        let Some(files) = export.take_folder(name).or_else(|| export.take_folder(&listing.id))
        else {
            continue;
        };
        if *kind == Kind::Private {
            let caveat = "A private channel's message is seen by those who were members when it \
                          was posted; with no notice of joining, today's members always were";
            draft.caveat(caveat, name);
        }
        let (lives, places) = lives(&mut export, &files)?;
        let conversation = Conversation::new(listing, *kind, subsystem, &directory, &lives);
        for ((ts, life), place) in lives.iter().zip(places.values()) {
            let record = conversation.record(*ts, life, place, draft);
            draft.add(record);
        }
    }
    for folder in export.folders.keys() {
        draft.caveat("Folders that no list names have no known audience, and are left out", folder);
    }
    Ok(())
}

fn people(export: &mut Export, source: &Path, draft: &mut Draft<'_>) -> Result<Directory, Refusal> {
    let mut users: Vec<User> = export.list("users.json")?;
    users.extend(export.list("org_users.json")?);
    if users.is_empty() {
        let message = "the export lists no one in users.json";
        return Err(Refusal::new(&place_of(source), message, "give the whole export"));
    }
    let mut directory = Directory::default();
    directory.bots.insert(SLACKBOT.into(), "slackbot".into());
    let mut accounts = BTreeMap::new();
    for User { id, name, is_bot, is_restricted } in users {
        let name = name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| id.clone());
        if is_restricted == Some(true) {
            let caveat =
                "Guests see every public channel here, though Slack shows them only theirs";
            draft.caveat(caveat, &name);
        }
        let is_bot = is_bot == Some(true) || id == SLACKBOT;
        if is_bot { &mut directory.bots } else { &mut accounts }.insert(id, name);
    }
    directory.people = draft.accounts(&accounts);
    Ok(directory)
}

/// Each message of a conversation, and the file in which it is first met.
fn lives(export: &mut Export, files: &[Member]) -> Result<(ByTime<Life>, ByTime<Place>), Refusal> {
    let (mut lives, mut places) = (ByTime::<Life>::new(), ByTime::new());
    for file in files {
        let (messages, place) = export.read::<Message>(file)?;
        for (message, number) in messages.into_iter().zip(1..) {
            let lacks = |what| {
                let message = format!("message {number} of this file has no `{what}`");
                Refusal::new(&place, message, "give the file as it was exported")
            };
            let ts = message.ts.ok_or_else(|| lacks("ts"))?;
            // This only repeats a thread's parent, with a new count of replies.
            if message.is(&["message_replied"]) {
                continue;
            }
            let is_logged = message.is(&["message_changed", "message_deleted"]);
            let subject =
                if is_logged { message.subject().ok_or_else(|| lacks("original_ts"))? } else { ts };
            places.entry(subject).or_insert_with(|| place.clone());
            let life = lives.entry(subject).or_default();
            match (is_logged, &life.today) {
                (true, _) => life.log.push((ts, message)),
                (false, Some(first)) if first.text != message.text => {
                    let message = format!("two different messages have the `ts` {ts}");
                    return Err(Refusal::new(&place, message, "do not mix two exports' files"));
                }
                (false, _) => life.today = Some(message),
            }
        }
    }
    lives.values_mut().for_each(|life| life.log.sort_by_key(|(at, _)| *at));
    Ok((lives, places))
}
