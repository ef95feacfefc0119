"""Usage: mcp_agent.py URL | COMMAND...

Answers the boatyard's task through the official MCP client, version 1 or 2, and prints the
protocol version that it spoke.
"""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def connect(target):
    if target[0].startswith("http://"):
        transport = streamable_http_client(target[0])
    else:
        server = mcp.StdioServerParameters(command=target[0], args=target[1:], env=dict(os.environ))
        transport = stdio_client(server)
    if hasattr(mcp, "Client"):
        async with mcp.Client(transport) as client:
            yield client, client.protocol_version
    else:
        async with transport as streams, mcp.ClientSession(*streams[:2]) as session:
            yield session, (await session.initialize()).protocolVersion


async def call(client, tool, **arguments):
    result = (await client.call_tool(tool, arguments)).model_dump(by_alias=True)
    # Some clients read only the text, and others only the structure.
    reply = json.loads(result["content"][0]["text"])
    assert reply == result["structuredContent"], result
    assert bool(result["isError"]) == ("error" in reply), result
    return reply


async def main(target):
    async with connect(target) as (client, version):
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools >= {"get_brief", "search_artifacts", "fetch_artifact", "submit_answer"}, tools
        assert "bilge pump" in (await call(client, "get_brief"))["prompt"]

        refusal = await call(client, "fetch_artifact", artifact_id="T-404")
        assert refusal["error"]["code"] == "not_found", refusal

        page = await call(client, "search_artifacts", query="bilge pump")
        record = await call(client, "fetch_artifact", artifact_id=page["results"][0]["id"])
        reply = await call(client, "submit_answer", answer={"status": record["artifact"]["status"]})
        assert reply == {"accepted": True}, reply
    print(version)


asyncio.run(main(sys.argv[1:]))
