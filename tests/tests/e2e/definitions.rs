//! A service of the user's own, declared as data.

use asof_tests::{Expect, World, json};

use crate::fixtures::writable::{WriteCalls, assert_has, maria};

const CONFIG: &str = "
actors: {maria: staff, sam: staff}
roles: {staff: {subsystems: [expenses], write: [expenses]}}
subsystems: {expenses: {service: services/expenses.yaml}}
";

const EXPENSES: &str = r#"
fields:
  title: {type: string, required: true}
  amount: {type: number, required: true}
  state:
    type: string
    default: filed
    managed: true
    transitions: {filed: [approved, rejected], approved: [], rejected: [filed]}
  decisions: {type: list, managed: true}
on_create: {claimant: "{actor}"}
generic: [update]
verbs:
  file:
    description: File an expense claim.
    action: create
    args:
      title: {type: string, required: true}
      amount: {type: number, required: true}
    set: {title: "{title}", amount: "{amount}"}
    event: claim_filed
  decide:
    action: update
    args:
      verdict: {type: string, required: true, one_of: [approved, rejected]}
    set: {state: "{verdict}"}
    append: {decisions: "{verdict} by {actor}"}
    event: claim_decided
  withdraw:
    action: delete
    require: {state: [filed, rejected]}
"#;

fn world(definition: &str) -> World {
    let claim = json!({"id": "E-1", "subsystem": "expenses", "timestamp": "2026-03-01",
        "title": "Taxi", "amount": 20, "state": "filed"});
    World::new(CONFIG).artifacts([claim]).file("services/expenses.yaml", definition)
}

#[test]
fn a_users_definition_gives_typed_tools_that_obey_it() {
    let world = world(EXPENSES);
    let server = world.serve(&[]);
    let run = maria(&server);
    let listed = run.get("/tools").ok();
    let file = listed["tools"].items().iter().find(|tool| tool["name"] == "expenses_file").unwrap();
    assert_eq!(file["description"], "File an expense claim.");
    assert_eq!(file["input_schema"]["properties"]["amount"]["type"], "number");
    assert_eq!(file["input_schema"]["required"].texts(), ["title", "amount"]);

    let id = run.commit("expenses_file", json!({"title": "Train", "amount": 42.5}));
    assert_has(&run.record(&id), json!({"amount": 42.5, "state": "filed", "claimant": "maria"}));
    let decide = |verdict| json!({"artifact_id": id, "verdict": verdict});
    run.commit("expenses_decide", decide("approved"));
    assert_has(&run.record(&id), json!({"state": "approved", "decisions": ["approved by maria"]}));
    assert_eq!(run.fetch(&id).ok()["events"].each("type"), ["claim_filed", "claim_decided"]);

    assert_eq!(run.call("expenses_decide", decide("rejected")).code(), "conflict");
    assert_eq!(run.call("expenses_withdraw", json!({"artifact_id": id})).code(), "conflict");
    assert_eq!(run.call("delete_artifact", json!({"artifact_id": id})).code(), "invalid_arguments");
    run.commit("expenses_withdraw", json!({"artifact_id": "E-1"}));
    assert_eq!(run.find(json!({})), [id]);
}

#[test]
fn a_mistake_in_a_definition_is_reported_at_its_line_with_a_hint() {
    for (right, wrong, said) in [
        ("verbs:", "verb:", "did you mean `verbs`?"),
        ("decisions: {type: list", "decisions: {type: lists", "did you mean `list`?"),
        ("action: delete", "action: delte", "did you mean `delete`?"),
        ("rejected: [filed]", "rejected: [filled]", "`filled` is not a state"),
        ("default: filed", "default: draft", "must be one of"),
        ("set: {state:", "set: {stat:", "`stat` is not under `fields`"),
        ("{verdict} by", "{verdikt} by", "nothing fills `{verdikt}`"),
        ("{claimant:", "{visible_to:", "`visible_to` is reserved"),
        ("verdict: {type: string", "verdict: {type: integer", "`one_of` is for the types"),
        ("verdict: {type", "actor: {type", "cannot be called `actor`"),
    ] {
        let line = EXPENSES[..EXPENSES.find(right).unwrap()].matches('\n').count() + 1;
        let output = world(&EXPENSES.replace(right, wrong)).asof("check").output();
        output.exits(2).says(&[said, &format!("expenses.yaml:{line}\n")]);
    }
}

#[test]
fn a_service_that_is_neither_built_in_nor_a_file_is_refused() {
    let config = CONFIG.replace("services/expenses.yaml", "ticket");
    let output = world(EXPENSES).file("config.yaml", config).asof("check").output();
    output.exits(2).says(&["neither a built-in service nor a file", "did you mean `tickets`?"]);
}

#[test]
fn a_credential_among_a_verbs_arguments_is_not_stored_with_its_event() {
    let world = world(
        &EXPENSES.replace("      verdict:", "      api_token: {type: string}\n      verdict:"),
    );
    let server = world.serve(&[]);
    let (run, token) = (maria(&server), "hunter2-7f3a9c41");
    let decision = json!({"artifact_id": "E-1", "verdict": "approved", "api_token": token});
    run.commit("expenses_decide", decision);
    assert_eq!(run.fetch("E-1").ok()["events"][0]["facts"]["api_token"], token);
    assert!(!json!(run.trace()).to_string().contains(token));
}
