//! What has been said about an item, in chat and by mail.

use asof_policies::Instant;

/// A chat message or a mail.
pub(super) struct Message {
    pub(super) id: String,
    pub(super) at: Instant,
    pub(super) is_mail: bool,
    pub(super) sender: String,
    pub(super) content: Content,
}

/// What a message says.
#[derive(Clone, PartialEq)]
pub(super) enum Content {
    /// For this item's topic, a value of the fact now gets another choice.
    Amendment {
        fact: usize,
        choice: usize,
    },
    /// Of the amendment with this id.
    Retraction(String),
    Reaffirmation(String),
    /// This item gets this choice.
    Order(usize),
    Correction,
    Withdrawal,
    Duplicate,
    /// It gives the item's reference, and any secret.
    Report,
    /// The text of this name, which changes nothing.
    Remark(&'static str),
}
