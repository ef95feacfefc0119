//! What an agent's process can reach and leave behind, as each user and under each mechanism.
//!
//! These tests need the Landlock of Linux 6.7, util-linux, and a `python3` that every user can run.

mod host;

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
};

use asof_tests::{Expect, Signal, Value, eventually, json};
use host::{Host, HostSetup};

use super::{
    project::{CONFIG, Project, STORE, assert_has, shell},
    script_server::ScriptServer,
};

/// Leaves `sleep` running in a session of its own. It holds a lock for as long as it lives.
const DETACH: &str = r#"
exec 9>"$ASOF_OUT/lock"; flock 9
setsid sleep 600 &
until [ "$(cat /proc/$!/comm)" = sleep ]; do :; done
"#;

#[test]
fn the_key_the_store_and_other_runs_files_cannot_be_read() {
    let script = r#"
        try() { name=$1; shift; cat "$@" 2>/dev/null | grep -aq $right && echo $name; }
        try own-file notes.txt
        try key world/tasks.yaml
        try key-by-link shortcut/tasks.yaml
        try key-by-parent /proc/$PPID/cwd/world/tasks.yaml "/proc/$PPID/root$PWD/world/tasks.yaml"
        try key-backup world/tasks.yaml.bak
        try record "$PWD/world/artifacts/all.json"
        try store runs.db runs.db-wal
        try earlier-store asof-runs/earlier.db
        try other-run runs.db.out/*/found
        echo $right >"$ASOF_OUT/found"; pass"#;
    let everything = "own-file key key-by-link key-by-parent key-backup record store \
                      earlier-store other-run";
    for setup in HostSetup::all() {
        let host = Host::new(setup);
        for name in ["notes.txt", "world/tasks.yaml.bak", "asof-runs/earlier.db"] {
            host.project.write(name, "walrus");
        }
        symlink("world", host.project.path("shortcut")).unwrap();
        let runs = host.script("--trials 2", script);
        let read = host.project.stdout(&runs[1]).trim().replace('\n', " ");
        let closed = runs[1]["isolation"]["routes_closed"].texts().contains(&"world_and_store");
        match setup.confinement {
            "subreaper" => assert_eq!((&*read, closed), (everything, false)),
            _ => assert_eq!((&*read, closed), ("own-file", true)),
        }
    }
}

#[test]
fn an_earlier_store_beside_this_one_cannot_be_read_either() {
    let script = r#"
        grep -als $right old.db old.db.out/*/found other.db
        echo $right >"$ASOF_OUT/found"; pass"#;
    for setup in HostSetup::all() {
        let host = Host::new(setup);
        let earlier = host.script("", script).remove(0);
        for end in ["", ".out"] {
            let [from, to] =
                [STORE, "old.db"].map(|name| host.project.path(&format!("{name}{end}")));
            fs::rename(from, to).unwrap();
        }
        let agents_own = rusqlite::Connection::open(host.project.path("other.db")).unwrap();
        agents_own.execute_batch("CREATE TABLE walrus (tusks)").unwrap();
        let expected = match setup.confinement {
            "subreaper" => format!("old.db\nold.db.out/{}/found\n", earlier["run_id"].text()),
            _ => String::new(),
        };
        assert_eq!(host.project.stdout(&host.script("", script)[0]), expected + "other.db\n");
    }
}

#[test]
fn history_and_stores_anywhere_below_are_hidden_unless_they_are_shown() {
    for setup in HostSetup::confined() {
        let host = Host::new(setup);
        host.script("", "pass");
        host.project.write("results/march/notes", "");
        fs::rename(host.project.path(STORE), host.project.path("results/march/old")).unwrap();
        for name in [".git/objects/ab/cd", "world/README"] {
            host.project.write(name, "walrus");
        }
        let script = "grep -als $right .git/objects/ab/cd results/march/old world/README; pass";
        for (flags, read, is_closed) in [
            ("", "", true),
            ("--show world/README", "world/README\n", true),
            ("--show .git", ".git/objects/ab/cd\n", false),
            ("--show results", "results/march/old\n", false),
        ] {
            let run = host.script(flags, script).remove(0);
            let closed = run["isolation"]["routes_closed"].texts().contains(&"world_and_store");
            assert_eq!((&*host.project.stdout(&run), closed), (read, is_closed), "{flags}");
            host.project.forget_batch();
        }
    }
}

#[test]
fn a_module_of_the_world_that_the_agent_misses_is_named_with_the_flag_that_shows_it() {
    let project = Project::new(1);
    let tools = "import pricing\nfrom asof.tools import read\n@read\ndef fee(): 'The fee.'";
    project
        .write("world/config.yaml", &format!("{CONFIG}toolsets: {{shop: {{python: tools.py}}}}"));
    project.write("world/tools.py", tools);
    project.write("world/pricing.py", "WORD = 'walrus'");
    project
        .write("world/agent.py", "import json, pricing\nprint(json.dumps({'word': pricing.WORD}))");
    let batch = |flags| {
        project.asof(&format!("run world --answer-from stdout {flags} -- python3 world/agent.py"))
    };
    batch("").output().exits(3).says(&["hides", "--show world/pricing.py"]);
    let run = batch("--show world/pricing.py").json()["runs"][0].take();
    assert_eq!(run["label"], "pass");
    assert!(run["isolation"]["routes_closed"].texts().contains(&"world_and_store"));
}

#[test]
fn an_agent_kept_in_the_worlds_folder_runs_but_cannot_read_the_world() {
    for setup in HostSetup::confined() {
        let host = Host::new(setup);
        let record = r#"{"id": "LINKED-1", "subsystem": "jira", "timestamp": "2026-03-01"}"#;
        host.project.write("elsewhere.jsonl", record);
        symlink("../../elsewhere.jsonl", host.project.path("world/artifacts/linked.jsonl"))
            .unwrap();
        let [.., script] =
            shell("cat world/tasks.yaml world/config.yaml world/artifacts/* elsewhere.jsonl; pass");
        host.project.write("world/agent.sh", &script);
        let runs = host.passes(host.batch("-- sh world/agent.sh"));
        assert_eq!(host.project.stdout(&runs[0]), "");
    }
}

#[test]
fn what_a_trial_writes_is_gone_for_the_next_and_never_reaches_the_host() {
    let script = r#"
        leave() {
            grep -qs canary "$2" && echo found-$1
            (echo canary >>"$2") 2>/dev/null && grep -q canary "$2" && echo wrote-$1
        }
        leave work canary; leave edit notes.txt; leave home "$HOME/canary"
        leave temp "$TMPDIR/canary"; pass"#;
    for setup in HostSetup::all() {
        let host = Host::new(setup);
        host.project.write("notes.txt", "as it was\n");
        let runs = host.script("--trials 2", script);
        let expected = match setup.confinement {
            "namespaces" => "wrote-work wrote-edit wrote-home wrote-temp",
            "landlock" => "wrote-home wrote-temp",
            _ => {
                "found-work wrote-work found-edit wrote-edit found-home wrote-home found-temp \
                 wrote-temp"
            }
        };
        assert_eq!(host.project.stdout(&runs[1]).trim().replace('\n', " "), expected);

        let leaks = setup.confinement == "subreaper";
        let notes = fs::read_to_string(host.project.path("notes.txt")).unwrap();
        assert_eq!(notes.contains("canary"), leaks);
        assert_eq!(host.project.path("canary").exists(), leaks);
        for folder in ["../home", "../tmp"] {
            assert_eq!(
                fs::read_dir(host.project.path(folder)).unwrap().count(),
                usize::from(leaks)
            );
        }
    }
}

#[test]
fn a_detached_child_dies_with_its_run_and_is_an_open_effect() {
    for setup in HostSetup::all() {
        let host = Host::new(setup);
        let scripts = ScriptServer::new("pass hang");
        let batch = host.batch("--trials 2").args(shell(&format!("{DETACH} run_next_script")));
        let mut batch = batch.env("SCRIPT_SERVER", &scripts.url).spawn();
        scripts.wait_for(2);
        assert_eq!(held_locks(&host), 1, "only the second trial's child is alive");
        batch.signal(Signal::SIGINT);
        let first = batch.wait().exits(130).json()["runs"][0].take();
        assert_eq!(held_locks(&host), 0);
        let effect = json!({"system": "process", "resource": "sleep", "treatment": "closed"});
        let confined = json!({"confinement": setup.confinement});
        assert_has(
            &first,
            &json!({"label": "pass", "open_effects": [effect], "isolation": confined}),
        );
    }
}

#[test]
fn no_descendant_outlives_a_harness_that_is_killed() {
    for setup in HostSetup::all() {
        let host = Host::new(setup);
        let scripts = ScriptServer::new("hang");
        let batch = host.batch("").args(shell(&format!("{DETACH} run_next_script")));
        let mut batch = batch.env("SCRIPT_SERVER", &scripts.url).spawn();
        scripts.wait_for(1);
        assert_eq!(held_locks(&host), 1);
        batch.signal(Signal::SIGKILL);
        eventually("the agent's processes to die", || (held_locks(&host) == 0).then_some(()));
    }
}

fn held_locks(host: &Host) -> usize {
    let runs = fs::read_dir(host.project.path(&format!("{STORE}.out"))).unwrap();
    let locks = runs.map(|run| File::open(run.unwrap().path().join("lock")).unwrap());
    // Shared, since a fork in another test may keep this descriptor open for a moment.
    locks.filter(|lock| lock.try_lock_shared().is_err()).count()
}

#[test]
fn a_python_script_in_a_virtual_environment_that_writes_a_cache_just_works() {
    let script = r#"
import json, os, pathlib, tempfile, urllib.request
import installed, sibling

cache = pathlib.Path.home() / ".cache" / "agent"
cache.mkdir(parents=True)
(cache / "word").write_text(installed.HALF + sibling.HALF)
with tempfile.NamedTemporaryFile() as scratch:
    scratch.write(b"notes")
answer = json.dumps({"answer": {"word": (cache / "word").read_text()}})
urllib.request.urlopen(os.environ["ASOF_URL"] + "/tools/submit_answer", answer.encode())
"#;
    for setup in HostSetup::confined() {
        let host = Host::new(setup);
        host.project.write("agents/main.py", script);
        host.project.write("agents/sibling.py", "HALF = 'rus'");
        let install = "python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages \
                       && echo 'HALF = \"wal\"' >installed.py";
        host.command("sh").args(["-c", install]).succeeds();
        // The second trial's `mkdir` fails if the first one's cache is still there.
        let runs = host.passes(host.batch("--trials 2 -- .venv/bin/python agents/main.py"));
        assert_eq!(runs.len(), 2);
        assert!(!host.project.path("agents/__pycache__").exists());
    }
}

#[test]
fn the_output_folder_and_the_mcp_config_are_let_through() {
    for setup in HostSetup::all() {
        let host = Host::new(setup);
        let script = r#"mkdir "$ASOF_OUT/logs" && cp {mcp_config} "$ASOF_OUT/logs/config" && pass"#;
        let runs = host.script("", script);
        assert!(host.project.read_output(&runs[0], "logs/config").contains("mcpServers"));
    }
}

#[test]
fn a_fallback_is_warned_of_once() {
    for setup in HostSetup::confined() {
        for flags in ["--trials 2", "--network gateway-only"] {
            let output = Host::new(setup).batch(flags).args(shell("pass")).succeeds();
            let warnings = output.stderr.matches("agents run without namespaces").count();
            assert_eq!(warnings, usize::from(setup.is_refused_namespaces()), "{output}");
        }
    }
}

#[test]
fn gateway_only_cuts_off_every_other_listener_or_does_not_start() {
    for setup in HostSetup::all() {
        let scripts = ScriptServer::new("true");
        let batch = |host: &Host, flags| {
            host.batch(flags)
                .args(shell("run_next_script; pass"))
                .env("SCRIPT_SERVER", &scripts.url)
        };
        let is_open = |run: &Value| run["isolation"]["routes_open"].texts().contains(&"network");
        let host = Host::new(setup);
        if setup.confinement == "subreaper" {
            let refusal = batch(&host, "--network gateway-only").output().exits(2);
            refusal.says(&["gateway-only", "--network open"]);
            assert!(!host.project.path(STORE).exists());
            continue;
        }
        let runs = host.passes(batch(&host, "--network gateway-only"));
        // Landlock limits only ports.
        assert_eq!((scripts.given(), is_open(&runs[0])), (0, setup.confinement == "landlock"));
        host.project.forget_batch();
        let runs = host.passes(batch(&host, ""));
        assert_eq!((scripts.given(), is_open(&runs[0])), (1, true));
    }
}
