"""Runs your application as an agent: `python -m asof.app MODULE:FUNCTION`.

`FUNCTION(text, session)` takes one turn of the user's, and returns what the application says.
It may be async. Nothing of the application has to import asof.
"""

import asyncio
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import time_machine

from ._http import Pool
from ._types import AsofError, Brief
from ._wire import Dialogue, Routes, ask, encoded, perform
from .tools._context import parse_time

__all__ = ["Session"]


@dataclass(frozen=True)
class Session:
    """What an application is told of its conversation."""

    id: str
    """That of the run."""
    actor: str
    attributes: dict[str, Any]
    """The actor's, from the config."""
    as_of: datetime
    state: dict[str, Any] = field(default_factory=dict)
    """For whatever must last from one turn to the next."""


Function = Callable[[str, Session], Any]


class _Application:
    """One run of the function, on one event loop, since a client may be bound to its first."""

    def __init__(self, target: str, brief: Brief) -> None:
        as_of = parse_time(brief["as_of"])
        self._clock = None if brief.get("real_clock") else _set_clock(as_of)
        self._function = _load(target)
        self._loop: asyncio.AbstractEventLoop | None = None
        run_id = os.environ.get("ASOF_RUN_ID", "")
        self._session = Session(run_id, brief["actor"], brief.get("attributes", {}), as_of)

    def take_turn(self, text: str, now: str | None) -> str:
        if now is not None and self._clock:
            self._clock.move_to(parse_time(now).timestamp())
        elif now is not None:
            self._clock = _set_clock(parse_time(now))
        said = self._function(text, self._session)
        if inspect.isawaitable(said):
            self._loop = self._loop or asyncio.new_event_loop()
            said = self._loop.run_until_complete(said)
        if not isinstance(said, str | None):
            raise TypeError(f"the function must return a str, not {type(said).__name__}")
        return said or ""

    def finish_tasks(self) -> None:
        """What it has left running may still write, as its threads may."""
        while self._loop and (tasks := asyncio.all_tasks(self._loop)):
            self._loop.run_until_complete(asyncio.wait(tasks))


def _set_clock(time: datetime) -> time_machine.Traveller:
    # A timestamp, since with a `datetime` the process would get its time zone too.
    return time_machine.travel(time.timestamp(), tick=True).start()


def _load(target: str) -> Function:
    module, _, name = target.rpartition(":")
    if not (module and name):
        raise SystemExit(f"error: give MODULE:FUNCTION, such as adapter:turn, not {target!r}")
    function: Function | None = getattr(importlib.import_module(module), name, None)
    if not callable(function):
        raise SystemExit(f"error: the module {module} has no function {name}")
    return function


def _converse(routes: Routes, target: str) -> Dialogue[_Application]:
    def call(tool: str, **arguments: object) -> Dialogue[Any]:
        return ask(routes.post(f"tools/{tool}", encoded(arguments)))

    brief: Brief = yield from ask(routes.get("brief"))
    application, said = _Application(target, brief), ""
    if brief.get("conversation"):
        user = yield from call("message_user")
        while "text" in user:
            said = application.take_turn(user["text"], user.get("now"))
            if not said.strip():
                print("the application said nothing to this turn", file=sys.stderr)
                return application
            user = yield from call("message_user", text=said)
    else:
        said = application.take_turn(brief["prompt"], None)
    # The last thing that it said is its answer, where the task wants one field.
    fields = brief["answer_schema"].get("required", [])
    if fields or not brief.get("conversation"):
        yield routes.post("tools/submit_answer", encoded({"answer": dict.fromkeys(fields, said)}))
    return application


def main() -> None:
    if len(sys.argv) != 2 or "ASOF_URL" not in os.environ:
        raise SystemExit("usage: asof run WORLD -- python -m asof.app MODULE:FUNCTION")
    try:
        application = perform(Pool(), _converse(Routes(os.environ["ASOF_URL"]), sys.argv[1]))
    except AsofError as error:
        raise SystemExit(f"error: {error}") from None
    application.finish_tasks()


if __name__ == "__main__":
    main()
