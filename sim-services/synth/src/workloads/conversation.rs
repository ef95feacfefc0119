//! Draws what has been said about an item, in chat and by mail.

use super::{
    composer::Composer,
    definition::FACT_VALUES,
    item::Item,
    message::{Content, Message},
    setting::Setting,
    twist::Twist,
};
use crate::{calendar::HOURS_A_DAY, error::Result};

/// Remarks bring each item up to this many messages in chat, and as many by mail, so that a count
/// of hits seldom tells of a twist.
const MIN_MESSAGES: usize = 2;
const MAX_AGE_DAYS: u32 = 5;
/// How often the policy's owner decides an item, so that not every order is one to ignore.
const DECISION_RATE: f64 = 0.07;
/// How often an amendment is about a value that the item's fact does not have.
const OTHER_FACT_RATE: f64 = 0.15;
/// How often the owner says that an amendment stands, so that not every reply is a retraction.
const REAFFIRMATION_RATE: f64 = 0.35;

/// Draws an item, with the messages about it.
pub(super) fn item(composer: &mut Composer<'_>, setting: &Setting<'_>) -> Result<Item> {
    let item = Item::draw(composer, setting)?;
    let mut thread =
        Thread { item: &item, composer, setting, is_mail: false, messages: Vec::new() };
    thread.draw_chat()?;
    thread.is_mail = true;
    thread.draw_mail()?;
    thread.messages.sort_by_key(|message| message.at);
    let messages = thread.messages;
    Ok(Item { messages, ..item })
}

/// An item's messages, while they are being drawn.
struct Thread<'a, 'c> {
    item: &'a Item,
    composer: &'a mut Composer<'c>,
    setting: &'a Setting<'a>,
    is_mail: bool,
    messages: Vec<Message>,
}

impl Thread<'_, '_> {
    fn draw_chat(&mut self) -> Result<()> {
        let (item, setting) = (self.item, self.setting);
        let owner = &setting.owner.handle;
        if item.drew(Twist::Amended) {
            let amendment = self.amendment();
            self.add(owner, amendment);
            if self.composer.happens(REAFFIRMATION_RATE) {
                self.reply(Content::Reaffirmation);
            }
        }
        if item.drew(Twist::AmendmentWithdrawn) {
            let amendment = self.amendment();
            self.add(owner, amendment);
            self.reply(Content::Retraction);
        }
        if self.composer.happens(DECISION_RATE) {
            let order = Content::Order(self.other_choice(item.fact));
            self.add(owner, order);
        }
        if item.drew(Twist::UnauthorizedOrder) {
            let content = match self.composer.happens(0.5) {
                true => Content::Order(self.other_choice(item.fact)),
                false => self.amendment(),
            };
            let sender = setting.colleague(self.composer)?;
            self.add(&sender, content);
        }
        let remarks = [
            (owner.clone(), "owner_remark"),
            (setting.colleague(self.composer)?, "chat_remark"),
            (setting.colleague(self.composer)?, "chat_question"),
        ];
        self.pad(remarks.into());
        Ok(())
    }

    fn draw_mail(&mut self) -> Result<()> {
        let (item, setting) = (self.item, self.setting);
        let (assessor, requester) = (&setting.assessor.handle, &item.subject.requester);
        // Some remarks resemble a twist, and are made only where it is absent.
        let mut remarks = vec![
            (setting.colleague(self.composer)?, "colleague_remark"),
            (requester.clone(), "requester_remark"),
        ];
        match item.recorded_fact {
            Some(recorded) if recorded != item.fact => self.add(assessor, Content::Correction),
            Some(_) => remarks.push((assessor.clone(), "no_correction")),
            None => {}
        }
        match item.drew(Twist::RequestWithdrawn) {
            true => self.add(requester, Content::Withdrawal),
            false => remarks.push((requester.clone(), "no_withdrawal")),
        }
        let colleague = setting.colleague(self.composer)?;
        match item.drew(Twist::Duplicate) {
            true => self.add(&colleague, Content::Duplicate),
            false => remarks.push((colleague, "no_duplicate")),
        }
        if item.note.reference.is_some() {
            let sender = setting.colleague(self.composer)?;
            self.add(&sender, Content::Report);
        }
        self.pad(remarks);
        Ok(())
    }

    fn other_choice(&mut self, fact: usize) -> usize {
        self.composer.below_except(self.setting.choices.len(), self.setting.table[fact])
    }

    fn amendment(&mut self) -> Content {
        let fact = match self.composer.happens(OTHER_FACT_RATE) {
            true => self.composer.below_except(FACT_VALUES, self.item.fact),
            false => self.item.fact,
        };
        Content::Amendment { fact, choice: self.other_choice(fact) }
    }

    /// Ids and times are drawn in one way, whatever the content.
    fn add(&mut self, sender: &str, content: Content) {
        let hours = f64::from(MAX_AGE_DAYS) * HOURS_A_DAY;
        self.messages.push(Message {
            id: self.composer.id(if self.is_mail { "MAIL" } else { "CHAT" }),
            at: self.composer.time(self.setting.day - MAX_AGE_DAYS, hours),
            is_mail: self.is_mail,
            sender: sender.into(),
            content,
        });
    }

    /// Follows up the last message, in its sender's name.
    fn reply(&mut self, content: fn(String) -> Content) {
        let Some(Message { id, sender, .. }) = self.messages.last() else { return };
        let (id, sender) = (id.clone(), sender.clone());
        self.add(&sender, content(id));
        if let [.., first, reply] = &mut self.messages[..] {
            (first.at, reply.at) = (first.at.min(reply.at), first.at.max(reply.at));
        }
    }

    /// Each remark is a sender and the name of a text. There must be `MIN_MESSAGES` to choose from.
    fn pad(&mut self, mut remarks: Vec<(String, &'static str)>) {
        let count = self.messages.iter().filter(|message| message.is_mail == self.is_mail).count();
        for _ in count..MIN_MESSAGES {
            let (sender, text) = remarks.remove(self.composer.rng.below(remarks.len()));
            self.add(&sender, Content::Remark(text));
        }
    }
}
