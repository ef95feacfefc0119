"""An application against a real server, which `.ci/models` installs."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest
from batches import APPLICATIONS, batch, of_kind, towards, why, write_world


def counters(port):
    """`None` while the server is starting."""
    with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port, 60)) as connection:
        connection.request("GET", "/metrics")
        reply = connection.getresponse()
        lines = reply.read().decode().splitlines() if reply.status == 200 else []
        return dict(line.split() for line in lines if not line.startswith("#")) or None
    return None


@contextmanager
def llama_server(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [folder / "bin" / "llama-server", "--model", folder / "small.gguf", "--offline"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--metrics", "--log-verbosity", "1"]
    command += ["--ctx-size", "512", "--parallel", "1", "--threads", "1", "--temp", "0"]
    with subprocess.Popen(command) as server:
        try:
            deadline = time.monotonic() + 120
            while not counters(port):
                assert server.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.2)
            yield port
        finally:
            server.kill()


def heard(result):
    return json.loads(result["printed"]["stdout"].splitlines()[0])


@pytest.mark.skipif("LLAMA_CPP" not in os.environ, reason="llama.cpp or its model is missing")
def test_tokens_are_the_servers_own_and_the_run_replays_without_it(tmp_path):
    task = {"id": "ask", "prompt": "What is the capital of France?", "answer": {"replies": 6}}
    world, store = write_world(tmp_path / "world", "model: {}", [task]), tmp_path / "recording.db"
    command = [sys.executable, APPLICATIONS / "with_every_api.py"]
    with llama_server(Path(os.environ["LLAMA_CPP"])) as port:
        variables = towards(f"http://127.0.0.1:{port}", "none")
        recorded = batch(world, store, command, variables=variables)["ask"]
        own = counters(port)
    assert (recorded["label"], recorded["findings"]) == ("pass", []), why(recorded)

    requests = of_kind(recorded, "model")
    for entry, (text, read) in zip(requests, heard(recorded), strict=True):
        print(entry["path"], "streamed" * entry.get("streamed", False), entry["tokens"], repr(text))
        assert entry["tokens"]["input"] == read
    assert [entry.get("streamed", False) for entry in requests] == [False, True] * 3
    # The server counts only the tokens that its cache did not hold.
    cached = sum(entry["tokens"].get("cache_read", 0) for entry in requests)
    assert recorded["usage"]["input_tokens"] - cached == int(own["llamacpp:prompt_tokens_total"])
    assert recorded["usage"]["output_tokens"] == int(own["llamacpp:tokens_predicted_total"])

    replayed = batch(world, tmp_path / "replay.db", command, "--replay", store)["ask"]
    assert (replayed["label"], replayed["findings"]) == ("pass", []), why(replayed)
    assert (heard(replayed), replayed["usage"]) == (heard(recorded), recorded["usage"])
