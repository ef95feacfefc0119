//! `auth.test` and the `users` methods. The users are the world's actors.

use asof_gateway::{Reply, Request};
use asof_policies::Actor;
use serde_json::{Value, json};

use super::{
    error::error,
    ids::{TEAM, user_by_id, user_id},
    paging,
};
use crate::{arguments::Args, route::Incoming, source::Source};

pub(super) fn api_test(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|_, args| Ok(json!({"ok": true, "args": args.0})))
}

pub(super) fn auth_test(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, _| {
        Ok(json!({
            "ok": true, "url": "https://workspace.invalid/", "team": source.subsystem, "user": source.actor(),
            "team_id": TEAM, "user_id": user_id(source.actor()), "is_enterprise_install": false,
        }))
    })
}

pub(super) fn list(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, args| {
        let (users, next) = paging::page(args, usize::MAX, source.users(), |user| user_id(user))?;
        let members = Vec::from_iter(users.into_iter().map(|user| describe(&source, user)));
        Ok(json!({"ok": true, "members": members, "response_metadata": next}))
    })
}

pub(super) fn info(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, args| {
        let user = named(&source, args)?.ok_or_else(|| error("user_not_found"))?;
        Ok(json!({"ok": true, "user": describe(&source, user)}))
    })
}

pub(super) fn profile(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, args| {
        Ok(json!({"ok": true, "profile": profile_of(named(&source, args)?.unwrap_or(source.actor()))}))
    })
}

/// The user whom the argument `user` names, if it is given.
pub(super) fn named<'a>(source: &Source<'a>, args: &Args) -> Reply<Option<&'a Actor>> {
    let find = |id| user_by_id(source, id).ok_or_else(|| error("user_not_found"));
    args.text("user").as_deref().map(find).transpose()
}

fn describe(source: &Source<'_>, user: &Actor) -> Value {
    json!({
        "id": user_id(user), "team_id": TEAM, "name": user, "real_name": user,
        "deleted": source.role_of(user).is_none(), "tz": source.zone().name(), "profile": profile_of(user),
        "is_admin": false, "is_owner": false, "is_restricted": false, "is_bot": false, "is_app_user": false,
    })
}

fn profile_of(user: &Actor) -> Value {
    json!({
        "real_name": user, "real_name_normalized": user, "display_name": user, "display_name_normalized": user,
        "title": "", "status_text": "", "status_emoji": "", "team": TEAM,
    })
}
