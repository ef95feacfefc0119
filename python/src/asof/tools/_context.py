"""What a function can use during one call: who calls, when, and the run's records."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from random import Random
from typing import Any, cast

Record = dict[str, Any]
# Sends one request to asof, and returns its result or raises `Refuse`.
Request = Callable[[dict[str, Any]], Any]

_FRACTION = re.compile(r"(?<=:\d\d)\.(\d+)")


def parse_time(text: str) -> datetime:
    """Reads RFC 3339. Python 3.10 takes no `Z`, and only fractions of three or six digits."""
    text = _FRACTION.sub(lambda match: "." + match[1][:6].ljust(6, "0"), text)
    return datetime.fromisoformat(text[:-1] + "+00:00" if text.endswith(("Z", "z")) else text)


class Refuse(Exception):
    """A refusal. If no code catches it, the agent gets it and nothing is written."""

    def __init__(self, message: str, code: str = "conflict") -> None:
        super().__init__(message)
        self.message, self.code = message, code


class Records:
    """The run's records. Each method raises `Refuse` if asof refuses it."""

    def __init__(self, request: Request, *, system: bool) -> None:
        self._request, self._system = request, system

    def fetch(self, id: str) -> Record:
        """One record. An absent or hidden one is refused as `not_found`."""
        return cast(Record, self._ask("fetch", id=id))

    def find(self, subsystem: str, /, **fields: Any) -> list[Record]:
        """Every record whose fields fit these literals or matchers, newest first."""
        return cast("list[Record]", self._ask("find", subsystem=subsystem, fields=fields))

    def search(self, query: str, subsystem: str | None = None) -> list[Record]:
        """Every record that a text search finds."""
        return cast("list[Record]", self._ask("search", query=query, subsystem=subsystem))

    def create(self, subsystem: str, fields: Mapping[str, Any]) -> str:
        """Adds a record, and returns its id."""
        return cast(str, self._ask("create", subsystem=subsystem, fields=fields))

    def update(self, id: str, fields: Mapping[str, Any]) -> None:
        """Sets these fields of a record."""
        self._ask("update", id=id, fields=fields)

    def delete(self, id: str) -> None:
        """Removes a record."""
        self._ask("delete", id=id)

    def _ask(self, kind: str, **members: Any) -> Any:
        return self._request({"type": kind, **members, "system": self._system})


class Context(Records):
    """One call of a tool or a check. Its methods act as the run's actor."""

    def __init__(self, request: Request, call: Mapping[str, Any]) -> None:
        super().__init__(request, system=False)
        self._call = call
        self.actor: str = call["actor"]
        self.operation_id: str | None = call["operation_id"]

    @cached_property
    def now(self) -> datetime:
        """The run's clock, with a time zone."""
        return parse_time(self._call["now"])

    @cached_property
    def random(self) -> Random:
        """A generator that asof seeds, so that a repeated run draws the same numbers."""
        return Random(self._call["seed"])

    @cached_property
    def system(self) -> Records:
        """The same methods without the actor's limits. They never see past the horizon."""
        return Records(self._request, system=True)
