//! A comparison of two stores, for reading.

use asof_data::{
    WorldDifferences,
    text::{counted, inert},
};
use asof_scorer::{CannotTell, Comparison, Fall, Spent, TaskChange};

use super::{
    report::{differing, percent},
    table::TextTable,
};

/// `is_strict` as under `--strict`.
pub fn comparison(comparison: &Comparison, is_strict: bool) -> String {
    let points = |share: f64| format!("{:+.1}", share * 100.0);
    let interval = comparison
        .ci95
        .map_or("no interval, for lack of two independent clusters".into(), |[low, high]| {
            format!("95% interval {} to {}", points(low), points(high))
        });
    let mut lines = vec![format!(
        "{}: {} before, {} now, {} points ({interval})",
        counted(comparison.tasks, "task"),
        percent(Some(comparison.old_pass_rate)),
        percent(Some(comparison.new_pass_rate)),
        points(comparison.difference),
    )];
    lines.extend(comparison.p_value.map(|p| match p {
        ..0.0001 => "Exact test for a drop, on the trials: p < 0.0001".into(),
        _ => format!("Exact test for a drop, on the trials: p = {p:.4}"),
    }));
    let breaks_strict = is_strict && !comparison.newly_failing.is_empty();
    let verdict = match comparison.cannot_tell {
        _ if comparison.beyond_noise => "This is a drop beyond noise.",
        _ if comparison.beyond_max_drop => "This is a drop beyond --max-drop.",
        _ if breaks_strict => "This fails --strict.",
        Some(CannotTell::TooFewRuns) => {
            "This comparison cannot tell a drop from noise: the runs are too few. Add --trials, or \
             set --max-drop or --strict."
        }
        Some(CannotTell::RunsNotSeparate) => {
            "This comparison cannot tell a drop from noise: the runs are not separate. Use the \
             default --isolation, or set --max-drop or --strict."
        }
        None => "There is no drop beyond noise.",
    };
    lines.push(verdict.into());
    let fallen = |fall| {
        let tasks = comparison.changed.iter().filter(move |task| task.fall == Some(fall));
        tasks.map(|TaskChange { task_id, .. }| task_id)
    };
    let named = [
        naming(fallen(Fall::BeyondChance), "fell beyond chance"),
        naming(fallen(Fall::Unjudged), "fell, with too few separate trials to judge"),
        naming(
            comparison.newly_failing.iter().filter(|_| is_strict),
            "always passed, and now failed",
        ),
        naming(&comparison.edited, "edited, and left out"),
        naming(&comparison.only_in_old, "only in the old store, and left out"),
        naming(&comparison.only_in_new, "only in the new store, and left out"),
    ];
    lines.extend(named.into_iter().flatten());
    for (count, what) in [
        (comparison.unresolved, "unresolved, and counted as not passed"),
        (comparison.error, "in error, and counted as not passed; see `asof run --retry-errors`"),
    ] {
        lines.extend((count > 0).then(|| format!("{} {what}.", counted(count, "run"))));
    }
    for (what, spent, unit, digits) in [
        ("Cost", comparison.cost_usd, "$", 4),
        ("Input tokens", comparison.input_tokens, "", 0),
        ("Output tokens", comparison.output_tokens, "", 0),
    ] {
        lines.extend(spent.map(|Spent { old, new }| {
            let change =
                if old > 0.0 { format!(" ({}%)", points(new / old - 1.0)) } else { String::new() };
            format!(
                "{what} of a run: {unit}{old:.digits$} before, {unit}{new:.digits$} now{change}."
            )
        }));
    }
    lines.extend(unlike_world(&comparison.unlike_world));
    let unlike = differing(&comparison.unlike_settings);
    lines.extend(
        unlike.map(|names| format!("The runs differ in {names}, and not only in their agent.")),
    );
    if !comparison.changed.is_empty() {
        let mut table = TextTable::new(&["task", "before>", "now>"]);
        for change in &comparison.changed {
            table.row(&[&change.task_id, &percent(Some(change.old)), &percent(Some(change.new))]);
        }
        lines.push(format!("\n{table}"));
    }
    lines.join("\n")
}

/// A sentence that names the tasks, if there are any.
fn naming<'a>(tasks: impl IntoIterator<Item = &'a String>, what: &str) -> Option<String> {
    let names = Vec::from_iter(tasks.into_iter().map(|name| inert(name)));
    let count = counted(names.len(), "task");
    (!names.is_empty()).then(|| format!("{count} {what}: {}.", names.join(", ")))
}

fn unlike_world(world: &WorldDifferences) -> Option<String> {
    let records = world.records.then(|| "the records".to_owned());
    let settings = world.settings.iter().map(|name| format!("the setting `{}`", inert(name)));
    let sources = world.sources.iter().map(|name| format!("the source file {}", inert(name)));
    let unknown = world.unknown.then(|| {
        "their digests, for a reason that a store of an earlier release cannot tell".into()
    });
    let parts = Vec::from_iter(records.into_iter().chain(settings).chain(sources).chain(unknown));
    (!parts.is_empty()).then(|| format!("The worlds differ in {}.", parts.join(", ")))
}
