//! Upstreams made with the official SDK, over streamable HTTP of both revisions.

use asof_tests::{
    Command, Expect, Process, Request, Scratch, World, asof, binary, eventually, json, python_with,
};

use super::{PYTHON, entries, fixture, session::Session, through_client};

const TOKEN: &str = "card-5512-0937";
const HEADER: &str = "Authorization: Bearer ${CARD}";

struct Library {
    _process: Process,
    url: String,
    scratch: Scratch,
}

impl Library {
    fn open(python: &str) -> Self {
        let mut process = Command::new(python).args([&fixture("sdk_server.py"), TOKEN]).spawn();
        let url = format!("http://127.0.0.1:{}", process.line());
        Self { _process: process, url, scratch: Scratch::new() }
    }

    fn store(&self, way: &str) -> String {
        self.scratch.path(&format!("{way}.db"))
    }

    fn record(&self, way: &str) -> [String; 7] {
        let (url, store) = (format!("{}/{way}", self.url), self.store(way));
        ["record", "--url", &url, "--header", HEADER, "--store", &store].map(String::from)
    }

    fn recorder(&self, way: &str) -> Command {
        asof(self.record(way)).env("CARD", TOKEN)
    }

    fn answers_alike_through_a_recorder(&self, client: &str, version: &str) {
        let steps = json!([
            ["list_tools"],
            ["call_tool", "lend", {"title": "Emma", "branch": " Zürich"}],
            ["call_tool", "lend", {"title": "Lost", "branch": "Leeds"}],
            ["call_tool", "count", {}],
            ["list_resources"],
            ["list_resource_templates"],
            ["read_resource", "shelf://boats"],
            ["read_resource", "library://hours"],
            ["read_resource", "library://nothing"],
            ["list_prompts"],
            ["get_prompt", "recommend", {"topic": "tides"}],
        ]);
        let direct = |way| json!({"url": format!("{}/{way}", self.url), "token": TOKEN});
        let recorded = |way| {
            let command = [&[binary().to_owned()][..], &self.record(way)].concat();
            json!({"command": command, "env": {"CARD": TOKEN}})
        };
        let replay = json!({"command": [binary(), "replay", self.store("sse")]});
        let targets = [direct("json"), recorded("json"), direct("sse"), recorded("sse"), replay];
        let [plain, plain_through, streamed, streamed_through, replayed] =
            through_client(client, &steps, targets);
        let replies = &streamed["replies"];
        assert_eq!(streamed["version"], version);
        assert_eq!(replies[1]["structuredContent"]["branch"], " Zürich");
        assert_eq!(replies[3]["progress"].items().len(), 3);
        assert!(replies[8]["refused"].is_object());
        assert_eq!(plain_through, plain);
        assert_eq!(streamed_through, streamed);
        let parts = [
            "/0/tools",
            "/2/content",
            "/4/resources",
            "/5/resourceTemplates",
            "/6/contents",
            "/7/contents",
            "/8/refused/message",
            "/9/prompts",
            "/10/messages",
        ];
        for part in parts {
            assert_eq!(
                replayed["replies"].pointer(part),
                Some(replies.pointer(part).unwrap()),
                "{part}"
            );
        }
        assert_eq!(entries(&self.store("sse"), "upstream_error"), json!([]));
    }

    fn is_gated(&self) {
        let world = World::new(&format!(
            "
actors: {{ada: reader}}
roles: {{reader: {{subsystems: [books]}}}}
upstreams:
  library:
    url: {}/sse
    headers: {{Authorization: 'Bearer ${{CARD}}'}}
    tools:
      lend: {{subsystem: books, id: /id}}
",
            self.url
        ));
        let serve = || world.asof("serve").args(["--listen", "127.0.0.1:0"]);
        serve().env("CARD", "a-wrong-card").output().exits(2).says(&["library", "401"]);
        serve().output().exits(2).says(&["CARD is not set"]);
        let server = serve().env("CARD", TOKEN).listen();
        let run = server.explore("ada", "2026-03-03");
        for _ in 0..2 {
            let lent = run.call("lend", json!({"title": "Emma", "branch": "Leeds"})).ok();
            assert_eq!(lent, json!({"id": "Emma", "branch": "Leeds"}));
            self.forget_sessions();
        }
    }

    /// Gives how many it has met.
    fn forget_sessions(&self) -> f64 {
        Request::get(&format!("{}/forget", self.url)).send().ok().number()
    }
}

fn cancellation_reaches_the_tool(mut session: Session, store: &str) {
    let id = session.ask("tools/call", json!({"name": "stall", "arguments": {}}));
    let until = |session: &mut Session, state| {
        eventually(state, || {
            (session.call("stalled", json!({}))["content"][0]["text"] == state).then_some(())
        });
    };
    until(&mut session, "waiting");
    session.cancel(id);
    until(&mut session, "cancelled");
    session.close().exits(0);
    assert!(entries(store, "call").each("tool").contains(&"stall"));
    assert_eq!(entries(store, "upstream_error"), json!([]));
}

#[test]
fn a_server_of_the_older_revision_answers_alike_directly_recorded_and_replayed() {
    let python = python_with("mcp-legacy");
    Library::open(&python).answers_alike_through_a_recorder(&python, "2025-11-25");
}

#[test]
fn a_server_of_the_newer_revision_answers_alike_directly_recorded_and_replayed() {
    Library::open(&PYTHON).answers_alike_through_a_recorder(&PYTHON, "2026-07-28");
}

#[test]
fn a_newer_client_falls_back_to_the_handshake_through_a_recorder() {
    let library = Library::open(&python_with("mcp-legacy"));
    library.answers_alike_through_a_recorder(&PYTHON, "2025-11-25");
}

#[test]
fn cancellation_is_passed_on_in_the_manner_of_each_revision() {
    let library = Library::open(&PYTHON);
    cancellation_reaches_the_tool(
        Session::stateless(library.recorder("sse")),
        &library.store("sse"),
    );
    cancellation_reaches_the_tool(
        Session::greeted(library.recorder("json")),
        &library.store("json"),
    );
}

#[test]
fn a_tool_that_was_never_listed_still_gets_the_headers_that_it_demands() {
    let library = Library::open(&PYTHON);
    let mut session = Session::stateless(library.recorder("sse"));
    let lent = session.call("lend", json!({"title": "Emma", "branch": "Leeds"}));
    assert_eq!(lent["structuredContent"]["branch"], "Leeds");
    assert_eq!(session.close().exits(0).json_lines().len(), 1);
}

#[test]
fn a_broken_stream_is_resumed_and_a_forgotten_session_is_begun_again() {
    let library = Library::open(&python_with("mcp-legacy"));
    let mut session = Session::greeted(library.recorder("resumable"));
    for sessions in [1.0, 2.0] {
        assert_eq!(session.call("hang_up", json!({}))["content"][0]["text"], "still here");
        assert_eq!(library.forget_sessions(), sessions);
    }
    let said = json!(session.close().exits(0).json_lines());
    assert_eq!(said.items().len(), 3, "the second handshake is not the client's: {said}");
}

#[test]
fn the_gate_reaches_a_server_with_a_credential_from_the_environment() {
    Library::open(&PYTHON).is_gated();
}
