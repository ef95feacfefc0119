"""The decorators that declare tools and checks, and how such a function is called."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeVar, overload

from ._context import Context, Refuse
from ._docstring import parse_docstring
from ._json import Mismatch
from ._schema import Member, hints_of, object_shape
from ._shape import SchemaError

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    """A function that was given to `read`, `write` or `check`."""

    kind: str
    name: str
    function: Callable[..., Any]
    route: str | None


DECLARATIONS: list[Declaration] = []


class Decorator:
    """Declares a function, under its own name or `name`, and returns it unchanged.

    A tool with a `route`, such as "GET /orders/{id}", answers those HTTP requests, and is not
    offered to the agent.
    """

    def __init__(self, kind: str) -> None:
        self._kind = kind

    @overload
    def __call__(
        self, function: Function, /, *, name: str | None = None, route: str | None = None
    ) -> Function: ...

    @overload
    def __call__(
        self, /, *, name: str | None = None, route: str | None = None
    ) -> Callable[[Function], Function]: ...

    def __call__(
        self, function: Any = None, /, *, name: str | None = None, route: str | None = None
    ) -> Any:
        if route is not None and self._kind == "check":
            raise TypeError("@check takes no route")
        if not isinstance(route, str | None):
            raise TypeError('a route is text, such as "GET /orders/{id}"')
        if function is None:
            return lambda function: self(function, name=name, route=route)
        if not callable(function):
            raise TypeError(f"@{self._kind} takes a function, or a name as name=...")
        DECLARATIONS.append(Declaration(self._kind, name or function.__name__, function, route))
        return function


read = Decorator("read")
write = Decorator("write")
check = Decorator("check")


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
            hint = hints_of(SimpleNamespace(__annotations__={name: parameter.annotation}), names)
            optional = default is not parameter.empty
            members[name] = Member(hint[name], optional, default if optional else None)
        shape = object_shape(members, descriptions, ())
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
