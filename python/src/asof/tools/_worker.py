"""Loads a toolset, and serves its calls over the protocol of docs/reference/protocol.md."""

import importlib
import inspect
import json
import os
import sys
import threading
from collections.abc import Awaitable
from contextlib import suppress
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from traceback import TracebackException, extract_tb
from types import ModuleType
from typing import Any, NoReturn

from ._context import Context, Refuse
from ._functions import DECLARATIONS, Check, Tool
from ._json import Mismatch, read_json, write_json
from ._shape import SchemaError
from ._sources import Sources
from ._template import Template

PROTOCOL = 1
MAX_LINE_BYTES = 16 << 20
MAX_ERROR_CHARACTERS = 20_000
REFUSAL_CODES = (
    "invalid_arguments",
    "unauthorized",
    "forbidden",
    "not_found",
    "conflict",
    "too_large",
    "rate_limited",
    "unavailable",
    "timeout",
)

Message = dict[str, Any]


def encode(message: Message) -> bytes:
    """Raises on what asof could not read, since asof would log it and wait for another line."""
    try:
        line = write_json(message).encode() + b"\n"
    except (Mismatch, RecursionError) as error:
        raise ValueError(str(error)) from None
    except UnicodeEncodeError:
        raise ValueError("text with a lone surrogate is not JSON") from None
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"a message is over {MAX_LINE_BYTES >> 20} MiB")
    return line


def encode_error(text: str) -> bytes:
    if len(text) > MAX_ERROR_CHARACTERS:
        half = MAX_ERROR_CHARACTERS // 2
        text = f"{text[:half]} ... {text[-half:]}"
    return encode({"type": "error", "message": text.encode(errors="backslashreplace").decode()})


def encode_refusal(refusal: Refuse) -> bytes:
    if refusal.code not in REFUSAL_CODES:
        hint = f"the code {refusal.code!r} is not one of {', '.join(REFUSAL_CODES)}"
        return encode_error(f"{format_fault(refusal)}\n{hint}")
    return encode({"type": "refusal", "code": refusal.code, "message": str(refusal)})


def encode_return(value: Any) -> bytes:
    try:
        return encode({"type": "return", "value": value})
    except ValueError as error:
        return encode_error(f"cannot send the return value as JSON: {error}")


def leave(status: int) -> NoReturn:
    """Exits at once: a tool could catch SystemExit, and a thread of its could block it."""
    with suppress(Exception):
        sys.stderr.flush()
    os._exit(status)


class Channel:
    """Private copies of stdin and stdout, which prints and subprocesses cannot reach."""

    def __init__(self) -> None:
        self._take_streams()
        self._template = Template()

    def _take_streams(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def send(self, line: bytes) -> None:
        try:
            self._output.write(line)
            self._output.flush()
        except BrokenPipeError:
            leave(0)

    def receive(self) -> Message:
        line = self._input.readline()
        if not line:
            leave(0)
        message: Message = read_json(line)
        if message["type"] == "template":
            self._become_template()
            return self.receive()
        return message

    def _become_template(self) -> None:
        """Returns in each new worker, or at once if this one cannot fork."""
        can_fork = self._template.can_fork()
        self.send(encode_return(can_fork))
        if can_fork:
            self._template.serve(self._input.fileno(), lambda id: self.send(encode_return(id)))
            self._input.close()
            self._output.close()
            self._take_streams()


class Call:
    """The requests of one call. Threads take turns, and none can ask after the call's end."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._lock, self._ended = channel, threading.Lock(), False

    def request(self, message: Message) -> Any:
        line = encode(message)
        with self._lock:
            if self._ended:
                raise RuntimeError("this context belongs to a call that has ended")
            self._channel.send(line)
            answer = self._channel.receive()
        if answer["type"] == "refusal":
            raise Refuse(answer["message"], answer["code"])
        return answer["value"]

    def end(self, line: bytes) -> None:
        with self._lock:
            self._ended = True
            self._channel.send(line)


class LoadError(Exception):
    """Why the code cannot be served, with the file and the line."""


class Source:
    """The file or module that a config names. Making this imports it."""

    def __init__(self, target: str) -> None:
        self._folder, self._sources = Path.cwd(), Sources()
        try:
            self.module = import_target(target)
        except BaseException as error:
            raise LoadError(self.describe(error, target)) from None

    def files(self) -> Message:
        """The user's own source that the code can load. Ask once it has loaded all that it will."""
        return self._sources.complete()

    def is_local(self, file: str) -> bool:
        """In the world's folder, and not a part of this package or of an installed one."""
        path = Path(file)
        return (
            path.is_relative_to(self._folder)
            and "site-packages" not in path.relative_to(self._folder).parts
            and path.parent != OWN_FOLDER
        )

    def place(self, file: str, line: int | None) -> str:
        return f"{Path(file).relative_to(self._folder) if self.is_local(file) else file}:{line}"

    def describe(self, error: BaseException, target: str) -> str:
        kind = type(error).__name__
        if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_file():
            return f"{self.place(error.filename, error.lineno)}: {kind}: {error.msg}"
        frames = [f for f in extract_tb(error.__traceback__) if not is_internal(f.filename)]
        frames = [f for f in frames if self.is_local(f.filename)] or frames
        place = self.place(frames[-1].filename, frames[-1].lineno) if frames else target
        # A module that the binary embeds has no file to point at.
        place = target if place.startswith("<") else place
        if isinstance(error, ImportError):
            return f"{place}: {kind}: {error} (the interpreter is {sys.executable})"
        return f"{place}: {kind}: {error}"


class Toolset:
    """The tools and checks that loading `target` declares, those of its imports included."""

    def __init__(self, target: str) -> None:
        self._source = Source(target)
        self._tools: dict[str, Tool] = {}
        self._checks: dict[str, Check] = {}
        self._listing: list[Message] = []
        if not DECLARATIONS:
            raise LoadError(f"{target}:1: no function is marked with @read, @write or @check")
        places: dict[tuple[str, str], str] = {}
        for declared in DECLARATIONS:
            name, noun = declared.name, "check" if declared.kind == "check" else "tool"
            code = getattr(inspect.unwrap(declared.function), "__code__", None)
            place = self._source.place(code.co_filename, code.co_firstlineno) if code else target
            try:
                if (noun, name) in places:
                    raise SchemaError(f"the name is already used at {places[noun, name]}")
                places[noun, name] = place
                if noun == "check":
                    self._checks[name] = Check(declared.function)
                    continue
                tool = self._tools[name] = Tool(declared.function)
            except Exception as error:
                raise LoadError(f"{place}: {noun} `{name}`: {error}") from None
            self._listing.append(
                {
                    "name": name,
                    "description": tool.description,
                    "input_schema": tool.schema,
                    "writes": declared.kind == "write",
                    "route": declared.route,
                }
            )

    def ready(self) -> Message:
        return {
            "type": "ready",
            "protocol": PROTOCOL,
            "tools": self._listing,
            "checks": list(self._checks),
            **self._source.files(),
        }

    def serve(self, message: Message, context: Context) -> bytes:
        """Runs one tool or check, and returns the line that ends the call."""
        is_check = message["type"] == "check"
        try:
            if is_check:
                value = self._checks[message["name"]](context, message["answer"])
            else:
                value = self._tools[message["tool"]](context, message["arguments"])
            if inspect.isawaitable(value):
                value = wait_for(value)
        except Refuse as refusal:
            return encode_refusal(refusal)
        if is_check and not isinstance(value, bool):
            return encode_error(f"a check must return True or False, not {type(value).__name__}")
        return encode_return(value)


def import_target(target: str) -> ModuleType:
    # Nothing is written into the world's folder.
    sys.dont_write_bytecode = True
    if not target.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return importlib.import_module(target)
    path = Path(os.path.normpath(Path.cwd() / target))
    sys.path.insert(0, str(path.parent))
    # Under its own name, a file that its neighbours import is loaded only once.
    name = path.stem
    if name in sys.modules or name in sys.stdlib_module_names:
        name = f"asof_toolset_{name}"
    spec = spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def wait_for(awaitable: Awaitable[Any]) -> Any:
    """Each call has its own event loop, so that no task is left over for another run."""
    import asyncio  # Slow to import, and most toolsets do not need it.

    async def wait() -> Any:
        return await awaitable

    return asyncio.run(wait())


OWN_FOLDER = Path(wait_for.__code__.co_filename).parent


def is_internal(file: str) -> bool:
    """Whether frames in this file only lead to the user's code."""
    return (
        Path(file).parent == OWN_FOLDER
        or file.startswith("<frozen importlib")
        or file == importlib.__file__
        or Path(file).parent == Path(json.__file__).parent.with_name("asyncio")
    )


def format_fault(error: BaseException) -> str:
    report = TracebackException.from_exception(error)
    pending = [report]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if not is_internal(frame.filename)]
        pending += filter(None, [part.__cause__, part.__context__])
        pending += getattr(part, "exceptions", None) or []
    return "".join(report.format()).rstrip()


def main(target: str) -> NoReturn:
    """Serves a `.py` file, or a module by its dotted name, until stdin closes."""
    channel = Channel()
    try:
        toolset = Toolset(target)
        channel.send(encode(toolset.ready()))
    except (LoadError, ValueError) as error:
        text = str(error) if isinstance(error, LoadError) else f"{target}: {error}"
        channel.send(encode_error(" ".join(text.split())))
        leave(1)
    while True:
        message, call = channel.receive(), Call(channel)
        try:
            line = toolset.serve(message, Context(call.request, message))
        except BaseException as error:
            line = encode_error(format_fault(error))
        call.end(line)
