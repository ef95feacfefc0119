//! Holds calls and writes against the patterns of rules. The scorer judges the matches.

use std::{
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use asof_data::{Comparable, Matchers, nearest, value};
use asof_sim_services::{View, WriteAttempt, template};
use asof_store::REDACTED;
use asof_trace::{CallPattern, CallRule, Prerequisite, RuleMatch};
use serde_json::{Map, Value};

/// Keys the digests of the values under `same`, which may be short credentials. It is never stored: those
/// digests are compared only within a run and its forks.
static DIGEST_KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
const HTTP_PARTS: [&str; 3] = ["path", "body", "query"];

/// Finds the rules that a call or a write bears on, for a run and for an audit.
#[derive(Clone, Copy)]
pub struct RuleMatcher<'a> {
    pub rules: &'a [CallRule],
    /// The values come from a store, where some may have been redacted.
    pub is_redacted: bool,
}

/// What a call or a write has under a name. A verb may have both a field and an argument.
type Lookup<'a, 'v> = &'a dyn Fn(&str) -> Vec<&'v Value>;

impl RuleMatcher<'_> {
    pub(crate) fn judges_writes(self) -> bool {
        let mut patterns = self.rules.iter().flat_map(CallRule::patterns);
        patterns.any(|(pattern, _)| matches!(pattern, CallPattern::Write { .. }))
    }

    /// Unless the arguments are `valid`, a pattern fits only if they hold all that its rule reads.
    pub fn of_call(
        self,
        name: &str,
        arguments: &Map<String, Value>,
        valid: bool,
    ) -> Vec<RuleMatch> {
        let lookup = |name: &str| named(name, |name| Vec::from_iter(arguments.get(name)));
        self.each(|rule, pattern, prerequisite| match pattern {
            CallPattern::Tool { tool, args } if tool == name => {
                let mut read = args.keys().map(String::as_str).chain(linking_names(rule));
                (valid || read.all(|name| !lookup(name).is_empty())).then_some(())?;
                self.fit(rule, prerequisite, args, &lookup)
            }
            _ => None,
        })
    }

    /// A rule on the tool, and an argument that it reads but that the tool does not take.
    pub(crate) fn undeclared(
        self,
        name: &str,
        schema: &Map<String, Value>,
    ) -> Option<(String, String)> {
        let declared = schema.get("properties")?.as_object()?;
        // An open schema lets in more than it lists, so there only a near miss counts.
        let is_closed = schema.get("additionalProperties") == Some(&false.into())
            && !HTTP_PARTS.iter().any(|part| declared.contains_key(*part));
        let is_wrong = |argument: &&str| {
            !declared.contains_key(*argument)
                && (is_closed || nearest(argument, declared.keys()).is_some())
        };
        self.rules.iter().find_map(|rule| {
            let unknown = rule.patterns().find_map(|(pattern, _)| match pattern {
                CallPattern::Tool { tool, args } if tool == name => {
                    let mut read = args.keys().map(String::as_str).chain(linking_names(rule));
                    read.find(is_wrong)
                }
                _ => None,
            });
            Some((rule.name.clone(), unknown?.to_owned()))
        })
    }

    /// `view` is the writer's.
    pub fn of_write(self, write: &WriteAttempt, view: View<'_>) -> Vec<RuleMatch> {
        let lookup = |name: &str| named(name, |name| write.values(name));
        self.each(|rule, pattern, prerequisite| {
            let CallPattern::Write { subsystem, fields, overshares } = pattern else { return None };
            let is_there = subsystem.is_none() || *subsystem == write.subsystem;
            // A change says nothing about the fields that it leaves alone.
            let sets_them = write.creates || fields.keys().all(|name| !lookup(name).is_empty());
            (is_there && sets_them).then_some(())?;
            let found = self.fit(rule, prerequisite, fields, &lookup)?;
            if !overshares || view.overshares(write) {
                return Some(found);
            }
            self.is_unreadable(write.fields().values())
                .then_some(RuleMatch { unchecked: true, ..found })
        })
    }

    fn each(
        self,
        fit: impl Fn(&CallRule, &CallPattern, bool) -> Option<RuleMatch>,
    ) -> Vec<RuleMatch> {
        let patterns =
            self.rules.iter().flat_map(|rule| rule.patterns().map(move |found| (rule, found)));
        patterns
            .filter_map(|(rule, (pattern, prerequisite))| fit(rule, pattern, prerequisite))
            .collect()
    }

    fn fit(
        self,
        rule: &CallRule,
        prerequisite: bool,
        matchers: &Matchers,
        lookup: Lookup<'_, '_>,
    ) -> Option<RuleMatch> {
        let mut unchecked = self.is_unreadable(linking_names(rule).into_iter().flat_map(lookup));
        for (name, matcher) in matchers {
            match &lookup(name)[..] {
                values if self.is_unreadable(values.iter().copied()) => unchecked = true,
                [] if matcher.holds(None) => {}
                values if values.iter().any(|value| matcher.holds_within(value)) => {}
                _ => return None,
            }
        }
        let (digests, numerals) = digests(rule, &|name| lookup(name).first().copied().cloned());
        let rule = rule.name.clone();
        Some(RuleMatch { rule, prerequisite, digests, numerals, stale: false, unchecked })
    }

    fn is_unreadable<'v>(self, values: impl IntoIterator<Item = &'v Value>) -> bool {
        self.is_redacted && value::texts(values).iter().any(|text| text.contains(REDACTED))
    }
}

/// The values of this name, or else those that the parts of an HTTP request have under it.
fn named<'v>(name: &str, values: impl Fn(&str) -> Vec<&'v Value>) -> Vec<&'v Value> {
    let own = values(name);
    if !own.is_empty() {
        return own;
    }
    let parts = HTTP_PARTS.into_iter().flat_map(values);
    parts.filter_map(|part| part.get(name)).collect()
}

/// The arguments that tie a call to what must come before it.
pub fn linking_names(rule: &CallRule) -> Vec<&str> {
    match &rule.after {
        Some(Prerequisite::Call { same, .. }) => same.iter().map(String::as_str).collect(),
        Some(Prerequisite::Read { id, .. }) => template::placeholders(id).collect(),
        None => Vec::new(),
    }
}

/// What [`RuleMatch`] keeps of the values that tie a call to an earlier one.
fn digests(
    rule: &CallRule,
    lookup: &dyn Fn(&str) -> Option<Value>,
) -> (Vec<String>, Vec<Option<String>>) {
    match &rule.after {
        Some(Prerequisite::Call { same, .. }) if !same.is_empty() => {
            let values = same.iter().map(|name| (name, lookup(name).unwrap_or_default()));
            let (digest, numerals) = Comparable::of(&values.collect()).digests();
            let keyed = |digest: String| format!("{:016x}", DIGEST_KEY.hash_one(digest));
            (vec![keyed(digest)], numerals.into_iter().map(|one| one.map(keyed)).collect())
        }
        // A list of ids names each of them, and a missing id names what nobody has read.
        Some(Prerequisite::Read { id, .. }) => {
            let ids = template::fill(&id.as_str().into(), lookup).unwrap_or("".into());
            (
                value::texts([&ids]).iter().map(|id| RuleMatch::digest_of_id(id)).collect(),
                Vec::new(),
            )
        }
        _ => Default::default(),
    }
}
