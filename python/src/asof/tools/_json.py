"""Reads and writes JSON with all the digits of its numbers, and makes it of users' values."""

import dataclasses
import json
import sys
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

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


class LongNumber(float):
    """A number with more digits than a float holds. Its text, and its JSON, have them all."""

    digits: str

    def __new__(cls, digits: str) -> "LongNumber":
        number = super().__new__(cls, digits)
        number.digits = str(digits)
        return number

    def __repr__(self) -> str:
        return self.digits


def read_number(digits: str) -> float:
    number = float(digits)
    try:
        is_exact = repr(number) == digits or Decimal(repr(number)) == Decimal(digits)
    except ArithmeticError:
        is_exact = False
    return number if is_exact else LongNumber(digits)


def _read_integer(digits: str) -> float:
    try:
        return int(digits)
    except ValueError:
        # Python refuses thousands of digits.
        return LongNumber(digits)


_decode = json.JSONDecoder(parse_float=read_number, parse_int=_read_integer).decode
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def read_json(line: bytes) -> Any:
    return _decode(line.decode())


def write_json(value: Any) -> str:
    plain = to_json(value)
    try:
        return _encode(plain)
    except TypeError:
        # The fast encoder cannot be told how to spell a number.
        return _with_digits(plain)


@dataclasses.dataclass(frozen=True)
class _Digits:
    """A `LongNumber` that the encoder does not take for a float."""

    text: str


def _with_digits(plain: Any) -> str:
    if isinstance(plain, dict):
        return "{" + ",".join(f"{_encode(k)}:{_with_digits(v)}" for k, v in plain.items()) + "}"
    if isinstance(plain, list):
        return "[" + ",".join(map(_with_digits, plain)) + "]"
    return plain.text if isinstance(plain, _Digits) else _encode(plain)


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
    if isinstance(value, LongNumber):
        return _Digits(value.digits)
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
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, UUID | PurePath):
        return str(value)
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise Mismatch(f"{value} is not JSON")
        return str(value)
    if is_model(type(value)):
        return to_json(value.model_dump(mode="json", by_alias=True), depth)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return to_json({f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, depth)
    if isinstance(value, Set) and not isinstance(value, MappingView):
        # A set's own order differs from one process to the next.
        return sorted(to_json(list(value), depth), key=_order)
    if isinstance(value, Sequence | Set | ValuesView | Iterator) and not isinstance(
        value, bytes | bytearray
    ):
        return to_json(list(value), depth)
    raise Mismatch(f"a value of type {type(value).__name__} is not JSON")


def _order(plain: Any) -> tuple[float, str]:
    return (plain, "") if isinstance(plain, _NUMBERS) else (0, _with_digits(plain))


def _duration(span: timedelta) -> str:
    """In ISO 8601, as `P2DT1H30M`."""
    size = abs(span)
    seconds = f"{size.seconds % 60}.{size.microseconds:06}".rstrip("0").rstrip(".")
    parts = [f"{size.seconds // 3600}H", f"{size.seconds // 60 % 60}M", f"{seconds}S"]
    clock = "".join(part for part in parts if part[:-1] != "0")
    whole = (f"{size.days}D" if size.days else "") + (f"T{clock}" if clock else "")
    return f"{'' if span == size else '-'}P{whole or 'T0S'}"


def _key(key: Any) -> str:
    plain = key if isinstance(key, str) else to_json(key)
    if isinstance(plain, str):
        return plain
    if type(plain) is int:
        return str(plain)
    raise Mismatch(f"a key of type {type(key).__name__} is not JSON")
