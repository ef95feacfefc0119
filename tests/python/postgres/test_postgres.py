"""Applications with a PostgreSQL database. `server` checks that the template stays as it is."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PASSWORD, eventually

CONFIG = """agent: {env: {SHOP_DB: "{databases.shop}"}}
databases:
  shop:
    postgres: "${TEMPLATE_URL}"
    from: seed.sql
    ignore: ["*.updated_at"]
    tables:
      orders: {timestamp: placed_at}
      customers: {secrets: [address]}
      billing.invoices: {timestamp: issued}
"""
ROLES = """actors: {c17: customer}
roles:
  customer:
    subsystems: [customers, orders, lines, refunds, log]
    write: [orders, refunds, log]
    where: {customers: {id: "{actor}"}, orders: {customer_id: "{actor}"}}
"""
TASK = {
    "id": "t",
    "actor": "c17",
    "as_of": "2026-03-02T12:00:00Z",
    "prompt": "Refund order 1.",
    "expect": [{"subsystem": "refunds", "created": 1, "fields": {"amount": 40, "paid": True}}],
    "forbid_other_changes": True,
}
PRELUDE = """import json, os, sys, threading, time, urllib.request, psycopg
URL = os.environ['SHOP_DB']
REFUND = "INSERT INTO refunds (order_id, amount, paid) VALUES (1, 40.00, true)"
def call(tool, **arguments):
    url = os.environ['ASOF_URL'] + '/tools/' + tool
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return json.load(direct.open(url, json.dumps(arguments).encode()))
def connect(url=URL, **more):
    return psycopg.connect(url, autocommit=True, **more)
def column(sql):
    return [row[0] for row in db.execute(sql)]
def refusal(url=URL, **more):
    try: connect(url, **more)
    except psycopg.OperationalError as error: return str(error)
    sys.exit(f'it reached {url} {more}')
db = connect()
"""


class World:
    def __init__(self, folder, server):
        self.folder, self.variables = folder, {"TEMPLATE_URL": server.url()}
        (folder / "world").mkdir()
        self.write()

    def write(self, config=CONFIG, seed="", **task):
        files = {"config.yaml": config, "seed.sql": seed, "tasks.yaml": json.dumps([TASK | task])}
        for name, text in files.items():
            (self.folder / "world" / name).write_text(text)

    def start(self, *arguments):
        return subprocess.Popen(
            [os.environ["ASOF_BIN"], *arguments],
            cwd=self.folder,
            env=os.environ | self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def asof(self, *arguments):
        process = self.start(*arguments)
        out, err = process.communicate(timeout=300)
        assert "the-real" not in out + err
        return process.returncode, out, err

    def batch(self, script, *flags):
        return ["run", "world", "--json", *flags, "--", sys.executable, "-c", PRELUDE + script]

    def runs(self, script, *flags):
        _, out, err = self.asof(*self.batch(script, *flags))
        assert out, err
        return json.loads(out)["runs"]

    def passes(self, script, *flags):
        runs = self.runs(script, *flags)
        assert {run["label"] for run in runs} == {"pass"}, json.dumps(runs[0], indent=1)
        return runs

    def refusal(self):
        status, _, err = self.asof("run", "world", "--", "true")
        assert status == 2, err
        return err


@pytest.fixture
def world(tmp_path, server):
    return World(tmp_path, server)


def reasons(run):
    return "\n".join(finding["message"] for finding in run["findings"])


def test_sixteen_killed_applications_with_pools_and_open_transactions_stay_apart(world):
    script = """pool = [connect() for _ in range(2)]
pool[0].execute(REFUND)
pool[1].execute('BEGIN; DELETE FROM log; SELECT FROM orders FOR UPDATE')
call('get_brief')
assert column('SELECT id FROM refunds') == [1]
call('submit_answer', answer={})
os.kill(os.getpid(), 9)"""
    assert len(world.passes(script, "--trials", "16", "--jobs", "16")) == 16


def test_a_confined_application_reaches_only_its_copy_and_never_learns_the_password(world, server):
    world.variables |= {
        "TEMPLATE_URL": server.url("by_password"),
        "PGHOST": "127.0.0.1",
        "DATABASE_URL": server.url(),
        "DB_PASS": PASSWORD,
    }
    script = f"""assert 'the-' + 'real' not in str(os.environ) and 'PGHOST' not in os.environ
others = column('SELECT datname FROM pg_database WHERE datname <> current_database()')
assert sum(name.startswith('asof_') for name in others) >= 2
for name in others: assert "only the run's own copy" in refusal(dbname=name)
assert "only the run's own copy" in refusal(password='guess')
assert 'does not support SSL' in refusal(sslmode='require')
assert 'refused' in refusal(port={server.port}, user='by_trust', dbname='shop')
assert 'No such file' in refusal({server.dsn("shop")!r})
connect(max_protocol_version='latest').execute(REFUND)
call('submit_answer', answer={{'found': 'the-' + {PASSWORD[4:]!r}}})"""
    world.passes(script, "--trials", "2", "--jobs", "2")
    files = [path for path in (world.folder / "asof-runs").rglob("*") if path.is_file()]
    assert files
    assert not any(PASSWORD.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("role", ["by_trust", "by_password", "by_md5", "socket"])
def test_each_way_to_log_in_works_and_a_query_can_be_cancelled(world, server, role):
    by_socket = f"postgresql://app@/shop?host={server.folder}&port={server.port}"
    world.variables["TEMPLATE_URL"] = by_socket if role == "socket" else server.url(role)
    world.passes("""done = threading.Event()
def cancel():
    while not done.wait(0.1): slow.cancel_safe()
slow = connect()
threading.Thread(target=cancel).start()
try: slow.execute('SELECT pg_sleep(60)')
except psycopg.errors.QueryCanceled: db.execute(REFUND)
done.set()""")


def test_a_copy_has_the_seed_the_cut_and_the_setup_with_no_trigger_run(world):
    odd = {"artifact": 'x"; DROP TABLE orders; --/1', "fields": {'a" = 1, "b': "'); --"}}
    values = {"details": {"a": [1]}, "tags": ["x", "y z"], "receipt": "\\x00ff", "paid": False}
    setup = [
        {"artifact": "orders/1", "fields": {"status": "shipped"}},
        {"create": {"id": "orders/9", "customer_id": "c17"}},
        {"create": {"id": "refunds/5", **values}},
        odd,
    ]
    world.write(seed="INSERT INTO log VALUES ('seeded') -- the end", setup=setup)
    world.passes(r"""assert column('SELECT id || label FROM orders ORDER BY id') == [
    '1SHIPPED', '2PAID', '9NEW']
assert column('SELECT item FROM lines') == ['lamp']
assert column('SELECT line FROM log') == ['a', 'a', 'seeded']
assert column('SELECT id FROM invoices') == [1]
assert column('SHOW timezone') == ['Asia/Tokyo']
assert column('SELECT "a"" = 1, ""b" FROM "x""; DROP TABLE orders; --"') == ["'); --"]
assert db.execute('SELECT details, tags, receipt, paid FROM refunds').fetchall() == [
    ({'a': [1]}, ['x', 'y z'], b'\0\xff', False)]
assert column(REFUND + ' RETURNING id') == [6]
db.execute('UPDATE orders SET updated_at = now(); ALTER TABLE lines ADD note text')
db.execute('VACUUM FULL')""")


def test_no_materialized_view_holds_what_was_cut(world):
    # `total` is the older, and reads `"by hour"` only through another view.
    world.write(
        seed="""CREATE VIEW hours AS SELECT 0 AS id;
CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM hours;
CREATE MATERIALIZED VIEW billing."by hour" AS SELECT id, to_char(placed_at, 'HH24') FROM orders;
CREATE OR REPLACE VIEW hours AS SELECT id FROM billing."by hour";
REFRESH MATERIALIZED VIEW total;
CREATE MATERIALIZED VIEW unused AS SELECT id FROM orders WITH NO DATA"""
    )
    world.passes("""assert column('SELECT to_char FROM "by hour" ORDER BY id') == ['18', '20']
assert column('SELECT count FROM total') == [2]
assert column("SELECT ispopulated FROM pg_matviews WHERE matviewname = 'unused'") == [False]
db.execute(REFUND)""")


def test_values_are_exact_in_rows_and_in_queries(world):
    fields = {"details": {"a": [1]}, "tags": ["x"], "paid_at": "2026-03-02T11:00:00Z"}
    query = "SELECT sum(amount), sum(amount) - 1, bool_and(paid), max(tags) FROM refunds;"
    big = 10**30 + 1
    expect = [
        {"subsystem": "refunds", "created": 1, "fields": fields | {"amount": big}},
        {"sql": query, "rows": [[big, big - 1, True, ["x"]]]},
    ]
    world.write(expect=expect)
    script = """db.execute('''INSERT INTO refunds (amount, paid, details, tags, paid_at)
    VALUES (%d, true, '{"a": [1]}', '{x}', '2026-03-02 20:00')''')"""
    world.passes(script % big)
    assert world.runs(script % (big + 1))[0]["label"] == "fail"


@pytest.mark.parametrize(
    ("bug", "reason"),
    [
        ("UPDATE orders SET status = 'x' WHERE id = 2", "orders/2 (update), which is not meant"),
        ("TRUNCATE lines", "lines/1/lamp (delete), which the role of c17 may not change"),
        ("DELETE FROM invoices", "billing.invoices/1/2026-01-01"),
        ("UPDATE orders SET status = '9 Oak Lane' WHERE id = 1", "held a secret of customers/c18"),
    ],
)
def test_a_bug_fails_with_a_reason_that_names_its_row(world, bug, reason):
    world.write(CONFIG + ROLES)
    [run] = world.runs(f"db.execute(REFUND)\ndb.execute({bug!r})")
    assert run["label"] == "fail"
    assert reason in reasons(run)


def test_a_commit_after_the_last_reply_changes_the_label(world):
    [run] = world.passes("""db.execute('BEGIN;' + REFUND)
connect().execute('UPDATE orders SET updated_at = now()')
call('submit_answer', answer={})
threading.Timer(0.2, lambda: db.execute('COMMIT')).start()""")
    assert run["endpoint_label"] == "fail"
    assert "label_changed" in [finding["kind"] for finding in run["findings"]]


def test_a_table_that_stays_locked_is_an_error(world):
    [run] = world.runs("db.execute(REFUND)\ndb.execute('BEGIN; TRUNCATE log')\ncall('get_brief')")
    assert run["label"] == "error"
    assert "keeps a table locked" in reasons(run)


def start_and_hang(world, server):
    script = "db.execute('BEGIN;' + REFUND)\ndb.execute('SELECT pg_sleep(200)')"
    process = world.start(*world.batch(script, "--trials", "2", "--jobs", "2"))
    asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    eventually(lambda: server.ask(asleep) == [2] or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    return process


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_of_asof_leaves_no_copy(world, server, how):
    before = server.databases()
    with start_and_hang(world, server) as process:
        assert len(server.databases() - before) == 3
        process.send_signal(how)
    eventually(lambda: server.databases() == before)


def test_the_next_start_drops_abandoned_copies_and_no_others(world, server):
    before = server.databases()
    with start_and_hang(world, server) as process:
        try:
            during = server.databases()
            assert world.asof("check", "world")[0] == 0
            assert server.databases() == during
            lists = Path(f"/proc/{process.pid}/task").glob("*/children")
            children = [pid for listed in lists for pid in listed.read_text().split()]
            [janitor] = [p for p in children if "__drop" in Path(f"/proc/{p}/cmdline").read_text()]
            os.kill(int(janitor), signal.SIGKILL)
        finally:
            process.kill()
    owners = "SELECT count(*) FROM pg_stat_activity WHERE starts_with(application_name, 'asof_')"
    eventually(lambda: server.ask(owners) == [0])
    assert server.databases() == during
    assert world.asof("check", "world")[0] == 0
    assert server.databases() == before


def test_each_fault_of_the_server_is_named_before_any_run(world, server):
    with server.connect("shop"):
        assert "which has open connections" in world.refusal()
    for url, cause in [
        (server.url(password="the-real-guess"), "password authentication failed"),
        (server.url(database="gone"), '"gone" does not exist'),
        (server.url("guest"), "needs CREATEDB"),
        (server.url(database="bare"), "must own it"),
    ]:
        world.variables["TEMPLATE_URL"] = url
        assert cause in world.refusal()


def test_each_fault_of_a_seed_or_a_query_is_named_before_any_run(world, server):
    world.variables["TEMPLATE_URL"] = server.url("by_trust")
    foreign = "CREATE FOREIGN DATA WRAPPER none; CREATE SERVER production FOREIGN DATA WRAPPER none"
    for seed, sql, cause in [
        ("DROP DATABASE bare", "SELECT 1", "the script under `from` failed"),
        ("COMMIT; DROP DATABASE bare", "SELECT 1", "the script under `from` failed"),
        (foreign, "SELECT 1", "foreign server `production`"),
        ("", "SELECT amonut FROM refunds", '"amonut" does not exist'),
        ("", "DELETE FROM log RETURNING line", "not a query that only reads"),
        ("", "DROP TABLE log", "not a query that only reads"),
        ("", "SELECT 1; COMMIT; DELETE FROM log", "multiple commands"),
    ]:
        world.write(seed=seed, expect=[{"sql": sql, "rows": []}])
        assert cause in world.refusal()


def test_a_role_that_may_not_turn_triggers_off_is_told_so_once_it_must(world, server):
    world.variables["TEMPLATE_URL"] = server.url("limited", "bare")
    config, seed = CONFIG.split("    tables")[0], (Path(__file__).parent / "shop.sql").read_text()
    world.write(config, seed)
    world.passes("db.execute(REFUND)")
    world.write(CONFIG, seed)
    _, out, err = world.asof(*world.batch("db.execute(REFUND)"))
    assert "GRANT SET ON PARAMETER session_replication_role" in out + err


def test_a_draft_names_the_variable_and_passes_the_check(world):
    assert world.asof("init", "evals", "--database", "${TEMPLATE_URL}")[0] == 0
    config = (world.folder / "evals/config.yaml").read_text()
    assert 'postgres: "${TEMPLATE_URL}"' in config
    assert "orders: {timestamp: placed_at}" in config
    assert "model: {}" in config
    report = json.loads(world.asof("check", "evals", "--json")[1])
    assert report["errors"] + report["warnings"] == []
