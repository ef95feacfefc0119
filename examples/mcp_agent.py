"""An agent over MCP: asof run WORLD --task order-cut-off -- python3 examples/mcp_agent.py

Needs `pip install mcp`, version 2. A script stands in for the model, and knows only that task of
the world that `asof init` writes.
"""

import asyncio
import os
import re
from typing import Any

from mcp import Client

# The gateway is on this machine, whatever the proxy variables say.
os.environ["no_proxy"] = "127.0.0.1"


async def main() -> None:
    async with Client(os.environ["ASOF_MCP_URL"]) as client:

        async def call(tool: str, **arguments: object) -> Any:
            return (await client.call_tool(tool, arguments)).structured_content

        hits = await call("search_artifacts", query="order cut-off", artifact_type="wiki")
        page = await call("fetch_artifact", artifact_id=hits["results"][0]["id"])
        times = re.findall(r"\d\d:\d\d", page["artifact"]["body"])
        await call("submit_answer", answer={"cut_off": times[0]})


asyncio.run(main())
