"""Usage: with_anthropic.py [--stream] PROMPT"""

import json
import sys
import time
import uuid

from anthropic import Anthropic, beta_tool

CASE = str(uuid.uuid4())


@beta_tool
def look_up(order: int) -> str:
    """Gives an order's state."""
    return json.dumps({"order": order, "state": "delivered"})


@beta_tool
def refund(order: int, amount: int, case: str) -> str:
    """Pays money back."""
    return "paid" if case == CASE else "no such case"


system = f"Be brief. It is {time.time()}. This is case {CASE}."
runner = Anthropic().beta.messages.tool_runner(
    model="claude",
    max_tokens=2048,
    thinking={"type": "enabled", "budget_tokens": 1024},
    system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
    messages=[{"role": "user", "content": sys.argv[-1]}],
    tools=[look_up, refund],
    stream="--stream" in sys.argv,
)
if "--stream" in sys.argv:
    said = "".join(piece for stream in runner for piece in stream.text_stream)
else:
    said = runner.until_done().content[-1].text
print(json.dumps({"said": said}))
