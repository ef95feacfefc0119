//! Parses YAML, with limits on its size and on how far its aliases may expand it.

use std::fmt;

use asof_data::number;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};
use serde_saphyr::{Error, NonFiniteFloatPolicy, Spanned, budget::BudgetBreach};

use super::{Place, Problems};

const MAX_NODES: usize = 2_000_000;
const MAX_REPEATED_NODES: usize = 1_000_000;
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_NESTING_DEPTH: usize = 64;

/// A YAML value whose children carry their positions in the file.
pub(super) enum Tree {
    Scalar(Value),
    List(Vec<Spanned<Tree>>),
    Map(Vec<(Spanned<String>, Spanned<Tree>)>),
}

impl Tree {
    pub(super) fn parse(text: &str, file: &Place, problems: &Problems) -> Option<Self> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            leading_zero_numbers_as_strings: true,
            non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
            with_snippet: false,
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPEATED_NODES },
            budget: serde_saphyr::budget! {
                max_nodes: MAX_NODES,
                max_depth: MAX_NESTING_DEPTH,
                max_total_scalar_bytes: MAX_TEXT_BYTES,
                max_recorded_anchor_bytes: MAX_TEXT_BYTES,
                max_recorded_anchor_events: MAX_REPEATED_NODES,
                // The limits above bound these. By default, 101 tasks could not share one anchor.
                max_events: usize::MAX,
                max_aliases: usize::MAX,
                max_anchors: usize::MAX,
                max_merge_keys: usize::MAX,
                enforce_alias_anchor_ratio: false,
            },
        };
        let report = |error: Error| {
            let at = error.location().map_or(file.clone(), |at| file.at_line(at.line()));
            if let Some(limit) = exceeded_limit(&error) {
                return problems.error(&at, limit, "flatten it, or keep bulk in `.jsonl` files");
            }
            let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let hint = match text
                .lines()
                .position(|line| line.starts_with('\u{a0}') || line.contains(":\u{a0}"))
            {
                Some(index) => format!("line {} has a no-break space: type a plain one", index + 1),
                None => "check the indentation, and quote text that holds `:`, `{` or `#`".into(),
            };
            problems.error(&at, format!("this is not valid YAML: {cause}"), hint);
        };
        let mut tree: Self =
            serde_saphyr::from_str_with_options(text, options).map_err(report).ok()?;
        if let Err(line) = tree.restore_digits(text) {
            let hint = "write it in digits, or in quotes if it is text";
            problems.error(&file.at_line(line), "this number is not finite", hint);
            return None;
        }
        Some(tree)
    }

    /// The parser gives floats. Each gets back its digits from the `text`, or else its exact value.
    /// The error is the line of a number that JSON cannot hold.
    fn restore_digits(&mut self, text: &str) -> Result<(), u64> {
        let restore = |child: &mut Spanned<Self>| match &mut child.value {
            Self::Scalar(Value::Number(read))
                if read.as_i128().is_none() && read.as_u128().is_none() =>
            {
                let span = child.defined.span();
                let text = span.byte_offset().zip(span.byte_len()).and_then(|(start, length)| {
                    text.get(start as usize..(start + length) as usize)
                });
                let is_json = text.is_some_and(|text| text.parse::<Number>().is_ok());
                let written = text.and_then(number::parse);
                match written.filter(|written| written.as_f64() == read.as_f64()) {
                    Some(written) if is_json || !number::equal(&written, read) => *read = written,
                    None if read.as_f64().is_none() => return Err(child.defined.line()),
                    _ => {}
                }
                Ok(())
            }
            other => other.restore_digits(text),
        };
        match self {
            Self::Scalar(_) => Ok(()),
            Self::List(items) => items.iter_mut().try_for_each(restore),
            Self::Map(entries) => entries.iter_mut().map(|(_, child)| child).try_for_each(restore),
        }
    }

    pub(super) fn json(&self) -> Value {
        match self {
            Self::Scalar(value) => value.clone(),
            Self::List(items) => items.iter().map(|item| item.value.json()).collect(),
            Self::Map(entries) => {
                entries.iter().map(|(key, tree)| (key.value.clone(), tree.value.json())).collect()
            }
        }
    }
}

fn exceeded_limit(error: &Error) -> Option<String> {
    let too_deep = || format!("the file nests deeper than {MAX_NESTING_DEPTH} levels");
    Some(match error {
        Error::AliasError { error, .. } => return exceeded_limit(error),
        Error::Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            format!("the file has more than {MAX_NODES} nodes")
        }
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        // The scanner looks ahead, and so may meet a limit of its own first.
        Error::ExternalMessage { msg, .. } if msg.contains("recursion limit") => too_deep(),
        Error::Budget {
            breach: BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. },
            ..
        } => format!("aliases expand the file to more than {} MiB", MAX_TEXT_BYTES >> 20),
        Error::Budget { breach: BudgetBreach::RecordedAnchorEvents { .. }, .. }
        | Error::AliasReplayLimitExceeded { .. } => {
            format!("aliases repeat more than {MAX_REPEATED_NODES} nodes")
        }
        _ => return None,
    })
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

/// Builds a [`Tree`] from any YAML value.
struct TreeVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Tree, E> {
            Ok(Tree::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_str: &str);

    fn visit_i128<E>(self, value: i128) -> Result<Tree, E> {
        Ok(Tree::Scalar(Number::from_i128(value).into()))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Tree, E> {
        Ok(Tree::Scalar(Number::from_u128(value).into()))
    }

    /// Any number beyond floats stands for one that is not finite, until its digits are restored.
    fn visit_f64<E>(self, value: f64) -> Result<Tree, E> {
        Ok(Tree::Scalar(Number::from_f64(value).or_else(|| "1e999".parse().ok()).into()))
    }

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Tree, E> {
        Ok(Tree::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Tree, A::Error> {
        let items = std::iter::from_fn(|| seq.next_element().transpose());
        items.collect::<Result<_, _>>().map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Tree, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Tree::Map)
    }
}
