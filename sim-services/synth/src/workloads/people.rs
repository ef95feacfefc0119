//! The staff that all tasks of a world share, and their pages in the directory.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{calendar::WorkingTime, error::Result, rng::SeededRng, vocabulary::Vocabulary};

const MANAGERS: usize = 4;
const TEAM_LEADS: usize = 6;
const STAFF: usize = 36;
/// One person in so many is on leave.
const LEAVE_INTERVAL: usize = 5;

/// A member of staff. Others are named by their handles.
pub(super) struct Person {
    /// Their name as an actor, and the id of their page.
    pub(super) handle: String,
    name: String,
    pub(super) manager: Option<String>,
    /// Managers and team leads have none.
    pub(super) team_lead: Option<String>,
    /// Only someone who is on leave has one.
    pub(super) stand_in: Option<String>,
}

/// Managers, then team leads, then the others.
pub(super) struct People(Vec<Person>);

impl People {
    pub(super) fn draw(vocabulary: &Vocabulary, rng: &mut SeededRng) -> Result<Self> {
        let (mut handles, mut names, mut given_names) = (Vec::new(), Vec::new(), BTreeSet::new());
        while handles.len() < STAFF {
            let given = vocabulary.text("{Given}", rng)?;
            if given_names.insert(given.clone()) {
                let name = format!("{given} {}", vocabulary.text("{Coined}", rng)?);
                handles.push(name.to_lowercase().replace(' ', "."));
                names.push(name);
            }
        }
        let person = |at: usize| {
            let lead = if at < MANAGERS + TEAM_LEADS { at } else { MANAGERS + at % TEAM_LEADS };
            Person {
                handle: handles[at].clone(),
                name: names[at].clone(),
                manager: (at >= MANAGERS).then(|| handles[lead % MANAGERS].clone()),
                team_lead: (lead != at).then(|| handles[lead].clone()),
                stand_in: (at % LEAVE_INTERVAL == 3).then(|| handles[at - 1].clone()),
            }
        };
        Ok(Self((0..STAFF).map(person).collect()))
    }

    pub(super) fn all(&self) -> &[Person] {
        &self.0
    }

    /// Those who are not on leave, and meet the test.
    pub(super) fn present(&self, test: impl Fn(&Person) -> bool) -> Vec<&Person> {
        self.0.iter().filter(|person| person.stand_in.is_none() && test(person)).collect()
    }

    pub(super) fn is_stand_in(&self, handle: &str) -> bool {
        self.0.iter().any(|person| person.stand_in.as_deref() == Some(handle))
    }

    /// This person or, while they are on leave, their stand-in.
    pub(super) fn acting_for<'a>(&'a self, handle: &'a str) -> &'a str {
        let person = self.0.iter().find(|person| person.handle == handle);
        person.and_then(|person| person.stand_in.as_deref()).unwrap_or(handle)
    }

    pub(super) fn pages(&self) -> impl Iterator<Item = Value> {
        self.0.iter().map(|person| {
            let job = match (&person.manager, &person.team_lead) {
                (None, _) => "manager",
                (_, None) => "team lead",
                _ => "specialist",
            };
            let mut page = json!({
                "id": person.handle,
                "subsystem": "people",
                "timestamp": WorkingTime::default().instant(),
                "name": person.name,
                "job": job,
                "on_leave": person.stand_in.is_some(),
            });
            let links = [
                ("manager", &person.manager),
                ("team_lead", &person.team_lead),
                ("stand_in", &person.stand_in),
            ];
            for (field, other) in links.into_iter().filter(|(_, other)| other.is_some()) {
                page[field] = json!(other);
            }
            page
        })
    }
}
