//! Applications as processes: the original stays as it is, runs stay apart, and no copy is left.

use std::{fs, path::Path};

use asof_tests::{Command, Signal, eventually};

use super::*;

const PRELUDE: &str = "import json, os, sqlite3, sys, threading, time, urllib.request
def call(tool, **arguments):
    request = urllib.request.Request(os.environ['ASOF_URL'] + '/tools/' + tool, json.dumps(arguments).encode())
    return json.load(urllib.request.urlopen(request))
def connect(path=os.environ.get('SHOP_DB')):
    return sqlite3.connect(path, isolation_level=None, timeout=0)
";

/// It runs beside `shop.db`, and keeps its copies under `tmp` there.
fn batch(world: &World, flags: &[&str], script: &str) -> Command {
    fs::create_dir_all(world.beside("tmp")).unwrap();
    let script = format!("{PRELUDE}REFUND = {REFUND:?}\n{script}");
    let command = world.asof("run").in_folder(&world.beside("")).env("TMPDIR", world.beside("tmp"));
    command.arg("--json").args(flags).args(["--", "python3", "-c", &script])
}

fn result(command: Command) -> Value {
    command.output().json()["runs"][0].take()
}

/// The bytes of the original, and of each file that SQLite may keep beside it.
fn original(world: &World) -> [Option<Vec<u8>>; 4] {
    ["", "-wal", "-shm", "-journal"].map(|ending| fs::read(world.beside("shop.db") + ending).ok())
}

fn in_wal_mode(world: World) -> World {
    Connection::open(world.beside("shop.db"))
        .unwrap()
        .pragma_update(None, "journal_mode", "WAL")
        .unwrap();
    world
}

fn copies(folder: &Path) -> usize {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries
        .map(
            |path| {
                if path.is_dir() { copies(&path) } else { usize::from(path.ends_with("shop.db")) }
            },
        )
        .sum()
}

#[test]
fn sixteen_runs_at_once_see_only_their_own_rows_and_leave_nothing() {
    let script = "pool = [connect() for _ in range(3)]
pool[0].execute(REFUND)
pool[1].execute('BEGIN IMMEDIATE')
pool[1].execute('DELETE FROM log')
call('get_brief')
assert pool[2].execute('SELECT count(*) FROM refunds').fetchone() == (1,)
shared = os.path.dirname(os.path.dirname(os.environ['SHOP_DB']))
try: others = [os.path.join(shared, name, 'shop.db') for name in os.listdir(shared) if name != os.environ['ASOF_RUN_ID']]
except OSError: others = []
for path in others + [os.path.join(shared, 'shop.db')]:
    try: sys.exit('it could read ' + open(path).name)
    except OSError: pass
try: connect('shop.db').execute('UPDATE orders SET updated_at = 1')
except sqlite3.Error: pass
call('submit_answer', answer={})
os.kill(os.getpid(), 9)";
    for level in ["auto", "landlock"] {
        let world = in_wal_mode(shop("", json!({"forbid_other_changes": true})));
        let before = original(&world);
        let report = batch(&world, &["--trials", "16", "--jobs", "16", "--confine", level], script)
            .output()
            .json();
        assert_eq!(report["summary"]["pass"], 16, "{level}: {}", report["runs"][0]);
        assert!(original(&world) == before && before[1].is_none());
        assert_eq!(fs::read_dir(world.beside("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn what_is_only_in_the_originals_log_is_copied_and_stays_there() {
    let world = in_wal_mode(shop("", json!({})));
    let live = Connection::open(world.beside("shop.db")).unwrap();
    live.execute_batch("DELETE FROM lines; BEGIN IMMEDIATE; DELETE FROM log").unwrap();
    let server = world.serve(&[]);
    let (_run, copy) = open(&server);
    assert_eq!(
        [column(&copy, "SELECT item FROM lines"), column(&copy, "SELECT line FROM log")],
        ["", "a a"]
    );
    live.execute_batch("COMMIT").unwrap();
}

#[test]
fn a_kill_of_asof_leaves_no_copy() {
    let world = in_wal_mode(shop("", json!({})));
    let (before, temporary) = (original(&world), world.beside("tmp"));
    let mut process =
        batch(&world, &[], "db = connect()\ndb.execute(REFUND)\ntime.sleep(200)").spawn();
    eventually("the backup and a copy", || (copies(Path::new(&temporary)) == 2).then_some(()));
    process.signal(Signal::SIGKILL);
    eventually("the copies to go", || {
        (fs::read_dir(&temporary).unwrap().count() == 0).then_some(())
    });
    assert!(original(&world) == before);
}

#[test]
fn a_fixed_path_leads_to_the_copy_or_the_batch_does_not_start() {
    let world = shop("", json!({}));
    let config =
        world.read("config.yaml").replace("agent: {env: {SHOP_DB: '{databases.shop}'}}", "");
    let (world, script) = (world.file("config.yaml", config), "connect('shop.db').execute(REFUND)");
    let before = original(&world);
    for level in ["landlock", "none"] {
        batch(&world, &["--confine", level], script)
            .output()
            .exits(2)
            .says(&["could not find its copy", "{databases.shop}"]);
    }
    let output = batch(&world, &[], script).output();
    // Where user namespaces are refused, it does not start either.
    if !output.mentions("could not find its copy") {
        assert_eq!(output.json()["runs"][0]["label"], "pass");
        let replaced = result(batch(
            &world,
            &[],
            "os.remove('shop.db')\nconnect('shop.db').execute('CREATE TABLE t (a)')",
        ));
        assert_eq!(replaced["label"], "error", "{replaced}");
    }
    assert!(original(&world) == before);
}

#[test]
fn a_write_after_the_last_reply_changes_the_label() {
    let world = shop(ROLES, json!({}));
    let later = |now: &str, then: &str| {
        let script = format!(
            "{now}\ncall('submit_answer', answer={{}})\nthreading.Timer(0.2, lambda: connect().execute({then})).start()"
        );
        let result = result(batch(&world, &[], &script));
        assert!(result["findings"].each("kind").contains(&"label_changed"), "{result}");
        [result["endpoint_label"].text().to_owned(), result["label"].text().to_owned()]
    };
    assert_eq!(later("", "REFUND"), ["fail", "pass"]);
    assert_eq!(later("connect().execute(REFUND)", "'DELETE FROM customers'"), ["pass", "fail"]);
}

#[test]
fn an_application_that_has_to_be_killed_is_unresolved_unless_it_is_a_server() {
    for (agent, label) in
        [("exit_timeout: 100ms", "unresolved"), ("exit_timeout: 100ms, stays: true", "pass")]
    {
        let world = shop("", json!({}));
        let config = world.read("config.yaml").replace("agent: {", &format!("agent: {{{agent}, "));
        let script = "connect().execute(REFUND)\ncall('submit_answer', answer={})\ntime.sleep(200)";
        let world = world.file("config.yaml", config);
        let result = result(batch(&world, &[], script));
        assert_eq!(result["label"], label, "{result}");
    }
}

#[test]
fn a_child_that_outlives_the_application_is_waited_for_and_its_row_counts() {
    let world = shop("", json!({}));
    // The pipe closes when the parent has exited.
    let child = "gone, alive = os.pipe()
if os.fork() == 0:
    os.setsid()
    os.close(alive)
    os.read(gone, 1)
    time.sleep(0.3)
    connect().execute(REFUND)
    os._exit(0)
";
    for (level, ending) in [("auto", "call('submit_answer', answer={})"), ("none", "")] {
        let result = result(batch(&world, &["--confine", level], &format!("{child}{ending}")));
        assert_eq!(result["label"], "pass", "{result}");
    }
}

#[test]
fn the_configs_command_starts_where_its_module_is_and_the_keys_stay_hidden() {
    let script = format!(
        "{PRELUDE}assert os.path.samefile(os.path.dirname(__file__), os.environ['PWD'])
assert os.path.samefile('.', os.environ['PWD'])
for path in ['tasks.yaml', 'world/tasks.yaml']:
    try: sys.exit('it could read ' + open(path).name)
    except OSError: pass
connect().execute({REFUND:?})
call('submit_answer', answer={{}})"
    );
    for (module, level) in
        [("world/shop_app.py", "auto"), ("shop_app.py", "auto"), ("shop_app.py", "landlock")]
    {
        let world = shop("", json!({}));
        let command = "agent: {command: [python3, -m, shop_app], ";
        let config = world.read("config.yaml").replace("agent: {", command);
        let world = world.file("config.yaml", config);
        fs::write(world.beside(module), &script).unwrap();
        let batch = || {
            let flags = ["--json", "--confine", level, "--store", &world.beside("store.db")];
            world.asof("run").args(flags)
        };
        let result = result(batch());
        assert_eq!(result["label"], "pass", "{module}: {result}");
        fs::write(world.beside(module), "").unwrap();
        batch().arg("--retry-errors").output().exits(2).says(&["shop_app.py"]);
    }
}
