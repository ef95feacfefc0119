"""Schemas and conversion, and workers as subprocesses of a fake asof."""

from __future__ import annotations

import json
import os
import random
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from pathlib import Path
from textwrap import dedent
from typing import Annotated, Literal, TypedDict
from uuid import UUID

import pytest
from driver import ROOT
from pydantic import BaseModel, Field

import asof
from asof._binary import output
from asof.tools import Refuse, read
from asof.tools._docstring import parse_docstring
from asof.tools._functions import Tool
from asof.tools._json import Mismatch, read_json, to_json, write_json
from asof.tools._schema import shape_of
from asof.tools._shape import SchemaError


class Speed(Enum):
    SLOW = "slow"


@dataclass
class Line:
    sku: str
    count: int = 1
    tags: set[str] = field(default_factory=set)


class Window(TypedDict, total=False):
    day: date


class Address(BaseModel):
    title: str


class Customer(BaseModel):
    addresses: list[Address]


@dataclass
class Tree:
    children: list[Tree]


class Chain(BaseModel):
    rest: Chain | None


def order(lines: list[Line], note: str | None, speed: Annotated[Speed, "How fast."] = Speed.SLOW):
    """Order things.

    Args:
        note: For the courier.
    """
    return lines, note, speed


def test_a_signature_and_its_docstring_give_the_schema():
    tool = Tool(order)
    assert tool.description == "Order things."
    assert tool.schema["required"] == ["lines"]
    lines, note, speed = tool.schema["properties"].values()
    assert lines["items"]["required"] == ["sku"]
    assert lines["items"]["properties"]["count"] == {"type": "integer", "default": 1}
    assert note["anyOf"] == [{"type": "string"}, {"type": "null"}]
    assert note["description"] == "For the courier."
    assert speed == {
        "type": "string",
        "enum": ["slow"],
        "description": "How fast.",
        "default": "slow",
    }
    assert shape_of(dict).schema == {"type": "object", "additionalProperties": True}
    address = shape_of(Customer).schema["properties"]["addresses"]["items"]
    assert address["properties"] == {"title": {"type": "string"}}


def test_arguments_are_converted_or_refused_by_path():
    assert Tool(order)(None, {"lines": [{"sku": "a"}]}) == ([Line("a")], None, Speed.SLOW)
    with pytest.raises(Refuse, match=r"^lines\[0\].count: must be an integer$") as refusal:
        Tool(order)(None, {"lines": [{"sku": "a", "count": "2"}]})
    assert refusal.value.code == "invalid_arguments"
    assert read(order) is read(name="other")(order) is order


@pytest.mark.parametrize(
    ("hint", "good", "converted", "bad"),
    [
        (int, 2.0, 2, True),
        (float, 2, 2.0, "2"),
        (Decimal, 0.1, Decimal("0.1"), "NaN"),
        (Decimal, "500", Decimal(500), "5_00"),
        (Decimal, "-.5e1", Decimal(-5), "\uff15"),
        (float, 0.5, 0.5, float("inf")),
        (date, "2026-12-01", date(2026, 12, 1), "20261201"),
        (time, "09:30", time(9, 30), "0930"),
        (timedelta, "-P1DT0.5S", -timedelta(1, 0.5), "PT"),
        (UUID, str(UUID(int=17)), UUID(int=17), UUID(int=17).hex),
        (int, 1e30, 10**30, 1.5),
        (float | int, 2**63 + 1, 2**63 + 1, "1"),
        (Literal[1, 2], 1, 1, True),
        (Speed | None, "slow", Speed.SLOW, "fast"),
        (tuple[int, str], [1, "a"], (1, "a"), [1]),
        (tuple[int, ...], [1, 2], (1, 2), [1.5]),
        (set, [1], {1}, [[1]]),
        (dict[str, Speed], {"a": "slow"}, {"a": Speed.SLOW}, {"a": []}),
        (Window, {"day": "2025-01-31"}, {"day": date(2025, 1, 31)}, {"week": 1}),
        (Line, {"sku": "a", "tags": ["b"]}, Line("a", 1, {"b"}), {}),
        (Customer, {"addresses": []}, Customer(addresses=[]), {"addresses": [{}]}),
        (Annotated[int, Field(gt=0)], 1, 1, 0),
        (
            datetime,
            "2025-01-31T00:00:00Z",
            datetime(2025, 1, 31, tzinfo=timezone.utc),
            "2025-01-31",
        ),
    ],
)
def test_each_type_takes_its_values_and_no_others(hint, good, converted, bad):
    convert = shape_of(hint).convert
    assert (convert(good), type(convert(good))) == (converted, type(converted))
    with pytest.raises(Mismatch):
        convert(bad)


@pytest.mark.parametrize("hint", [Tree, Chain, bytes, dict[int, str], set[Line]])
def test_some_types_have_no_schema(hint):
    with pytest.raises(SchemaError):
        shape_of(hint)


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    a (int): One\n        more.\n    b: Two: 2.",
        ":param int a: One\n    more.\n:param b: Two: 2.\n:type b: str",
        "Parameters\n----------\na : int\n    One\n    more.\nb\n    Two: 2.",
    ],
)
def test_docstring_styles(section):
    parsed = parse_docstring(f"Summary.\n\nBody.\n\n{section}\n\nThe end.")
    assert parsed == ("Summary.\n\nBody.\n\nThe end.", {"a": "One more.", "b": "Two: 2."})


def test_return_values_become_json():
    value = (Speed.SLOW, Decimal("1.10"), date(2025, 1, 31), Address(title="a"), Tree([]))
    assert to_json(value) == ["slow", "1.10", "2025-01-31", {"title": "a"}, {"children": []}]


def test_sets_have_one_order_and_other_standard_types_their_usual_text():
    value = [{10, 9}, frozenset("ba"), UUID(int=1), time(9), timedelta(1, 5400), {"b": 1}.keys()]
    uuid = "00000000-0000-0000-0000-000000000001"
    assert to_json(value) == [[9, 10], ["a", "b"], uuid, "09:00:00", "P1DT1H30M", ["b"]]


class Payment(BaseModel):
    amount: Decimal = Decimal(1)
    note: str | None = "none given"


@pytest.mark.parametrize(
    ("hint", "sent", "received"),
    [
        (list[Line], [{"sku": "a", "count": None}, None], [Line("a")]),
        (dict[str, Window], {"a": {"day": None}, "b": None}, {"a": {}}),
        (list[Payment | int], [{"amount": None, "note": None}], [Payment(note=None)]),
        (list[int | None], [None], [None]),
        (dict, {"a": None}, {"a": None}),
    ],
)
def test_only_a_null_that_the_type_forbids_is_left_out(hint, sent, received):
    assert shape_of(hint).convert(sent) == received


@pytest.mark.parametrize("digits", ["1.234567890123456789", "9007199254740993", "1e-400"])
def test_a_number_keeps_its_digits_on_the_way_in_and_out(digits):
    sent = read_json(f'{{"amount":{digits}}}'.encode())
    assert shape_of(dict[str, Decimal]).convert(sent) == {"amount": Decimal(digits)}
    assert shape_of(Payment).convert(sent).amount == Decimal(digits)
    for hint in (dict, dict[str, float]):
        assert write_json([shape_of(hint).convert(sent)]) == f'[{{"amount":{digits}}}]'


class FakeAsof:
    def __init__(self, child):
        self.child = child
        self.first = self.receive()

    def receive(self):
        return json.loads(self.child.stdout.readline())

    def send(self, kind, **members):
        self.child.stdin.write(json.dumps({"type": kind, **members}).encode() + b"\n")
        self.child.stdin.flush()
        return self.receive()

    def start(self, kind, **members):
        now = "2025-01-31T09:00:00.123456789Z"
        return self.send(kind, actor="ana", now=now, operation_id=None, seed=7, **members)

    def call(self, tool, **arguments):
        return self.start("call", tool=tool, arguments=arguments)


@contextmanager
def started(*command):
    pipe = subprocess.PIPE
    with (
        Path("log").open("w") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log) as child,
    ):
        yield FakeAsof(child)


def worker(source, target="shop.py"):
    """Imports `asof.tools` as the binary does: without the rest of the package."""
    imports = "from asof.tools import Context, Refuse, check, read, write\n"
    Path("shop.py").write_text(imports + dedent(source))
    start = (
        "import sys, types; sys.modules['asof'] = package = types.ModuleType('asof');"
        f"package.__path__ = {list(asof.__path__)!r};"
        f"from asof.tools._worker import main; main({target!r})"
    )
    return started(sys.executable, "-I", "-S", "-c", start)


@pytest.mark.parametrize("target", ["shop.py", "shop"])
def test_a_worker_serves_tools_and_checks_whatever_they_print(target):
    Path("helper.py").write_text("print('loading')")
    source = """
        import os, helper
        assert __name__ != "__main__"
        @write(name="close")
        async def close_order(ctx: Context, id: str):
            os.system("cat; echo child")
            ctx.system.update(id, {"at": ctx.now})
            return [ctx.actor, ctx.random.random()]
        @check
        def done(ctx, answer):
            return answer["done"]
    """
    with worker(source, target) as fake:
        assert [(t["name"], t["writes"]) for t in fake.first["tools"]] == [("close", True)]
        assert fake.first["checks"] == ["done"]
        assert fake.first["files"] == [str(Path.cwd() / name) for name in ("helper.py", "shop.py")]
        fields = {"at": "2025-01-31T09:00:00.123456+00:00"}
        request = {"type": "update", "id": "A", "fields": fields, "system": True}
        assert fake.call("close", id="A") == request
        assert fake.send("result", value=None)["value"] == ["ana", random.Random(7).random()]
        assert fake.call("close", id="A") == request
        refusal = {"code": "not_found", "message": "no A"}
        assert fake.send("refusal", **refusal) == {"type": "refusal", **refusal}
        assert fake.start("check", name="done", answer={"done": False})["value"] is False
        assert fake.start("check", name="done", answer={"done": 1})["type"] == "error"
    assert fake.child.returncode == 0
    assert Path("log").read_text().split() == ["loading", "child", "child"]


@pytest.mark.parametrize("prefix", ["", "async "])
@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("1 / 0", 'shop.py", line 3, in fail'),
        ("raise SystemExit(2)", "SystemExit: 2"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("raise Refuse('no', 'odd')", "'odd' is not one of"),
        ("return {'a': [float('nan')]}", "value.a[0]: nan is not JSON"),
        ("return b'1'", "type bytes is not JSON"),
        ("return chr(0xD800)", "lone surrogate"),
        ("a = []; a.append(a); return a", "contains itself"),
        ("return 'a' * 2**24", "over 16 MiB"),
    ],
)
def test_a_fault_is_reported_with_its_cause(prefix, statement, cause):
    with worker(f"@read\n{prefix}def fail(): {statement}") as fake:
        reply = fake.call("fail")
    assert reply["type"] == "error"
    assert cause in reply["message"]
    assert "_worker" not in reply["message"]
    assert "_functions" not in reply["message"]


@pytest.mark.parametrize(
    ("source", "start"),
    [
        ("import absent", "shop.py:2: ModuleNotFoundError: No module named 'absent'"),
        ("def (", "shop.py:2: SyntaxError"),
        ("raise SystemExit('a\\nb')", "shop.py:2: SystemExit: a b"),
        ("@read\ndef f(a): ...", "shop.py:2: tool `f`: `a` has no type annotation"),
        ("@read\ndef f(a: bytes): ...", "shop.py:2: tool `f`: `a`: bytes has no JSON schema"),
        ("@read\ndef f(a: 'B'): ...", "shop.py:2: tool `f`: cannot resolve an annotation"),
        ("@read\ndef f(**a): ...", "shop.py:2: tool `f`: `**a` has no JSON schema"),
        ("@read\ndef f(): ...\n" * 2, "shop.py:4: tool `f`: the name is already used at shop.py:2"),
        ("", "shop.py:1: no function is marked"),
    ],
)
def test_a_toolset_that_cannot_load_names_the_place_and_the_cause(source, start):
    with worker(source) as fake:
        assert fake.first["type"] == "error"
        assert fake.first["message"].startswith(start)


def test_a_worker_lists_each_tools_route():
    source = """
        @read(route="GET /orders/{id}")
        def order(id: str): ...
        @write(name="refund", route="POST /refunds")
        def _(): ...
        @read
        def plain(): ...
    """
    with worker(source) as fake:
        routes = {tool["name"]: tool["route"] for tool in fake.first["tools"]}
    assert routes == {"order": "GET /orders/{id}", "refund": "POST /refunds", "plain": None}


@pytest.mark.parametrize(
    ("decorator", "cause"),
    [("check(route='GET /a')", "takes no route"), ("read(route=['GET', '/a'])", "a route is text")],
)
def test_a_route_is_text_and_only_for_tools(decorator, cause):
    with worker(f"@{decorator}\ndef f(): ...") as fake:
        assert fake.first["message"].startswith("shop.py:2")
        assert cause in fake.first["message"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_javascript_example_cancels_only_open_orders():
    with started("node", ROOT / "examples" / "toolset.js") as fake:
        assert [tool["writes"] for tool in fake.first["tools"]] == [False, True]
        assert fake.call("lookup_order", order_id="A") == {"type": "fetch", "id": "A"}
        assert fake.send("result", value={"id": "A"})["value"] == {"id": "A"}
        fake.call("cancel_order", order_id="A")
        assert fake.send("result", value={"status": "shipped"})["code"] == "conflict"
        fake.call("cancel_order", order_id="A")
        assert fake.send("result", value={"status": "open"})["fields"] == {"status": "cancelled"}
        assert fake.send("result", value=None)["type"] == "return"


def test_the_package_passes_its_interpreter_unless_one_is_set(monkeypatch):
    monkeypatch.setenv("ASOF_BIN", shutil.which("printenv"))
    monkeypatch.delenv("ASOF_PYTHON", raising=False)
    assert os.fsdecode(output("ASOF_PYTHON")) == sys.executable + "\n"
    monkeypatch.setenv("ASOF_PYTHON", "other")
    assert output("ASOF_PYTHON") == b"other\n"
