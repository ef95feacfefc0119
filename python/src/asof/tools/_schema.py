"""Turns decorated functions into JSON Schemas, and converts values from and to JSON."""

import dataclasses
import inspect
import json
import math
import re
import sys
from collections import abc
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from importlib import import_module
from types import SimpleNamespace, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

from ._context import Context, Refuse, parse_time

# asof reads JSON to a depth of 128, and puts a value inside messages of its own.
MAX_DEPTH_LEVELS = 100

Schema = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    """A function that was given to `read`, `write` or `check`."""

    kind: str
    name: str
    function: Callable[..., Any]


DECLARATIONS: list[Declaration] = []


class Decorator:
    """Declares a function, under its own name or `name`, and returns it unchanged."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    @overload
    def __call__(self, function: Function, /, *, name: str | None = None) -> Function: ...

    @overload
    def __call__(self, /, *, name: str | None = None) -> Callable[[Function], Function]: ...

    def __call__(self, function: Any = None, /, *, name: str | None = None) -> Any:
        if function is None:
            return lambda function: self(function, name=name)
        if not callable(function):
            raise TypeError(f"@{self._kind} takes a function, or a name as name=...")
        DECLARATIONS.append(Declaration(self._kind, name or function.__name__, function))
        return function


read = Decorator("read")
write = Decorator("write")
check = Decorator("check")


class SchemaError(Exception):
    """A signature or a type that JSON Schema cannot describe."""


class Mismatch(Exception):
    """A value that cannot be converted. `path` leads to it from the outermost value."""

    def __init__(self, problem: str, *path: str | int) -> None:
        super().__init__(problem)
        self.problem, self.path = problem, list(path)

    def __str__(self) -> str:
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return f"{path.removeprefix('.')}: {self.problem}" if path else self.problem


def _at(key: str | int, convert: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return convert(*arguments)
    except Mismatch as mismatch:
        mismatch.path.insert(0, key)
        raise


def _is_model(kind: Any) -> bool:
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
                item if type(item) in _PLAIN else _at(str(key), to_json, item, depth + 1)
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_at(index, to_json, item, depth + 1) for index, item in enumerate(value)]
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise Mismatch(f"{value} is not JSON")
        return str(value)
    if _is_model(type(value)):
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


@dataclass(frozen=True)
class Shape:
    """A type's schema, and the function that makes a value of that type from JSON."""

    schema: Schema
    convert: Callable[[Any], Any]


def _scalar(schema: Schema, wanted: str, kinds: tuple[type, ...], make: Any) -> Shape:
    def convert(value: Any) -> Any:
        if type(value) in kinds:
            try:
                return make(value)
            except (ValueError, ArithmeticError):
                pass
        raise Mismatch(f"must be {wanted}")

    return Shape(schema, convert)


def _integer(value: float) -> int:
    if value != int(value):
        raise ValueError
    return int(value)


def _decimal(value: float | str) -> Decimal:
    number = Decimal(str(value))
    if not math.isfinite(number):
        raise ValueError
    return number


def _instant(text: str) -> datetime:
    # A time with no zone could not be compared with `ctx.now`.
    instant = parse_time(text)
    if instant.tzinfo is None:
        raise ValueError
    return instant


_ANY = Shape({}, lambda value: value)
_SCALARS: dict[Any, Shape] = {
    Any: _ANY,
    object: _ANY,
    type(None): _scalar({"type": "null"}, "null", (type(None),), _ANY.convert),
    str: _scalar({"type": "string"}, "a string", (str,), str),
    bool: _scalar({"type": "boolean"}, "true or false", (bool,), bool),
    int: _scalar({"type": "integer"}, "an integer", (int, float), _integer),
    float: _scalar({"type": "number"}, "a number", (int, float), float),
    Decimal: _scalar(
        {"anyOf": [{"type": "number"}, {"type": "string"}]},
        "a decimal number",
        (int, float, str),
        _decimal,
    ),
    date: _scalar(
        {"type": "string", "format": "date"},
        "a date such as 2025-01-31",
        (str,),
        date.fromisoformat,
    ),
    datetime: _scalar(
        {"type": "string", "format": "date-time"},
        "a time with a zone, such as 2025-01-31T09:00:00Z",
        (str,),
        _instant,
    ),
}
_ARRAYS: dict[Any, type] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable], list),
    **dict.fromkeys([set, abc.Set, abc.MutableSet], set),
    frozenset: frozenset,
    tuple: tuple,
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
        if origin in _SCALARS:
            return _SCALARS[origin]
        if origin in _ARRAYS:
            return _array(_ARRAYS[origin], arguments, parents)
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return _mapping(*(shape_of(part, parents) for part in arguments or (str, Any)))
        if issubclass(origin, Enum):
            return _choice(tuple(origin))
        if _is_model(origin):
            return _pydantic(hint)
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
    shape = _pydantic(hint) if any(map(_is_from_pydantic, notes)) else shape_of(inner, parents)
    texts = [note for note in notes if isinstance(note, str)]
    return Shape({**shape.schema, "description": texts[-1]}, shape.convert) if texts else shape


def _choice(members: tuple[Any, ...]) -> Shape:
    try:
        values = to_json(members)
    except Mismatch as mismatch:
        raise SchemaError(mismatch.problem) from None
    kinds = {type(value) for value in values}
    schema = _SCALARS.get(kinds.pop(), _ANY).schema if len(kinds) == 1 else {}

    def convert(value: Any) -> Any:
        for member, choice in zip(members, values, strict=True):
            if value == choice and isinstance(value, bool) == isinstance(choice, bool):
                return member
        raise Mismatch(f"must be one of {json.dumps(values, ensure_ascii=False)}")

    return Shape({**schema, "enum": values}, convert)


def _union(shapes: list[Shape]) -> Shape:
    def convert(value: Any) -> Any:
        mismatches = []
        for shape in shapes:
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
    shapes = [shape_of(hint, parents) for hint in arguments if hint is not ...] or [_ANY]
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
        items = [_at(i, shapes[i if fixed else 0].convert, item) for i, item in enumerate(value)]
        try:
            return kind(items)
        except TypeError:
            raise Mismatch("must not hold arrays or objects") from None

    return Shape(schema, convert)


def _is_hashable(hint: Any) -> bool:
    return getattr(get_origin(hint) or hint, "__hash__", None) is not None


def _mapping(keys: Shape, values: Shape) -> Shape:
    if keys is not _ANY and keys.schema.get("type") != "string":
        raise SchemaError("the keys of a dict must be strings")
    schema: Schema = {"type": "object", "additionalProperties": values.schema or True}
    if keys not in (_ANY, _SCALARS[str]):
        schema["propertyNames"] = keys.schema

    def convert(value: Any) -> Any:
        if not isinstance(value, dict):
            raise Mismatch("must be an object")
        return {_at(k, keys.convert, k): _at(k, values.convert, v) for k, v in value.items()}

    return Shape(schema, convert)


@dataclass(frozen=True)
class Member:
    """A parameter or a field. If it is `optional`, Python deals with its absence."""

    hint: Any
    optional: bool
    default: Any = None


def _object(
    members: dict[str, Member], descriptions: dict[str, str], parents: tuple[Any, ...]
) -> Shape:
    properties, converters = {}, {}
    required: list[str] = []
    nullable: list[str] = []
    for name, member in members.items():
        try:
            if _is_from_pydantic(member.default) and not _is_model(type(member.default)):
                raise SchemaError("write Field(...) as Annotated[T, Field(...)], not as a default")
            shape = shape_of(member.hint, parents)
        except SchemaError as error:
            raise SchemaError(f"`{name}`: {error}") from None
        converters[name] = shape.convert
        schema = properties[name] = dict(shape.schema)
        if descriptions.get(name):
            schema.setdefault("description", descriptions[name])
        if not member.optional:
            (nullable if _allows_null(schema) else required).append(name)
        elif member.default is not None:
            with suppress(Mismatch):
                schema["default"] = to_json(member.default)

    def convert(value: Any) -> Any:
        if not isinstance(value, dict):
            raise Mismatch("must be an object")
        converted = dict.fromkeys(nullable)
        for name, item in value.items():
            if name not in converters:
                raise Mismatch(f"is unknown; expected {', '.join(converters) or 'nothing'}", name)
            converted[name] = _at(name, converters[name], item)
        for name in required:
            if name not in converted:
                raise Mismatch("is required", name)
        return converted

    whole = {"type": "object", "properties": properties, "required": required}
    return Shape({**whole, "additionalProperties": False}, convert)


def _allows_null(schema: Schema) -> bool:
    return (
        schema.get("type") == "null"
        or None in schema.get("enum", ())
        or any(map(_allows_null, schema.get("anyOf", ())))
    )


def _hints(owner: Any, names: dict[str, Any] | None = None) -> dict[str, Any]:
    try:
        return get_type_hints(owner, names, include_extras=True)
    except Exception as error:
        raise SchemaError(f"cannot resolve an annotation: {error}") from None


def _dataclass(kind: Any, parents: tuple[Any, ...]) -> Shape:
    hints, members = _hints(kind), {}
    for field in dataclasses.fields(kind):
        if field.init:
            has_default = field.default is not dataclasses.MISSING
            optional = has_default or field.default_factory is not dataclasses.MISSING
            default = field.default if has_default else None
            members[field.name] = Member(hints[field.name], optional, default)
    shape = _object(members, parse_docstring(kind.__doc__)[1], parents)

    def convert(value: Any) -> Any:
        fields = shape.convert(value)
        try:
            return kind(**fields)
        except ValueError as error:
            raise Mismatch(str(error)) from None

    return Shape(shape.schema, convert)


def _typed_dict(kind: Any, parents: tuple[Any, ...]) -> Shape:
    members = {}
    for name, hint in _hints(kind).items():
        # `__required_keys__` overlooks a qualifier inside a string annotation.
        qualifier = _qualifier(hint)
        required = qualifier == "Required" or name in kind.__required_keys__
        members[name] = Member(hint, optional=qualifier == "NotRequired" or not required)
    return _object(members, parse_docstring(kind.__doc__)[1], parents)


def _pydantic(hint: Any) -> Shape:
    try:
        pydantic = import_module("pydantic")
        adapter = pydantic.TypeAdapter(hint)
        schema = adapter.json_schema()
    except Exception as error:
        raise SchemaError(f"pydantic gives no JSON schema: {error}") from None

    def convert(value: Any) -> Any:
        try:
            # A strict model takes a date as text only from JSON.
            return adapter.validate_json(json.dumps(value))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise Mismatch(first["msg"], *first["loc"]) from None

    definitions = schema.pop("$defs", {})
    return Shape(_inline(schema, definitions, ()), convert)


def _inline(schema: Any, definitions: Schema, parents: tuple[str, ...]) -> Any:
    if isinstance(schema, list):
        return [_inline(item, definitions, parents) for item in schema]
    if not isinstance(schema, dict):
        return schema
    inlined: Schema = {}
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name in parents:
            raise SchemaError(f"{name} is recursive")
        inlined = _inline(definitions[name], definitions, (*parents, name))
    for key, value in schema.items():
        if key in ("properties", "patternProperties"):
            inlined[key] = {k: _inline(v, definitions, parents) for k, v in value.items()}
        elif key in ("default", "const", "enum", "examples"):
            inlined[key] = value
        # A discriminator points into the definitions, and a title repeats a name.
        elif key not in ("$ref", "discriminator", "title"):
            inlined[key] = _inline(value, definitions, parents)
    if inlined.get("type") == "object" and "properties" not in inlined:
        inlined.setdefault("additionalProperties", True)
    return inlined


_PARAMETER_HEADING = re.compile(
    r"(args|arguments|params|(other )?parameters|keyword arg(ument)?s|attributes):?", re.IGNORECASE
)
_GOOGLE_ENTRY = re.compile(r"(\w+)\s*(?:\(.*?\))?\s*:(.*)")
_NUMPY_ENTRY = re.compile(r"(\w+(?:\s*,\s*\w+)*)\s*(?::.*)?()")
_SPHINX_ENTRY = re.compile(r":(?:param|parameter|arg|argument|keyword)\s+(?:[^:]*\s)?(\w+):(.*)")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def parse_docstring(text: str | None) -> tuple[str, dict[str, str]]:
    """The text less its list of parameters (Google, Sphinx or NumPy), and that list."""
    lines = inspect.cleandoc(text or "").splitlines()
    body: list[str] = []
    descriptions: dict[str, str] = {}

    def is_underlined(index: int) -> bool:
        return index + 1 < len(lines) and set(lines[index + 1].strip()) == {"-"}

    def take_entry(index: int, names: str, first: str) -> int:
        words, end = first.split(), index + 1
        while end < len(lines) and (
            not lines[end].strip() or _indent(lines[end]) > _indent(lines[index])
        ):
            words += lines[end].split()
            end += 1
        descriptions.update(dict.fromkeys(re.findall(r"\w+", names), " ".join(words)))
        return end

    index = 0
    while index < len(lines):
        line = lines[index].strip()
        if entry := _SPHINX_ENTRY.fullmatch(line):
            index = take_entry(index, *entry.groups())
        elif line.startswith((":type ", ":rtype:")):
            index = take_entry(index, "", "")
        elif _PARAMETER_HEADING.fullmatch(line):
            numpy = is_underlined(index)
            # A heading on the first line has lost its indentation relative to its entries.
            margin = _indent(lines[index]) + (0 if numpy or index == 0 else 1)
            index += 2 if numpy else 1
            while index < len(lines) and not lines[index].strip():
                index += 1
            while index < len(lines) and _indent(lines[index]) >= margin:
                entry = (_NUMPY_ENTRY if numpy else _GOOGLE_ENTRY).fullmatch(lines[index].strip())
                if not entry or is_underlined(index):
                    break
                index = take_entry(index, *entry.groups())
        else:
            body.append(lines[index])
            index += 1
    return "\n".join(body).strip(), descriptions


def _parameters(function: Callable[..., Any]) -> tuple[bool, list[inspect.Parameter]]:
    """Whether the function takes a context, and its other parameters."""
    parameters = list(inspect.signature(function).parameters.values())
    takes_context = False
    for index, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise SchemaError(f"`{parameter}` has no JSON schema: name each parameter")
        if parameter.name == "ctx" or parameter.annotation in (Context, "Context"):
            if index > 0 or parameter.kind is parameter.KEYWORD_ONLY:
                raise SchemaError(f"`{parameter.name}` must be the first positional parameter")
            takes_context = True
        elif parameter.kind is parameter.POSITIONAL_ONLY:
            raise SchemaError(f"`{parameter.name}` is positional-only, but arguments have names")
    return takes_context, parameters[takes_context:]


class Tool:
    """A function with its description, its schema and the converter of its arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._takes_context, parameters = _parameters(function)
        self.description, descriptions = parse_docstring(function.__doc__)
        names = getattr(inspect.unwrap(function), "__globals__", {})
        members = {}
        for parameter in parameters:
            name, default = parameter.name, parameter.default
            if parameter.annotation is parameter.empty:
                raise SchemaError(f"`{name}` has no type annotation")
            # Only this annotation is resolved: the return type may exist for type checkers alone.
            hint = _hints(SimpleNamespace(__annotations__={name: parameter.annotation}), names)
            optional = default is not parameter.empty
            members[name] = Member(hint[name], optional, default if optional else None)
        shape = _object(members, descriptions, ())
        self.schema, self._convert = shape.schema, shape.convert

    def __call__(self, context: Context, arguments: dict[str, Any]) -> Any:
        try:
            converted = self._convert(arguments)
        except Mismatch as mismatch:
            raise Refuse(str(mismatch), "invalid_arguments") from None
        if self._takes_context:
            return self._function(context, **converted)
        return self._function(**converted)


class Check:
    """A function of the context and the submitted answer. It may leave out either."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._takes_context, parameters = _parameters(function)
        if len(parameters) > 1:
            raise SchemaError("a check takes only `ctx` and `answer`")
        self._names = [parameter.name for parameter in parameters]

    def __call__(self, context: Context, answer: Any) -> Any:
        contexts = [context] if self._takes_context else []
        return self._function(*contexts, **dict.fromkeys(self._names, answer))
