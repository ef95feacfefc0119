//! The people and conversations of an export, from the lists of all its workspaces.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde::Deserialize;

use super::{
    export::{ExportFile, SlackExport},
    listing::{ConversationKind, LISTS, Listing},
    text::NameDirectory,
};
use crate::{error::ImportError, input::place_of, pending::PendingImport};

const SLACKBOT: &str = "USLACKBOT";

/// An account in `users.json`.
#[derive(Deserialize)]
struct User {
    id: String,
    name: Option<String>,
    is_bot: Option<bool>,
    /// A guest.
    is_restricted: Option<bool>,
    /// A guest of one channel.
    is_ultra_restricted: Option<bool>,
}

/// A conversation, however many workspaces list it.
pub(super) struct Entry {
    pub(super) kind: ConversationKind,
    pub(super) listing: Listing,
    pub(super) files: Vec<ExportFile>,
    workspaces: Vec<String>,
}

/// What the lists say.
pub(super) struct Catalog {
    pub(super) directory: NameDirectory,
    pub(super) entries: Vec<Entry>,
    guests: BTreeSet<String>,
    /// The accounts of each workspace of an organisation that lists its own.
    accounts: BTreeMap<String, BTreeSet<String>>,
}

impl Catalog {
    pub(super) fn read(
        export: &mut SlackExport,
        source: &Path,
        pending: &mut PendingImport<'_>,
    ) -> Result<Self, ImportError> {
        let mut users: Vec<User> = export.list("", "org_users.json")?;
        let mut accounts = BTreeMap::new();
        for workspace in export.workspaces.clone() {
            let own: Vec<User> = export.list(&workspace, "users.json")?;
            if !workspace.is_empty() && !own.is_empty() {
                accounts.insert(workspace, own.iter().map(|user| user.id.clone()).collect());
            }
            users.extend(own);
        }
        if users.is_empty() {
            let message = "the export lists no one in users.json";
            return Err(ImportError::new(&place_of(source), message, "give the whole export"));
        }
        let (mut directory, mut guests, mut people) =
            (NameDirectory::default(), BTreeSet::new(), BTreeMap::new());
        directory.bots.insert(SLACKBOT.into(), "slackbot".into());
        for User { id, name, is_bot, is_restricted, is_ultra_restricted } in users {
            let name = name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| id.clone());
            if [is_restricted, is_ultra_restricted].contains(&Some(true)) {
                guests.insert(id.clone());
            }
            let is_bot = is_bot == Some(true) || id == SLACKBOT;
            if is_bot { &mut directory.bots } else { &mut people }.insert(id, name);
        }
        directory.people = pending.accounts(&people);
        let entries = entries(export)?;
        let public = entries.iter().filter(|entry| entry.kind == ConversationKind::Public);
        directory.channels = public
            .filter_map(|Entry { listing, .. }| Some((listing.id.clone(), listing.name.clone()?)))
            .collect();
        Ok(Self { directory, entries, guests, accounts })
    }

    /// The actors who do not see the channel even while it is public: guests who are not in it, and
    /// the people of other workspaces.
    pub(super) fn outsiders<'c>(&'c self, entry: &'c Entry) -> impl Iterator<Item = &'c String> {
        let members = BTreeSet::from_iter(entry.listing.members.iter().flatten());
        let is_inside = move |id: &String| {
            let has_it =
                |workspace| self.accounts.get(workspace).is_none_or(|all| all.contains(id));
            members.contains(id)
                || (!self.guests.contains(id) && entry.workspaces.iter().any(has_it))
        };
        self.directory.people.iter().filter(move |(id, _)| !is_inside(id)).map(|(_, actor)| actor)
    }
}

fn entries(export: &mut SlackExport) -> Result<Vec<Entry>, ImportError> {
    let (mut entries, mut places) = (Vec::<Entry>::new(), BTreeMap::new());
    for workspace in export.workspaces.clone() {
        for (file, kind) in LISTS {
            for listing in export.list::<Listing>(&workspace, file)? {
                let is_private =
                    kind == ConversationKind::Public && listing.is_private == Some(true);
                let kind = if is_private { ConversationKind::Private } else { kind };
                let mut take = |name: &String| export.take_folder(&workspace, name);
                let files = listing.name.as_ref().and_then(&mut take).or_else(|| take(&listing.id));
                let place = *places.entry(listing.id.clone()).or_insert(entries.len());
                if place == entries.len() {
                    entries.push(Entry {
                        kind,
                        listing,
                        files: Vec::new(),
                        workspaces: Vec::new(),
                    });
                }
                let entry = &mut entries[place];
                entry.kind = entry.kind.max(kind);
                entry.files.extend(files.into_iter().flatten());
                entry.workspaces.push(workspace.clone());
            }
        }
    }
    // A world knows a channel by its name, and each workspace has its own `general`.
    let mut homes = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in &entries {
        homes.entry(entry.listing.name.clone()).or_default().insert(entry.workspaces[0].clone());
    }
    for Entry { listing, workspaces, .. } in &mut entries {
        let is_shared = homes.get(&listing.name).is_some_and(|homes| homes.len() > 1);
        if let (true, Some(name), Some((_, workspace))) =
            (is_shared, &mut listing.name, workspaces[0].rsplit_once('/'))
        {
            *name = format!("{name}-{workspace}");
        }
    }
    Ok(entries)
}
