//! What `check` says of an HTTP upstream.

use asof_tests::World;

use super::shop::world;

#[test]
fn a_route_that_could_not_work_or_would_leak_is_refused() {
    world("").asof("check").succeeds();
    let read = "{subsystem: orders, id: /id}";
    let keeping = |kept| format!("{{subsystem: orders, records: /a/b, id: /id, keep: ['{kept}']}}");
    let mistakes = [
        ("/a", read.into(), "not a method and a path"),
        ("GET /a?b=1", read.into(), "it has a query"),
        ("get /orders/{key}", read.into(), "fits the same requests as `GET /orders/{id}`"),
        ("DELETE /a", read.into(), "a DELETE request writes"),
        ("PUT /a/{id}", "{subsystem: orders, target: /id}".into(), "nothing at `/id`"),
        ("GET /b/{id}", "{reads: /path/id, id: /id}".into(), "`reads` cannot stand beside `id`"),
        ("GET /c", keeping("/a"), "`/a` overlaps the records"),
        ("GET /d", keeping("/a/b/0"), "`/a/b/0` overlaps the records"),
        ("GET /e", keeping(""), "`` overlaps the records"),
        ("GET /f", keeping("next"), "`keep` must be a JSON pointer"),
    ];
    let lines =
        mistakes.iter().map(|(route, mapping, _)| format!("      \"{route}\": {mapping}\n"));
    let told = mistakes.each_ref().map(|(.., told)| *told);
    world(&lines.collect::<String>()).asof("check").output().exits(2).says(&told);
}

#[test]
fn an_upstream_is_of_one_kind() {
    for (upstream, told) in [
        ("shop: {http: x, tools: {}}", "what kind of server"),
        ("shop: {url: x, routes: {}}", "what kind of server"),
        ("shop: {http: x, url: x, routes: {}}", "how to reach"),
        ("shop: {http: x}", "`routes` is missing"),
        ("a/b: {http: x, routes: {}}", "cannot be the name"),
    ] {
        let config = format!(
            "actors: {{ada: clerk}}\nroles: {{clerk: {{subsystems: []}}}}\nupstreams: {{{upstream}}}"
        );
        World::new(&config).asof("check").output().exits(2).says(&[told]);
    }
}
