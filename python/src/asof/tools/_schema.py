"""The JSON Schema of a Python type, and the conversion of JSON to that type."""

import dataclasses
import inspect
import json
from collections import abc, deque
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from ._docstring import parse_docstring
from ._json import Mismatch, convert_at, is_model, to_json
from ._pydantic import pydantic_shape
from ._shape import ANY, SCALARS, Schema, SchemaError, Shape, names_null

_ARRAYS: dict[Any, type] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable], list),
    **dict.fromkeys([set, abc.Set, abc.MutableSet], set),
    frozenset: frozenset,
    tuple: tuple,
    deque: deque,
}


def shape_of(hint: Any, parents: tuple[Any, ...] = ()) -> Shape:
    """`parents` are the types that contain this one."""
    if hint in parents:
        raise SchemaError(f"{inspect.formatannotation(hint)} is recursive")
    parents = (*parents, hint)
    origin, arguments = get_origin(hint) or hint or type(None), get_args(hint)
    if origin is Annotated:
        return _annotated(hint, parents)
    if _qualifier(hint):
        return shape_of(arguments[0], parents)
    if origin is Literal:
        return _choice(arguments)
    if origin in (Union, UnionType):
        return _union([shape_of(argument, parents) for argument in arguments])
    if hasattr(hint, "__supertype__"):
        return shape_of(hint.__supertype__, parents)
    if type(hint).__name__ == "TypeAliasType":
        return shape_of(hint.__value__, parents)
    if isinstance(origin, type) or origin is Any:
        if origin in SCALARS:
            return SCALARS[origin]
        if origin in _ARRAYS:
            return _array(_ARRAYS[origin], arguments, parents)
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return _mapping(*(shape_of(part, parents) for part in arguments or (str, Any)))
        if issubclass(origin, Enum):
            return _choice(tuple(origin))
        if is_model(origin):
            return pydantic_shape(hint)
        if dataclasses.is_dataclass(origin):
            return _dataclass(origin, parents)
        if hasattr(origin, "__required_keys__"):
            return _typed_dict(origin, parents)
    raise SchemaError(f"{inspect.formatannotation(hint)} has no JSON schema")


def _qualifier(hint: Any) -> str | None:
    """By name, since Python 3.10 has these only in typing_extensions."""
    if get_origin(hint) is Annotated:
        return _qualifier(get_args(hint)[0])
    name = getattr(get_origin(hint), "_name", None)
    return name if name in ("Required", "NotRequired", "ReadOnly") else None


def _is_from_pydantic(value: Any) -> bool:
    return type(value).__module__.startswith(("pydantic", "annotated_types"))


def _annotated(hint: Any, parents: tuple[Any, ...]) -> Shape:
    inner, *notes = get_args(hint)
    shape = pydantic_shape(hint) if any(map(_is_from_pydantic, notes)) else shape_of(inner, parents)
    texts = [note for note in notes if isinstance(note, str)]
    return Shape({**shape.schema, "description": texts[-1]}, shape.convert) if texts else shape


def _choice(members: tuple[Any, ...]) -> Shape:
    try:
        values = to_json(members)
    except Mismatch as mismatch:
        raise SchemaError(mismatch.problem) from None
    kinds = {type(value) for value in values}
    schema = SCALARS.get(kinds.pop(), ANY).schema if len(kinds) == 1 else {}

    def convert(value: Any) -> Any:
        for member, choice in zip(members, values, strict=True):
            if value == choice and isinstance(value, bool) == isinstance(choice, bool):
                return member
        raise Mismatch(f"must be one of {json.dumps(values, ensure_ascii=False)}")

    return Shape({**schema, "enum": values}, convert)


def _union(shapes: list[Shape]) -> Shape:
    def convert(value: Any) -> Any:
        mismatches = []
        # `float | int` must not round a whole number.
        last = SCALARS[float] if type(value) is int else None
        for shape in sorted(shapes, key=lambda shape: shape is last):
            try:
                return shape.convert(value)
            except Mismatch as mismatch:
                mismatches.append(mismatch)
        # The alternative that got furthest into the value is the one that was meant.
        deepest = max(mismatches, key=lambda mismatch: len(mismatch.path))
        if deepest.path:
            raise deepest
        raise Mismatch(", or ".join(dict.fromkeys(mismatch.problem for mismatch in mismatches)))

    schemas = [shape.schema for shape in shapes]
    nested = [schema["anyOf"] if list(schema) == ["anyOf"] else [schema] for schema in schemas]
    return Shape({"anyOf": [schema for group in nested for schema in group]}, convert)


def _array(kind: type, arguments: tuple[Any, ...], parents: tuple[Any, ...]) -> Shape:
    fixed = kind is tuple and bool(arguments) and arguments[-1] is not ...
    shapes = [shape_of(hint, parents) for hint in arguments if hint is not ...] or [ANY]
    schema: Schema = {"type": "array", "items": shapes[0].schema}
    if fixed:
        schema |= {"minItems": len(shapes), "maxItems": len(shapes)}
        if any(shape.schema != shapes[0].schema for shape in shapes):
            schema |= {"prefixItems": [s.schema for s in shapes], "items": _union(shapes).schema}
    if kind in (set, frozenset):
        if shapes[0].schema.get("type") in ("array", "object") and not _is_hashable(arguments[0]):
            raise SchemaError(f"a set cannot hold {inspect.formatannotation(arguments[0])}")
        schema["uniqueItems"] = True

    def convert(value: Any) -> Any:
        if not isinstance(value, list):
            raise Mismatch("must be an array")
        if fixed and len(value) != len(shapes):
            raise Mismatch(f"must have {len(shapes)} items")
        items = [
            convert_at(i, shapes[i if fixed else 0].convert, item)
            for i, item in enumerate(value)
            if fixed or shapes[0].counts(item)
        ]
        try:
            return kind(items)
        except TypeError:
            raise Mismatch("must not hold arrays or objects") from None

    return Shape(schema, convert)


def _is_hashable(hint: Any) -> bool:
    return getattr(get_origin(hint) or hint, "__hash__", None) is not None


def _mapping(keys: Shape, values: Shape) -> Shape:
    if keys is not ANY and keys.schema.get("type") != "string":
        raise SchemaError("the keys of a dict must be strings")
    schema: Schema = {"type": "object", "additionalProperties": values.schema or True}
    if keys not in (ANY, SCALARS[str]):
        schema["propertyNames"] = keys.schema

    def convert(value: Any) -> Any:
        if not isinstance(value, dict):
            raise Mismatch("must be an object")
        return {
            convert_at(k, keys.convert, k): convert_at(k, values.convert, v)
            for k, v in value.items()
            if values.counts(v)
        }

    return Shape(schema, convert)


@dataclass(frozen=True)
class Member:
    """A parameter or a field. If it is `optional`, Python deals with its absence."""

    hint: Any
    optional: bool
    default: Any = None


def object_shape(
    members: dict[str, Member], descriptions: dict[str, str], parents: tuple[Any, ...]
) -> Shape:
    properties, shapes = {}, {}
    required: list[str] = []
    nullable: list[str] = []
    for name, member in members.items():
        try:
            if _is_from_pydantic(member.default) and not is_model(type(member.default)):
                raise SchemaError("write Field(...) as Annotated[T, Field(...)], not as a default")
            shape = shape_of(member.hint, parents)
        except SchemaError as error:
            raise SchemaError(f"`{name}`: {error}") from None
        shapes[name] = shape
        schema = properties[name] = dict(shape.schema)
        if descriptions.get(name):
            schema.setdefault("description", descriptions[name])
        if not member.optional:
            (nullable if names_null(schema) else required).append(name)
        elif member.default is not None:
            with suppress(Mismatch):
                schema["default"] = to_json(member.default)

    def convert(value: Any) -> Any:
        if not isinstance(value, dict):
            raise Mismatch("must be an object")
        converted = dict.fromkeys(nullable)
        for name, item in value.items():
            if name not in shapes:
                raise Mismatch(f"is unknown; expected {', '.join(shapes) or 'nothing'}", name)
            if shapes[name].counts(item):
                converted[name] = convert_at(name, shapes[name].convert, item)
        for name in required:
            if name not in converted:
                raise Mismatch("is required", name)
        return converted

    whole = {"type": "object", "properties": properties, "required": required}
    return Shape({**whole, "additionalProperties": False}, convert)


def hints_of(owner: Any, names: dict[str, Any] | None = None) -> dict[str, Any]:
    try:
        return get_type_hints(owner, names, include_extras=True)
    except Exception as error:
        raise SchemaError(f"cannot resolve an annotation: {error}") from None


def _dataclass(kind: Any, parents: tuple[Any, ...]) -> Shape:
    hints, members = hints_of(kind), {}
    for field in dataclasses.fields(kind):
        if field.init:
            has_default = field.default is not dataclasses.MISSING
            optional = has_default or field.default_factory is not dataclasses.MISSING
            default = field.default if has_default else None
            members[field.name] = Member(hints[field.name], optional, default)
    shape = object_shape(members, parse_docstring(kind.__doc__)[1], parents)

    def convert(value: Any) -> Any:
        fields = shape.convert(value)
        try:
            return kind(**fields)
        except ValueError as error:
            raise Mismatch(str(error)) from None

    return Shape(shape.schema, convert)


def _typed_dict(kind: Any, parents: tuple[Any, ...]) -> Shape:
    members = {}
    for name, hint in hints_of(kind).items():
        # `__required_keys__` overlooks a qualifier inside a string annotation.
        qualifier = _qualifier(hint)
        required = qualifier == "Required" or name in kind.__required_keys__
        members[name] = Member(hint, optional=qualifier == "NotRequired" or not required)
    return object_shape(members, parse_docstring(kind.__doc__)[1], parents)
