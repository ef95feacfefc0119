"""The shape of a type that pydantic describes and checks."""

from importlib import import_module
from typing import Any

from ._json import LongNumber, Mismatch, write_json
from ._shape import Schema, SchemaError, Shape, allows_null, alternatives


def pydantic_shape(hint: Any) -> Shape:
    try:
        pydantic = import_module("pydantic")
        adapter = pydantic.TypeAdapter(hint)
        described = adapter.json_schema()
    except Exception as error:
        raise SchemaError(f"pydantic gives no JSON schema: {error}") from None
    schema = without_refs(described)

    def convert(value: Any) -> Any:
        try:
            # A strict model takes a date as text only from JSON.
            return adapter.validate_json(write_json(_prepared(value, [schema])))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise Mismatch(first["msg"], *first["loc"]) from None

    return Shape(schema, convert)


def _prepared(value: Any, schemas: list[Schema]) -> Any:
    """Without the nulls that all of `schemas` forbid, and with long decimals as text."""
    options = [one for schema in schemas for one in alternatives(schema)]
    if isinstance(value, LongNumber):
        # pydantic reads a number through a float. Only a Decimal's text keeps its digits.
        is_decimal = {"number", "string"} <= {option.get("type") for option in options}
        return str(value) if is_decimal else value
    if not isinstance(value, dict | list):
        return value
    kept = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        parts = [part for one in options if isinstance(part := _part(one, key), dict)]
        if item is not None or not parts or any(map(allows_null, parts)):
            kept[key] = _prepared(item, parts)
    return kept if isinstance(value, dict) else list(kept.values())


def _part(schema: Schema, key: str | int) -> Any:
    """What describes this item or field, if anything does."""
    if isinstance(key, str):
        return schema.get("properties", {}).get(key, schema.get("additionalProperties"))
    fixed = schema.get("prefixItems", ())
    return fixed[key] if key < len(fixed) else schema.get("items")


def without_refs(schema: Schema) -> Schema:
    """The schema with each `$ref` written out, since some models' APIs follow none."""
    rest = {key: value for key, value in schema.items() if key != "$defs"}
    return dict(_inline(rest, schema.get("$defs", {}), ()))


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
