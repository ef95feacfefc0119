//! The lists of conversations in an export.

use serde::Deserialize;

/// Who can read a conversation: everyone, its members, or the people in a direct message.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ConversationKind {
    Public,
    Private,
    Direct,
}

/// Each list and its kind. The most private come first, and win if two name the same folder.
pub(super) const LISTS: [(&str, ConversationKind); 4] = [
    ("dms.json", ConversationKind::Direct),
    ("mpims.json", ConversationKind::Direct),
    ("groups.json", ConversationKind::Private),
    ("channels.json", ConversationKind::Public),
];

/// One conversation as a list describes it.
#[derive(Deserialize)]
pub(super) struct Listing {
    pub(super) id: String,
    pub(super) name: Option<String>,
    pub(super) members: Option<Vec<String>>,
    pub(super) is_private: Option<bool>,
}
