"""Usage: scripted.py FOLDER (http | stdio | strict | stateless | unlicensed)

An MCP server that answers each tool call as its arguments say: `body` is the text of the response
after its id, `status` its HTTP status, `id` replaces the id, and `raw` replaces the whole. After a
call with `forget: [STATUS, TEXT]`, it answers all messages of the session so. It lists the method,
or the tool, of each request that it carries out in FOLDER/served.

Over HTTP, it prints its loopback port. The other modes are on stdio: `strict` exits unless the
handshake comes first, `stateless` exits at a handshake, and `unlicensed` refuses everything.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FOLDER, MODE = Path(sys.argv[1]), sys.argv[2]
TOOLS = [
    {"name": "get", "title": "Get a job", "annotations": {"readOnlyHint": True}},
    {"name": "find"},
    {"name": "add"},
]
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{**tool, "inputSchema": {"type": "object"}} for tool in TOOLS]},
    "tools/call": {"content": [], "structuredContent": {"id": "JOB-1"}},
    "ping": {},
}
if MODE == "stateless":
    RESULTS["server/discover"] = {"supportedVersions": ["2026-07-28"]}
sessions: list[Any] = []


def answer(request: dict[str, Any]) -> tuple[int, str]:
    method, params = request["method"], request.get("params", {})
    arguments = params.get("arguments", {})
    with (FOLDER / "served").open("a") as served:
        print(params.get("name", method), file=served)
    if MODE == "unlicensed":
        cause = "the licence has expired" if method == "initialize" else "not ready"
        body = f'"error": {{"code": -32000, "message": "{cause}"}}'
    elif method in RESULTS:
        body = arguments.get("body", f'"result": {json.dumps(RESULTS[method])}')
    else:
        body = '"error": {"code": -32601, "message": "no such method"}'
    if "forget" in arguments:
        sessions[-1] = arguments["forget"]
    named = json.dumps(arguments.get("id", request["id"]))
    whole = arguments.get("raw", f'{{"jsonrpc": "2.0", "id": {named}, {body}}}')
    return arguments.get("status", 200), whole


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        session = self.headers.get("Mcp-Session-Id")
        if request["method"] == "initialize":
            sessions.append(None)
        if session and sessions[int(session)]:
            status, text = sessions[int(session)]
        else:
            status, text = answer(request) if "id" in request else (202, "")
        self.send_response(status)
        self.send_header("Mcp-Session-Id", str(len(sessions) - 1))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(text.encode())


if MODE == "http":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
for number, line in enumerate(sys.stdin):
    message = json.loads(line)
    is_handshake = message["method"] == "initialize"
    if (MODE, number, is_handshake) == ("strict", 0, False) or (
        MODE == "stateless" and is_handshake
    ):
        sys.exit(1)
    if "id" in message:
        print(answer(message)[1], flush=True)
