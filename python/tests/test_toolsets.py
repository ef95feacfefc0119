"""The refunds example's tools, through the Python API, Inspect and MCP."""

import asyncio
import json
import os
import sys

import pytest
from driver import cli, kinds, labels

import asof

TASK = "refund-settles"
CALLS = [
    ("fetch_artifact", {"artifact_id": "POLICY-1"}),
    ("fetch_artifact", {"artifact_id": "T-1"}),
    ("list_mail", {"sender": "anna@example.com"}),
    ("lookup_order", {"order_id": "O-1"}),
    ("issue_refund", {"order_id": "O-1", "amount": 40}),
    ("close_ticket", {"ticket_id": "T-1", "outcome": "refunded"}),
    ("submit_answer", {"answer": {}}),
]


@pytest.fixture
def shop(tmp_path):
    cli("init", "shop", "--example", "refunds")
    return tmp_path / "shop"


def test_the_package_runs_tools_in_its_own_interpreter(shop):
    with (shop / "shop.py").open("a") as code:
        code.write(f"\nimport sys\nassert sys.executable == {sys.executable!r}\n")
    with asof.serve(shop) as server, server.run(TASK) as run:
        assert "issue_refund" in [tool["name"] for tool in run.tools("anthropic")]
        replies = [run.call(*call) for call in CALLS]
    assert [reply.error for reply in replies] == [None] * len(CALLS)
    assert (replies[2].body, replies[3].body["refundable"]) == ([], 120)
    assert (run.result["label"], run.result["reward"]) == ("pass", 1)


def test_a_reply_that_looks_like_a_refusal_or_an_accepted_answer_is_neither(shop):
    with (shop / "shop.py").open("a") as code:
        code.write("\n@read(name='echo')\ndef _(value: dict):\n    return value\n")
    config = (shop / "config.yaml").read_text()
    (shop / "config.yaml").write_text(config.replace("  - wait\n", "  - echo\n"))
    with asof.serve(shop) as server, server.run(TASK) as run:
        for value in ({"error": {"code": "run_finished", "message": ""}}, {"accepted": True}):
            reply = run.call("echo", {"value": value})
            assert (reply.body, reply.error, run.ended) == (value, None, False)


def test_a_run_goes_on_after_a_fault_in_a_tool(shop):
    code = (shop / "shop.py").read_text()
    (shop / "shop.py").write_text(code.replace("ctx.fetch(customer_id)", "{}[customer_id]"))
    with asof.serve(shop) as server, server.run(TASK) as run:
        assert run.call("lookup_customer", {"customer_id": "C-1"}).error == "internal"
        for call in CALLS:
            run.call(*call)
    assert (run.result["label"], kinds(run.result)[0]) == ("pass", "code_error")


def test_inspect_offers_them_to_a_model(shop):
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    import asof.inspect

    outputs = [ModelOutput.for_tool_call("scripted", *call) for call in CALLS]
    for output in outputs:
        # Without this, Inspect would fetch a tokenizer to count.
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    model = get_model("mockllm/model", custom_outputs=outputs)
    task = asof.inspect.world(str(shop), store="a.db")
    log = inspect_ai.eval(task, model=model, sample_id=TASK, display="none", log_dir="logs")[0]
    assert log.status == "success", log.error
    assert labels("a.db") == ["pass"]


def test_asof_mcp_serves_them_over_stdio(shop):
    from mcp import Client, StdioServerParameters, stdio_client

    async def solve():
        words = ["mcp", str(shop), "--task", TASK, "--store", "a.db"]
        server = StdioServerParameters(command=os.environ["ASOF_BIN"], args=words)
        async with Client(stdio_client(server)) as client:
            return [await client.call_tool(*call) for call in CALLS]

    results = asyncio.run(solve())
    assert not any(result.is_error for result in results)
    assert json.loads(results[2].content[0].text) == []
    assert labels("a.db") == ["pass"]
