//! Gathers issues from the replies of Jira's REST API, however they were saved.

use std::{collections::BTreeMap, path::Path};

use asof_data::value;
use asof_sim_services::source::Place;
use serde_json::{Deserializer, Value};

use super::{
    fields::TrackedField,
    issue::Issue,
    scalars::{count, instant, items},
    separate::SeparatePages,
};
use crate::{error::ImportError, input, pending::PendingImport};

/// The fields that are read in addition to each [`TrackedField`].
const ALSO_READ: [&str; 5] = ["created", "updated", "creator", "comment", "resolutiondate"];

/// The issues and other pages of the replies read so far.
#[derive(Default)]
struct CollectedPages {
    issues: BTreeMap<String, Issue>,
    separate: SeparatePages,
    /// The most issues that any search said it had found.
    found: u64,
    /// Whether a search had a next page, and whether one had none.
    has_more: bool,
    has_last: bool,
}

pub(super) fn read(
    source: &Path,
    pending: &mut PendingImport<'_>,
) -> Result<Vec<Issue>, ImportError> {
    let files = if source.is_dir() { input::json_files(source, 4)? } else { vec![source.into()] };
    let mut pages = CollectedPages::default();
    for path in files {
        match pages.read_file(&path) {
            Err(error) if source.is_dir() => pending.skip(error)?,
            read => read?,
        }
    }
    if pages.found > pages.issues.len() as u64 || (pages.has_more && !pages.has_last) {
        pending.general_caveat("The search found more issues than these pages hold");
    }
    pages.separate.add_to(&mut pages.issues, pending)?;
    Ok(pages.issues.into_values().collect())
}

impl CollectedPages {
    fn read_file(&mut self, path: &Path) -> Result<(), ImportError> {
        let (text, file) = (input::text(path)?, input::place_of(path));
        let text = asof_data::json::without_lone_surrogates(&text);
        // Pages that were appended to one file follow each other with nothing between.
        let mut replies = Deserializer::from_str(&text).into_iter::<Value>();
        let (mut counted, mut line) = (0, 1);
        loop {
            let start = text.len() - text[replies.byte_offset()..].trim_start().len();
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            let Some(reply) = replies.next() else { return Ok(()) };
            let reply = reply.map_err(|cause| input::bad_json(&cause, &file, "valid JSON"))?;
            self.take(reply, &file.at_line(line))?;
        }
    }

    fn take(&mut self, mut reply: Value, place: &Place) -> Result<(), ImportError> {
        if reply.is_array() {
            return items(reply).into_iter().try_for_each(|item| self.take(item, place));
        }
        if reply["issues"].is_array() {
            self.found = self.found.max(count(&reply["total"]).unwrap_or(0));
            let has_next = reply["nextPageToken"].is_string() || reply["isLast"] == false;
            *if has_next { &mut self.has_more } else { &mut self.has_last } = true;
            return self.take(reply["issues"].take(), place);
        }
        if let Some(key) = reply["key"].as_str().filter(|_| reply["fields"].is_object()) {
            return self.keep(parse_issue(key.trim().to_owned(), reply, place));
        }
        if self.separate.take(&mut reply, place) {
            return Ok(());
        }
        let message = match reply["errorMessages"][0].as_str() {
            Some(error) => format!("this is an error from Jira: {error}"),
            None => "this is not a Jira issue, which has a `key` and `fields`".into(),
        };
        let hint = "save the reply of a search with `fields=*all&expand=changelog`";
        Err(ImportError::new(place, message, hint))
    }

    /// An issue that changes while a search is paged can come twice. The newer state is kept.
    fn keep(&mut self, issue: Issue) -> Result<(), ImportError> {
        let rank = |issue: &Issue| {
            let updated = instant(&issue.fields["updated"], Default::default()).ok();
            (updated, issue.histories.len())
        };
        if issue.key.is_empty() {
            return Err(ImportError::new(
                &issue.place,
                "an issue's `key` is empty",
                "export it again",
            ));
        }
        if self.issues.get(&issue.key).is_none_or(|first| rank(first) < rank(&issue)) {
            self.issues.insert(issue.key.clone(), issue);
        }
        Ok(())
    }
}

fn parse_issue(key: String, mut issue: Value, place: &Place) -> Issue {
    let mut fields = issue["fields"].take();
    if let Some(fields) = fields.as_object_mut() {
        let is_tracked = |name: &str| TrackedField::all().any(|field| field.0.id == name);
        fields.retain(|name, _| is_tracked(name) || ALSO_READ.contains(&&**name));
    }
    // With no count there is no telling whether changes are missing.
    let total = count(&issue["changelog"]["total"]);
    let histories = issue.pointer_mut("/changelog/histories").map(Value::take);
    Issue {
        id: value::text(&issue["id"]).unwrap_or_default().into_owned(),
        histories: items(histories.unwrap_or_default()),
        place: place.clone(),
        key,
        fields,
        total,
    }
}
