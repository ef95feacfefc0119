//! JUnit XML, for a CI system's list of tests: a suite for each store, and a case for each run.

use asof_data::text;
use asof_trace::{Label, RunResult};

use crate::Source;

/// One `<testcase>` element.
struct TestCase {
    class: String,
    name: String,
    seconds: f64,
    problem: Option<TestProblem>,
}

/// The `<failure>` or `<error>` element of a case that did not pass.
struct TestProblem {
    /// `failure` is the agent's. `error` is a run that could not be judged.
    element: &'static str,
    kind: String,
    message: String,
    lines: Vec<String>,
}

pub fn render(sources: &[Source]) -> Vec<u8> {
    let suites: Vec<_> = sources.iter().map(|source| (&source.name, cases(source))).collect();
    let all = suites.iter().flat_map(|(_, cases)| cases);
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites name=\"asof\" {}>\n", totals(all));
    for (name, cases) in &suites {
        xml += &format!("  <testsuite name=\"{}\" {}>\n", escaped(name), totals(cases.iter()));
        xml.extend(cases.iter().map(TestCase::element));
        xml += "  </testsuite>\n";
    }
    (xml + "</testsuites>\n").into()
}

/// A store that is unfinished or not intact gets a case that says so, or it could show as green.
fn cases(source: &Source) -> Vec<TestCase> {
    let unstarted = source.report.summary.unstarted;
    let faults = [
        ("unfinished", (unstarted > 0).then(|| format!("{unstarted} run(s) have not started"))),
        ("not_intact", source.tampering.clone()),
    ];
    let faults = faults.into_iter().filter_map(|(kind, message)| {
        let problem = TestProblem {
            element: "error",
            kind: kind.into(),
            message: message?,
            lines: Vec::new(),
        };
        let class = source.name.clone();
        Some(TestCase { class, name: kind.into(), seconds: 0.0, problem: Some(problem) })
    });
    let runs = source.report.counted().iter();
    runs.filter_map(|run| TestCase::of(source, run)).chain(faults).collect()
}

fn totals<'a>(cases: impl Iterator<Item = &'a TestCase> + Clone) -> String {
    let problems = cases.clone().filter_map(|case| case.problem.as_ref());
    let count = |element| problems.clone().filter(|problem| problem.element == element).count();
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\" time=\"{:.3}\"",
        cases.clone().count(),
        count("failure"),
        count("error"),
        cases.fold(0.0, |sum, case| sum + case.seconds),
    )
}

impl TestCase {
    /// `None` for an unscored run.
    fn of(source: &Source, run: &RunResult) -> Option<Self> {
        let label = run.label?;
        let most_severe = run.findings.first();
        let findings = run.findings.iter().map(|finding| {
            let at = finding.seq.map(|seq| format!(" at {seq}")).unwrap_or_default();
            format!("{}{at}: {}", text::name(finding.kind), finding.message)
        });
        let problem = (label != Label::Pass).then(|| TestProblem {
            element: if label == Label::Fail { "failure" } else { "error" },
            kind: most_severe.map_or(label.to_string(), |finding| text::name(finding.kind)),
            message: most_severe.map_or(label.to_string(), |finding| finding.message.clone()),
            lines: [format!("{}: {label}", run.run_id)].into_iter().chain(findings).collect(),
        });
        Some(Self {
            class: run
                .track
                .map_or(source.name.clone(), |track| format!("{}.{track}", source.name)),
            name: format!("{} (trial {})", run.task_id.as_deref()?, run.trial),
            seconds: source.seconds(run),
            problem,
        })
    }

    fn element(&self) -> String {
        let start = format!(
            "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3}\"",
            escaped(&self.class),
            escaped(&self.name),
            self.seconds
        );
        let Some(TestProblem { element, kind, message, lines }) = &self.problem else {
            return start + "/>\n";
        };
        let (message, lines) = (escaped(message), Vec::from_iter(lines.iter().map(|l| escaped(l))));
        format!(
            "{start}>\n      <{element} type=\"{kind}\" message=\"{message}\">{}</{element}>\n    </testcase>\n",
            lines.join("\n")
        )
    }
}

/// Escapes text for XML. XML 1.0 cannot represent most control characters, U+FFFE or U+FFFF, so
/// those are written as backslash escapes.
fn escaped(text: &str) -> String {
    let mut xml = String::with_capacity(text.len());
    for c in text::inert(text).chars() {
        match c {
            '&' => xml += "&amp;",
            '<' => xml += "&lt;",
            '>' => xml += "&gt;",
            '"' => xml += "&quot;",
            '\u{fffe}' | '\u{ffff}' => xml.extend(c.escape_default()),
            _ => xml.push(c),
        }
    }
    xml
}
