//! A world's causal and silence rules.

use asof_data::{LinkRule, Selector};

use crate::Place;

/// One of a config's `causal_links`.
#[derive(Clone, Debug)]
pub struct CausalRule {
    pub name: String,
    pub rule: LinkRule,
    pub outcome_changed: bool,
    pub aliases: Vec<String>,
    pub place: Place,
}

/// One of a config's `silence_pairs`.
#[derive(Clone, Debug)]
pub struct SilenceRule {
    pub rule: LinkRule,
    pub search_space: Vec<Selector>,
    pub place: Place,
}
