//! Finds the table in a file: its separator, its header and its rows.

use asof_sim_services::source::Place;
use csv::ReaderBuilder;

use crate::error::ImportError;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many non-blank lines are tried as the header, which may be below titles and notes.
const MAX_HEADER_SEARCH_LINES: usize = 50;
const MAX_HEADER_BYTES: usize = 1 << 20;

/// A CSV file whose separator and header have been found.
pub(super) struct CsvTable {
    pub(super) header: CsvRow,
    /// Whether anything but empty lines stands above the header.
    pub(super) has_title: bool,
    /// From the header on.
    text: String,
    separator: u8,
}

/// The trimmed cells of one row, and the line on which it starts.
pub(super) struct CsvRow {
    pub(super) place: Place,
    pub(super) cells: Vec<String>,
}

impl CsvRow {
    pub(super) fn error(&self, message: impl Into<String>, hint: impl Into<String>) -> ImportError {
        ImportError::new(&self.place, message, hint)
    }
}

impl CsvTable {
    /// The header is the line, under any separator, that `score` rates highest; then the widest,
    /// then the first.
    pub(super) fn find(
        text: &str,
        file: &Place,
        score: impl Fn(&[String]) -> usize,
    ) -> Result<Self, ImportError> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let stated = stated_separator(text.lines().next().unwrap_or_default());
        let separators = stated.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref);
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
        let is_blank = |line: &str| line.chars().all(|c| c.is_whitespace() || ",;|\"".contains(c));
        let lines = starts.zip(1..).skip(stated.iter().count());
        let lines = lines.filter(|(at, _)| !is_blank(text[*at..].lines().next().unwrap_or("")));

        let mut best = None;
        for (above, (start, line)) in lines.take(MAX_HEADER_SEARCH_LINES).enumerate() {
            let rest = &text[start..text.floor_char_boundary(start + MAX_HEADER_BYTES)];
            for separator in separators {
                let cells = rows(rest, *separator, file.at_line(line)).next().map(|row| row.cells);
                let cells = cells.unwrap_or_default();
                let score = score(&cells);
                let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
                // Where no name is known, a wider line further down is only data.
                let width = if score > 0 { filled } else { filled.min(2) };
                if best.is_none_or(|(rank, _)| rank < (score, width)) {
                    best = Some(((score, width), (above, start, line, *separator)));
                }
            }
        }
        let empty = || ImportError::new(file, "the file is empty", "it needs a header and rows");
        let (_, (above, start, line, separator)) = best.ok_or_else(empty)?;
        let text = tidy_quotes(&text[start..], char::from(separator), line, file)?;
        let header = rows(&text, separator, file.at_line(line)).next().ok_or_else(empty)?;
        Ok(Self { header, has_title: above > 0, text, separator })
    }

    /// Without empty rows, and without the header, which joined files repeat.
    pub(super) fn rows(&self) -> impl Iterator<Item = CsvRow> {
        rows(&self.text, self.separator, self.header.place.clone())
            .filter(|row| row.cells != self.header.cells)
            .filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
    }
}

/// Excel's `sep=;`, which may itself have been saved as a row.
fn stated_separator(line: &str) -> Option<u8> {
    match line.trim_start_matches('"').as_bytes().split_at_checked(4)? {
        (key, [mark, ..]) if key.eq_ignore_ascii_case(b"sep=") && mark.is_ascii() => Some(*mark),
        _ => None,
    }
}

fn rows(text: &str, separator: u8, start: Place) -> impl Iterator<Item = CsvRow> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    // Rows of any width, from text in memory, cannot fail to be read.
    builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok).map(move |record| {
        let (byte, line) = record.position().map_or((0, 1), |at| (at.byte(), at.line()));
        // The position is that of the empty lines before the record.
        let empty = text.as_bytes()[byte as usize..].iter().take_while(|b| **b == b'\n').count();
        let place = Place {
            line: start.line.map(|first| first + line - 1 + empty as u64),
            ..start.clone()
        };
        CsvRow { place, cells: record.iter().map(cell).collect() }
    })
}

fn cell(written: &str) -> String {
    let text = written.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{200b}".contains(c));
    // `="007"` is how exports keep Excel from dropping leading zeros.
    let formula = text.strip_prefix("=\"").and_then(|text| text.strip_suffix('"'));
    formula.filter(|text| !text.contains('"')).unwrap_or(text).to_owned()
}

/// Drops the spaces that people type around a quoted cell, and refuses a quote that does not end
/// with its cell. The parser would keep such spaces and quotes as text, and would read the rows
/// after an unclosed quote as one cell.
fn tidy_quotes(
    text: &str,
    separator: char,
    line: u64,
    file: &Place,
) -> Result<String, ImportError> {
    let is_space = |c: char| c != separator && (c == ' ' || c == '\t');
    let ends = [separator, '\n'];
    let (mut tidy, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        if let Some(inside) = rest.trim_start_matches(is_space).strip_prefix('"') {
            let after = closing_quote(inside).map(|end| inside.split_at(end + 1));
            let after = after.map(|(cell, after)| (cell, after.trim_start_matches(is_space)));
            let Some((cell, after)) = after.filter(|(_, a)| a.is_empty() || a.starts_with(ends))
            else {
                let place = file.at_line(line + tidy.matches('\n').count() as u64);
                let message = "a cell starts with a quote, but does not end with its closing quote";
                let hint = r#"put the whole cell in quotes, and write each quote inside it as """#;
                return Err(ImportError::new(&place, message, hint));
            };
            tidy.extend(["\"", cell]);
            rest = after;
        }
        let (plain, after) = rest.split_at(rest.find(ends).map_or(rest.len(), |end| end + 1));
        tidy.push_str(plain);
        rest = after;
    }
    Ok(tidy)
}

fn closing_quote(inside: &str) -> Option<usize> {
    let mut quotes = inside.match_indices('"').map(|(at, _)| at).peekable();
    loop {
        let at = quotes.next()?;
        if quotes.next_if_eq(&(at + 1)).is_none() {
            return Some(at);
        }
    }
}
