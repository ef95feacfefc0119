//! Keys and numeric ids. Each derives from one id or one name, and so tells of no other.

use std::borrow::Cow;

use asof_policies::{ArtifactId, folded};
use asof_sim_services::{Among, Facet, NEW_ID_PREFIX, Selection, digest, split_key};
use asof_trace::Code;

use crate::{route::Target, source::Source};

/// The project of the issues that generic tools and reactions create, whose ids are like `asof-1`.
pub(super) const NEW_PROJECT: &str = "ASOF";
/// An issue's id is its project's id and then its own number, in this many places.
const IDS_PER_PROJECT: u64 = 100_000_000;

/// A record's id is its key, except that a new record's is given the form that clients insist on.
pub(super) fn key_of(id: &str) -> Cow<'_, str> {
    match split_key(id) {
        _ if !id.starts_with(NEW_ID_PREFIX) => id.into(),
        Some(_) => id.to_ascii_uppercase().into(),
        None => format!("{NEW_PROJECT}-{}", IDS_PER_PROJECT + digest(id) % IDS_PER_PROJECT).into(),
    }
}

/// Records whose ids are no keys are in a project that is named after the subsystem.
pub(super) fn project_of(id: &str, subsystem: &str) -> String {
    split_key(&key_of(id))
        .map_or_else(|| own_project(subsystem), |(project, _)| project.to_ascii_uppercase())
}

pub(super) fn own_project(subsystem: &str) -> String {
    let letters = subsystem.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let key: String = letters.chars().filter(char::is_ascii_alphanumeric).collect();
    if key.len() < 2 { "ISSUES".into() } else { key.to_ascii_uppercase() }
}

/// Of a project, a status or the like. It has seven digits.
pub(super) fn id_of_name(name: &str) -> u64 {
    1_000_000 + digest(&folded(name.trim())) % 8_000_000
}

/// It stays below 2^53, which JavaScript reads exactly.
pub(super) fn issue_id(id: &str) -> u64 {
    match split_key(id).filter(|(_, number)| *number < IDS_PER_PROJECT) {
        Some((project, number)) => id_of_name(project) * IDS_PER_PROJECT + number,
        None => 1_000_000_000_000_000 + digest(id) % 1_000_000_000_000_000,
    }
}

/// The record that a key or a numeric id names. A hidden one is found too, so that the gate rules on it
/// as on a fetch of its id.
pub(super) fn target(source: Source<'_>, given: &str) -> Target {
    let given = given.trim();
    let id = find(source, given).or_else(|| find(source.ungated(), given));
    let id = id.unwrap_or_else(|| asof_data::text::clip(given, 200).into());
    Target { id, not_found: Code::NotFound.because("Issue Does Not Exist") }
}

fn find(source: Source<'_>, given: &str) -> Option<ArtifactId> {
    let known = |id: &str| source.record(id).map(|record| record.id.clone());
    let spelled = || {
        [given.into(), given.to_uppercase(), given.to_lowercase()].iter().find_map(|id| known(id))
    };
    let new = || {
        split_key(given).filter(|(project, _)| project.eq_ignore_ascii_case(NEW_PROJECT))?;
        let added = Selection { among: Among::Added, ..source.selection(Vec::new()) };
        let mut ids = source.view.select(&added).map(|one| one.id);
        ids.find(|id| key_of(id).eq_ignore_ascii_case(given)).cloned()
    };
    let numbered = || {
        let number: u64 = given.parse().ok()?;
        let projects = source.view.values(source.subsystem, Facet::IdPrefix, |p| {
            id_of_name(p) == number / IDS_PER_PROJECT
        });
        let in_project = |project: &String| {
            known(&format!("{}-{}", project.to_uppercase(), number % IDS_PER_PROJECT))
        };
        projects.keys().find_map(in_project).or_else(|| {
            let mut all = source.view.select(&source.selection(Vec::new()));
            all.find(|one| issue_id(one.id) == number).map(|one| one.id.clone())
        })
    };
    spelled().or_else(new).or_else(numbered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_record_has_a_key_and_a_project() {
        for (id, key, project) in [
            ("OPS-12", "OPS-12", "OPS"),
            ("ops_2-7", "ops_2-7", "OPS_2"),
            ("asof-3", "ASOF-3", "ASOF"),
            ("ticket 17", "ticket 17", "HELPDESK"),
            ("2026-03", "2026-03", "HELPDESK"),
        ] {
            assert_eq!((&*key_of(id), &*project_of(id, "help desk")), (key, project));
            assert!(issue_id(id) < 1 << 53);
        }
        assert_eq!(split_key(&key_of("asof-1.r0")).map(|(project, _)| project), Some("ASOF"));
    }
}
