"""Everything in examples/, as a user would start it."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from driver import ANSWER, READ, ROOT, SNOOP, TASK, cli, labels, score

EXAMPLES = ROOT / "examples"


def example(name, *words, **variables):
    command = [sys.executable, EXAMPLES / name, *words]
    return subprocess.check_output(command, env={**os.environ, **variables}, text=True, timeout=300)


def test_the_script_earns_one_answer_and_guesses_one(world):
    honest, lucky = example("script.py", world).splitlines()
    assert honest == "pass"
    assert lucky == "fail missing_evidence state_invalid"


def test_the_minimal_agent_answers_despite_proxy_variables(world):
    agent = [sys.executable, EXAMPLES / "minimal_agent.py"]
    report = json.loads(cli("run", world, "--task", TASK, "--json", "--", *agent))
    assert report["runs"][0]["ending"] == {"type": "submitted"}


def test_the_rl_loop_learns_to_read(world):
    values = dict(line.split() for line in example("rl_loop.py", world).splitlines())
    assert next(iter(values)) == "read"
    assert float(values["read"]) > 0.9
    assert float(values["guess"]) == float(values["snoop"]) == 0


def test_the_group_rollouts_share_a_prefix_and_are_ranked():
    cli("init", "shop", "--example", "refunds")
    assert example("group_rollouts.py", "shop").splitlines() == [
        "complete reward 1.00 advantage +0.58",
        "unclosed reward 0.67 advantage +0.25",
        "overpaid reward 0.00 advantage -0.42",
        "idle reward 0.00 advantage -0.42",
    ]
    assert score("asof-runs/serve.db")["summary"]["forks"] == 4


def test_the_ci_gate_lets_only_the_careful_agent_through(whole_world):
    def gate(agent, **variables):
        command = [EXAMPLES / "ci_gate.sh", whole_world, "asof", "agent", agent]
        return subprocess.run(command, env={**os.environ, **variables}).returncode

    cli("run", whole_world, "--agent", "careful", "--track", "silence", "--store", "old.db")
    assert gate("careful", BASELINE="old.db") == 0
    assert gate("blind") == 1


def test_the_mcp_config_serves_a_graded_run():
    from mcp import Client, StdioServerParameters, stdio_client

    async def solve(config):
        async with Client(stdio_client(StdioServerParameters(**config))) as client:
            for call in (READ, ANSWER):
                await client.call_tool(*call)

    cli("init", "my-world")
    asyncio.run(solve(json.loads((EXAMPLES / "mcp.json").read_text())["mcpServers"]["asof"]))
    assert labels("asof-runs/cli-agent.db") == ["pass"]


class Model(BaseHTTPRequestHandler):
    """Chat Completions that solve one task, and snoop in any other."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.path, request))
        messages = request["messages"]
        calls = [READ, ANSWER] if "tomorrow's order" in messages[0]["content"] else [SNOOP]
        turn = sum(message["role"] == "assistant" for message in messages)
        message = {"role": "assistant", "content": "Done."}
        if turn < len(calls):
            function = {"name": calls[turn][0], "arguments": json.dumps(calls[turn][1])}
            message["tool_calls"] = [{"id": f"c{turn}", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        reply = {"id": "r", "object": "chat.completion", "created": 0, "choices": [choice]}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**reply, "model": request["model"]}).encode())


@pytest.fixture
def model():
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_agents_sdk_gets_the_scores_of_asof_score(world, model):
    printed = example(
        "openai_agents.py",
        *(world, "scripted", TASK, "trace-the-outage"),
        OPENAI_API_KEY="unused",
        OPENAI_BASE_URL=f"http://localhost:{model.server_port}/v1",
        # The model is exempt from the proxy by this name. The gateway, at 127.0.0.1, is not.
        no_proxy="localhost",
    )
    runs = score(Path("asof-runs/openai-agents.db"))["runs"]
    assert sorted(printed.splitlines()) == sorted(
        f"{run['task_id']} {run['label']} {run['reward']}" for run in runs
    )
    found = {run["task_id"]: (run["label"], run["violations"]["subsystem"]) for run in runs}
    assert found == {TASK: ("pass", 0), "trace-the-outage": ("fail", 1)}
    assert {path for path, _ in model.requests} == {"/v1/chat/completions"}
    assert "17:15" in json.dumps(model.requests[1][1]["messages"][-1])


@pytest.mark.parametrize(
    ("page", "init", "last_lines"),
    [
        ("python", ["my-world"], ["pass 1.0"]),
        ("training", ["shop", "--example", "refunds"], ["40 0.6666666666666666", "120 0.0"]),
    ],
)
def test_the_example_that_opens_a_page_of_the_docs(page, init, last_lines):
    text = (ROOT / "docs" / "guides" / f"{page}.md").read_text()
    assert " ".join(["asof init", *init]) in text
    cli("init", *init)
    code = text.split("```python\n")[1].split("```")[0]
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=300)
    assert printed.splitlines()[-len(last_lines) :] == last_lines
