//! Columns of text, aligned.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use asof_data::text::inert;

/// Rows of text under headings.
pub struct TextTable {
    /// For each column, whether it is right-aligned. A heading that ends in `>` asks for that.
    right_aligned: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(headings: &[&str]) -> Self {
        let right_aligned = headings.iter().map(|heading| heading.ends_with('>')).collect();
        Self {
            right_aligned,
            rows: vec![
                headings.iter().map(|heading| heading.trim_end_matches('>').into()).collect(),
            ],
        }
    }

    pub fn row(&mut self, cells: &[&dyn fmt::Display]) {
        self.rows.push(cells.iter().map(|cell| inert(&cell.to_string())).collect());
    }
}

impl fmt::Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            self.rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max()
        };
        let columns: Vec<_> = self
            .right_aligned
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
