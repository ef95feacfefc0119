//! Seeded properties of a column of times.

use asof_policies::{DayEdge, Instant, Tz};
use asof_sim_services::source::Place;
use proptest::{
    collection::vec, prelude::*, sample::select, string::string_regex, test_runner::RngSeed,
};

use super::times::{
    DateOrder::{DayFirst, MonthFirst, YearFirst},
    infer_order, read,
};

const PIECES: &str =
    "[0-9]{1,4}[/.-]|[0-9]{1,4}|1[0-9]{9,12}(\\.[0-9]{0,9})?|[ ,:T\u{a0}]|(Mar|mär|Sat|at|th|PM)-?";

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() }
}

/// Up to six pieces of a date or a time, with now and then any character between them.
fn cell() -> impl Strategy<Value = String> {
    let piece = string_regex(PIECES).unwrap();
    let piece = prop_oneof![12 => piece, 1 => any::<char>().prop_map(String::from)];
    vec(piece, 0..=6).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_cell_is_refused_or_gives_a_time_that_reads_back(cells in vec(cell(), 1..4)) {
        drop(infer_order((1..).zip(cells.iter().cloned()), &Place::default()));
        for (cell, order) in cells.iter().zip([DayFirst, MonthFirst, YearFirst]) {
            if let Ok(at) = read(cell, order, Tz::UTC) {
                prop_assert_eq!(read(&at.to_string(), order, Tz::UTC), Ok(at));
            }
        }
    }

    #[test]
    fn a_column_is_read_as_it_was_written_or_refused_but_never_guessed(
        days in vec((1990..2050_u32, 1..=12_u32, 1..=28_u32), 1..5),
        order in select(vec![DayFirst, MonthFirst, YearFirst]),
        (mark, width, century) in (select(vec!['/', '-', '.']), 1..=2_usize, select(vec![100, 10_000])),
        time in select(vec![" 15:30", ", 3:30 PM", " at 3:30pm", "T15:30:00"]),
    ) {
        let spell = |&(year, month, day): &(u32, u32, u32)| {
            let (y, m, d) = (format!("{:02}", year % century), format!("{month:0width$}"), format!("{day:0width$}"));
            let [a, b, c] = match order {
                DayFirst => [d, m, y],
                MonthFirst => [m, d, y],
                YearFirst => [y, m, d],
            };
            format!("{a}{mark}{b}{mark}{c}{time}")
        };
        let settled = infer_order((1..).zip(days.iter().map(spell)), &Place::default());
        let is_plain = century > 100 && days.iter().any(|(.., day)| *day > 12);
        prop_assert!(settled.is_ok() || !is_plain);
        for order in settled.into_iter().chain([order]) {
            for date @ (year, month, day) in &days {
                let meant = format!("{year}-{month:02}-{day:02}T15:30:00Z");
                prop_assert_eq!(read(&spell(date), order, Tz::UTC), Instant::parse(&meant, Tz::UTC, DayEdge::End));
            }
        }
    }
}
