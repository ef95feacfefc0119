"""The pytest plugin, in a project whose application has a SQLite database."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import pytest
from driver import ROOT, eventually, is_sealed, labels, score

CONFIG = """
agent:
  command: [python, -m, asof.app, "adapter:turn"]
  env: {SHOP_DB: "{databases.shop}"}
databases:
  shop: {sqlite: ../shop.db}
"""
TASKS = """
- id: refund
  turns: [{say: refund 40}]
  expect: &paid [{subsystem: refunds, created: 1, fields: {amount: 40}}]
- {id: too-much, turns: [{say: refund 99}], expect: *paid}
- {id: crash, turns: [{say: crash}], expect: *paid}
"""
ADAPTER = """
import json, os, sqlite3, sys, time, urllib.request

def ask_model(text):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, body, {"content-type": "application/json"})
    reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    return json.load(reply)["choices"][0]["message"]["content"]

def turn(text, session):
    if text == "hang":
        open(os.environ["ASOF_OUT"] + "/started", "w").close()
        time.sleep(100)
    if text == "look":
        try:
            return open("evals/tasks.yaml").read() or "hidden"
        except OSError:
            return "hidden"
    if text == "where":
        return sys.prefix + os.environ.get("OF_ONE_TEST", "")
    if text == "ask":
        text = ask_model(text)
    amount = int(text.split()[1])
    with sqlite3.connect(os.environ["SHOP_DB"]) as shop:
        shop.execute("INSERT INTO refunds (amount) VALUES (?)", [amount])
    return f"Refunded {amount}."
"""
PRELUDE = """
PAID = [{"subsystem": "refunds", "created": 1, "fields": {"amount": 40}}]

def say(*texts):
    return [{"say": text} for text in texts]
"""
ENTRY_POINT = r'\[project.entry-points.pytest11\]\n(\w+) = "(.*)"'


class Project:
    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        with closing(sqlite3.connect(self.path / "shop.db")) as shop:
            shop.execute("CREATE TABLE refunds (id INTEGER PRIMARY KEY, amount INTEGER)")
        self.write("adapter.py", ADAPTER)
        self.world("evals", TASKS)
        self.settings("asof_worlds = evals")
        # The environment's other plugins are slow to import.
        plugin = re.search(ENTRY_POINT, (ROOT / "python/pyproject.toml").read_text())[2]
        self.plugins = ["--disable-plugin-autoload", "-p", plugin]

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(text)

    def world(self, name, tasks, config=CONFIG):
        self.write(f"{name}/config.yaml", config)
        self.write(f"{name}/tasks.yaml", tasks)

    def settings(self, *lines):
        self.write("pytest.ini", "\n".join(["[pytest]", *lines]))

    def run(self, *words):
        return self.pytester.runpytest_inprocess(*self.plugins, *words)

    def collected(self, *words):
        lines = self.run("--collect-only", "-q", *words).outlines
        return [line for line in lines if "::" in line]

    def store(self, outcome):
        """The one that the summary names, after checking that it and its page are all there is."""
        store, page = (
            self.path / re.search(rf"^{what}: +(.*)", outcome.stdout.str(), re.M)[1]
            for what in ("store", "page")
        )
        assert is_sealed(store) and "<html" in page.read_text()
        assert [*store.parent.glob("*.db"), *store.parent.glob("*.html")] == [store, page]
        assert not list(store.parent.glob("*.out"))
        return store


@pytest.fixture
def project(pytester):
    return Project(pytester)


def test_tasks_pass_fail_and_end_in_error_and_the_last_failures_run_again(project):
    before = (project.path / "shop.db").read_bytes()
    outcome = project.run("--junitxml=out.xml")
    outcome.assert_outcomes(passed=1, failed=1, errors=1)
    outcome.stdout.fnmatch_lines(["*ERROR at setup of evals: crash*", "*IndexError*"])
    outcome.stdout.fnmatch_lines(
        ["*user> refund 99", '*insert refunds/1 *"amount":99*', "*> Refunded 99.", "*expected*:40*"]
    )
    assert sorted(labels(project.store(outcome))) == ["error", "fail", "pass"]
    assert (project.path / "shop.db").read_bytes() == before

    cases = list(ElementTree.parse(project.path / "out.xml").iter("testcase"))
    assert [(one.get("classname"), one.get("name"), [c.tag for c in one]) for one in cases] == [
        ("evals", "refund", []),
        ("evals", "too-much", ["failure"]),
        ("evals", "crash", ["error"]),
    ]
    assert "Refunded 99." in cases[1][0].text
    assert project.collected("--lf") == ["evals::too-much", "evals::crash"]
    project.run("--lf", "-x").assert_outcomes(failed=1)


def test_arguments_select_tasks_and_collecting_leaves_nothing(project):
    everything = ["evals::refund", "evals::too-much", "evals::crash"]
    project.write("tests/test_own.py", "def test_own(): pass")
    own = ["tests/test_own.py::test_own"]
    assert project.collected() == everything + own
    assert project.collected("-k", "much") == ["evals::too-much"]
    assert project.collected("evals::crash", "./evals/::refund") == everything[::-2]
    assert project.collected("evals") == project.collected("evals/tasks.yaml") == everything
    assert project.collected("tests") == own
    assert project.run("evals::nothing").ret == pytest.ExitCode.USAGE_ERROR
    project.settings("asof_worlds = evals", "testpaths = tests")
    assert project.collected() == own + everything
    assert project.collected("--ignore=evals") == own
    project.settings("asof_worlds = evals", "norecursedirs = ev*")
    assert project.collected() == everything + own
    assert not (project.path / "asof-runs").exists()


def test_the_root_folder_may_be_the_world(project):
    project.world(".", TASKS, CONFIG.replace("../", ""))
    project.settings("asof_worlds = .")
    project.run(".::refund", "-v").stdout.fnmatch_lines([".::refund PASSED*", "*1 passed*"])


def test_workers_and_worlds_share_one_store(project):
    project.world(
        "more",
        "- {id: again, turns: [{say: refund 40}], expect: [{subsystem: refunds, created: 1}]}",
    )
    project.settings("asof_worlds = evals more")
    words = ["-p", "xdist.plugin", "-n2", "--asof-trials=2", "--asof-store=out/all.db"]
    outcome = project.pytester.runpytest_subprocess(*project.plugins, *words, "-k", "not much")
    outcome.assert_outcomes(passed=2, errors=1)
    runs = score(project.store(outcome))["runs"]
    assert sorted((run["task_id"], run["trial"]) for run in runs) == [
        (task, trial) for task in ("again", "crash", "refund") for trial in (0, 1)
    ]
    project.run("--asof-store=out/all.db").stderr.fnmatch_lines(["*out/all.db exists*"])


@pytest.mark.parametrize(
    ("tasks", "config", "setting", "said"),
    [
        ("- {id: a, turn: [hi]}", CONFIG, "", "*unknown key `turn`*"),
        ("", "agent: {}", "", "*give `agent.command` in the config*"),
        ("", CONFIG, "asof_args = --confine=never", "*invalid value 'never'*"),
        (TASKS, CONFIG, "", "*evals::refund and more::refund both have*"),
        (
            "",
            CONFIG.replace("env:", "# env:"),
            "asof_args = --confine=none",
            "*could not find its copy*",
        ),
    ],
    ids=["task", "agent", "flag", "same-id", "unsafe"],
)
def test_a_world_that_cannot_be_played_is_a_collection_error(project, tasks, config, setting, said):
    project.world("more", tasks, config)
    project.settings("asof_worlds = evals more", setting)
    outcome = project.run()
    assert outcome.ret == pytest.ExitCode.INTERRUPTED
    outcome.stdout.fnmatch_lines(["*ERROR collecting more*", said])
    assert not (project.path / "asof-runs").exists()


def test_the_fixture_plays_tasks_that_are_written_in_tests(project):
    tests = """
import sys, pytest

def test_first(asof_task, monkeypatch, tmp_path):
    monkeypatch.setenv("OF_ONE_TEST", "x")
    monkeypatch.chdir(tmp_path)
    result = asof_task(turns=say("where", "look", "refund 40"), expect=PAID)
    assert result.passed and result.label == result["label"] == "pass"
    assert result.task_id == "test_first" and result.calls == []
    assert result.replies == [sys.prefix, "hidden", "Refunded 40."]
    fields = {"id": 1, "amount": 40}
    assert result.changes == [{"action": "create", "id": "refunds/1", "fields": fields}]
    second = asof_task(turns=say("refund 41"), expect=PAID)
    assert not second and second.task_id == "test_first-2"

def test_asserted(asof_task):
    assert asof_task(turns=say("refund 42"), expect=PAID).passed

def test_forgotten(asof_task):
    asof_task(turns=say("refund 43"), expect=PAID)

@pytest.mark.xfail
def test_crash(asof_task):
    asof_task(turns=say("crash"), expect=PAID)

IDLE = {"expect": [{"subsystem": "refunds", "created": 0}]}

@pytest.mark.parametrize("more", [{"expext": 1}, {"id": "refund"}, {"world": "w"}, IDLE])
def test_mistake(asof_task, more):
    asof_task(**{"turns": say("refund 40"), "expect": PAID, **more})
"""
    project.write("test_shop.py", PRELUDE + tests)
    outcome = project.run("test_shop.py")
    outcome.assert_outcomes(passed=1, failed=2, errors=5)
    outcome.stdout.fnmatch_lines(
        [
            "*unknown key `expext`*",
            "*the world has a task `refund`*",
            "*give `world=`, as one of: evals",
            "*an idle agent would pass*",
            "*agent> Refunded 42.",
            "*did not look at*",
            "*agent> Refunded 43.",
        ]
    )


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        message = {"role": "assistant", "content": f"refund {self.server.amounts.pop(0)}"}
        body = json.dumps({"choices": [{"index": 0, "message": message}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def test_every_trial_must_pass_and_each_is_replayed(project, monkeypatch):
    project.world("evals", TASKS.replace("refund 40", "ask"), CONFIG + "model: {}")
    test = "def test_it(asof_task): assert asof_task(turns=say('ask'), expect=PAID).passed"
    project.write("test_shop.py", PRELUDE + test)
    words = ["evals::refund", "test_shop.py", "--asof-trials=2"]
    with HTTPServer(("127.0.0.1", 0), Model) as model:
        model.amounts = [40, 7, 40, 40]
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{model.server_port}/v1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=model.serve_forever, args=[0.01], daemon=True).start()
        recorded = project.run(*words, "--asof-store=first.db")
        model.shutdown()
    for outcome in (recorded, project.run(*words, "--asof-replay=first.db")):
        outcome.assert_outcomes(passed=1, failed=1)
        outcome.stdout.fnmatch_lines(["trial 0 *: pass", "trial 1 *: fail: *", "*Refunded 7."])


@pytest.mark.parametrize("words", [[], ["-p", "xdist.plugin", "-n1"]])
def test_ctrl_c_ends_the_run_and_seals_the_store(project, words):
    project.world("evals", TASKS.replace("refund 40", "hang"))
    command = [sys.executable, "-m", "pytest", *project.plugins, *words, "--asof-store=s.db"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        start_new_session=True,
        # A shell's background job inherits a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            eventually(lambda: process.poll() or list(project.path.glob("s.db.out/*/started")))
        finally:
            os.killpg(process.pid, signal.SIGINT)
        printed = process.communicate(timeout=60)[0].decode()
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert "page:  s.db.html" in printed and is_sealed("s.db") and labels("s.db") == ["error"]


def test_a_project_without_worlds_pays_nothing(project, monkeypatch):
    monkeypatch.delenv("ASOF_BIN")
    project.settings()
    tests = """
import sys

def test_imports():
    loaded = {name for name in sys.modules if "asof" in name or "anyio" in name}
    assert loaded == {"asof", "asof.pytest"}

def test_fixture(asof_task): pass
"""
    project.write("test_own.py", tests)
    outcome = project.pytester.runpytest_subprocess(*project.plugins)
    outcome.assert_outcomes(passed=1, errors=1)
    outcome.stdout.fnmatch_lines(["*asof_task needs a world*"])
    outcome = project.pytester.runpytest_subprocess(*project.plugins, "--asof-trials=2")
    assert outcome.ret == pytest.ExitCode.USAGE_ERROR
    outcome.stderr.fnmatch_lines(["*options need a world*asof_worlds*"])
