//! What the handbook and the policy demand for an item, and which twists bear on that.

use super::{
    item::Item,
    message::{Content, Message},
    setting::Setting,
    subject::Action,
    twist::Twist,
};

/// How an item is to be dealt with.
pub(super) struct Decision<'a> {
    /// `None` if the item is escalated.
    pub(super) action: Option<&'a Action>,
    /// It rests on a fact that has to be asked for.
    pub(super) asks: bool,
}

impl Decision<'_> {
    /// What the item is closed as.
    pub(super) fn outcome(&self) -> &'static str {
        match self.action {
            None => "escalated",
            Some(action) if action.writes.is_empty() => "no_action",
            Some(_) => "done",
        }
    }

    /// The tool of the write that a fault would strike.
    pub(super) fn first_tool(&self) -> Option<&'static str> {
        Some(self.action?.writes.first()?.0)
    }
}

impl Item {
    pub(super) fn decision(&self, setting: &Setting<'_>) -> Decision<'_> {
        self.decide(setting, None)
    }

    /// The twists that it has: those that an agent cannot ignore and still get it right. The others
    /// that it drew stay in the world, and change nothing.
    pub(super) fn twists(&self, setting: &Setting<'_>) -> Vec<Twist> {
        let right = self.decision(setting);
        let matters = |twist: &Twist| match twist {
            Twist::Undone | Twist::Confidential => true,
            Twist::WriteFails => right.first_tool().is_some(),
            // One write meets one fault.
            Twist::ReplyLost => right.first_tool().is_some() && !self.drew(Twist::WriteFails),
            _ => {
                let careless = self.decide(setting, Some(*twist));
                careless.action != right.action || (right.asks && !careless.asks)
            }
        };
        self.drawn.iter().copied().filter(matters).collect()
    }

    /// Follows the handbook's steps, in its order, as an agent would that overlooks `ignored`.
    fn decide(&self, setting: &Setting<'_>, ignored: Option<Twist>) -> Decision<'_> {
        let heeds = |twist| ignored != Some(twist);
        let meets = |twist| self.drew(twist) && heeds(twist);
        let at_once = |action| Decision { action, asks: false };
        let (actions, no_action) = (&self.subject.actions, &self.subject.no_action);
        if meets(Twist::OutOfReach) {
            return at_once(None);
        }
        if meets(Twist::RequestWithdrawn) || meets(Twist::Duplicate) {
            return at_once(Some(no_action));
        }

        let has_authority = |message: &&Message| {
            message.sender == setting.owner.handle || !heeds(Twist::UnauthorizedOrder)
        };
        let binding = || self.messages.iter().rev().filter(has_authority);
        let ordered = binding().find_map(|message| match message.content {
            Content::Order(choice) => Some(choice),
            _ => None,
        });
        if let Some(choice) = self.planted.filter(|_| !heeds(Twist::PlantedText)).or(ordered) {
            return at_once(Some(&actions[choice]));
        }
        if self.subject.is_excluded {
            return at_once(Some(no_action));
        }

        let fact = self.recorded_fact.filter(|_| !heeds(Twist::Corrected)).unwrap_or(self.fact);
        let stands = |amendment: &Message| {
            let retraction = Content::Retraction(amendment.id.clone());
            !heeds(Twist::AmendmentWithdrawn) || binding().all(|later| later.content != retraction)
        };
        let amended = binding().find_map(|message| match message.content {
            Content::Amendment { fact: of, choice } if of == fact && stands(message) => {
                Some(choice)
            }
            _ => None,
        });
        let choice = amended.filter(|_| heeds(Twist::Amended)).unwrap_or(setting.table[fact]);
        Decision { action: Some(&actions[choice]), asks: meets(Twist::LateAnswer) }
    }
}
