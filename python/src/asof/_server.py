"""A server that this process has started, or one that runs elsewhere."""

import json
import weakref
from collections.abc import Iterable, Mapping
from datetime import date

from ._binary import Option, Process, StrPath, flags
from ._run import AsyncRun, Run
from ._types import AsofError, Brief, LeakReport
from ._wire import Control, ask


class Server:
    """Opens runs on a world. From `serve` or `connect`; threads and tasks may share one."""

    url: str

    admin_token: str
    """Lets another process `connect`. Keep it from agents."""

    def __init__(self, url: str, admin_token: str) -> None:
        self.url, self.admin_token = url.rstrip("/"), admin_token
        self._control = Control(self.url, admin_token)
        self._process: Process | None = None

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            self.close()
        except AsofError:
            # A server that died explains an AsofError, but must not hide anything else.
            if raised is None or issubclass(raised, AsofError):
                raise

    def __reduce__(self) -> tuple[type["Server"], tuple[str, str]]:
        """A copy for another process is attached, and does not own the server."""
        return Server, (self.url, self.admin_token)

    def tasks(self) -> list[Brief]:
        """The brief of every task."""
        briefs: list[Brief] = self._control.perform(ask(self._control.request("tasks")))["tasks"]
        return briefs

    def run(
        self,
        task: str | Brief | None = None,
        *,
        trial: int | None = None,
        actor: str | None = None,
        as_of: str | None = None,
    ) -> Run:
        """A run of a task (its id or its brief) or, with `actor` and `as_of`, an unscored one.

        `trial` decides delays and faults, and defaults to the task's next, from 0.
        """
        return Run(self._control, _opening(task, trial, actor, as_of))

    def arun(
        self,
        task: str | Brief | None = None,
        *,
        trial: int | None = None,
        actor: str | None = None,
        as_of: str | None = None,
    ) -> AsyncRun:
        """The same as `run`, for `async with`."""
        return AsyncRun(self._control, _opening(task, trial, actor, as_of))

    def leaks(
        self, answers: Iterable[Mapping[str, object]] | Mapping[str, object], *, words: int = 6
    ) -> LeakReport:
        """What `asof leaks` finds in one answer or many, each `{"actor", "as_of", "ids", "text"}`.

        `words` is how many words in a row count as copied.
        """
        listed = [answers] if isinstance(answers, Mapping) else answers
        lines = "".join(json.dumps(answer, default=_as_json) + "\n" for answer in listed)
        request = self._control.routes.post(f"leaks?words={words:d}", lines.encode())
        report: LeakReport = self._control.perform(ask(request))
        return report

    def close(self) -> None:
        """Stops a server from `serve`: runs still open end in `error`, and the store is sealed."""
        self._control.pool.close()
        if self._process is not None:
            self._process.stop()


def _as_json(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


def _opening(
    task: str | Brief | None, trial: int | None, actor: str | None, as_of: str | None
) -> dict[str, object]:
    task_id = task["task_id"] if isinstance(task, dict) else task
    return {"task_id": task_id, "trial": trial, "actor": actor, "as_of": as_of}


def serve(world: StrPath, **options: Option) -> Server:
    """Starts `asof serve WORLD`. Options are its flags: `store="a.db", seed=1, max_calls=20`.

    The server stops when it is closed, when neither it nor a run of it is referred to any more, or
    when this process ends in any way.
    """
    return owning(Process("serve", "--watch-stdin", *flags(options), "--", world))


def owning(process: Process) -> Server:
    """The server of an `asof serve` that has just been started."""
    try:
        greeting = json.loads(process.read(one_line=True))
    except ValueError:
        greeting = None
    if greeting is None:
        process.stop()
        raise AsofError("asof serve did not say where it listens")
    server = Server(greeting["url"], greeting["admin_token"])
    server._process = process
    weakref.finalize(server._control, process.stop)
    return server


def connect(url: str, admin_token: str) -> Server:
    """Attaches to a running `asof serve`, by what it printed first. Closing leaves it running."""
    server = Server(url, admin_token)
    server._control.perform(ask(server._control.request("runs?limit=1")))
    return server
