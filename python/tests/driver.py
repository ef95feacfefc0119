"""The command line, and calls that are known to pass or fail on the built-in world."""

import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

TASK = "order-cut-off"
READ = ("fetch_artifact", {"artifact_id": "WIKI-2"})
ANSWER = ("submit_answer", {"answer": {"cut_off": "17:15"}})
SNOOP = ("search_artifacts", {"artifact_type": "crm"})

# Its write takes 90 seconds, so under a shorter settle limit the run is unresolved.
SLOW_TASK = "close-fixed-ticket"
SLOW_CALLS = [
    ("fetch_artifact", {"artifact_id": "TKT-11"}),
    ("tickets_transition", {"artifact_id": "TKT-11", "status": "Done"}),
    ("submit_answer", {"answer": {}}),
]


def cli(*words):
    done = subprocess.run([os.environ["ASOF_BIN"], *words], capture_output=True, text=True)
    assert done.returncode in (0, 3), done.stderr
    return done.stdout


def score(store):
    return json.loads(cli("score", store, "--json"))


def labels(store):
    return [run["label"] for run in score(store)["runs"]]


def kinds(result):
    return [finding["kind"] for finding in result["findings"]]


def is_sealed(store):
    found = json.loads(cli("verify", store, "--json"))
    return found["seal"] is not None and found["unsealed"] == 0


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return found
