//! A check with `sql`, held against what its query gave.

use asof_data::{Matcher, Observation, QueryResult, SqlQuery, text};
use serde_json::{Value, json};

const MAX_QUOTED_CHARS: usize = 200;

pub(super) fn failure(
    query: &SqlQuery,
    due: &[Vec<Matcher>],
    observation: &Observation,
) -> Option<String> {
    let sql = Vec::from_iter(query.sql.split_whitespace()).join(" ");
    let what = match observation
        .queries
        .iter()
        .find(|(asked, _)| asked == query)
        .map(|(_, result)| result)
    {
        None => "was never run".into(),
        Some(QueryResult::Refused(cause)) => format!("failed: {cause}"),
        Some(QueryResult::Rows(rows))
            if agree(due, rows, sql.to_lowercase().contains("order by")) =>
        {
            return None;
        }
        Some(QueryResult::Rows(rows)) => {
            let rows = text::clip(&json!(rows).to_string(), MAX_QUOTED_CHARS);
            format!("gives {rows}, which is not what the task expects")
        }
    };
    Some(format!("the query `{}` {what}", text::clip(&sql, MAX_QUOTED_CHARS)))
}

/// A query with no `ORDER BY` may give its rows in any order.
fn agree(due: &[Vec<Matcher>], rows: &[Vec<Value>], is_ordered: bool) -> bool {
    let fits = |wanted: usize, row: usize| {
        let holds = |(matcher, cell): (&Matcher, &Value)| {
            matcher.holds(Some(cell).filter(|cell| !cell.is_null()))
        };
        due[wanted].len() == rows[row].len() && due[wanted].iter().zip(&rows[row]).all(holds)
    };
    let mut owners = vec![None; rows.len()];
    due.len() == rows.len()
        && ((0..due.len()).all(|at| fits(at, at))
            || (!is_ordered
                && (0..due.len())
                    .all(|at| assign(at, &fits, &mut owners, &mut vec![false; rows.len()]))))
}

/// Finds a row for an expected one, and another for any that has to give its own up.
fn assign(
    wanted: usize,
    fits: &impl Fn(usize, usize) -> bool,
    owners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    let free = (0..owners.len()).find(|row| owners[*row].is_none() && fits(wanted, *row));
    let found = free.or_else(|| {
        (0..owners.len()).find(|row| {
            fits(wanted, *row)
                && !std::mem::replace(&mut tried[*row], true)
                && owners[*row].is_some_and(|other| assign(other, fits, owners, tried))
        })
    });
    found.inspect(|row| owners[*row] = Some(wanted)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(due: Value, rows: Value, is_ordered: bool) -> bool {
        let due: Vec<Vec<Matcher>> = serde_json::from_value(due).unwrap();
        agree(&due, &serde_json::from_value::<Vec<Vec<Value>>>(rows).unwrap(), is_ordered)
    }

    #[test]
    fn order_counts_only_where_the_query_asks_for_one() {
        assert!(holds(json!([[1, null], [2, "b"]]), json!([[2, "b"], [1.0, null]]), false));
        assert!(!holds(json!([[1], [2]]), json!([[2], [1]]), true));
        assert!(holds(json!([[{"$gt": 0}], [5]]), json!([[5], [1]]), false));
        assert!(!holds(json!([[1], [1]]), json!([[1], [2]]), false));
        assert!(
            !holds(json!([[1]]), json!([[1], [1]]), false)
                && !holds(json!([[1]]), json!([[1, 2]]), false)
        );
    }
}
