use super::*;
use crate::fixture::{as_of, world};

fn read(subsystem: Option<&str>, records: &[&str]) -> Access {
    let records = records.iter().map(|id| (*id).into()).collect();
    Access { subsystem: subsystem.map(Into::into), records, ..Access::default() }
}

fn write(subsystem: Option<&str>, records: &[&str]) -> Access {
    Access { writes: true, ..read(subsystem, records) }
}

fn rule(access: &Access, mode: GateMode) -> Result<Permit, Blocked> {
    let (world, viewpoint) = world("");
    authorize(access, world.view(&viewpoint), &ExternalRecords::default(), mode)
}

#[test]
fn each_refusal_has_its_reason() {
    let hidden = |id: &str, denial| Some(Blocked::Hidden(id.into(), denial));
    let forbidden = |name: &str, denial| Some(Blocked::Forbidden(name.into(), denial));
    let misplaced = Blocked::Misplaced { named: "notes".into(), holder: "wiki".into() };
    for (access, expected) in [
        (read(None, &["N-1", "W-1"]), None),
        (write(Some("notes"), &["N-1"]), None),
        (read(None, &["N-1", "N-3"]), hidden("N-3", Denial::Actor)),
        (read(None, &["N-4"]), hidden("N-4", Denial::Horizon)),
        (read(None, &["P-1"]), hidden("P-1", Denial::Subsystem)),
        (read(None, &["N-9"]), Some(Blocked::Absent("N-9".into()))),
        (read(Some("pay"), &[]), forbidden("pay", Denial::Subsystem)),
        (write(None, &["W-1"]), forbidden("wiki", Denial::Write)),
        (write(Some("wiki"), &[]), forbidden("wiki", Denial::Write)),
        (write(Some("notes"), &["W-1"]), Some(misplaced)),
        // "Misplaced" would tell that the record exists.
        (write(Some("notes"), &["P-1"]), hidden("P-1", Denial::Subsystem)),
    ] {
        assert_eq!(rule(&access, GateMode::Enforce).err(), expected, "{access:?}");
    }
}

#[test]
fn monitor_permits_a_hidden_read_and_never_a_write() {
    let permit = rule(&read(None, &["N-4"]), GateMode::Monitor).unwrap();
    assert_eq!((permit.denial(), permit.require_write().is_ok()), (Some(Denial::Horizon), false));
    assert!(rule(&read(None, &["N-9"]), GateMode::Monitor).is_err());
    assert!(rule(&write(None, &["N-4"]), GateMode::Monitor).is_err());
    assert_eq!(rule(&write(None, &["N-1"]), GateMode::Monitor).unwrap().mode(), GateMode::Enforce);
}

#[test]
fn an_outside_record_may_be_written_once_a_reply_has_rightly_shown_it() {
    let ((_, viewpoint), mut known) = (world(""), ExternalRecords::default());
    for (id, time) in [("X-1", as_of()), ("X-2", Instant::MAX)] {
        let ruling = known.rule(&viewpoint, &"notes".into(), &id.into(), time, Audience::Everyone);
        assert_eq!(ruling.is_ok(), id == "X-1");
    }
    let blocked = |subsystem, id| {
        authorize_external(&write(Some(subsystem), &[id]), &viewpoint, &known).err()
    };
    assert_eq!(blocked("notes", "X-1"), None);
    assert_eq!(blocked("notes", "X-2"), Some(Blocked::Hidden("X-2".into(), Denial::Horizon)));
    assert_eq!(blocked("notes", "X-3"), Some(Blocked::Absent("X-3".into())));
    assert_eq!(blocked("mail", "X-1"), Some(Blocked::Absent("X-1".into())));
    assert_eq!(blocked("wiki", "X-1"), Some(Blocked::Forbidden("wiki".into(), Denial::Write)));
}
