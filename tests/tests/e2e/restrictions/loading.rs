//! What `asof check` says about mistakes in `attributes`, `where` and `hide`.

use asof_tests::{Expect, json};

use super::{CONFIG, world};

#[test]
fn check_names_each_mistake_with_its_line() {
    let filter = r#"{region: "{actor.region}"}"#;
    for (right, wrong, severity, line, said) in [
        ("where: {customers", "where: {costumers", "error", 10, "did you mean `customers`?"),
        ("hide: {customers", "hide: {books", "error", 11, "not among the role's `subsystems`"),
        (filter, "{region: {actor.region}}", "error", 10, "put it in quotes"),
        (filter, r#"{region: "{region}"}"#, "error", 10, "nothing fills `{region}`"),
        (filter, "{region: {$contain: eu}}", "error", 10, "did you mean `$contains`?"),
        (filter, "{region: }", "error", 10, "has no value"),
        (filter, "{}", "error", 10, "names no field"),
        (filter, "eu", "error", 10, "must be a mapping"),
        (filter, "{visible_to: eva}", "error", 10, "is reserved"),
        (
            filter,
            r#"{region: {$gt: "{actor.region}"}}"#,
            "error",
            3,
            "for actor `eva`, `$gt` needs a number",
        ),
        ("[risk_score, name]", "[timestamp]", "error", 11, "cannot be hidden"),
        ("{region: eu}", "{region: {$not: us}}", "error", 3, "must be a value or a list"),
        ("{region: eu}", "{regoin: eu}", "warning", 3, "is `regoin` meant to be `region`?"),
        ("{region: eu}", "{region: []}", "warning", 3, "sees no record in `customers`"),
        (filter, "{regoin: eu}", "warning", 10, "did you mean `region`?"),
        ("[risk_score, name]", "[risk_scor]", "warning", 11, "did you mean `risk_score`?"),
        (
            "[risk_score, name]",
            "[risk_score]",
            "warning",
            11,
            "the verb `upgrade` requires `risk_score`",
        ),
        (
            "subsystems:\n  customers",
            "upstreams: {crm: {command: [none], tools: {get: {subsystem: customers, id: /id}}}}\nsubsystems:\n  customers",
            "error",
            10,
            "which `crm` serves",
        ),
    ] {
        let world = world("").file("config.yaml", CONFIG.replace(right, wrong));
        let report = world
            .asof("check")
            .arg("--json")
            .output()
            .exits(if severity == "error" { 2 } else { 0 })
            .json();
        let is_reported = report["problems"].items().iter().any(|problem| {
            let text = format!("{}; {}", problem["message"].text(), problem["hint"].text());
            problem["severity"] == severity && problem["line"] == line && text.contains(said)
        });
        assert!(is_reported, "{wrong}: {:#}", report["problems"]);
    }
}

#[test]
fn check_has_nothing_to_say_about_other_spellings() {
    let config = CONFIG
        .replace("[risk_score, name]", "Name")
        .replace("where: {customers: {region", "Where: {Customers: {Region")
        .replace("{actor.region}", "{Actor.Region}");
    let world = world("").file("config.yaml", config);
    assert_eq!(world.asof("check").json()["problems"], json!([]));
    assert_eq!(world.serve(&[]).explore("eva", super::AS_OF).find(json!({})), ["C-1", "C-5"]);
}
