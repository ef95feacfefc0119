//! How far a run's conversation has come.

use std::{collections::BTreeSet, sync::Weak};

/// One message of the agent's, and the user's reply to it.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// The turn in which the agent spoke, or 0 before the first.
    pub turn: usize,
    /// Empty if the agent only asked for the first turn.
    pub agent: String,
    /// `None` if the user had no more to say.
    pub user: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Transcript {
    pub(crate) exchanges: Vec<Exchange>,
    /// The one that is open, or 0 before the first.
    pub(crate) turn: usize,
    /// The places of the answers under `if_asked` that have been given.
    pub(crate) answered: BTreeSet<usize>,
    /// Alive while a simulated user is working out a reply.
    pub(crate) waiting: Weak<()>,
}

impl Transcript {
    pub(crate) fn is_over(&self) -> bool {
        self.exchanges.last().is_some_and(|last| last.user.is_none())
    }

    /// All that the agent has said in the open turn, with `last`.
    pub(crate) fn said_in_turn(&self, last: &str) -> String {
        let earlier = self.exchanges.partition_point(|exchange| exchange.turn < self.turn);
        let texts = self.exchanges[earlier..].iter().map(|exchange| exchange.agent.as_str());
        Vec::from_iter(texts.chain([last])).join("\n")
    }
}
