"""One call to an MCP server on stdio: python3 examples/mcp_call.py TOOL JSON COMMAND...

Needs `pip install mcp`, version 2. It stands in for your own client when you try `asof record`.
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import TextContent


async def main(tool: str, arguments: str, command: str, *words: str) -> None:
    server = StdioServerParameters(command=command, args=list(words))
    async with Client(stdio_client(server)) as client:
        result = await client.call_tool(tool, json.loads(arguments))
    for block in result.content:
        print(block.text if isinstance(block, TextContent) else block)
    sys.exit(1 if result.is_error else 0)


if len(sys.argv) < 4:
    sys.exit(__doc__)
asyncio.run(main(*sys.argv[1:]))
