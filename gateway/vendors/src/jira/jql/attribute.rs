//! What a JQL clause or an `ORDER BY` can read of an issue.

use std::borrow::Cow;

use asof_data::value;
use asof_formats::jira::{FIELDS, Field, Shape};
use asof_policies::{DayEdge, Instant, folded};
use asof_sim_services::{VisibleRecord, split_key};

use super::{
    super::{
        changelog::resolved_at,
        fields::{category, creator, is_custom, value_of},
        keys::{key_of, project_of},
        values::Category,
    },
    searched::Searched,
};

/// A field, as JQL has it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Attribute {
    Key,
    Project,
    StatusCategory,
    Creator,
    Stored(&'static Field),
    Comment,
    /// The summary, the description, the environment, the resolution, the custom fields, the comments and the key.
    Text,
    Created,
    Updated,
    Resolved,
}

/// A value's place in an order. Values are compared only where the texts are the same.
pub(super) type Rank = (String, i64);

impl Attribute {
    pub(super) fn named(name: &str) -> Option<Self> {
        let is_named =
            |field: &&Field| field.clauses.iter().any(|one| one.eq_ignore_ascii_case(name));
        Some(match name.to_ascii_lowercase().as_str() {
            "key" | "issuekey" | "issue" | "id" => Self::Key,
            "project" => Self::Project,
            "statuscategory" => Self::StatusCategory,
            "comment" => Self::Comment,
            "text" => Self::Text,
            "created" | "createddate" => Self::Created,
            "updated" | "updateddate" => Self::Updated,
            "resolved" | "resolutiondate" => Self::Resolved,
            "creator" => Self::Creator,
            _ => Self::Stored(FIELDS.iter().find(is_named)?),
        })
    }

    pub(super) fn is(self, id: &str) -> bool {
        matches!(self, Self::Stored(field) if field.id == id)
    }

    pub(super) fn shape(self) -> Shape {
        match self {
            Self::Stored(field) => field.shape,
            Self::Key | Self::Project | Self::StatusCategory => Shape::Named,
            Self::Creator => Shape::User,
            Self::Comment | Self::Text => Shape::Text,
            Self::Created | Self::Updated | Self::Resolved => Shape::Date,
        }
    }

    /// Its values, unless it is a date. None is blank.
    pub(super) fn texts<'a>(
        self,
        issue: &VisibleRecord<'a>,
        searched: &Searched<'a>,
    ) -> Vec<Cow<'a, str>> {
        let (source, comments) = (&searched.source, || searched.comments(issue));
        let mut texts = match self {
            Self::Key => vec![key_of(issue.id)],
            Self::Project => vec![project_of(issue.id, source.subsystem).into()],
            Self::StatusCategory => category(issue).into_iter().flat_map(Category::names).collect(),
            Self::Creator => Vec::from_iter(creator(issue, source)),
            Self::Stored(field) => value::texts(value_of(field, issue)),
            Self::Comment => comments().collect(),
            Self::Text => {
                let is_prose = |name: &str| {
                    let is_text = |field: &Field| field.shape == Shape::Text;
                    name == "resolution"
                        || is_custom(name)
                        || Field::stored_as(name).is_some_and(is_text)
                };
                let prose = issue.fields.iter().filter(|(name, _)| is_prose(name));
                let prose = value::texts(prose.map(|(_, value)| value));
                prose.into_iter().chain(comments()).chain([Cow::Borrowed(&**issue.id)]).collect()
            }
            Self::Created | Self::Updated | Self::Resolved => Vec::new(),
        };
        texts.retain(|text| !text.trim().is_empty());
        texts
    }

    /// `None` if the issue has no value.
    pub(super) fn rank<'a>(
        self,
        issue: &VisibleRecord<'a>,
        searched: &Searched<'a>,
    ) -> Option<Rank> {
        let source = &searched.source;
        let first = || self.texts(issue, searched).into_iter().next();
        let time = match self {
            Self::Created => issue.created,
            Self::Updated => issue.updated,
            Self::Resolved => resolved_at(issue, source)?,
            _ if self.shape() == Shape::Date => {
                Instant::parse(&first()?, source.zone(), DayEdge::Start).ok()?
            }
            _ => return Some(self.rank_of_text(&first()?)),
        };
        Some(rank_of_time(time))
    }

    pub(super) fn rank_of_text(self, text: &str) -> Rank {
        match (self, split_key(text)) {
            (Self::Key, Some((project, number))) => {
                (folded(project), number.try_into().unwrap_or(i64::MAX))
            }
            _ => (folded(text.trim()), 0),
        }
    }
}

pub(super) fn rank_of_time(time: Instant) -> Rank {
    (String::new(), time.micros())
}
