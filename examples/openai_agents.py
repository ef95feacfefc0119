"""The OpenAI Agents SDK over MCP: python examples/openai_agents.py WORLD MODEL [TASK_ID ...]

Needs `pip install openai-agents` and OPENAI_API_KEY; OPENAI_BASE_URL picks another provider.
For a model that needs the Responses API, use `agents.OpenAIResponsesModel` below.
Afterwards, `asof score asof-runs/openai-agents.db` gives the statistics.
"""

import asyncio
import sys
from contextlib import suppress
from functools import partial

import agents
import httpx2
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI

import asof

# The SDK would send its traces, and with them the world's records, to OpenAI.
agents.set_tracing_disabled(True)


async def solve(run: asof.AsyncRun, model: agents.Model) -> None:
    without_proxy = partial(httpx2.AsyncClient, trust_env=False)
    async with MCPServerStreamableHttp(
        {"url": run.mcp_url, "httpx_client_factory": without_proxy},
        # The run lists no tools once it has its answer, and the SDK would ask again.
        cache_tools_list=True,
    ) as tools:
        agent = agents.Agent(name="colleague", model=model, mcp_servers=[tools])
        # These are the model's mistakes, and are graded. Anything else ends the run in `error`.
        with suppress(agents.MaxTurnsExceeded, agents.ModelBehaviorError):
            await agents.Runner.run(agent, run.prompt, max_turns=40)


async def main(world: str, model_name: str, *tasks: str) -> None:
    model = agents.OpenAIChatCompletionsModel(model_name, AsyncOpenAI())
    with asof.serve(world, store="asof-runs/openai-agents.db") as server:
        for task in tasks or server.tasks():
            async with server.arun(task) as run:
                await solve(run, model)
            print(run.result["task_id"], run.result["label"], run.result["reward"])


asyncio.run(main(*sys.argv[1:]))
