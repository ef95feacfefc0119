//! Jira issues. `ESC-1` is created on 2 March, taken up on the 4th and resolved on the 5th.

use std::fs;

use asof_tests::{Expect, Scratch, Server, Value, asof, json};

use super::{fixture, import, seen, serve, snapshot};

fn search() -> Value {
    serde_json::from_slice(&fs::read(fixture("jira-cloud.json")).unwrap()).unwrap()
}

fn issue() -> Value {
    search()["issues"][0].take()
}

#[track_caller]
fn served(source: &Value, flags: &[&str], says: &[&str]) -> (Scratch, Server) {
    let scratch = Scratch::new();
    let file = scratch.write("issues.json", source.to_string());
    import("jira", &file, &scratch).args(flags).succeeds().says(says);
    let server = serve(&scratch);
    (scratch, server)
}

/// A field of `ESC-1` at the end of each day from 2 to 6 March.
fn days(server: &Server, actor: &str, field: &str) -> Value {
    (2..=6)
        .map(|day| seen(server, actor, &format!("2026-03-0{day}"), "ESC-1")[field].clone())
        .collect()
}

#[test]
fn a_ticket_shows_its_old_status_to_an_earlier_time() {
    let (scratch, server) = served(&search(), &[], &[]);
    assert_eq!(
        seen(&server, "maria", "2026-03-02", "ESC-1"),
        json!({"id": "ESC-1", "subsystem": "jira", "timestamp": "2026-03-02T09:00:00Z",
               "updated_at": "2026-03-02T09:00:00Z", "title": "Checkout fails", "type": "Bug",
               "body": "@sam.okoro see logs (https://example.com/l)\n- Visa\n- Maestro",
               "status": "Open", "reporter": "maria", "assignee": "noor.haddad",
               "labels": ["payments"], "components": ["Web"]})
    );
    assert_eq!(
        days(&server, "maria", "status"),
        json!(["Open", "Open", "In Progress", "Done", "Done"])
    );
    assert_eq!(days(&server, "maria", "resolution"), json!([null, null, null, "Fixed", "Fixed"]));
    assert_eq!(days(&server, "maria", "components")[4], json!(["Gateway", "Web"]));
    let events = &server.explore("maria", "2026-03-04").fetch("ESC-1").ok()["events"];
    assert_eq!(
        events.each("type"),
        [
            "ticket_created",
            "ticket_commented",
            "ticket_commented",
            "ticket_assigned",
            "ticket_transitioned"
        ]
    );
    assert_eq!(asof(["check", &scratch.path("world")]).json()["warnings"], json!([]));
}

#[test]
fn comments_show_at_their_own_times_and_to_their_own_readers() {
    let flags = ["--audience", "administrators=noor", "--actor", "noor.haddad=noor"];
    let (_scratch, server) = served(&search(), &flags, &["Restricted comments"]);
    let finds =
        |actor, at, word| !server.explore(actor, at).find(json!({"query": word})).is_empty();
    assert_eq!(
        ["2026-03-02", "2026-03-03"].map(|at| finds("maria", at, "reproduced")),
        [false, true]
    );
    assert_eq!(
        ["2026-03-05", "2026-03-06"].map(|at| finds("maria", at, "hindsight")),
        [false, true]
    );
    let readers = ["maria", "sam.okoro", "noor"].map(|actor| finds(actor, "2026-03-06", "lawsuit"));
    assert_eq!(readers, [false, true, true]);
    assert!(!server.explore("maria", "2026-03-06").fetch("ESC-1").ok().to_string().contains("503"));
}

#[test]
fn a_security_level_closes_an_issue_for_as_long_as_it_holds() {
    let mut issue = issue();
    issue["fields"]["security"] = json!({"id": "1", "name": "Staff"});
    issue["changelog"]["histories"][0]["items"][4] =
        json!({"field": "security", "fieldtype": "jira", "to": "1", "toString": "Staff"});
    let (_scratch, server) =
        served(&issue, &["--audience", "Staff=sam.okoro"], &["security level"]);
    assert_eq!(days(&server, "maria", "type"), json!(["Bug", "Bug", "Bug", null, null]));
    assert_eq!(days(&server, "sam.okoro", "type")[4], "Bug");

    issue["changelog"]["total"] = 3.into();
    let (_scratch, server) = served(&issue, &[], &[]);
    assert_eq!(days(&server, "maria", "id"), json!([null, null, null, null, null]));
}

#[test]
fn missing_history_never_lets_todays_values_into_the_past() {
    let without = |entry| {
        let mut issue = issue();
        issue["changelog"]["histories"].as_array_mut().unwrap().remove(entry);
        issue
    };
    let mut bare = issue();
    bare["changelog"].take();
    let mut migrated = issue();
    migrated["changelog"] = json!({"total": 0, "histories": []});
    for (issue, says, statuses) in [
        (without(0), "truncated", json!([null, null, "In Progress", "In Progress", "Done"])),
        (without(1), "truncated", json!([null, null, null, "Done", "Done"])),
        (bare, "no changelog", json!([null, null, null, null, "Done"])),
        (migrated, "Added", json!([null, null, null, "Done", "Done"])),
    ] {
        let (_scratch, server) = served(&issue, &[], &[says]);
        assert_eq!(days(&server, "maria", "status"), statuses);
    }
}

#[test]
fn every_way_to_save_the_replies_gives_the_same_world() {
    let world = |files: &[String]| {
        let scratch = Scratch::new();
        files
            .iter()
            .zip(1..)
            .for_each(|(text, n)| drop(scratch.write(&format!("in/{n}.json"), text)));
        import("jira", &scratch.path("in"), &scratch).succeeds();
        snapshot(scratch.path("world"))
    };
    let mut cut = issue();
    cut["changelog"]["histories"].as_array_mut().unwrap().pop();
    let rest = json!({"self": "https://example.com/rest/api/3/issue/ESC-1/changelog?startAt=0",
                      "total": 2, "values": issue()["changelog"]["histories"]});
    let mut bare = issue();
    let mut changes = bare["changelog"].take()["histories"].take();
    changes[0]["created"] = 1_772_701_200.into();
    changes[1]["created"] = 1_772_614_800_000_u64.into();
    let bulk = |n: usize, next: Value| {
        json!({"issueChangeLogs": [{"issueId": "10001", "changeHistories": [changes[n]]}], "nextPageToken": next}).to_string()
    };
    let mut few = issue();
    let mut comments = few["fields"]["comment"].clone();
    few["fields"]["comment"]["comments"].as_array_mut().unwrap().truncate(1);
    comments["comments"][0]["self"] =
        "https://example.com/rest/api/3/issue/10001/comment/501".into();
    let mut translated = issue();
    translated["fields"]["status"]["name"] = "Fertig".into();
    translated["fields"]["resolution"]["name"] = "Behoben".into();
    let expected = world(&[search().to_string()]);
    for files in [
        vec![issue().to_string()],
        vec![search().to_string().replace("\"total\":2", "\"total\":2.0")],
        vec![format!("\u{feff}[{:#}]", issue()).replace('\n', "\r\n")],
        vec![format!("{}{}", search(), search())],
        vec![rest.to_string(), cut.to_string()],
        vec![bare.to_string(), bulk(0, "next".into()), bulk(1, Value::Null)],
        vec![comments.to_string(), few.to_string()],
        vec![translated.to_string()],
        vec![issue().to_string(), r#"[{"id": "summary"}]"#.into(), "<html>".into()],
    ] {
        assert_eq!(world(&files), expected, "{files:?}");
    }
}

#[test]
fn a_server_issue_names_people_by_their_logins() {
    let user = |key, name| json!({"key": key, "name": name, "displayName": "Some One"});
    let issue = json!({
        "key": "ESC-1",
        "fields": {"created": "2026-03-02T10:00:00.000-0500", "description": "Ask [~sam]\r\nfirst",
                   "reporter": user("JIRAUSER1", "maria"), "assignee": user("JIRAUSER2", "sam")},
        "changelog": {"total": 1, "histories": [{"id": "1", "created": "2026-03-03T21:00:00.000-0500",
            "items": [{"field": "assignee", "fieldtype": "jira", "from": "JIRAUSER1",
                       "fromString": "Some One", "to": "JIRAUSER2", "toString": "Some One"}]}]},
    });
    let source = json!({"total": 2, "issues": [issue]});
    let (_scratch, server) = served(&source, &[], &["more issues than these pages hold"]);
    assert_eq!(days(&server, "sam", "assignee"), json!(["maria", "maria", "sam", "sam", "sam"]));
    assert_eq!(days(&server, "sam", "body")[0], "Ask @sam\nfirst");
}

#[test]
fn bad_replies_are_refused_with_their_place_and_cause() {
    for (file, says) in [
        ("{\"issues\": [\n{\"key\": ", ["f.json:2", "cut short"]),
        ("<html>Log in</html>", ["f.json:1", "not valid JSON"]),
        (r#"{"errorMessages": ["No such project"]}"#, ["error from Jira", "No such project"]),
        ("[]\n{\"key\": \"A-1\", \"fields\": {}}", ["f.json:2", "in `A-1`, `created` is missing"]),
        (r#"{"key": "A-1", "fields": {"created": "2026-03-02"}}"#, ["`A-1`", "neither `updated`"]),
    ] {
        let scratch = Scratch::new();
        import("jira", &scratch.write("f.json", file), &scratch).output().exits(2).says(&says);
    }
}
