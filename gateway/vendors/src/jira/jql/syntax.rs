//! JQL's grammar. It knows no field and no function.

use std::cmp::Ordering;

use asof_gateway::Reply;
use asof_trace::Code;
use nom::{
    Err, IResult, Parser,
    branch::alt,
    bytes::complete::{tag, take_while1},
    character::complete::{anychar, char, multispace0, none_of},
    combinator::{cut, eof, map, opt, peek, success, value, verify},
    error::{Error, ErrorKind},
    multi::{fold_many0, many0, separated_list0, separated_list1},
    sequence::{delimited, pair, preceded, terminated},
};

use crate::arguments::unsupported;

pub(super) const MAX_BYTES: usize = 32 << 10;
/// Of brackets and `NOT`s within each other.
pub(super) const MAX_DEPTH: usize = 32;

/// Words that cannot be a field or a value without quotes.
const RESERVED: [&str; 9] = ["and", "or", "not", "in", "is", "order", "by", "empty", "null"];

/// A whole query.
#[derive(Debug, PartialEq)]
pub(super) struct Query {
    pub(super) filter: Option<Expression>,
    /// Each field, with `Some(true)` for `DESC`.
    pub(super) order: Vec<(String, Option<bool>)>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Expression {
    And(Vec<Self>),
    Or(Vec<Self>),
    Not(Box<Self>),
    Clause { field: String, operator: Operator, operands: Vec<Operand> },
}

/// `IN` and `IS` are `=`, with any number of operands. A negation stands around its clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Equal,
    Contains,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Operator {
    /// Whether it holds of a value that stands in this order to its operand.
    pub(super) fn allows(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
            Self::Equal | Self::Contains => order.is_eq(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operand {
    Empty,
    Text(String),
    Function(String, Vec<String>),
}

type Parsed<'i, T> = IResult<&'i str, T>;

pub(super) fn parse(text: &str) -> Reply<Query> {
    if text.len() > MAX_BYTES {
        return Err(Code::InvalidArguments
            .because(format!("The JQL query is longer than {MAX_BYTES} bytes.")));
    }
    let filter =
        alt((map(peek(alt((keyword("order"), end))), |_| None), map(|i| any_of(i, 0), Some)));
    let parsed = terminated(pair(filter, order), end)(text);
    let Error { input, code } = match parsed {
        Ok((_, (filter, order))) => return Ok(Query { filter, order }),
        Err(Err::Error(cause) | Err::Failure(cause)) => cause,
        Err(Err::Incomplete(_)) => Error::new("", ErrorKind::Eof),
    };
    let rest = input.trim_start();
    let (place, found) =
        (text[..text.len() - rest.len()].chars().count() + 1, rest.split_whitespace().next());
    let cause = match (code, found) {
        (ErrorKind::Fail, Some(operator)) => {
            return Err(unsupported(format!("the JQL operator `{}`", operator.to_uppercase())));
        }
        (ErrorKind::TooLarge, _) => format!("It nests deeper than {MAX_DEPTH} levels"),
        (_, Some(word)) => format!("Did not expect '{}'", asof_data::text::clip(word, 40)),
        (_, None) => "It ends too early".into(),
    };
    Err(Code::InvalidArguments
        .because(format!("Error in the JQL Query: {cause}. (character {place})")))
}

fn any_of(input: &str, depth: usize) -> Parsed<'_, Expression> {
    let or = alt((keyword("or"), symbol("||"), symbol("|")));
    joined(input, or, |input| all_of(input, depth), Expression::Or)
}

fn all_of(input: &str, depth: usize) -> Parsed<'_, Expression> {
    let and = alt((keyword("and"), symbol("&&"), symbol("&")));
    joined(input, and, |input| term(input, depth), Expression::And)
}

fn joined<'i>(
    input: &'i str,
    separator: impl FnMut(&'i str) -> Parsed<'i, &'i str>,
    part: impl Fn(&'i str) -> Parsed<'i, Expression>,
    join: fn(Vec<Expression>) -> Expression,
) -> Parsed<'i, Expression> {
    let (input, (first, rest)) = pair(&part, many0(preceded(separator, cut(&part))))(input)?;
    Ok((
        input,
        if rest.is_empty() { first } else { join([first].into_iter().chain(rest).collect()) },
    ))
}

fn term(input: &str, depth: usize) -> Parsed<'_, Expression> {
    if depth > MAX_DEPTH {
        return Err(Err::Failure(Error::new(input, ErrorKind::TooLarge)));
    }
    let negated = preceded(alt((keyword("not"), symbol("!"))), cut(|input| term(input, depth + 1)));
    let bracketed =
        preceded(symbol("("), cut(terminated(|input| any_of(input, depth + 1), symbol(")"))));
    alt((map(negated, |inner| Expression::Not(inner.into())), bracketed, clause))(input)
}

fn clause(input: &str) -> Parsed<'_, Expression> {
    let (input, field) = name(input)?;
    if alt((keyword("was"), keyword("changed")))(input).is_ok() {
        return Err(Err::Failure(Error::new(input, ErrorKind::Fail)));
    }
    let one = || map(operand, |one| vec![one]);
    let list = || {
        let items = terminated(separated_list1(symbol(","), cut(operand)), symbol(")"));
        let function = verify(one(), |one: &Vec<_>| matches!(one[..], [Operand::Function(..)]));
        alt((preceded(symbol("("), cut(items)), function))
    };
    let compare = |sign, operator, is_negated| value((operator, is_negated), symbol(sign));
    let comparison = alt((
        compare("!=", Operator::Equal, true),
        compare("!~", Operator::Contains, true),
        compare("<=", Operator::AtMost, false),
        compare(">=", Operator::AtLeast, false),
        compare("=", Operator::Equal, false),
        compare("~", Operator::Contains, false),
        compare("<", Operator::Less, false),
        compare(">", Operator::Greater, false),
    ));
    let maybe_not = || map(opt(keyword("not")), |not| (Operator::Equal, not.is_some()));
    let (input, ((operator, is_negated), operands)) = cut(alt((
        pair(comparison, cut(one())),
        pair(preceded(keyword("is"), maybe_not()), cut(map(empty, |empty| vec![empty]))),
        pair(terminated(maybe_not(), keyword("in")), cut(list())),
    )))(input)?;
    let clause = Expression::Clause { field, operator, operands };
    Ok((input, if is_negated { Expression::Not(clause.into()) } else { clause }))
}

fn operand(input: &str) -> Parsed<'_, Operand> {
    let arguments =
        preceded(symbol("("), cut(terminated(separated_list0(symbol(","), name), symbol(")"))));
    let named = map(pair(name, opt(arguments)), |(name, arguments)| match arguments {
        Some(arguments) => Operand::Function(name, arguments),
        None => Operand::Text(name),
    });
    alt((empty, named))(input)
}

fn empty(input: &str) -> Parsed<'_, Operand> {
    value(Operand::Empty, alt((keyword("empty"), keyword("null"))))(input)
}

fn order(input: &str) -> Parsed<'_, Vec<(String, Option<bool>)>> {
    let direction = opt(alt((value(false, keyword("asc")), value(true, keyword("desc")))));
    let fields = preceded(keyword("by"), separated_list1(symbol(","), cut(pair(name, direction))));
    alt((preceded(keyword("order"), cut(fields)), success(Vec::new())))(input)
}

/// A field or a value, with or without quotes.
fn name(input: &str) -> Parsed<'_, String> {
    let is_free = |word: &str| !RESERVED.iter().any(|reserved| word.eq_ignore_ascii_case(reserved));
    let quotes = alt((quoted('"', "\"\\"), quoted('\'', "'\\")));
    preceded(multispace0, alt((quotes, map(verify(word, is_free), String::from))))(input)
}

fn quoted<'i>(quote: char, special: &'static str) -> impl FnMut(&'i str) -> Parsed<'i, String> {
    let escaped = preceded(char('\\'), anychar).map(|c| if "nrt".contains(c) { ' ' } else { c });
    let text = fold_many0(alt((none_of(special), escaped)), String::new, |mut text, c| {
        text.push(c);
        text
    });
    delimited(char(quote), text, cut(char(quote)))
}

fn word(input: &str) -> Parsed<'_, &str> {
    take_while1(|c: char| !c.is_whitespace() && !"\"'()=!<>~,&|".contains(c))(input)
}

fn keyword<'i>(wanted: &'static str) -> impl FnMut(&'i str) -> Parsed<'i, &'i str> {
    preceded(multispace0, verify(word, move |word: &str| word.eq_ignore_ascii_case(wanted)))
}

fn symbol<'i>(wanted: &'static str) -> impl FnMut(&'i str) -> Parsed<'i, &'i str> {
    preceded(multispace0, tag(wanted))
}

fn end(input: &str) -> Parsed<'_, &str> {
    preceded(multispace0, eof)(input)
}
