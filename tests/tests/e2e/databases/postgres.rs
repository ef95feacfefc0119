//! What can be shown of PostgreSQL with no server. `.ci/postgres` does the rest.

use std::net::TcpListener;

use super::*;

#[test]
fn a_server_that_cannot_be_used_is_named_before_any_run_and_its_password_is_not() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    // Bound, so that it stays this test's, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let [silent_at, at] = [silent.local_addr(), closed.local_addr()].map(Result::unwrap);
    let world = World::new("databases: {shop: {postgres: '${TEMPLATE_URL}'}}");
    for (rest, cause) in [
        (format!("{at}/shop"), &*format!("PostgreSQL does not answer at {at}")),
        (
            format!("{silent_at}/shop?connect_timeout=1"),
            &format!("does not answer at {silent_at} within 1s"),
        ),
        (format!("{at}/shop?sslmode=require"), "over TLS"),
        (format!("{at}/shop?sslmode=verify-full"), "over TLS"),
        (format!("{at}/shop?hunter2=1"), "cannot be read"),
        (format!("hunter2@{at}/shop"), "%40"),
        (at.to_string(), "names no database"),
    ] {
        let run = world.asof("run").env("TEMPLATE_URL", format!("postgres://me:hunter2@{rest}"));
        let output = run.args(["--", "true"]).output().exits(2).says(&["config.yaml:1", cause]);
        assert!(!output.mentions("hunter2"), "{output}");
    }
}
