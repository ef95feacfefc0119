//! What a live tool or route means: where its records are, and what it reads or writes.

use asof_data::{listed, value};
use asof_gateway::{Access, route::Route};
use asof_policies::{ArtifactId, Subsystem};
use asof_sim_services::{
    OtherSections,
    source::{Node, Place, Table},
};
use reqwest::Method;
use serde_json::Value;

use crate::pointers::RecordPointers;

/// The keys that describe a reply's records, or a write.
const RECORD_KEYS: [&str; 7] =
    ["records", "id", "timestamp", "visible_to", "keep", "target", "creates"];

/// What one live tool or route reads or writes. Each path is a JSON pointer.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub tool: String,
    pub(crate) route: Option<Route>,
    /// Only a tool with `reads` may have none, since its records have their own.
    pub subsystem: Option<Subsystem>,
    /// Where the reply holds its records. A write need not have any.
    pub records: Option<RecordPointers>,
    /// The parts of the reply that pass the gate beside its records.
    pub keep: Vec<String>,
    /// Into the arguments, for a read of the world's records whose reply passes whole or not at all.
    pub reads: Option<String>,
    /// Into the arguments, for a write that changes a record.
    pub target: Option<String>,
    pub creates: bool,
    pub place: Place,
}

impl Mapping {
    pub fn writes(&self) -> bool {
        self.creates || self.target.is_some()
    }

    /// The subsystem that it writes to, if it writes.
    pub(crate) fn written(&self) -> Option<&Subsystem> {
        self.subsystem.as_ref().filter(|_| self.writes())
    }

    /// What a call with these arguments needs permission for.
    pub(crate) fn access(&self, arguments: &Value) -> Access {
        let pointer = self.target.as_ref().or(self.reads.as_ref());
        let named = pointer.and_then(|pointer| all_at(arguments, pointer));
        let records = value::texts(named.unwrap_or_default());
        let records = records.iter().map(|id| ArtifactId::from(&**id)).collect();
        Access {
            writes: self.writes(),
            subsystem: self.subsystem.clone(),
            records,
            external: self.reads.is_none(),
        }
    }

    /// The `target` or `reads` pointer, if the tool needs one and it has found no record in a call's
    /// arguments.
    pub(crate) fn missed_pointer(&self, named: &[ArtifactId]) -> Option<&str> {
        let pointer = self.target.as_deref().or(self.reads.as_deref());
        pointer.filter(|_| named.is_empty() && !self.creates)
    }

    pub(crate) fn of_tool(
        sections: &mut OtherSections<'_>,
        tool: &str,
        node: Node<'_>,
    ) -> Option<Self> {
        let table = node.table(&[&["subsystem", "reads"], &RECORD_KEYS[..]].concat());
        let pointer = |key| table.get(key).and_then(|node| pointer(node, key));
        let (target, creates) = (pointer("target"), table.flag("creates"));
        let is_by_name = table.get("reads").is_some();
        if let Some(other) = RECORD_KEYS.iter().find(|key| is_by_name && table.get(key).is_some()) {
            let hint =
                "with `reads`, the gate rules on the world's record, and the reply passes whole";
            node.error(format!("`reads` cannot stand beside `{other}`"), hint);
            return None;
        }
        let has_records = !(creates || target.is_some() || is_by_name)
            || table.get("records").is_some()
            || table.get("id").is_some();
        let subsystem = match is_by_name {
            true => table.text("subsystem"),
            false => Some(table.need("subsystem")?.text()?),
        };
        let subsystem = subsystem.map(|name| sections.subsystem(&name));
        let records = || {
            table.need("id")?;
            Some(RecordPointers {
                at: pointer("records").unwrap_or_default(),
                id: pointer("id")?,
                timestamp: pointer("timestamp"),
                visible_to: pointer("visible_to"),
            })
        };
        let records = if has_records { Some(records()?) } else { None };
        Some(Self {
            tool: tool.to_owned(),
            route: None,
            subsystem,
            keep: kept(&table, records.as_ref()),
            records,
            reads: pointer("reads"),
            target,
            creates,
            place: node.place(),
        })
    }

    pub(crate) fn of_route(
        sections: &mut OtherSections<'_>,
        written: &str,
        node: Node<'_>,
    ) -> Option<Self> {
        let route = Route::parse(written).map_err(|cause| {
            let hint = "write it like `\"GET /orders/{id}\"`";
            node.error(format!("`{written}` is not a route: {cause}"), hint)
        });
        let (route, mapping) = (route.ok()?, Self::of_tool(sections, written, node)?);
        let method = &route.method;
        if [Method::PUT, Method::PATCH, Method::DELETE].contains(method) && !mapping.writes() {
            node.error(format!("a {method} request writes"), "give `target`, or `creates: true`");
        }
        for pointer in mapping.target.iter().chain(&mapping.reads) {
            let is_there = match pointer.split('/').skip(1).collect::<Vec<_>>()[..] {
                ["path", name] => route.parameters().any(|known| known == name),
                ["query", _, ..] | ["body", ..] => true,
                _ => false,
            };
            if !is_there {
                let in_path = route.parameters().map(|name| format!("/path/{name}"));
                let others = ["/query/NAME", "/body/FIELD"].map(String::from);
                let hint = format!("it has {}", listed(in_path.chain(others)));
                node.error(format!("a request to this route has nothing at `{pointer}`"), hint);
            }
        }
        Some(Self { route: Some(route), ..mapping })
    }
}

/// What a pointer leads to, where a step of `*` stands for every item of a list. `None` if it misses
/// in any of them.
fn all_at<'a>(value: &'a Value, pointer: &str) -> Option<Vec<&'a Value>> {
    let Some((list, rest)) = value::split_at_star(pointer) else {
        return Some(vec![value.pointer(pointer)?]);
    };
    let items = value.pointer(list)?.as_array()?.iter();
    let found: Option<Vec<_>> = items.map(|item| all_at(item, rest)).collect();
    Some(found?.concat())
}

/// A part that held the records, or lay within them, would carry withheld ones past the gate.
fn kept(table: &Table<'_>, records: Option<&RecordPointers>) -> Vec<String> {
    let holds = |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
    let read = |node: Node<'_>| {
        let kept = pointer(node, "keep")?;
        if records.is_some_and(|records| holds(&kept, &records.at) || holds(&records.at, &kept)) {
            let hint = "keep only what lies beside them, such as a cursor";
            node.error(format!("`{kept}` overlaps the records, so it cannot be kept"), hint);
        }
        Some(kept)
    };
    table.items("keep").into_iter().filter_map(read).collect()
}

fn pointer(node: Node<'_>, key: &str) -> Option<String> {
    let written = node.json();
    let pointer = written.as_str().filter(|text| text.is_empty() || text.starts_with('/'));
    if pointer.is_none() {
        node.error(
            format!("`{key}` must be a JSON pointer"),
            "write it like `/fields/updated`, or `\"\"` for the whole",
        );
    }
    pointer.map(Into::into)
}
