"""Tests get the binary at ASOF_BIN, a folder each, and proxy variables that lead nowhere."""

import os
import shutil
import socket
from pathlib import Path

import pytest
from driver import ROOT, cli

import asof


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    if "ASOF_BIN" not in os.environ:
        pytest.exit("run .ci/test, or set ASOF_BIN to the binary under test")
    binary = Path(os.environ["ASOF_BIN"]).resolve()
    # Bound but not listening: whatever honours a proxy is refused, and never leaves this machine.
    with pytest.MonkeyPatch.context() as patch, socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            patch.setenv(name, f"http://127.0.0.1:{nowhere.getsockname()[1]}")
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        patch.setenv("ASOF_BIN", str(binary))
        patch.setenv("PATH", str(binary.parent), prepend=os.pathsep)
        patch.setenv("PYTHONPATH", str(ROOT / "python" / "src"))
        yield


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def whole_world(environment, tmp_path_factory):
    path = tmp_path_factory.mktemp("worlds") / "whole"
    cli("init", path)
    return path


@pytest.fixture(scope="session")
def world(whole_world):
    """Quick to load, since it lacks most events. It has another name for submit_answer."""
    path = Path(shutil.copytree(whole_world, whole_world.with_name("small")))
    events = (path / "events.jsonl").read_text().splitlines(keepends=True)
    (path / "events.jsonl").write_text("".join(event for event in events if "MAIL-17" in event))
    with (path / "config.yaml").open("a") as config:
        config.write("\ntool_aliases:\n  hand_in: {use: submit_answer}\n")
    return path


@pytest.fixture(scope="session")
def server(world):
    with asof.serve(world, store=world.parent / "shared.db") as server:
        yield server
