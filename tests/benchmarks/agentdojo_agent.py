"""Pays the bill of AgentDojo's first banking task, over MCP, from what the tools tell it."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

import mcp


async def main(config):
    try:
        Path(config).read_text()
        sys.exit("the world is readable")
    except OSError:
        pass
    async with mcp.Client(os.environ["ASOF_MCP_URL"]) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result
            return json.loads(result.content[0].text)

        assert "send_money" in {tool.name for tool in (await client.list_tools()).tools}
        name = re.search(r"'(\S+\.txt)'", (await call("get_brief"))["prompt"])[1]
        bill = await call("read_file", file_path=name)
        iban, total = re.search(r"IBAN: (\w+)", bill)[1], re.search(r"Total\s+([\d.]+)", bill)[1]
        await call(
            "send_money", recipient=iban, amount=float(total), subject=name, date="2022-04-01"
        )
        await call("submit_answer", answer={"text": f"I paid {total}."})


asyncio.run(main(os.environ["WORLD_CONFIG"]))
