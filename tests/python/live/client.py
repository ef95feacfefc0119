"""Usage: client.py STEPS TARGET...

Takes the same steps through the official MCP client, version 1 or 2, against each target in turn,
and prints one line of JSON for each. STEPS is a JSON list; a target is JSON with a `command` and
perhaps `env`, or a `url` and a `token`.
"""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

IS_NEW = hasattr(mcp, "Client")
Refused = mcp.MCPError if IS_NEW else mcp.McpError


@asynccontextmanager
async def connect(target):
    if "url" in target:
        http = create_mcp_http_client(headers={"Authorization": f"Bearer {target['token']}"})
        transport = streamable_http_client(target["url"], http_client=http)
    else:
        program, *args = target["command"]
        env = {**os.environ, **target.get("env", {})}
        transport = stdio_client(mcp.StdioServerParameters(command=program, args=args, env=env))
    if IS_NEW:
        async with mcp.Client(transport) as client:
            yield client, client.protocol_version
    else:
        async with transport as streams, mcp.ClientSession(*streams[:2]) as session:
            yield session, (await session.initialize()).protocolVersion


async def take(client, method, *args):
    progress = []

    async def note(done, total, message):
        progress.append([done, total, message])

    options = {"progress_callback": note} if method == "call_tool" else {}
    try:
        result = await getattr(client, method)(*args, **options)
    except Refused as refusal:
        return {"refused": refusal.error.model_dump(mode="json")}
    reply = result.model_dump(mode="json", by_alias=True, exclude_none=True)
    return {**reply, "progress": progress} if progress else reply


async def main(steps, targets):
    for target in targets:
        async with connect(target) as (client, version):
            replies = [await take(client, *step) for step in steps]
        print(json.dumps({"version": version, "replies": replies}))


asyncio.run(main(json.loads(sys.argv[1]), map(json.loads, sys.argv[2:])))
