//! Columns of text, aligned.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::inert;

pub(crate) struct Table {
    /// A column is set right if its heading ends in `>`.
    to_the_right: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new(headings: &[&str]) -> Self {
        let to_the_right = headings.iter().map(|heading| heading.ends_with('>')).collect();
        Self {
            to_the_right,
            rows: vec![
                headings.iter().map(|heading| heading.trim_end_matches('>').into()).collect(),
            ],
        }
    }

    pub(crate) fn row(&mut self, cells: &[&dyn fmt::Display]) {
        self.rows.push(cells.iter().map(|cell| inert(&cell.to_string())).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            self.rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max()
        };
        let columns: Vec<_> = self
            .to_the_right
            .iter()
            .enumerate()
            .map(|(at, right)| (width(at).unwrap_or(0), *right))
            .collect();
        let padded = |(cell, (width, right)): (&String, &(usize, bool))| {
            let padding = " ".repeat(width - cell.width());
            if *right { padding + cell } else { cell.clone() + &padding }
        };
        let line = |row: &Vec<String>| {
            row.iter()
                .zip(&columns)
                .map(padded)
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
                .to_owned()
        };
        f.write_str(&self.rows.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
