"""Loads an environment, and serves its states over the protocol of docs/reference/protocol.md."""

import inspect
from dataclasses import replace
from datetime import timezone
from typing import Any, NoReturn

from ..environments import Call, Environment, Grade, State, Step, Task
from ._context import Refuse, parse_time
from ._pydantic import without_refs
from ._worker import (
    PROTOCOL,
    Channel,
    LoadError,
    Message,
    Source,
    encode,
    encode_error,
    encode_refusal,
    encode_return,
    format_fault,
)

NO_ARGUMENTS = {"type": "object", "properties": {}}


class Server:
    """One environment, and the states that this worker holds for runs."""

    _environment: Environment

    def __init__(self, target: str) -> None:
        self._target = target
        self._states: dict[int, State] = {}

    def serve(self, message: Message) -> Any:
        match message["type"]:
            case "load":
                return self._load(message["options"])
            case "list":
                return self._list()
            case "open":
                self._states[message["state"]] = self._environment.open(message["task"])
            case "copy":
                self._states[message["to"]] = self._states[message["state"]].copy()
            case "call":
                call = Call(message["tool"], message["arguments"])
                return self._states[message["state"]].call(call, parse_time(message["now"]))
            case "user":
                state = self._states[message["state"]]
                return state.reply_as_user(message["text"], parse_time(message["now"]))
            case "grade":
                steps = [Step(**step) for step in message["steps"]]
                grade = self._states[message["state"]].grade(steps, message["answer"])
                if not isinstance(grade, Grade):
                    raise TypeError(f"grade must return a Grade, not {type(grade).__name__}")
                return grade
            case "close":
                for closed in message["states"]:
                    self._states.pop(closed, None)
        return None

    def _load(self, options: Message) -> Message:
        self._source = Source(self._target)
        kind = self._defined_class()
        try:
            inspect.signature(kind).bind(**options)
        except TypeError as error:
            known = ", ".join(inspect.signature(kind).parameters) or "none"
            raise LoadError(f"`options`: {error} (it takes: {known})") from None
        try:
            self._environment = kind(**options)
            tools = [
                replace(tool, input_schema=without_refs({**NO_ARGUMENTS, **tool.input_schema}))
                for tool in self._environment.tools()
            ]
        except Exception as error:
            raise self._load_error(error) from None
        return {"tools": tools, **self._source.files()}

    def _defined_class(self) -> type[Environment]:
        """A class that the module only imports, as a base for its own, does not count."""
        module = self._source.module
        found = {
            kind
            for kind in vars(module).values()
            if isinstance(kind, type)
            and issubclass(kind, Environment)
            and kind.__module__ == module.__name__
        }
        found -= {base for kind in found for base in kind.__mro__[1:]}
        if len(found) != 1:
            count = len(found) or "no"
            raise LoadError(f"{self._target} defines {count} subclasses of Environment, not one")
        return found.pop()

    def _list(self) -> Message:
        environment = self._environment
        try:
            tasks = [with_time_zone(task) for task in environment.tasks()]
        except Exception as error:
            raise self._load_error(error) from None
        return {
            "version": environment.version,
            "instructions": environment.instructions,
            "tasks": tasks,
        }

    def _load_error(self, error: Exception) -> LoadError:
        if type(error) is ValueError and not self._target.endswith(".py"):
            return LoadError(str(error))
        return LoadError(self._source.describe(error, self._target))


def with_time_zone(task: Task) -> Task:
    if task.as_of is None or task.as_of.tzinfo:
        return task
    return replace(task, as_of=task.as_of.replace(tzinfo=timezone.utc))


def main(target: str) -> NoReturn:
    """Serves a `.py` file, or a module by its dotted name, until stdin closes."""
    channel, server = Channel(), Server(target)
    channel.send(encode({"type": "ready", "protocol": PROTOCOL}))
    while True:
        message = channel.receive()
        try:
            line = encode_return(server.serve(message))
        except Refuse as refusal:
            line = encode_refusal(refusal)
        except LoadError as error:
            line = encode_error(" ".join(str(error).split()))
        except BaseException as error:
            line = encode_error(format_fault(error))
        channel.send(line)
