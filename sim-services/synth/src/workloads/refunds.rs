//! `refunds`: a returned order gets a share of its price, if it came back in time.

use std::time::Duration;

use asof_policies::Tz;
use serde_json::json;

use super::{
    composer::Composer,
    setting::Setting,
    subject::{Action, SOURCE_AGE_DAYS, Subject},
};
use crate::{calendar::WorkingTime, error::Result, vocabulary::Slots};

const PERCENTAGES: [usize; 10] = [100, 90, 80, 75, 70, 60, 50, 40, 25, 0];
const LATE_RETURN_RATE: f64 = 0.08;

pub(super) fn choices() -> Vec<String> {
    let words = |percent| match percent {
        0 => "no refund".into(),
        _ => format!("a {percent}% refund").replace("a 8", "an 8"),
    };
    PERCENTAGES.map(words).into()
}

pub(super) fn subject(
    composer: &mut Composer<'_>,
    setting: &Setting<'_>,
    slots: &Slots<'_>,
) -> Result<Subject> {
    let is_late = composer.happens(LATE_RETURN_RATE);
    let days = match is_late {
        true => setting.window_days + 1 + composer.rng.below(10),
        false => setting.window_days - composer.rng.below(setting.window_days - 2),
    };
    let returned = WorkingTime::morning_of(setting.day - SOURCE_AGE_DAYS).instant();
    let delivered = returned.minus(Duration::from_secs(days as u64 * 86_400));
    let (unit_price, ordered) = (12 + composer.rng.below(230), 1 + composer.rng.below(4));
    let sent_back = 1 + composer.rng.below(ordered);
    let no_action = || Action { writes: Vec::new(), state: json!({"refunds": []}) };
    let refund = |percent: usize| {
        let amount = (unit_price * sent_back * percent) as f64 / 100.0;
        match percent {
            0 => no_action(),
            _ => Action {
                writes: vec![("orders_refund", json!({"amount": amount}))],
                state: json!({"refunds": [amount]}),
            },
        }
    };
    let (topic, customer) = (composer.text("topic", slots)?, composer.text("customer", slots)?);
    Ok(Subject {
        fields: json!({
            "product": topic,
            "customer": customer,
            "unit_price": unit_price,
            "units_ordered": ordered,
            "units_returned": sent_back,
            "shipping": 3 + composer.rng.below(9),
            "delivered": delivered.date_in(Tz::UTC),
            "returned": returned.date_in(Tz::UTC),
            "refunds": [],
        }),
        topic,
        requester: customer,
        wish: Some(0),
        is_excluded: is_late,
        actions: PERCENTAGES.map(refund).into(),
        no_action: no_action(),
    })
}
