"""Usage: sdk_server.py TOKEN

A server made with the official SDK, version 1 or 2. It prints its loopback port, and serves
streamable HTTP to the bearer of TOKEN: under /json with plain replies, under /sse with streams, and
under /resumable with streams that it breaks off. After a request for /forget, the sessions that it
has met are unknown to it.
"""

import asyncio
import socket
import sys
from contextlib import AsyncExitStack
from typing import Annotated

import uvicorn
from mcp.server.streamable_http import EventMessage, EventStore
from pydantic import Field
from starlette.responses import Response

try:
    from mcp.server.mcpserver import Context, MCPServer
except ImportError:
    from mcp.server.fastmcp import Context, FastMCP

    MCPServer = None


class Events(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events))

    async def replay_events_after(self, last_event_id, send_callback):
        wanted, _ = self.events[int(last_event_id) - 1]
        for number, (stream, message) in enumerate(self.events, 1):
            if number > int(last_event_id) and stream == wanted and message:
                await send_callback(EventMessage(message, str(number)))
        return wanted


def build(path, **transport):
    transport["streamable_http_path"] = path
    server = MCPServer("library") if MCPServer else FastMCP("library", **transport)
    stalls = []

    @server.tool()
    def lend(
        title: str, branch: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Branch"})]
    ) -> dict[str, str]:
        if title == "Lost":
            raise ValueError("no such book")
        return {"id": title, "branch": branch}

    @server.tool()
    async def count(ctx: Context) -> int:
        for done in (1, 2, 3):
            await ctx.report_progress(done, 3, f"shelf {done}")
        return 3

    @server.tool()
    async def hang_up(ctx: Context) -> str:
        await ctx.close_sse_stream()
        await asyncio.sleep(0.1)
        return "still here"

    @server.tool()
    async def stall() -> str:
        stalls.append("waiting")
        try:
            await asyncio.sleep(600)
        finally:
            stalls[-1] = "cancelled"
        return "never"

    @server.tool()
    def stalled() -> str:
        return " ".join(stalls)

    @server.resource("shelf://{name}")
    def shelf(name: str) -> str:
        return f"books about {name}"

    @server.resource("library://hours")
    def hours() -> bytes:
        return b"\x09\x17"

    @server.prompt()
    def recommend(topic: str) -> str:
        return f"Recommend a book about {topic}."

    app = server.streamable_http_app(**transport) if MCPServer else server.streamable_http_app()
    return app, server.session_manager


async def main(token):
    ways = {
        "/json": build("/json", json_response=True),
        "/sse": build("/sse"),
        "/resumable": build("/resumable", event_store=Events(), retry_interval=50),
    }
    met, forgotten = set(), set()

    async def route(scope, receive, send):
        headers = dict(scope["headers"])
        session = headers.get(b"mcp-session-id")
        met.update([session] if session else [])
        if scope["path"] == "/forget":
            forgotten.update(met)
            app = Response(str(len(met)))
        elif headers.get(b"authorization") != f"Bearer {token}".encode():
            app = Response(status_code=401)
        elif session in forgotten:
            app = Response(status_code=404)
        else:
            app, _ = ways[scope["path"]]
        await app(scope, receive, send)

    async with AsyncExitStack() as running:
        for _, sessions in ways.values():
            await running.enter_async_context(sessions.run())
        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        config = uvicorn.Config(route, lifespan="off", log_level="error")
        await uvicorn.Server(config).serve([listener])


asyncio.run(main(sys.argv[1]))
