"""Turns the values that users' code gives into plain JSON data."""

import dataclasses
import sys
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any

# asof reads JSON to a depth of 128, and puts a value inside messages of its own.
MAX_DEPTH_LEVELS = 100


class Mismatch(Exception):
    """A value that cannot be converted. `path` leads to it from the outermost value."""

    def __init__(self, problem: str, *path: str | int) -> None:
        super().__init__(problem)
        self.problem, self.path = problem, list(path)

    def __str__(self) -> str:
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return f"{path.removeprefix('.')}: {self.problem}" if path else self.problem


def convert_at(key: str | int, convert: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return convert(*arguments)
    except Mismatch as mismatch:
        mismatch.path.insert(0, key)
        raise


def is_model(kind: Any) -> bool:
    pydantic = sys.modules.get("pydantic")
    return pydantic is not None and pydantic.BaseModel in getattr(kind, "__mro__", ())


_PLAIN = frozenset([str, bool, type(None)])
_NUMBERS = (int, float)


def to_json(value: Any, depth: int = 0) -> Any:
    """The value as plain JSON data. A Decimal becomes text, which keeps it exact."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, Enum):
        return to_json(value.value, depth)
    if isinstance(value, str):
        return value
    if isinstance(value, _NUMBERS):
        if not abs(value) <= sys.float_info.max:
            raise Mismatch(
                f"{value if isinstance(value, float) else 'so large a number'} is not JSON"
            )
        return value
    if depth >= MAX_DEPTH_LEVELS:
        raise RecursionError(f"a value contains itself, or is over {MAX_DEPTH_LEVELS} levels deep")
    if type(value) is dict or isinstance(value, Mapping):
        # Every message passes here, so the usual keys and items cost no function call.
        return {
            key if type(key) is str else _key(key): (
                item if type(item) in _PLAIN else convert_at(str(key), to_json, item, depth + 1)
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [convert_at(index, to_json, item, depth + 1) for index, item in enumerate(value)]
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise Mismatch(f"{value} is not JSON")
        return str(value)
    if is_model(type(value)):
        return to_json(value.model_dump(mode="json", by_alias=True), depth)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return to_json({f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, depth)
    raise Mismatch(f"a value of type {type(value).__name__} is not JSON")


def _key(key: Any) -> str:
    plain = key if isinstance(key, str) else to_json(key)
    if isinstance(plain, str):
        return plain
    if type(plain) is int:
        return str(plain)
    raise Mismatch(f"a key of type {type(key).__name__} is not JSON")
