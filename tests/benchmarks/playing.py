"""Plays lists of calls through asof, and makes variants of them. A call is `(tool, arguments)`."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import yaml


def cli(*words, **variables):
    """What the command prints. It may exit with 1, as when a run fails."""
    command = [os.environ["ASOF_BIN"], *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **variables})
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def cli_json(*words, **variables):
    return json.loads(cli(*words, "--json", **variables))


def refusal(folder, **variables):
    """Why `asof check` cannot load the world."""
    command = [os.environ["ASOF_BIN"], "check", folder]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **variables})
    assert done.returncode == 2
    return done.stderr


def say(text):
    return "message_user", {"text": text}


def world(benchmark, options=(), **sections):
    """A new world from `asof init`, with further options and sections in its config."""
    folder = Path(tempfile.mkdtemp(dir=".")).resolve() / "world"
    cli("init", folder, "--benchmark", benchmark)
    config = yaml.safe_load((folder / "config.yaml").read_text())
    config["environment"]["options"].update(options)
    (folder / "config.yaml").write_text(json.dumps({**config, **sections}))
    return folder


def play(server, task, calls, answer=""):
    """The result of a run of exactly these calls, and the reply to each."""
    with server.run(task) as run:
        replies = [run.call(tool, arguments) for tool, arguments in calls]
        # A user who leaves ends the run.
        if not (replies and replies[-1].body == {"ended": True}):
            assert run.call("submit_answer", {"answer": {"text": answer}}).error is None
    return run.result, replies


def mutated(calls, others, random):
    """The calls after one or two random changes. `others` are calls that may be mixed in."""
    calls = [(tool, dict(arguments)) for tool, arguments in calls]
    for _ in range(random.choice([1, 1, 2])):
        at = random.randrange(len(calls)) if calls else None
        change = random.choice(["drop", "repeat", "move", "insert", "alter", "omit"])
        if at is None or change == "insert":
            tool, arguments = random.choice(others)
            calls.insert(random.randint(0, len(calls)), (tool, dict(arguments)))
        elif change == "drop":
            del calls[at]
        elif change == "repeat":
            calls.insert(at, calls[at])
        elif change == "move":
            calls.insert(random.randrange(len(calls)), calls.pop(at))
        elif arguments := calls[at][1]:
            name = random.choice(sorted(arguments))
            value = arguments.pop(name)
            if change == "alter":
                arguments[name] = altered(value, random)
    return calls


def altered(value, random):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return random.choice([value + 1, -value, str(value)])
    if isinstance(value, list):
        return random.choice([value[1:], value[::-1], str(value)])
    return random.choice(["", None, f"{value}x", str(value).upper(), 7])
