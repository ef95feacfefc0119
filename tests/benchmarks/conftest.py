"""Tests get the binary at ASOF_BIN, workers with this interpreter, and no way out by proxy."""

import os
import socket
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    if "ASOF_BIN" not in os.environ:
        pytest.exit("run .ci/benchmarks")
    # Bound but not listening: whatever honours a proxy is refused, and never leaves this machine.
    with pytest.MonkeyPatch.context() as patch, socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            patch.setenv(name, f"http://127.0.0.1:{nowhere.getsockname()[1]}")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        patch.setenv("ASOF_BIN", str(Path(os.environ["ASOF_BIN"]).resolve()))
        patch.setenv("ASOF_PYTHON", sys.executable)
        patch.chdir(tmp_path_factory.mktemp("work"))
        yield
