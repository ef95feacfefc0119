"""BFCL's classes, called directly: its own executor uses `eval`, and keeps them in globals."""

import inspect
import json
from collections.abc import Mapping
from copy import deepcopy
from importlib import import_module
from typing import Any

from asof.environments import Call

BACKENDS: Any = import_module("bfcl_eval.constants.executable_backend_config")


def class_named(name: str) -> Any:
    return getattr(import_module(BACKENDS.CLASS_FILE_PATH_MAPPING[name]), name)


class Services:
    """An instance of each class that a task involves, as the task starts."""

    def __init__(self, entry: Mapping[str, Any]) -> None:
        instances = {name: class_named(name)() for name in entry["involved_classes"]}
        for name, instance in instances.items():
            if name not in BACKENDS.STATELESS_CLASSES:
                scenario = deepcopy(entry["initial_config"].get(name, {}))
                instance._load_scenario(scenario, long_context="long_context" in entry["id"])
        # A long context holds credit cards that are constants of a module.
        self.instances: dict[str, Any] = deepcopy(instances)

    def call(self, call: Call) -> str:
        """The reply, spelled as BFCL spells it, since its checker compares these texts."""
        [method] = [
            getattr(one, call.tool) for one in self.instances.values() if hasattr(one, call.tool)
        ]
        # A tweet keeps the list that is its method's default, and `mention` adds to it.
        defaults = {
            name: parameter.default
            for name, parameter in inspect.signature(method).parameters.items()
            if isinstance(parameter.default, list)
        }
        try:
            reply = method(**deepcopy({**defaults, **call.arguments}))
            return _dumped(reply) if isinstance(reply, dict) else str(reply)
        except Exception as error:
            return f"Error during execution: {error}"

    def compared_state(self) -> dict[str, dict[str, Any]]:
        """What BFCL's checker looks at."""
        return {
            name: {key: value for key, value in vars(instance).items() if not key.startswith("_")}
            for name, instance in self.instances.items()
        }


def _dumped(reply: dict[str, Any]) -> str:
    try:
        return json.dumps(reply)
    except (TypeError, ValueError):
        return str(reply)
