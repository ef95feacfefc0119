//! The times in which records had one value, and which records had it at a given time.

use asof_policies::Instant;

/// A list is searched in blocks of this many spans, so that those which have all ended are skipped.
const BLOCK_SPANS: usize = 32;

/// A time in which one record had one value.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// The record's position in the world.
    pub(super) position: u32,
    pub(super) from: Instant,
    /// `None` if it kept the value.
    pub(super) until: Option<Instant>,
}

impl Span {
    fn covers(&self, time: Instant) -> bool {
        self.from <= time && self.until.is_none_or(|until| time < until)
    }
}

/// The spans of one value, in the world's order.
pub(super) struct SpanList {
    spans: Vec<Span>,
    /// For each block, when its last span ends. `None` if one never does.
    block_ends: Vec<Option<Instant>>,
    /// When the spans start and end, each in time order.
    starts: Vec<Instant>,
    ends: Vec<Instant>,
}

impl SpanList {
    pub(super) fn new(spans: Vec<Span>) -> Self {
        let end_of = |block: &[Span]| {
            block.iter().try_fold(Instant::MIN, |end, span| Some(end.max(span.until?)))
        };
        let block_ends = spans.chunks(BLOCK_SPANS).map(end_of).collect();
        let mut starts = Vec::from_iter(spans.iter().map(|span| span.from));
        let mut ends = Vec::from_iter(spans.iter().filter_map(|span| span.until));
        starts.sort_unstable();
        ends.sort_unstable();
        Self { spans, block_ends, starts, ends }
    }

    /// How many records have the value at `time`.
    pub(super) fn count(&self, time: Instant) -> usize {
        let by_then = |times: &[Instant]| times.partition_point(|at| *at <= time);
        by_then(&self.starts) - by_then(&self.ends)
    }

    /// The positions from `start` on that have the value at `time`, in order.
    pub(super) fn positions(&self, start: u32, time: Instant) -> impl Iterator<Item = u32> {
        let first = self.spans.partition_point(|span| span.position < start) / BLOCK_SPANS;
        let blocks = self.spans.chunks(BLOCK_SPANS).zip(&self.block_ends).skip(first);
        blocks
            .filter(move |(_, end)| end.is_none_or(|end| time < end))
            .flat_map(|(block, _)| block)
            .filter(move |span| span.position >= start && span.covers(time))
            .map(|span| span.position)
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor(&self.spans)
    }
}

/// Looks up positions in a list, which must come in ascending order.
pub(super) struct Cursor<'a>(&'a [Span]);

impl Cursor<'_> {
    pub(super) fn has(&mut self, position: u32, time: Instant) -> bool {
        let is_before = |span: &Span| span.position < position;
        // The position is usually close to the last one.
        let mut end = 1;
        while self.0.get(end).is_some_and(is_before) {
            end *= 2;
        }
        self.0 = &self.0[self.0[..end.min(self.0.len())].partition_point(is_before)..];
        self.0.iter().take_while(|span| span.position == position).any(|span| span.covers(time))
    }
}

#[cfg(test)]
mod tests {
    use asof_data::Chance;

    use super::*;

    #[test]
    fn a_list_agrees_with_a_plain_scan() {
        for chance in (0..200).map(Chance::seeded) {
            let draw =
                |name: &str, n: u32, below: u64| chance.of(name).nth(n.into()).bits() % below;
            let at = |micros: u64| Instant::from_micros(micros as i64);
            let span = |position: u32| {
                let from = draw("from", position, 20);
                let until = at(from + 1 + draw("length", position, 5));
                let until = Some(until).filter(|_| draw("kept", position, 50) > 0);
                Span { position, from: at(from), until }
            };
            let spans = Vec::from_iter((0..300).filter(|n| draw("has", *n, 2) == 0).map(span));
            let (list, start) = (SpanList::new(spans.clone()), draw("start", 0, 300) as u32);
            for time in (0..30).map(at).chain([Instant::MAX]) {
                let covering = spans.iter().filter(|span| span.covers(time));
                let mut due = Vec::from_iter(covering.map(|span| span.position));
                assert_eq!(list.count(time), due.len());
                due.retain(|position| *position >= start);
                assert_eq!(Vec::from_iter(list.positions(start, time)), due);
                let mut cursor = list.cursor();
                assert_eq!(Vec::from_iter((start..300).filter(|n| cursor.has(*n, time))), due);
            }
        }
    }
}
