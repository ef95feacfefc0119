"""The life of a server: its start, its end, and attaching to it."""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from driver import ANSWER, READ, TASK, eventually, is_sealed, labels

import asof

HOLDER = """
import sys, time, asof
with asof.serve(sys.argv[1], store="held.db") as server, server.run("order-cut-off"):
    print(server.url, flush=True)
    time.sleep(120)
"""


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_a_bad_world_raises_with_the_binarys_message():
    Path("-bad").mkdir()
    Path("-bad/config.yaml").write_text("actors: {sam: enginer}\nroles: {engineer: {}}\n")
    with pytest.raises(asof.AsofError, match="did you mean `engineer`"):
        asof.serve("-bad")


def test_an_unknown_option_raises_with_the_binarys_message(world):
    with pytest.raises(asof.AsofError, match="--max-calls"):
        asof.serve(world, max_call=3)


def test_a_missing_binary_is_named(world, monkeypatch):
    monkeypatch.setenv("ASOF_BIN", "./no-such-asof")
    with pytest.raises(asof.AsofError, match="no-such-asof"):
        asof.serve(world)
    monkeypatch.delenv("ASOF_BIN")
    with pytest.raises(asof.AsofError, match="set ASOF_BIN"):
        asof.serve(world)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=str)
def test_the_server_ends_with_python_and_fails_no_open_run(world, how):
    command = [sys.executable, "-c", HOLDER, world]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job inherits a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as holder:
        url = holder.stdout.readline().strip()
        assert listens(url)
        os.killpg(holder.pid, how)
    eventually(lambda: not listens(url) and is_sealed("held.db"))
    assert labels("held.db") == ["error"]


def test_a_server_lives_as_long_as_a_run_of_it(world):
    with asof.serve(world, store="a.db").run(TASK) as run:
        gc.collect()
        assert run.call(*READ).error is None
    url = run.url
    del run
    gc.collect()
    assert not listens(url)
    assert is_sealed("a.db")


def test_a_forked_child_neither_stops_the_server_nor_keeps_it(world):
    fork = multiprocessing.get_context("fork")
    closed, released = fork.Event(), fork.Event()
    with asof.serve(world, store="a.db") as server:
        child = fork.Process(target=lambda: (server.close(), closed.set(), released.wait(60)))
        child.start()
        assert closed.wait(60)
        assert server.tasks()
    assert child.is_alive()
    assert is_sealed("a.db")
    released.set()
    child.join()


def test_an_attached_server_is_left_running(server):
    for attached in (
        asof.connect(server.url + "/", server.admin_token),
        pickle.loads(pickle.dumps(server)),
    ):
        with attached, attached.run(TASK) as run:
            run.call(*READ)
            run.call(*ANSWER)
        assert run.result["label"] == "pass"
    assert listens(server.url)
    with pytest.raises(asof.AsofError, match="unauthorized"):
        asof.connect(server.url, "wrong")


def test_a_server_that_is_gone_is_an_exception_without_the_runs_secret(world):
    with asof.serve(world) as server, pytest.raises(asof.AsofError) as raised:  # noqa: SIM117
        with server.run(TASK) as run:
            server.close()
            run.call(*READ)
    assert "cannot reach asof" in str(raised.value)
    assert run.url.rsplit("/", 1)[1] not in str(raised.value)
