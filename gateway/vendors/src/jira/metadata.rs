//! What clients ask about the site: its version, users, fields, projects and their values.

use std::collections::BTreeSet;

use asof_formats::jira::{FIELDS, Field, Shape};
use asof_gateway::{Reply, Request};
use asof_policies::{folded, same_name};
use asof_sim_services::{Facet, comment_number};
use asof_trace::Code;
use serde_json::{Value, json};

use super::{
    fields::{DERIVED, is_custom, value_of},
    keys::{id_of_name, own_project, project_of},
    reads::Paging,
    values::{Named, User, time},
};
use crate::{
    arguments::Args,
    route::Incoming,
    source::{Source, text_of},
};

pub(super) fn server_info(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, _| {
        Ok(json!({
            "version": "9.12.0", "versionNumbers": [9, 12, 0], "deploymentType": "Server", "buildNumber": 9_120_000,
            "serverTime": time(source.now, source.zone()), "serverTitle": source.subsystem,
        }))
    })
}

pub(super) fn myself(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, _| Ok(describe_user(&source, source.actor())))
}

pub(super) fn user(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, args| {
        let name = ["username", "key", "accountId"].iter().find_map(|name| args.text(name));
        let user = name.and_then(|name| source.user(&name));
        let missing = || Code::NotFound.because("That user does not exist");
        Ok(describe_user(&source, user.ok_or_else(missing)?))
    })
}

pub(super) fn search_users(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, args| {
        let sought = ["username", "query", "accountId"].iter().find_map(|name| args.text(name));
        // On Server, `.` finds everyone.
        let sought =
            folded(sought.as_deref().filter(|sought| *sought != ".").unwrap_or_default().trim());
        let mut users = source.users();
        users.retain(|user| folded(user).contains(&sought));
        users.retain(|user| args.flag("includeInactive") || source.role_of(user).is_some());
        // Clients take the first for the one that they meant.
        users.sort_by_key(|user| !same_name(user, &sought));
        let page = Paging::of(args, 50)?.of_list(&users);
        Ok(page.iter().map(|user| describe_user(&source, user)).collect())
    })
}

fn describe_user(source: &Source<'_>, name: &str) -> Value {
    let mut user = json!(User::new(name));
    user["active"] = source.role_of(name).is_some().into();
    user["timeZone"] = source.zone().name().into();
    user
}

pub(super) fn fields(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.describe(|source, _| {
        let describe = |id: &str, label: &str, clauses: &[&str], schema: Value| {
            json!({
                "id": id, "key": id, "name": label, "custom": clauses.is_empty(), "orderable": true,
                "navigable": id != "comment", "searchable": !clauses.is_empty(), "clauseNames": clauses,
                "schema": schema,
            })
        };
        let stored = FIELDS.iter().map(|field| describe(field.id, field.label, field.clauses, schema(field)));
        let derived = DERIVED.map(|[id, label, kind, clause]| describe(id, label, &[clause], json!({"type": kind, "system": id})));
        let declared = source.service().into_iter().flat_map(|service| service.field_names());
        let custom = declared.filter(|name| is_custom(name) && !source.view.hides(source.subsystem, name));
        let custom = custom.map(|name| describe(name, name, &[], json!({"type": "any"})));
        Ok(stored.chain(derived).chain(custom).collect())
    })
}

fn schema(field: &Field) -> Value {
    let list = |items: &str| json!({"type": "array", "items": items, "system": field.id});
    let kind = match field.shape {
        Shape::Labels => return list("string"),
        Shape::NamedList => {
            return list(if field.id == "components" { "component" } else { "version" });
        }
        Shape::Text => "string",
        Shape::Named => field.id,
        Shape::User => "user",
        Shape::Date => "date",
    };
    json!({"type": kind, "system": field.id})
}

/// The values that visible issues have in a field, and then those that the workflow or any Jira has.
pub(super) fn names_of(field: &Field, source: &Source<'_>) -> Vec<String> {
    let usual = match field.id {
        "issuetype" => vec!["Task", "Bug", "Story"],
        "priority" => vec!["Highest", "High", "Medium", "Low", "Lowest"],
        "status" => source.service().map(|service| service.states("status")).unwrap_or_default(),
        _ => Vec::new(),
    };
    let newest = source.newest_by(Facet::Field(field.stored), |name| !name.is_empty());
    let spellings = newest.iter().filter_map(|issue| text_of(value_of(field, issue)));
    let mut names = Vec::from_iter(spellings.map(String::from));
    names.extend(usual.into_iter().map(Into::into));
    // Clients look a type up by its exact name, so `Bug` stays beside a world's `bug`.
    let mut seen = BTreeSet::new();
    names.retain(|name| {
        seen.insert(if field.id == "issuetype" { name.clone() } else { folded(name) })
    });
    names
}

fn values_of(id: &str, source: &Source<'_>) -> Vec<Value> {
    let names = Field::by_id(id).map(|field| names_of(field, source)).unwrap_or_default();
    names.into_iter().map(|name| json!(Named::new(id, name.into()))).collect()
}

pub(super) fn values(incoming: &Incoming<'_>, field: &'static str) -> Reply<Request> {
    incoming.describe(|source, _| Ok(values_of(field, &source).into()))
}

/// The projects in which the run sees an issue. If there is none, one in which to create the first.
pub(super) fn project_keys(source: &Source<'_>) -> BTreeSet<String> {
    let newest = source
        .view
        .values(source.subsystem, Facet::IdPrefix, |prefix| !prefix.ends_with("-comment"));
    let issues = newest.values().filter(|listed| comment_number(listed.id).is_none());
    let mut keys =
        BTreeSet::from_iter(issues.map(|listed| project_of(listed.id, source.subsystem)));
    keys.extend(keys.is_empty().then(|| own_project(source.subsystem)));
    keys
}

/// By its key or its numeric id.
pub(super) fn find_project(source: &Source<'_>, given: &str) -> Option<String> {
    project_keys(source).into_iter().find(|key| is_project(key, given))
}

pub(super) fn is_project(key: &str, given: &str) -> bool {
    same_name(key, given) || id_of_name(key).to_string() == given
}

pub(super) fn projects(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.list_of("projects", |source, _| {
        Ok(project_keys(&source).iter().map(|key| describe_project(key)).collect())
    })
}

pub(super) fn project_page(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.list_of("projects", |source, args| {
        let sought = args.text("query").unwrap_or_default().to_uppercase();
        let named = [args.list("keys"), args.list("id")].concat();
        let is_named =
            |key: &String| named.is_empty() || named.iter().any(|given| is_project(key, given));
        let keys = project_keys(&source).into_iter().filter(is_named);
        let keys = keys.filter(|key| key.contains(&sought));
        Ok(Paging::of(args, 50)?.page(&Vec::from_iter(keys.map(|key| describe_project(&key)))))
    })
}

pub(super) fn project(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.list_of("projects", |source, args| {
        let mut project = describe_project(&named_project(&source, args)?);
        project["issueTypes"] = values_of("issuetype", &source).into();
        Ok(project)
    })
}

pub(super) fn project_issue_types(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.list_of("projects", |source, args| {
        named_project(&source, args)?;
        Ok(Paging::of(args, 50)?.page(&values_of("issuetype", &source)))
    })
}

fn describe_project(key: &str) -> Value {
    let mut project = json!(Named::new("project", key.into()));
    (project["projectTypeKey"], project["archived"]) = ("software".into(), false.into());
    project
}

fn named_project(source: &Source<'_>, args: &Args) -> Reply<String> {
    let given = args.text("project").unwrap_or_default();
    let missing =
        || format!("No project could be found with key '{}'.", asof_data::text::clip(&given, 80));
    find_project(source, &given).ok_or_else(|| Code::NotFound.because(missing()))
}
