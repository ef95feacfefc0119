//! Channels and direct conversations. A world has only messages, so a conversation exists for a run
//! if the run sees a message of it.

use std::{cell::OnceCell, collections::BTreeMap};

use asof_data::value;
use asof_policies::{Instant, Member, folded, same_name};
use asof_sim_services::{Among, Facet, Selection, VisibleRecord, imported_channel, merged};

use super::ids::{CODE_LENGTH, code, user_by_id};
use crate::source::{Source, text_of};

const CHANNEL: Facet = Facet::Field("channel");
/// The `channel` of a direct message.
const DIRECT: &str = "direct";
/// The name under which the messages with no `channel` are shown.
const UNNAMED: &str = "unnamed";

/// A channel, or the direct messages among some people.
#[derive(Clone, Debug)]
pub(super) struct Conversation {
    pub(super) id: String,
    pub(super) name: String,
    /// Of a direct conversation, in order.
    pub(super) people: Option<Vec<String>>,
    /// It has the id that it had in the export.
    is_imported: bool,
}

impl Conversation {
    fn channel(name: &str) -> Self {
        let name = Some(name.trim().trim_start_matches('#')).filter(|name| !name.is_empty());
        let name = name.unwrap_or(UNNAMED).to_owned();
        Self { id: format!("C{}", code(&name)), name, people: None, is_imported: false }
    }

    /// Its id spells its people, so that it can be written to before it has a message.
    fn direct(mut people: Vec<String>) -> Self {
        people.sort_by_cached_key(|name| folded(name));
        people.dedup_by_key(|name| folded(name));
        let kind = if people.len() > 2 { 'G' } else { 'D' };
        Self {
            id: format!("{kind}{}", String::from_iter(people.iter().map(|name| code(name)))),
            name: format!("mpdm-{}-1", people.join("--")),
            people: Some(people),
            is_imported: false,
        }
    }

    /// What the record's own fields say.
    fn named_by(record: &VisibleRecord<'_>) -> Self {
        let channel = text_of(record.fields.get("channel")).unwrap_or_default();
        if folded(channel.trim()) != DIRECT {
            return Self::channel(&channel);
        }
        let people =
            value::texts(["sender", "to"].into_iter().filter_map(|f| record.fields.get(f)));
        Self::direct(people.into_iter().map(Into::into).collect())
    }

    fn is_named_like(&self, other: &Self) -> bool {
        self.people.is_some() == other.people.is_some() && folded(&self.name) == folded(&other.name)
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.is_named_like(&Self::channel(name))
    }

    /// Whom the actor writes to, if it is between two people or one person's own.
    pub(super) fn partner<'p>(&'p self, actor: &'p str) -> Option<&'p str> {
        let people = self.people.as_ref().filter(|people| people.len() <= 2)?;
        Some(people.iter().find(|name| !same_name(name, actor)).map_or(actor, String::as_str))
    }
}

/// The conversations of one subsystem, for the length of one request.
pub(super) struct Workspace<'a> {
    pub(super) source: Source<'a>,
    imported: OnceCell<Vec<Conversation>>,
}

impl<'a> Workspace<'a> {
    pub(super) fn new(source: Source<'a>) -> Self {
        Self { source, imported: OnceCell::new() }
    }

    /// The conversation that the record is in, under the name that the record gives it.
    pub(super) fn of_record(&self, record: &VisibleRecord<'_>) -> Conversation {
        let named = Conversation::named_by(record);
        match imported_channel(record.id) {
            Some(id) => Conversation { id: id.to_owned(), is_imported: true, ..named },
            None if self.source.view.is_added(record.id) => self.imported_like(named),
            None => named,
        }
    }

    /// A new message names its conversation, which may be one with an id from an export.
    fn imported_like(&self, named: Conversation) -> Conversation {
        self.imported().iter().find(|one| one.is_named_like(&named)).cloned().unwrap_or(named)
    }

    /// Each is as its newest visible message describes it.
    fn imported(&self) -> &[Conversation] {
        self.imported.get_or_init(|| {
            let newest = self.source.newest_by(Facet::IdPrefix, |_| true);
            newest.iter().filter_map(|record| self.imported_of(record)).collect()
        })
    }

    fn imported_of(&self, record: &VisibleRecord<'_>) -> Option<Conversation> {
        imported_channel(record.id).map(|_| self.of_record(record))
    }

    /// The channels whose names are `wanted`.
    fn channels(&self, wanted: impl Fn(&Conversation) -> bool) -> Vec<Conversation> {
        let is_wanted = |name: &str| name != DIRECT && wanted(&Conversation::channel(name));
        self.source.newest_by(CHANNEL, is_wanted).iter().map(|one| self.of_record(one)).collect()
    }

    fn directs(&self) -> impl Iterator<Item = Conversation> {
        let messages = self.source.having(CHANNEL, DIRECT);
        messages.filter(|one| imported_channel(one.id).is_none()).map(|one| self.of_record(&one))
    }

    /// By id.
    pub(super) fn all(&self, with_directs: bool) -> Vec<Conversation> {
        let directs = with_directs.then(|| self.directs()).into_iter().flatten();
        // An imported channel's old names come first, and its present one replaces them.
        let all =
            self.channels(|_| true).into_iter().chain(directs).chain(self.imported().to_vec());
        BTreeMap::from_iter(all.map(|one| (one.id.clone(), one))).into_values().collect()
    }

    /// Whether the run sees no conversation but these.
    pub(super) fn has_only(&self, ids: &[String]) -> bool {
        let is_given = |one: Conversation| ids.contains(&one.id);
        self.all(false).into_iter().all(is_given) && self.directs().all(is_given)
    }

    /// The direct conversation of the run's actor with these users.
    pub(super) fn direct_with<'u>(&self, users: impl IntoIterator<Item = &'u str>) -> Conversation {
        let people = users.into_iter().map(Into::into).chain([self.source.actor().to_string()]);
        self.imported_like(Conversation::direct(people.collect()))
    }

    /// By its id, by its name, or by the id of the user whom it is with.
    pub(super) fn find(&self, given: &str) -> Option<Conversation> {
        let given = given.trim();
        let imported =
            |id: &str| self.imported_of(&self.source.having(Facet::IdPrefix, id).next()?);
        let by_name = || {
            let id = Conversation::channel(given).id;
            let found = self.channels(|one| one.id == given || one.id == id).into_iter().next()?;
            if found.is_imported { imported(&found.id) } else { Some(found) }
        };
        let by_user = || {
            let name = given.strip_prefix('@').and_then(|name| self.source.user(name));
            Some(self.direct_with([&**name.or_else(|| user_by_id(&self.source, given))?]))
        };
        imported(given).or_else(by_name).or_else(|| self.direct_by_id(given)).or_else(by_user)
    }

    fn direct_by_id(&self, id: &str) -> Option<Conversation> {
        let codes = id.strip_prefix(['D', 'G']).filter(|codes| codes.len() % CODE_LENGTH == 0)?;
        let mut users = self.source.users();
        users.retain(|user| {
            codes.as_bytes().chunks(CODE_LENGTH).any(|one| one == code(user).as_bytes())
        });
        let spelled = Conversation::direct(users.iter().map(ToString::to_string).collect());
        match spelled.id == id && users.contains(&self.source.actor()) {
            true => Some(self.imported_like(spelled)),
            // It has someone who is no actor, or the run's actor only reads it.
            false => self.directs().find(|direct| direct.id == id),
        }
    }

    /// The conversation's records up to `latest`, newest first.
    pub(super) fn records(
        &self,
        conversation: &Conversation,
        latest: Instant,
        among: Among,
    ) -> impl Iterator<Item = VisibleRecord<'a>> {
        let Conversation { id, name, .. } = conversation;
        let select = |facet, values, among| {
            let having = self.source.selection(vec![(facet, values)]);
            self.source.view.select(&Selection { latest, among, ..having })
        };
        let names = match name.as_str() {
            _ if conversation.people.is_some() => vec![DIRECT.into()],
            UNNAMED => vec![name.clone(), String::new()],
            _ => vec![name.clone(), format!("#{name}")],
        };
        let own = match conversation.is_imported {
            true => select(Facet::IdPrefix, vec![id.clone()], among),
            false => select(CHANNEL, names.clone(), among),
        };
        let takes_added = conversation.is_imported && among != Among::World;
        let added = takes_added.then(|| select(CHANNEL, names, Among::Added));
        let listed = merged(own, added.into_iter().flatten());
        listed.filter_map(|listed| self.source.record(listed.id)).filter(move |record| {
            match imported_channel(record.id) {
                Some(channel) => channel == id,
                None => {
                    conversation.people.is_none()
                        || Conversation::named_by(record).is_named_like(conversation)
                }
            }
        })
    }

    /// Who alone sees a private channel: the audience of its newest message, less whoever left with that message.
    pub(super) fn audience(&self, channel: &Conversation) -> Option<Vec<Member>> {
        let newest = self.newest_if_private(channel)?;
        let mut audience = self.source.view.audience(&newest)?.to_vec();
        audience.retain(
            |member| !matches!(member, Member::Actor(actor) if is_leave_of(&newest, actor)),
        );
        Some(audience)
    }

    /// Whether the last that the run sees of a private channel is its own actor leaving.
    pub(super) fn has_left(&self, channel: &Conversation) -> bool {
        self.newest_if_private(channel)
            .is_some_and(|newest| is_leave_of(&newest, self.source.actor()))
    }

    /// A channel in which the run sees a message that is for everyone is public.
    fn newest_if_private(&self, channel: &Conversation) -> Option<VisibleRecord<'a>> {
        let is_private = |record: &VisibleRecord<'a>| self.source.view.audience(record).is_some();
        // A message that a generic tool posts there is public, and says nothing about the channel.
        let mut own = self.records(channel, Instant::MAX, Among::World);
        let newest =
            own.next().or_else(|| self.records(channel, Instant::MAX, Among::All).next())?;
        (is_private(&newest) && own.all(|record| is_private(&record))).then_some(newest)
    }
}

fn is_leave_of(message: &VisibleRecord<'_>, actor: &str) -> bool {
    let field = |name| text_of(message.fields.get(name)).unwrap_or_default();
    field("subtype").ends_with("_leave") && same_name(&field("sender"), actor)
}
