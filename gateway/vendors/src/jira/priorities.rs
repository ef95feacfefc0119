//! The order of a site's priorities. A world does not state it, so it is read from their names.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{listed, text::clip, words};
use asof_gateway::Reply;
use asof_policies::folded;

use crate::arguments::unsupported;

/// From the least urgent. Of two on one line, a site may put either first.
const WORDS: [&[&str]; 6] = [
    &["lowest", "trivial"],
    &["low", "minor"],
    &["medium", "normal", "moderate"],
    &["high", "major"],
    &["critical", "urgent"],
    &["highest", "blocker", "immediate"],
];

/// The urgency of each priority, by its folded name. Higher is more urgent.
pub(super) type Urgencies = BTreeMap<String, i64>;

/// Refused unless their words, or else their numbers, give each its own place.
pub(super) fn order<'n>(names: impl IntoIterator<Item = &'n str>) -> Reply<Urgencies> {
    let names = BTreeSet::from_iter(names.into_iter().map(|name| folded(name.trim())));
    let by = |rank: fn(&str) -> Option<i64>| {
        let all = names.iter().map(|name| Some((name.clone(), rank(name)?)));
        let all: Urgencies = all.collect::<Option<_>>()?;
        (BTreeSet::from_iter(all.values()).len() == all.len()).then_some(all)
    };
    by(by_word).or_else(|| by(by_number)).or_else(|| by(|_| Some(0))).ok_or_else(|| {
        let names = listed(names.iter().map(|name| clip(name, 40)));
        unsupported(format!("an order of the priorities {names}"))
    })
}

pub(super) fn has_place(name: &str) -> bool {
    by_word(name).or(by_number(name)).is_some()
}

/// As in `Major`, `Very High` and `3 - Low`.
fn by_word(name: &str) -> Option<i64> {
    let mut words = words(name);
    words.retain(|word| word != "priority" && number(word).is_none());
    let place =
        |word: &str| (0..).zip(WORDS).find(|(_, line)| line.contains(&word)).map(|(at, _)| 2 * at);
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["very", "low"] => Some(place("low")? - 1),
        ["very", "high"] => Some(place("high")? + 1),
        [word] => place(word),
        _ => None,
    }
}

/// As in `P1`, `Sev 2` and `3 - Soon`. The lowest number is the most urgent.
fn by_number(name: &str) -> Option<i64> {
    let words = words(name);
    let first =
        words.iter().find(|word| !["p", "priority", "sev", "severity"].contains(&word.as_str()));
    number(first?).map(|number| -i64::from(number))
}

fn number(word: &str) -> Option<u8> {
    ["sev", "p", "s", ""].iter().find_map(|prefix| word.strip_prefix(prefix)?.parse().ok())
}

#[cfg(test)]
mod tests {
    use asof_trace::Code;

    use super::*;

    #[test]
    fn words_or_numbers_give_the_order() {
        for rising in [
            "Minor,Normal,Major,Critical,Blocker",
            "Very Low,Low,High,Very High,Urgent",
            "P3 - Low,P2 - High,P1 - Critical",
            "1 - Low,2 - Medium,3 - High",
            "5 - Planning,3 - Moderate,1 - Critical",
            "P10,P2,Sev 1,P0",
            "Whenever",
        ] {
            let order = order(rising.split(',')).unwrap();
            assert!(
                rising.split(',').map(|name| order[&folded(name)]).is_sorted_by(|a, b| a < b),
                "{rising}"
            );
        }
    }

    #[test]
    fn no_order_is_guessed() {
        for names in ["Gold,Silver", "High,Major", "P1,Low", "High,Not High"] {
            assert_eq!(order(names.split(',')).unwrap_err().code, Code::Unsupported, "{names}");
        }
    }
}
