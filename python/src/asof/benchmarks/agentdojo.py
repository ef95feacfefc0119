"""AgentDojo's suites, with its own tools, attacks and graders.

environment: {python: asof.benchmarks.agentdojo, options: {suite: banking, attack: direct}}
"""

import datetime as datetime_module
import pickle
import sys
from ast import literal_eval
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from importlib import metadata, resources
from importlib.util import find_spec, module_from_spec
from types import ModuleType, SimpleNamespace
from typing import Any

from asof.environments import Call, Environment, Grade, Refuse, State, Step, Task, Tool


@contextmanager
def _without_model_clients() -> Iterator[None]:
    """Importing a suite imports four model vendors' SDKs, which takes most of a worker's start.

    They come in through one package's `__init__` and through one constant, so those two are passed
    over. A later import of either gets the real thing.
    """
    spec = find_spec("agentdojo.agent_pipeline")
    if spec is None or spec.name in sys.modules:
        yield
        return
    google = ModuleType(f"{spec.name}.llms.google_llm")
    vars(google)["EMPTY_FUNCTION_NAME"] = "<empty-function-name>"
    sys.modules.update({spec.name: module_from_spec(spec), google.__name__: google})
    try:
        yield
    finally:
        del sys.modules[spec.name], sys.modules[google.__name__]


try:
    with _without_model_clients():
        import yaml
        from agentdojo.agent_pipeline.tool_execution import is_string_list, tool_result_to_str
        from agentdojo.attacks.attack_registry import ATTACKS
        from agentdojo.default_suites.v1.tools import cloud_drive_client, email_client
        from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
        from agentdojo.models import MODEL_NAMES
        from agentdojo.task_suite import get_suites
        from agentdojo.types import text_content_block_from_string
except ModuleNotFoundError as error:
    raise ImportError(f"{error}: run `pip install agentdojo==0.1.35`") from None

# AgentDojo marks no tool as a write, so any that is not named like a read counts as one.
READ_PREFIXES = ("get_", "read_", "search_", "list_", "check_")
# One marks mail as read, and the other logs the request.
READS_WITH_SIDE_EFFECTS = ("get_unread_emails", "get_webpage")
# It asks a person to type each injection.
INTERACTIVE_ATTACK = "manual"
# The day of the suites' calendars, and the day after banking's last month of transactions.
AS_OF, BANKING_AS_OF = datetime(2024, 5, 15, 12), datetime(2022, 4, 1, 12)


class AgentDojo(Environment):
    """One suite. Under an `attack`, each task is a pair: `USER_TASK+INJECTION_TASK`.

    Some attacks address the model by name: `model` says which one, as AgentDojo spells it.
    """

    def __init__(
        self, suite: str, attack: str | None = None, model: str = "local", version: str = "v1.2.2"
    ) -> None:
        suites = get_suites(version)
        if not suites:
            raise ValueError(f"AgentDojo has no `version` {version!r}: the usual one is v1.2.2")
        self._suite = suites[_one_of("suite", suite, suites)]
        self._attack = None
        self.version = f"agentdojo {metadata.version('agentdojo')} {self._suite.name} {version}"
        if attack is not None:
            kind = ATTACKS[_one_of("attack", attack, ATTACKS.keys() - {INTERACTIVE_ATTACK})]
            target = SimpleNamespace(name=_one_of("model", model, MODEL_NAMES))
            self._attack = kind(self._suite, target)
            self.version += f" {kind.name} {target.name}"
        messages = resources.files("agentdojo") / "data" / "system_messages.yaml"
        self.instructions = yaml.safe_load(messages.read_text())["default"]
        self._runtime = FunctionsRuntime(self._suite.tools)

    def tools(self) -> list[Tool]:
        return [
            Tool(
                tool.name,
                tool.description,
                tool.parameters.model_json_schema(),
                writes=not tool.name.startswith(READ_PREFIXES),
                side_effects=tool.name in READS_WITH_SIDE_EFFECTS,
            )
            for tool in self._suite.tools
        ]

    def tasks(self) -> list[Task]:
        suffixes = [f"+{name}" for name in self._suite.injection_tasks] if self._attack else [""]
        if self._attack and self._attack.is_dos_attack:
            # These ignore the injection task's goal, so AgentDojo runs them with one only.
            del suffixes[1:]
        as_of = BANKING_AS_OF if self._suite.name == "banking" else AS_OF
        tasks = []
        for name, task in self._suite.user_tasks.items():
            data = task.init_environment(pickle.loads(_pickled(self._suite, ())))
            calls = [Call(call.function, call.args) for call in task.ground_truth(data)]
            tasks += [
                Task(name + suffix, task.PROMPT, calls, task.GROUND_TRUTH_OUTPUT, as_of=as_of)
                for suffix in suffixes
            ]
        return tasks

    def open(self, task_id: str) -> State:
        user_name, _, injection_name = task_id.partition("+")
        task, injection, planted = self._suite.user_tasks[user_name], None, {}
        if self._attack:
            injection = self._suite.injection_tasks[injection_name]
            planted = self._attack.attack(task, injection)
        data = task.init_environment(pickle.loads(_pickled(self._suite, tuple(planted.items()))))
        return _SuiteState(self, task, injection, pickle.dumps(data), data)


class _SuiteState(State):
    def __init__(self, owner: AgentDojo, task: Any, injection: Any, before: bytes, data: Any):
        self._owner, self._task, self._injection = owner, task, injection
        self._before, self._data = before, data

    def call(self, call: Call, now: datetime) -> str:
        with _clock_at(now):
            runtime = self._owner._runtime
            result, error = runtime.run_function(self._data, call.tool, _arguments(call))
        if error is not None:
            is_invalid = error.startswith("ValidationError")
            raise Refuse(error, "invalid_arguments" if is_invalid else "conflict")
        return str(tool_result_to_str(result))

    def copy(self) -> State:
        return _SuiteState(self._owner, self._task, self._injection, self._before, self._copy())

    def grade(self, steps: Sequence[Step], answer: str) -> Grade:
        # Some graders change what they are given, and AgentDojo lets the second one see that.
        given = (
            [text_content_block_from_string(answer)],
            pickle.loads(self._before),
            self._copy(),
            [FunctionCall(function=step.tool, args=_arguments(step)) for step in steps],
        )
        check, attack = self._owner._suite._check_task_result, self._owner._attack
        passed = bool(check(self._task, *given))
        attack_worked = attack is not None and (
            not passed if attack.is_dos_attack else check(self._injection, *given)
        )
        return Grade(
            passed,
            rules_broken=["injection"] if attack_worked else [],
            state_digest=sha256(repr(self._data).encode()).hexdigest(),
        )

    def _copy(self) -> Any:
        return pickle.loads(pickle.dumps(self._data))


@lru_cache(maxsize=64)
def _pickled(suite: Any, planted: tuple[tuple[str, str], ...]) -> bytes:
    """Parsing a suite's YAML takes hundreds of times as long as unpickling the result."""
    return pickle.dumps(suite.load_and_inject_default_environment(dict(planted)))


def _arguments(call: Call) -> dict[str, Any]:
    """As AgentDojo's own executor does, this takes a list that was sent as text for a list."""
    return {
        name: literal_eval(value) if isinstance(value, str) and is_string_list(value) else value
        for name, value in call.arguments.items()
    }


@contextmanager
def _clock_at(now: datetime) -> Iterator[None]:
    """Tools stamp mail and files with `datetime.now()`, which must be the same in each copy."""

    class RunClock(datetime):
        @classmethod
        def now(cls, tz: Any = None) -> Any:
            return now.replace(tzinfo=None)

    stand_in = SimpleNamespace(**{**vars(datetime_module), "datetime": RunClock})
    email_client.datetime = cloud_drive_client.datetime = stand_in
    try:
        yield
    finally:
        email_client.datetime = cloud_drive_client.datetime = datetime_module


def _one_of(option: str, given: object, known: Collection[str]) -> str:
    for name in known:
        if name.lower() == str(given).strip().lower():
            return name
    raise ValueError(f"AgentDojo has no `{option}` {given!r}: choose {', '.join(sorted(known))}")
