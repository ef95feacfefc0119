//! Seeded properties of the reader of times. `PROPTEST_CASES` sets how many cases each one tries.

use chrono::{DateTime, Datelike, Offset, TimeZone, Utc};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use crate::{DayEdge, Instant, Tz, UnreadableTime, same_name, timezones};

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() }
}

fn zones() -> impl Strategy<Value = Tz> {
    select(timezones().collect::<Vec<_>>())
}

/// Whole minutes from 1973, when the last offset with seconds had gone, to 2099.
fn moments() -> impl Strategy<Value = DateTime<Utc>> {
    (1_600_000..68_000_000_i64).prop_map(|minute| Utc.timestamp_opt(minute * 60, 0).unwrap())
}

/// The pieces of a time in any order, most often after a date.
fn time_fragments() -> impl Strategy<Value = String> {
    let date = "((0000|0001|1000|1582|1970|2026|9999|\\+?99999)-(01|02|10|12)-(01|29|30|31)[T ]?)?";
    let piece = prop_oneof![
        4 => "[0-9]{1,4}|23:59:60|24:00|00:00:00|\\.9{1,12}|[+-](00|14|23|24|99):?(00|59)",
        4 => "[-/.,: TZ+\u{a0}\u{202f}\u{2212}]",
        2 => "(?i)mar|march|sat|saturday|am|pm|utc|gmt|est|at|th",
        1 => "\\PC",
    ];
    (date, vec(piece, 0..8)).prop_map(|(date, pieces)| date + &pieces.concat())
}

const DATES: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%-m/%-d",
    "%d.%m.%Y",
    "%-d %B %Y",
    "%d-%b-%Y",
    "%b %-d, %Y",
    "%B %-d %Y",
    "%A, %B %-d, %Y",
    "%a %-d %b %Y",
    "%d/%m/%Y",
    "%-m/%-d/%Y",
    "%m-%d-%Y",
];
const TIMES: [&str; 7] = [
    " %H:%M",
    " %-H:%M:%S",
    "T%H:%M:%S%.3f",
    ", %-I:%M %p",
    " %I:%M:%S\u{202f}%P",
    " at %-I:%M%P",
    "T%H%M%S",
];
const OFFSETS: [&str; 5] = ["", "%:z", " %z", " GMT%z", " UTC%:z"];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_is_read_as_a_time_is_written_so_that_it_reads_back(text in time_fragments(), zone in zones()) {
        let [start, end] = [DayEdge::Start, DayEdge::End].map(|edge| Instant::parse(&text, zone, edge));
        for at in [start, end].into_iter().flatten() {
            prop_assert_eq!(Instant::parse(&at.to_string(), zone, DayEdge::End), Ok(at));
            prop_assert!(!at.date_in(zone).is_empty());
        }
    }

    #[test]
    fn a_spelling_gives_its_own_instant_or_is_called_ambiguous(
        moment in moments(),
        zone in zones(),
        form in (select(&DATES[..]), select(&TIMES[..]), select(&OFFSETS[..])),
    ) {
        let local = moment.with_timezone(&zone);
        prop_assume!(local.offset().fix().local_minus_utc() % 60 == 0);
        let text = local.format(&[form.0, form.1, form.2].concat()).to_string();
        match Instant::parse(&text, zone, DayEdge::End) {
            Ok(at) => prop_assert_eq!(at.micros(), moment.timestamp_micros(), "{}", text),
            Err(UnreadableTime::DayOrMonth(_)) => prop_assert!(local.day() <= 12, "{}", text),
            Err(UnreadableTime::Repeated(..)) => prop_assert!(form.2.is_empty(), "{}", text),
            Err(other) => prop_assert!(false, "{}", other),
        }
    }

    #[test]
    fn a_moment_lies_between_the_edges_of_its_day(moment in moments(), zone in zones()) {
        let at = Instant::from_micros(moment.timestamp_micros());
        let edge = |edge| Instant::parse(&at.date_in(zone), zone, edge).unwrap();
        prop_assert!(edge(DayEdge::Start) <= at && at <= edge(DayEdge::End));
    }

    #[test]
    fn a_name_is_the_same_in_either_case(name in "[a-zäéçñ]{1,8}|[α-ρσ-ω]{1,6}ς?|[а-я]{1,8}") {
        prop_assert!(same_name(&name, &name.to_uppercase()));
        let longer = format!("{name}a");
        prop_assert!(!same_name(&name, &longer));
    }
}
