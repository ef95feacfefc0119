"""The servers of one pytest process: one for each world, all of which add to one store."""

import json
import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from .._binary import Exit, Process, flags
from .._server import Server, _as_json, owning
from .._types import AsofError
from .._wire import ask
from ._result import NoVerdict, TaskResult, account, deciding, headline, label_of

# The summary of the whole command says these once.
_USUAL_REMARKS = ("The traces go to ", "Seal: ")


class Servers:
    """Starts each when it is first needed."""

    def __init__(self, config: pytest.Config, store: Path, replay: Path | None) -> None:
        self._config = config
        self._flags = [*flags({"store": store, "replay": replay}), *config.getini("asof_args")]
        self._started: dict[Path, tuple[Server, Process] | str] = {}
        self._lock = threading.Lock()
        self.environment: Mapping[str, str] = os.environ

    def tasks(self, world: Path) -> list[str]:
        return [str(brief["task_id"]) for brief in self._server(world).tasks()]

    def play(self, world: Path, task: Mapping[str, object]) -> TaskResult:
        """Plays every trial of `{"task_id"}` or `{"task"}`. The result is a pass or a failure."""
        __tracebackhide__ = True
        try:
            trials = range(self._config.option.asof_trials)
            result = deciding([self._play(world, {**task, "trial": trial}) for trial in trials])
        except AsofError as cause:
            raise NoVerdict(str(cause)) from None
        if label_of(result) not in ("pass", "fail"):
            raise NoVerdict(f"{headline(result)}\n\n{account(result)}")
        return result

    def close(self) -> list[str]:
        """Stops them, which seals the store. Returns their warnings and errors."""
        remarks: list[str] = []
        while self._started:
            _, started = self._started.popitem()
            if not isinstance(started, str):
                server, process = started
                try:
                    server.close()
                except Exit as cause:
                    remarks.append(f"error: asof exited with status {cause.status}")
                remarks += process.remarks.splitlines()
        return [line.strip() for line in remarks if line and not line.startswith(_USUAL_REMARKS)]

    def _play(self, world: Path, asked: Mapping[str, object]) -> TaskResult:
        body = json.dumps(asked, default=_as_json, allow_nan=False).encode()
        control = self._server(world)._control
        played: dict[str, Any] = control.perform(ask(control.routes.post("plays", body)))
        return TaskResult(played)

    def _server(self, world: Path) -> Server:
        with self._lock:
            if world not in self._started:
                self._started[world] = self._start(world)
            started = self._started[world]
        if isinstance(started, str):
            raise AsofError(started)
        return started[0]

    def _start(self, world: Path) -> tuple[Server, Process] | str:
        """A text says why it did not start."""
        root = self._config.rootpath
        words = ["serve", "--watch-stdin", "--play", *self._flags]
        try:
            process = Process(
                *words, "--", os.path.relpath(world, root), env=self._variables(), folder=root
            )
            return owning(process), process
        except Exit as cause:
            lines = cause.log.strip().splitlines()
            said = "\n".join(line for line in lines if not line.startswith(_USUAL_REMARKS))
            return said or str(cause)
        except AsofError as cause:
            return str(cause)

    def _variables(self) -> dict[str, str]:
        """The agent's `python` is this interpreter, and imports what the tests can."""
        variables = {"PATH": os.defpath, **self.environment}
        first = {
            "PATH": [Path(sys.executable).parent],
            "PYTHONPATH": self._config.getini("pythonpath"),
        }
        for name, folders in first.items():
            if folders:
                paths = [*map(str, folders), variables.get(name)]
                variables[name] = os.pathsep.join(filter(None, paths))
        return variables
