"""Usage: with_pydantic_ai.py [--stream] [--chat] PROMPT"""

import asyncio
import json
import sys
import uuid
from datetime import datetime, timezone

from pydantic_ai import Agent

CASE = uuid.uuid4().hex

agent = Agent(
    "openai-chat:gpt-5" if "--chat" in sys.argv else "openai:gpt-5",
    instructions=f"Be brief. It is {datetime.now(timezone.utc).isoformat()}. This is case {CASE}.",
)


@agent.tool_plain
def look_up(order: int) -> dict[str, object]:
    """Gives an order's state."""
    return {"order": order, "state": "delivered"}


@agent.tool_plain
def refund(order: int, amount: int, case: str) -> str:
    """Pays money back."""
    return "paid" if case == CASE else "no such case"


async def answer(prompt: str) -> str:
    if "--stream" not in sys.argv:
        return (await agent.run(prompt)).output
    async with agent.run_stream(prompt) as result:
        return "".join([piece async for piece in result.stream_text(delta=True)])


print(json.dumps({"said": asyncio.run(answer(sys.argv[-1]))}))
