//! `conversations.list`, `.info`, `.members` and `.open`.

use asof_gateway::{Reply, Request};
use asof_policies::{Member, same_name};
use serde_json::{Value, json};

use super::{
    conversation::{Conversation, Workspace},
    error::error,
    ids::{TEAM, user_by_id, user_id},
    paging, users,
};
use crate::{arguments::Args, route::Incoming};

const TYPES: [&str; 4] = ["public_channel", "private_channel", "im", "mpim"];
/// Besides the one who opens it.
const MAX_DIRECT_USERS: usize = 8;

/// With `is_of_member`, only those of the `user`, who is by default the run's actor.
pub(super) fn conversations(incoming: &Incoming<'_>, is_of_member: bool) -> Reply<Request> {
    let mut types = incoming.args.list("types");
    if types.iter().any(|kind| !TYPES.contains(&kind.as_str())) {
        return Err(error("invalid_types"));
    }
    types.extend(types.is_empty().then(|| TYPES[0].to_owned()));
    about_conversations(incoming, move |workspace, args| {
        let user = users::named(&workspace.source, args)?;
        let user = is_of_member.then(|| user.unwrap_or(workspace.source.actor()));
        let mut all = workspace.all(types.iter().any(|kind| kind.ends_with("im")));
        all.retain(|one| types.iter().any(|kind| kind == type_of(one, workspace)));
        all.retain(|one| {
            user.is_none_or(|user| people_of(one, workspace).iter().any(|p| same_name(p, user)))
        });
        let (page, next) = paging::page(args, 100, all, |one| one.id.clone())?;
        let channels = Vec::from_iter(page.iter().map(|one| describe(one, workspace)));
        Ok(json!({"ok": true, "channels": channels, "response_metadata": next}))
    })
}

pub(super) fn info(incoming: &Incoming<'_>) -> Reply<Request> {
    about_conversations(incoming, |workspace, args| {
        Ok(json!({"ok": true, "channel": describe(&named(workspace, args)?, workspace)}))
    })
}

pub(super) fn members(incoming: &Incoming<'_>) -> Reply<Request> {
    about_conversations(incoming, |workspace, args| {
        let people = people_of(&named(workspace, args)?, workspace);
        let ids = people.iter().map(|name| user_id(name)).collect();
        let (members, next) = paging::page(args, 100, ids, String::clone)?;
        Ok(json!({"ok": true, "members": members, "response_metadata": next}))
    })
}

/// Nothing is written: a direct conversation comes to be with its first message.
pub(super) fn open(incoming: &Incoming<'_>) -> Reply<Request> {
    about_conversations(incoming, |workspace, args| {
        let ids = args.list("users");
        let user = |id: &String| user_by_id(&workspace.source, id).map(|user| &**user);
        let conversation = match ids.len() {
            0 if args.get("channel").is_some() => named(workspace, args)?,
            0 => return Err(error("users_list_not_supplied")),
            1..=MAX_DIRECT_USERS => {
                let named: Option<Vec<_>> = ids.iter().map(user).collect();
                workspace.direct_with(named.ok_or_else(|| error("user_not_found"))?)
            }
            _ => return Err(error("too_many_users")),
        };
        if conversation.people.is_none() {
            return Err(error("method_not_supported_for_channel_type"));
        }
        Ok(json!({"ok": true, "channel": describe(&conversation, workspace)}))
    })
}

fn about_conversations(
    incoming: &Incoming<'_>,
    answer: impl FnOnce(&Workspace<'_>, &Args) -> Reply<Value> + Send + 'static,
) -> Reply<Request> {
    incoming.list_of("conversations", |source, args| answer(&Workspace::new(source), args))
}

fn named(workspace: &Workspace<'_>, args: &Args) -> Reply<Conversation> {
    args.text("channel")
        .and_then(|given| workspace.find(&given))
        .ok_or_else(|| error("channel_not_found"))
}

fn type_of(conversation: &Conversation, workspace: &Workspace<'_>) -> &'static str {
    match conversation.people {
        Some(_) if conversation.partner(workspace.source.actor()).is_some() => "im",
        Some(_) => "mpim",
        None if workspace.audience(conversation).is_some() => "private_channel",
        None => "public_channel",
    }
}

/// Of a public channel, all whose role reads the subsystem.
fn people_of(conversation: &Conversation, workspace: &Workspace<'_>) -> Vec<String> {
    if let Some(people) = &conversation.people {
        return people.clone();
    }
    let (source, audience) = (workspace.source, workspace.audience(conversation));
    let is_member = |user: &str| {
        let (policy, as_of) = (&source.view.world().config.policy, source.view.viewpoint().as_of());
        let Some(viewpoint) = policy.viewpoint(user, as_of) else { return false };
        let is_user = |member: &Member| match member {
            Member::Actor(actor) => **actor == *user,
            Member::Role(role) => viewpoint.role() == Some(role),
        };
        viewpoint.enter(source.subsystem).is_ok()
            && audience.as_ref().is_none_or(|all| all.iter().any(is_user))
    };
    source.users().into_iter().filter(|user| is_member(user)).map(ToString::to_string).collect()
}

fn describe(conversation: &Conversation, workspace: &Workspace<'_>) -> Value {
    let (Conversation { id, name, .. }, kind) = (conversation, type_of(conversation, workspace));
    let (people, actor) = (people_of(conversation, workspace), workspace.source.actor());
    if let Some(other) = conversation.partner(actor) {
        return json!({
            "id": id, "created": 0, "is_im": true, "is_archived": false, "is_org_shared": false,
            "context_team_id": TEAM, "user": user_id(other), "is_user_deleted": false, "priority": 0,
        });
    }
    let unset = json!({"value": "", "creator": "", "last_set": 0});
    json!({
        "id": id, "name": name, "name_normalized": name, "created": 0,
        "is_channel": kind != "mpim", "is_group": false, "is_im": false, "is_mpim": kind == "mpim",
        "is_private": kind != "public_channel", "is_archived": false, "is_general": name == "general",
        "is_shared": false, "is_org_shared": false, "is_ext_shared": false, "context_team_id": TEAM,
        "is_member": people.iter().any(|name| same_name(name, actor)),
        "topic": unset, "purpose": unset, "previous_names": [], "num_members": people.len(),
    })
}
