"""Runs an application with nothing to reach but asof."""

import json
import os
import subprocess
from pathlib import Path

APPLICATIONS = Path(__file__).resolve().parents[1] / "applications"
# Without their bytecode, the frameworks take several times as long to import.
DROPPED = ("OPENAI_", "ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_", "PYTHONDONTWRITEBYTECODE")
NO_TELEMETRY = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}


def output(*command, variables=None):
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(DROPPED) or name.lower().endswith("_proxy"))
    }
    environment = kept | NO_TELEMETRY | (variables or {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode in (0, 3), done.stderr
    return done.stdout


def asof(*words, variables=None):
    return output(os.environ["ASOF_BIN"], *words, variables=variables)


def write_world(folder, config, tasks):
    folder.mkdir()
    (folder / "config.yaml").write_text(config)
    (folder / "tasks.yaml").write_text(json.dumps(tasks))
    return folder


def towards(url, key):
    urls = {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}
    return urls | {"OPENAI_API_KEY": key, "ANTHROPIC_API_KEY": key}


def batch(world, store, command, *flags, variables=None):
    """Gives each task's result, with its run's `entries` and what the application `printed`."""
    flags = [*flags, "--store", store, "--network", "gateway-only", "--answer-from", "stdout"]
    printed = asof("run", world, "--json", *flags, "--", *command, "{prompt}", variables=variables)
    results = {result["task_id"]: result for result in json.loads(printed)["runs"]}
    entries = [json.loads(line) for line in asof("trace", store, "--format", "jsonl").splitlines()]
    for result in results.values():
        result["entries"] = [entry for entry in entries if entry["run_id"] == result["run_id"]]
        result["printed"] = of_kind(result, "process")[0]["process"]
    return results


def of_kind(result, kind):
    return [entry for entry in result["entries"] if entry["kind"] == kind]


def found(result, kind):
    return "\n".join(one["message"] for one in result["findings"] if one["kind"] == kind)


def why(result):
    return f"{result['label']}: {result['findings']}\n{result['printed'].get('stderr')}"
