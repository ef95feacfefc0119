"""A type's schema with its conversion from JSON, and those of the types that hold no others."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from ._context import parse_time
from ._json import LongNumber, Mismatch, read_number

Schema = dict[str, Any]
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
_ZONE = r"([Zz]|[+-]\d\d:\d\d)"
_DURATION = re.compile(
    r"(-)?P(?=.)(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?",
    re.ASCII,
)


class SchemaError(Exception):
    """A signature or a type that JSON Schema cannot describe."""


@dataclass(frozen=True)
class Shape:
    """A type's schema, and the function that makes a value of that type from JSON."""

    schema: Schema
    convert: Callable[[Any], Any]

    def counts(self, value: Any) -> bool:
        """A null that the type forbids stands for a value that is left out."""
        return value is not None or allows_null(self.schema)


def alternatives(schema: Schema) -> list[Schema]:
    """The members of a union, or else the schema alone."""
    options = schema.get("anyOf") or schema.get("oneOf")
    return [one for option in options for one in alternatives(option)] if options else [schema]


def names_null(schema: Schema) -> bool:
    return any(
        one.get("type") == "null" or None in one.get("enum", ()) for one in alternatives(schema)
    )


def allows_null(schema: Schema) -> bool:
    takes_anything = (not one.keys() & {"type", "enum", "const"} for one in alternatives(schema))
    return names_null(schema) or any(takes_anything)


def _scalar(schema: Schema, wanted: str, kinds: tuple[type, ...], make: Any) -> Shape:
    def convert(value: Any) -> Any:
        if type(value) in kinds:
            try:
                return make(value)
            except (ValueError, ArithmeticError):
                pass
        raise Mismatch(f"must be {wanted}")

    return Shape(schema, convert)


def _text(form: str, wanted: str, make: Callable[[str], Any]) -> Shape:
    return _scalar({"type": "string", "format": form}, wanted, (str,), make)


def _spelled(pattern: str, text: str) -> str:
    """Python reads more spellings than rules do, such as `5_00`, which would get round a rule."""
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError
    return text


def _decimal(value: float | str) -> Decimal:
    number = Decimal(_spelled(r"[+-]?(\d+\.?|\d*\.\d+)([eE][+-]?\d+)?", str(value)))
    if not math.isfinite(number):
        raise ValueError
    return number


def _integer(value: float) -> int:
    if isinstance(value, int):
        return value
    # From its digits: `int(1e30)` is another number than 1e30.
    number = _decimal(value)
    if number != number.to_integral_value():
        raise ValueError
    return int(number)


def _float(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError
    return read_number(str(value))


def _date(text: str) -> date:
    return date.fromisoformat(_spelled(_DATE, text))


def _instant(text: str) -> datetime:
    # A time with no zone could not be compared with `ctx.now`.
    return parse_time(_spelled(f"{_DATE}[Tt ]{_TIME}{_ZONE}", text))


def _time(text: str) -> time:
    return parse_time("2000-01-01T" + _spelled(f"{_TIME}{_ZONE}?", text)).timetz()


def _duration(text: str) -> timedelta:
    match = _DURATION.fullmatch(text)
    if not match:
        raise ValueError
    weeks, days, hours, minutes, seconds = map(float, match.groups("0")[1:])
    span = timedelta(weeks=weeks, days=days, hours=hours, minutes=minutes, seconds=seconds)
    return -span if match[1] else span


def _uuid(text: str) -> UUID:
    return UUID(_spelled(r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", text))


_NUMBERS = (int, float, LongNumber)
ANY = Shape({}, lambda value: value)
SCALARS: dict[Any, Shape] = {
    Any: ANY,
    object: ANY,
    type(None): _scalar({"type": "null"}, "null", (type(None),), ANY.convert),
    str: _scalar({"type": "string"}, "a string", (str,), str),
    bool: _scalar({"type": "boolean"}, "true or false", (bool,), bool),
    int: _scalar({"type": "integer"}, "an integer", _NUMBERS, _integer),
    float: _scalar({"type": "number"}, "a number", _NUMBERS, _float),
    Decimal: _scalar(
        {"anyOf": [{"type": "number"}, {"type": "string"}]},
        "a decimal number",
        (*_NUMBERS, str),
        _decimal,
    ),
    date: _text("date", "a date such as 2025-01-31", _date),
    datetime: _text("date-time", "a time with a zone, such as 2025-01-31T09:00:00Z", _instant),
    time: _text("time", "a time of day such as 09:30:00", _time),
    timedelta: _text("duration", "a duration such as P2DT1H30M", _duration),
    UUID: _text("uuid", "a UUID such as 123e4567-e89b-12d3-a456-426614174000", _uuid),
    Path: _scalar({"type": "string"}, "a path", (str,), Path),
}
