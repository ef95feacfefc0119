//! JSON records in files, each with the line that it starts on.

use std::{
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use asof_data::{json, value};
use asof_policies::{DayEdge, Instant, Tz};
use serde_json::{Map, Value, value::RawValue};

use crate::source::{
    MAX_RECORD_BYTES, Place, Problems, Severity, decoded, json_fault, open_text, read_text,
    report_not_utf8, report_unreadable, same_key,
};

const MAX_LINE_BYTES: usize = MAX_RECORD_BYTES + "\r\n".len();
/// A `.json` file is read whole. A `.jsonl` file is streamed, and may have any size.
const MAX_JSON_FILE_BYTES: u64 = 1 << 30;

/// A JSON object from a world's file, with its place for error messages.
pub(super) struct JsonRecord<'a> {
    pub(super) fields: Map<String, Value>,
    pub(super) place: Place,
    pub(super) problems: &'a Problems,
}

impl<'a> JsonRecord<'a> {
    pub(super) fn of(value: Value, place: Place, problems: &'a Problems) -> Option<Self> {
        let Value::Object(fields) = value else {
            problems.error(&place, "a record must be a JSON object", r#"write it like {"id": …}"#);
            return None;
        };
        Some(Self { fields, place, problems })
    }

    pub(super) fn error<T>(
        &self,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Option<T> {
        self.problems.error(&self.place, message, hint);
        None
    }

    /// Removes the field that spells `key`. One that is `null` is not there.
    pub(super) fn take(&mut self, key: &str) -> Option<Value> {
        let mut written = self.fields.keys().filter(|name| same_key(name, key));
        let (first, second) = (written.next()?.clone(), written.next().cloned());
        if let Some(second) = second {
            self.fields.shift_remove(&second);
            self.error::<()>(
                format!("`{first}` and `{second}` are the same key"),
                "keep one of them",
            );
        }
        self.fields.shift_remove(&first).filter(|value| !value.is_null())
    }

    pub(super) fn take_text(&mut self, key: &str) -> Option<String> {
        match value::text(&self.take(key)?) {
            Some(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            None => self.error(format!("`{key}` must be text"), "give one value, in quotes"),
        }
    }

    /// The text of a required key, or else `default`. A value of another type is one error, not two.
    pub(super) fn need_text(
        &mut self,
        key: &str,
        default: Option<String>,
        hint: &str,
    ) -> Option<String> {
        let errors = self.problems.count(Severity::Error);
        let text = self.take_text(key).or(default);
        if text.is_none() && self.problems.count(Severity::Error) == errors {
            return self.error(format!("`{key}` is missing"), hint);
        }
        text
    }

    /// `timestamp`, or else a field that may stand for it. That one stays in the record.
    pub(super) fn take_time(&mut self, zone: Tz, stand_ins: &[&str]) -> Option<Instant> {
        let stand_in = |key: &&str| {
            self.fields.iter().find(|(name, value)| same_key(name, key) && !value.is_null())
        };
        let stand_in = stand_ins.iter().find_map(stand_in).map(|(_, value)| value.clone());
        let Some(written) = self.take("timestamp").or(stand_in) else {
            return self.error("`timestamp` is missing", r#"add one, like "2026-03-14T09:30:00Z""#);
        };
        let text = value::text(&written).unwrap_or_else(|| written.to_string().into());
        Instant::parse(&text, zone, DayEdge::End)
            .map_or_else(|cause| self.error(cause.to_string(), cause.hint()), Some)
    }
}

/// Visits the records of a `.jsonl` file, or the one record or the array in any other.
/// The flag says whether the record is the whole file. Returns whether every record was visited.
pub(super) fn each_record<'a>(
    path: &Path,
    file: &Place,
    problems: &'a Problems,
    mut visit: impl FnMut(JsonRecord<'a>, bool),
) -> bool {
    let errors = || problems.count(Severity::Error);
    // Any error beyond these is about text that gave no record.
    let mut other_errors = errors();
    let mut parse = |text: &str, line: u64, whole: bool| {
        if let Some(record) = parse_record(text, line, file, problems) {
            let before = errors();
            visit(record, whole);
            other_errors += errors() - before;
        }
    };
    if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) {
        let text = read_text(path, MAX_JSON_FILE_BYTES, file, problems);
        text.inspect(|text| each_item(text, file, problems, &mut parse));
    } else if let Err(cause) =
        open_text(path).and_then(|text| each_line(BufReader::new(text), file, problems, &mut parse))
    {
        report_unreadable(&cause, file, problems);
    }
    errors() == other_errors
}

/// Visits each of some JSON lines with its line number, or each item of one JSON array with its position.
pub(super) fn each_record_of_stream<'a>(
    input: impl Read,
    name: &Place,
    problems: &'a Problems,
    mut visit: impl FnMut(JsonRecord<'a>, u64),
) {
    let (mut reader, mut position) = (BufReader::new(decoded(input)), 0);
    let mut read = || {
        let start = reader.fill_buf()?.trim_ascii_start();
        let is_one_value =
            [&b"["[..], b"{\n", b"{\r"].iter().any(|opening| start.starts_with(opening));
        let mut parse = |text: &str, line: u64, _| {
            position = if is_one_value { position + 1 } else { line };
            if json::has_too_many_values(text.as_bytes()) {
                let message = format!("the answer holds more than {} values", json::MAX_VALUES);
                return problems.error(&name.at_line(line), message, "leave out its other fields");
            }
            parse_record(text, line, name, problems)
                .into_iter()
                .for_each(|record| visit(record, position));
        };
        if !is_one_value {
            return each_line(&mut reader, name, problems, &mut parse);
        }
        let text = io::read_to_string(reader.by_ref().take(MAX_JSON_FILE_BYTES + 1))?;
        match text.len() as u64 > MAX_JSON_FILE_BYTES {
            true => problems.error(
                name,
                "the array is larger than 1 GiB",
                "put one record on each line",
            ),
            false => each_item(&text, name, problems, &mut parse),
        }
        Ok(())
    };
    if let Err(cause) = read() {
        report_unreadable(&cause, name, problems);
    }
}

fn parse_record<'a>(
    text: &str,
    line: u64,
    file: &Place,
    problems: &'a Problems,
) -> Option<JsonRecord<'a>> {
    let place = file.at_line(line);
    if text.len() > MAX_RECORD_BYTES {
        problems.error(&place, "the record is larger than 8 MiB", "split it");
        return None;
    }
    match json::parse(text) {
        Err(cause) if value::is_too_deep(&cause) => report_too_deep(&place, problems),
        Err(cause) => report(&cause, text, file, line, problems),
        Ok(value) if value::depth(&value) > value::MAX_DEPTH => report_too_deep(&place, problems),
        Ok(value) => return JsonRecord::of(value, place, problems),
    }
    None
}

type Parse<'a> = &'a mut dyn FnMut(&str, u64, bool);

fn each_line(
    mut reader: impl BufRead,
    file: &Place,
    problems: &Problems,
    parse: Parse<'_>,
) -> io::Result<()> {
    let mut bytes = Vec::new();
    for line in 1.. {
        bytes.clear();
        if reader.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let place = || file.at_line(line);
        if bytes.len() > MAX_LINE_BYTES {
            problems.error(
                &place(),
                "the line is longer than 8 MiB",
                "put one record on each line",
            );
            break;
        }
        match str::from_utf8(&bytes).map(str::trim) {
            Ok("") => {}
            // Each further line would be another error.
            Ok(text @ ("[" | "{")) => {
                let message = format!("the line holds only `{text}`, and not a whole record");
                problems.error(
                    &place(),
                    message,
                    "put each record on one line, or use a `.json` file",
                );
                break;
            }
            Ok(text) => parse(text, line, false),
            Err(_) => report_not_utf8(&place(), problems),
        }
    }
    Ok(())
}

fn each_item(text: &str, file: &Place, problems: &Problems, parse: Parse<'_>) {
    if !text.trim_start().starts_with('[') {
        return parse(text, 1, true);
    }
    let items: Vec<&RawValue> = match serde_json::from_str(text) {
        Ok(items) => items,
        Err(cause) => return report(&cause, text, file, 1, problems),
    };
    let (mut counted, mut line) = (0, 1);
    for item in items {
        // A raw value is a slice of the text, so its address gives its place.
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        parse(item.get(), line, false);
    }
}

fn report_too_deep(place: &Place, problems: &Problems) {
    problems.error(
        place,
        format!("the record nests deeper than {} levels", value::MAX_DEPTH),
        "flatten it",
    );
}

/// `text` was to be JSON, and starts on `first_line`.
fn report(
    cause: &serde_json::Error,
    text: &str,
    file: &Place,
    first_line: u64,
    problems: &Problems,
) {
    let place = file.at_line(first_line + (cause.line() as u64).saturating_sub(1));
    let hint = match text.trim_start() {
        "" => return problems.error(file, "the file is empty", "export it again, or remove it"),
        text if !text.starts_with(['{', '[']) => {
            "a record starts with `{`: remove any title, header, comment or code fence"
        }
        text if text.contains("}\r{") => "the lines end in CR alone: save the file with LF or CRLF",
        text if text.contains(['“', '”']) && cause.is_syntax() => {
            "check its commas, and that its quotes are straight ones"
        }
        _ if cause.is_eof() => {
            "it looks cut short; in a `.jsonl` file each record takes exactly one line"
        }
        _ => "check its quotes and commas",
    };
    let message = format!("this is not valid JSON: {}", json_fault(cause));
    problems.error(&place, message, hint);
}
