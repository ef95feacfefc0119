"""Usage: with_openai_agents.py [--stream] [--chained] PROMPT"""

import asyncio
import json
import sys
import uuid
from datetime import datetime

from agents import Agent, Runner, function_tool

CASE = str(uuid.uuid4())


@function_tool
def look_up(order: int) -> str:
    """Gives an order's state."""
    return json.dumps({"order": order, "state": "delivered"})


@function_tool
def refund(order: int, amount: int, case: str) -> str:
    """Pays money back."""
    return "paid" if case == CASE else "no such case"


async def answer(prompt: str) -> str:
    instructions = f"Be brief. It is {datetime.now()}. This is case {CASE}."
    agent = Agent("shop", instructions=instructions, model="gpt-5", tools=[look_up, refund])
    chained = "--chained" in sys.argv
    if "--stream" not in sys.argv:
        return (await Runner.run(agent, prompt, auto_previous_response_id=chained)).final_output
    result = Runner.run_streamed(agent, prompt, auto_previous_response_id=chained)
    said = ""
    async for event in result.stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            said += event.data.delta
    return said


print(json.dumps({"said": asyncio.run(answer(sys.argv[-1]))}))
