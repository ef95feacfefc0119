"""BFCL's multi-turn sets, with its own classes and its checks of state and replies.

environment: {python: asof.benchmarks.bfcl, options: {category: multi_turn_base}}
"""

import ast
import inspect
import json
from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from datetime import datetime
from hashlib import sha256
from importlib import import_module, metadata, resources
from typing import Any

from asof.environments import Call, Environment, Grade, State, Step, Task, Tool, Turn

from ._call_order import CallOrder

try:
    # None of these needs the dependencies that the package declares, other than mpmath.
    import_module("mpmath")
    CHECKER: Any = import_module("bfcl_eval.eval_checker.multi_turn_eval.multi_turn_checker")
    PROMPTS: Any = import_module("bfcl_eval.constants.default_prompts")
    from ._bfcl_services import BACKENDS, Services, class_named
except ModuleNotFoundError as error:
    hint = "run `pip install --no-deps bfcl-eval==2026.3.23 mpmath==1.3.0`"
    raise ImportError(f"{error}: {hint}") from None

CATEGORIES = [f"multi_turn_{part}" for part in ("base", "miss_func", "miss_param", "long_context")]
# BFCL marks no function as a write. `cd` and the logins are among them: later writes need them.
WRITES = {
    "GorillaFileSystem": "cd cp echo mkdir mv rm rmdir touch",
    "MathAPI": "",
    "MessageAPI": "add_contact delete_message message_login send_message",
    "TicketAPI": "close_ticket create_ticket edit_ticket logout resolve_ticket ticket_login",
    "TradingBot": "add_to_watchlist cancel_order fund_account place_order "
    "remove_stock_from_watchlist trading_login trading_logout withdraw_funds",
    "TravelAPI": "authenticate_travel book_flight cancel_booking contact_customer_support "
    "purchase_insurance register_credit_card set_budget_limit",
    "TwitterAPI": "authenticate_twitter comment follow_user mention post_tweet retweet "
    "unfollow_user",
    "VehicleControlAPI": "activateParkingBrake adjustClimateControl fillFuelTank lockDoors "
    "pressBrakePedal releaseBrakePedal setCruiseControl setHeadlights set_navigation startEngine",
}
JSON_TYPES = {"dict": "object", "float": "number"}
MESSAGE_USER = "message_user"


class Bfcl(Environment):
    """One set of 200 tasks."""

    def __init__(self, category: str) -> None:
        name = str(category).strip().lower()
        if name not in CATEGORIES:
            raise ValueError(f"BFCL has no `category` {category!r}: choose {', '.join(CATEGORIES)}")
        self.version = f"bfcl-eval {metadata.version('bfcl-eval')} {name}"
        self._tools: dict[str, Tool] = {}
        self._classes: dict[str, str] = {}
        for kind, writes in WRITES.items():
            file = BACKENDS.MULTI_TURN_FUNC_DOC_FILE_MAPPING[kind]
            for function in _read(f"multi_turn_func_doc/{file}"):
                tool, schema = function["name"], _json_schema(function["parameters"])
                is_write = tool in writes.split()
                self._tools[tool] = Tool(tool, function["description"], schema, writes=is_write)
                self._classes[tool] = kind
        self._entries = {entry["id"]: entry for entry in _read(f"BFCL_v4_{name}.json")}
        self._references = {
            line["id"]: [[self._parsed(text) for text in turn] for turn in line["ground_truth"]]
            for line in _read(f"possible_answer/BFCL_v4_{name}.json")
        }

    def _parsed(self, text: str) -> Call:
        """A reference call, such as `sort('report.pdf')`, with each argument under its name."""
        call: Any = ast.parse(text, mode="eval").body
        tool = call.func.id
        _, *names = inspect.signature(getattr(class_named(self._classes[tool]), tool)).parameters
        given = dict(zip(names, call.args, strict=False))
        given |= {keyword.arg: keyword.value for keyword in call.keywords}
        return Call(tool, {name: ast.literal_eval(value) for name, value in given.items()})

    def tools(self) -> list[Tool]:
        return list(self._tools.values())

    def tasks(self) -> list[Task]:
        return [self._listed(entry) for entry in self._entries.values()]

    def _listed(self, entry: Mapping[str, Any]) -> Task:
        solution = [Call(MESSAGE_USER)]
        for calls in self._references[entry["id"]]:
            solution += [*calls, Call(MESSAGE_USER, {"text": "That is all I can do for now."})]
        held_out = entry.get("missed_function", {})
        turns = [
            self._handing_over(held_out[str(place)])
            if str(place) in held_out
            else Turn("\n\n".join(message["content"] for message in messages))
            for place, messages in enumerate(entry["question"])
        ]
        tools = [tool for tool, kind in self._classes.items() if kind in entry["involved_classes"]]
        return Task(entry["id"], "Do what the user asks.", solution, tools=tools, turns=turns)

    def _handing_over(self, names: Sequence[str]) -> Turn:
        """Its text describes the new tools too, since some clients list tools only once."""
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
            for tool in (self._tools[name] for name in names)
        ]
        template = PROMPTS.DEFAULT_USER_PROMPT_FOR_ADDITIONAL_FUNCTION_PROMPTING
        return Turn(template.format(functions=json.dumps(functions)), new_tools=names)

    def open(self, task_id: str) -> State:
        return _TaskState(self._entries[task_id], self._references[task_id])


class _TaskState(State):
    def __init__(self, entry: Mapping[str, Any], reference: Sequence[Sequence[Call]]) -> None:
        self._entry, self._reference = entry, reference
        self._services, self._order = Services(entry), CallOrder()
        # For each call that was carried out, its place among those that the agent made.
        self._numbers: list[int] = []

    def call(self, call: Call, now: datetime) -> str:
        # An error is a reply and no refusal, since some functions change the state and then fail.
        reply = self._services.call(call)
        self._numbers.append(self._order.recall(call, now) or self._order.add(call, now))
        return reply

    def copy(self) -> State:
        other = copy(self)
        other._services, other._order = deepcopy(self._services), CallOrder(self._order)
        other._numbers = []
        return other

    def grade(self, steps: Sequence[Step], answer: str) -> Grade:
        calls = [step for step in steps if step.tool != MESSAGE_USER]
        numbered = dict(zip(self._numbers, calls, strict=True))
        failure = self._first_failure([numbered[number] for number in sorted(numbered)])
        digest = sha256(repr(self._services.compared_state()).encode()).hexdigest()
        return Grade(failure is None, failure or "", state_digest=digest)

    def _first_failure(self, steps: Sequence[Step]) -> str | None:
        """As BFCL's checker does, this plays the calls again beside the reference, turn by turn.

        So a write counts in the turn in which it was made, however late it committed.
        """
        ours, theirs = Services(self._entry), Services(self._entry)
        replies: list[str] = []
        for turn, due in enumerate(self._reference, 1):
            made = [step for step in steps if max(step.turn, 1) == turn]
            replies += map(ours.call, made)
            # BFCL has a check that no call is made in such a turn, but does not apply it.
            if not due:
                continue
            due_replies = [theirs.call(call) for call in due]
            if not made:
                return f"no call was made in turn {turn}"
            if not CHECKER.state_checker(ours.instances, theirs.instances)["valid"]:
                return f"after turn {turn}, the state is not as the reference leaves it"
            if not CHECKER.response_checker(replies, due_replies, turn)["valid"]:
                return f"by the end of turn {turn}, a reply that the reference gets is missing"
        return None


def _read(path: str) -> list[Any]:
    """BFCL's own loader makes folders beside the installed package."""
    text = (resources.files("bfcl_eval") / "data" / path).read_bytes()
    return [json.loads(line) for line in text.splitlines()]


def _json_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """BFCL gives two types their Python names."""
    result = {**schema, "type": JSON_TYPES.get(schema["type"], schema["type"])}
    if "items" in schema:
        result["items"] = _json_schema(schema["items"])
    if "properties" in schema:
        result["properties"] = {
            name: _json_schema(part) for name, part in schema["properties"].items()
        }
    return result
