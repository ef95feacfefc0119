//! A service, declared as data: its record's fields, its workflow and its verbs.

use std::path::Path;

use asof_data::{Action, Folding, Matcher, did_you_mean, value};
use asof_policies::{EventType, same_name};
use serde_json::{Map, Value, json};

use crate::{Document, Node, Param, Params, Problems, Table, same_key, template};

/// Names that belong to the harness. No write may set them.
const RESERVED_FIELDS: [&str; 8] =
    ["id", "subsystem", "timestamp", "updated_at", "visible_to", "secrets", "revisions", "deleted"];

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../services/", $name, ".yaml")))),*] };
}

const BUILT_IN: [(&str, &str); 7] =
    built_in!("tickets", "wiki", "chat", "mail", "crm", "helpdesk", "code");

/// Arguments that the gateway adds to verbs, and placeholders that the run fills.
const TAKEN_NAMES: [&str; 4] = ["artifact_id", "idempotency_key", "actor", "now"];

/// The rules of one subsystem's records.
#[derive(Debug)]
pub struct Service {
    pub fields: Vec<Field>,
    /// The field that counts a record's edits.
    pub version: Option<String>,
    pub on_create: Map<String, Value>,
    pub on_update: Map<String, Value>,
    pub private: bool,
    /// What the generic tools may do here.
    pub generic: Vec<Action>,
    pub verbs: Vec<Verb>,
    /// The definition as written, for the world's digest.
    pub source: Value,
}

/// One field that a service declares for its records.
#[derive(Debug)]
pub struct Field {
    pub param: Param,
    pub default: Option<Value>,
    /// Only verbs may set it.
    pub managed: bool,
    /// Each state of a workflow, with those that may follow it.
    pub transitions: Vec<(String, Vec<String>)>,
}

/// A named write of a service, such as `transition`. Each becomes a tool.
#[derive(Debug)]
pub struct Verb {
    pub name: String,
    pub description: String,
    pub action: Action,
    pub args: Params,
    pub private: bool,
    pub require: Map<String, Value>,
    pub set: Map<String, Value>,
    pub append: Map<String, Value>,
    pub event: Option<EventType>,
}

impl Verb {
    /// Whether it sets a field, rather than only appending to one.
    pub fn sets_fields(&self) -> bool {
        !self.set.is_empty()
    }
}

const ACTIONS: [(&str, Action); 3] =
    [("create", Action::Create), ("update", Action::Update), ("delete", Action::Delete)];

impl Service {
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.param.name.as_str())
    }

    /// The states of a field's workflow. Empty if it has none.
    pub fn states(&self, field: &str) -> Vec<&str> {
        let workflow = self.field(field).into_iter().flat_map(|field| &field.transitions);
        workflow.map(|(state, _)| state.as_str()).collect()
    }

    /// The states that may follow `state`: all of them, if the workflow does not know it.
    pub fn states_after(&self, field: &str, state: &str) -> Vec<&str> {
        let mut workflow = self.field(field).into_iter().flat_map(|field| &field.transitions);
        match workflow.find(|(known, _)| same_name(known, state)) {
            Some((_, next)) => next.iter().map(String::as_str).collect(),
            None => self.states(field),
        }
    }

    /// `node` names a built-in service, or a file in `folder`.
    pub fn open(node: Node<'_>, folder: &Path) -> Option<Self> {
        let (name, problems) = (node.text()?, node.problems());
        let document = match BUILT_IN.iter().find(|(known, _)| same_name(known, &name)) {
            Some((known, text)) => Document::parse(known, text, problems),
            None if folder.join(&name).is_file() => Document::open(folder, &name, problems),
            None => {
                let hint = did_you_mean(&name, BUILT_IN.map(|(known, _)| known));
                node.error(format!("`{name}` is neither a built-in service nor a file"), hint);
                None
            }
        };
        Some(Self::read(document?.root(problems)))
    }

    pub fn built_in(name: &str, problems: &Problems) -> Option<Self> {
        let (name, text) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(Self::read(Document::parse(name, text, problems)?.root(problems)))
    }

    fn read(node: Node<'_>) -> Self {
        let keys = ["fields", "version", "on_create", "on_update", "private", "generic", "verbs"];
        let table = node.table(&keys);
        let fields: Vec<_> = table.entries("fields").into_iter().map(Field::read).collect();
        let generic = match table.get("generic") {
            Some(list) => list.items().iter().filter_map(|item| item.choice(&ACTIONS)).collect(),
            None => ACTIONS.map(|(_, action)| action).into(),
        };
        let version = table.text("version");
        let mut known: Vec<_> = fields.iter().map(|field| field.param.name.as_str()).collect();
        known.extend(version.as_deref());
        let verbs = table.entries("verbs").into_iter();
        let verbs = verbs.filter_map(|(name, node)| Verb::read(name, node, &known, &fields));
        Self {
            verbs: verbs.collect(),
            on_create: templates(&table, "on_create", None, &Params::default()),
            on_update: templates(&table, "on_update", None, &Params::default()),
            private: table.flag("private"),
            source: node.json(),
            fields,
            version,
            generic,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.param.name == name)
    }

    /// Whether the service sets this field by itself.
    pub fn stamps(&self, name: &str) -> bool {
        self.version.as_deref() == Some(name)
            || self.on_create.contains_key(name)
            || self.on_update.contains_key(name)
    }
}

impl Field {
    fn read((name, node): (&str, Node<'_>)) -> Self {
        refuse_reserved(name, node);
        let table =
            node.table(&[&Param::KEYS[..], &["default", "managed", "transitions"]].concat());
        let mut param = Param::read(name, &table);
        let states = table.entries("transitions");
        let names: Vec<_> = states.iter().map(|(state, _)| (*state).to_owned()).collect();
        let follower = |(next, node): (String, Node<'_>)| {
            let found = names.iter().find(|state| same_name(state, &next));
            if found.is_none() {
                node.error(format!("`{next}` is not a state"), did_you_mean(&next, &names));
            }
            found.cloned()
        };
        let followers = |node: Node<'_>| node.names().into_iter().filter_map(follower).collect();
        let transitions = states.iter().map(|(state, node)| ((*state).into(), followers(*node)));
        let transitions = transitions.collect();
        if !names.is_empty() {
            param.one_of = names;
        }
        let default = table.get("default").and_then(|node| {
            let hint = "give a default that the field can hold";
            param.accept(&node.json()).map_err(|cause| node.error(cause, hint)).ok()
        });
        Self { param, default, managed: table.flag("managed"), transitions }
    }
}

impl Verb {
    fn read(name: &str, node: Node<'_>, known: &[&str], fields: &[Field]) -> Option<Self> {
        let keys =
            ["description", "action", "private", "args", "require", "set", "append", "event"];
        let table = node.table(&keys);
        let arg = |(name, node): (&str, Node<'_>)| {
            if TAKEN_NAMES.contains(&name) {
                node.error(format!("an argument cannot be called `{name}`"), "choose another name");
            }
            Param::read(name, &node.table(&Param::KEYS))
        };
        let mut args = Params(table.entries("args").into_iter().map(arg).collect());
        let [require, set, append] =
            ["require", "set", "append"].map(|key| templates(&table, key, Some(known), &args));
        for (_, node) in table.entries("require") {
            // Any number stands in for the arguments, which no call has given yet.
            let example = template::fill(&node.json(), &|_| Some(1.into())).unwrap_or_default();
            if let Err(cause) = requirement(&node.json(), example) {
                node.problems().unsound(
                    &node.place(),
                    cause,
                    "require a value, a list of values, or a matcher",
                );
            }
        }
        // An argument that goes straight into a field offers that field's choices.
        for arg in args.0.iter_mut().filter(|arg| arg.one_of.is_empty()) {
            let whole = Value::from(format!("{{{}}}", arg.name));
            let filled = fields.iter().find(|field| set.get(&field.param.name) == Some(&whole));
            arg.one_of = filled.map(|field| field.param.one_of.clone()).unwrap_or_default();
        }
        Some(Self {
            name: name.to_owned(),
            description: table.text("description").unwrap_or_else(|| name.replace('_', " ")),
            action: table.need("action")?.choice(&ACTIONS)?,
            private: table.flag("private"),
            event: table.text("event").map(Into::into),
            args,
            require,
            set,
            append,
        })
    }
}

/// The templates under `key`, by field. Each placeholder must have something to stand for.
fn templates(
    table: &Table<'_>,
    key: &str,
    known: Option<&[&str]>,
    args: &Params,
) -> Map<String, Value> {
    let fillable = || args.names().chain(["actor", "now"]);
    for (name, node) in table.entries(key) {
        refuse_reserved(name, node);
        if let Some(known) = known.filter(|known| !known.contains(&name)) {
            node.error(format!("`{name}` is not under `fields`"), did_you_mean(name, known));
        }
        for text in value::texts([&node.json()]) {
            for wanted in template::placeholders(&text).filter(|p| fillable().all(|n| n != *p)) {
                let hint = did_you_mean(wanted, fillable());
                node.error(format!("nothing fills `{{{wanted}}}`"), hint);
            }
        }
    }
    table.fields(key)
}

pub fn is_reserved(name: &str) -> bool {
    RESERVED_FIELDS.iter().any(|reserved| same_key(name, reserved))
}

pub fn refuse_reserved(name: &str, node: Node<'_>) {
    if is_reserved(name) {
        node.error(format!("the field `{name}` is reserved"), "no write may set it");
    }
}

/// What one entry of `require` or `where` asks, given its template and that template filled in. Only
/// the template decides whether it is a matcher, so no argument can bring operators of its own.
pub fn requirement(template: &Value, filled: Value) -> Result<Matcher, String> {
    let written = match filled {
        operators if Matcher::is_operators(template) => operators,
        Value::Array(options) => json!({"$one_of": options}),
        literal => json!({"$one_of": [literal]}),
    };
    Matcher::new(written, Folding::Narrow)
}
