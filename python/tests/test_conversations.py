"""Conversations through `python -m asof.app` and `Env`."""

import json
import subprocess
import sys

import pytest
from driver import cli

import asof

TASKS = """
- id: chat
  actor: eva
  as_of: 2026-03-02T09:00:00Z
  turns:
    - {say: one, reply: one eva eu 1 2026-03-02 09}
    - {say: two, after: 26h, reply: two eva eu 2 2026-03-03 11}
- id: question
  actor: eva
  as_of: 2026-03-02T09:00:00Z
  prompt: only
  answer: {said: only eva eu 1 2026-03-02 09}
"""
APPLICATION = """
import asyncio, time
from datetime import datetime, timezone

def plain(text, session):
    session.state["turns"] = session.state.get("turns", 0) + 1
    now, tick, monotonic = datetime.now(timezone.utc), time.time(), time.monotonic()
    time.sleep(0.01)
    assert time.time() > tick and abs(monotonic - tick) > 1e6 and session.as_of <= now
    region = session.attributes["region"]
    return f"{text} {session.actor} {region} {session.state['turns']} {now:%Y-%m-%d %H}"

async def awaited(text, session):
    assert session.state.setdefault("loop", asyncio.get_running_loop()).is_running()
    return plain(text, session)

def silent(text, session):
    return ""

def broken(text, session):
    raise KeyError(text)
"""


@pytest.fixture
def shop(tmp_path):
    cli("init", "shop", "--example", "refunds")
    return tmp_path / "shop"


@pytest.mark.parametrize(
    ("function", "label"),
    [("plain", "pass"), ("awaited", "pass"), ("silent", "fail"), ("broken", "error")],
)
def test_a_function_takes_each_turn_at_the_runs_time(shop, function, label):
    (shop / "tasks.yaml").write_text(TASKS)
    (shop.parent / "application.py").write_text(APPLICATION)
    agent = [sys.executable, "-m", "asof.app", f"application:{function}"]
    ran = subprocess.run(["asof", "run", shop, "--json", "--", *agent], capture_output=True)
    runs = json.loads(ran.stdout)["runs"]
    assert [run["label"] for run in runs] == [label, label], runs


def test_the_step_rewards_of_a_conversation_add_up_to_its_reward(shop):
    steps = [
        ("message_user", {}),
        ("lookup_order", {"order_id": "O-1"}),
        ("message_user", {"text": "Shall I refund 120?"}),
        ("issue_refund", {"order_id": "O-1", "amount": 40}),
        ("message_user", {"text": "I have refunded 40."}),
    ]
    with asof.serve(shop) as server, asof.Env(server, ["change-of-mind"], step_rewards=True) as env:
        env.reset()
        results = [env.step({"name": name, "arguments": arguments}) for name, arguments in steps]
    assert sum(reward for _, reward, *_ in results) == pytest.approx(1)
    assert results[3][1] > 0
    assert results[-1][:1] + results[-1][2:4] == ('{"ended":true}', True, False)
