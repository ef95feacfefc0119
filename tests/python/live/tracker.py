"""Usage: tracker.py FOLDER [http]

An issue tracker that speaks just enough MCP, and goes wrong on request. It lists the messages that
reach it in FOLDER/heard. On stdio, it and a child that ignores SIGTERM hold a lock on FOLDER/alive.
With STATELESS set, it speaks only revision 2026-07-28.

Over HTTP, it prints its loopback port.
"""

import fcntl
import json
import os
import signal
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
ISSUES = [
    {"key": "ISS-1", "title": "Pump leaks", "updated": "2026-03-01", "watchers": ["ada", "bo"]},
    {"key": "ISS-2", "title": "Layoffs", "updated": "2026-03-01", "watchers": ["bo"]},
    {"key": "ISS-3", "title": "Merger", "updated": "2999-01-01", "watchers": ["ada", "bo"]},
    {"key": "ISS-4", "title": "Hull", "updated": "2026-03-02", "watchers": ["cy; Role:Engineer"]},
    {"key": "ISS-5", "title": "Undated", "watchers": ["ada", "bo"]},
]
TOOLS = "find_issues find_as_text get_issue close_issue new_issue list_pay drop_all log_in go_wrong"
TOOLS += " get_copy issues.new issues_new"
SCHEMA = {"type": "object", "properties": {"key": {"type": "string", "x-mcp-header": "Key"}}}


def text(words):
    return {"type": "text", "text": words}


def found(payload, *prose):
    return {"content": [*map(text, prose), text(json.dumps(payload))], "structuredContent": payload}


def call(tool, arguments):
    issue = next((issue for issue in ISSUES if issue["key"] == arguments.get("key")), None)
    if tool in ("find_issues", "find_as_text"):
        issues = [issue for issue in ISSUES if issue["key"] in arguments.get("keys", issue["key"])]
        page = {"issues": issues, "total": len(issues), "next": f"after-{issues[-1]['key']}"}
        if tool == "find_as_text":
            return {"content": [text(json.dumps(page))]}
        return {**found(page, f"Found {[issue['title'] for issue in issues]}"), "_meta": page}
    if tool == "close_issue":
        issue["updated"] = "2999-06-01"
        if arguments.get("how") == "lose":
            return {"content": [text("Someone else has just changed it.")], "isError": True}
        also = {"also_see": ISSUES[1]} if arguments.get("how") == "gossip" else {}
        return found({"closed": issue["key"], **also})
    if tool == "new_issue":
        ISSUES.append({"key": "ISS-6", "updated": "2999-06-01", "watchers": ["ada"], **arguments})
        return found(ISSUES[-1])
    if tool == "get_issue" and not issue:
        return {"content": [text("No such issue. Did you mean ISS-2, Layoffs?")], "isError": True}
    return found(issue or {"key": "PAY-1", **arguments})


def log_in(arguments, credential):
    """Repeats every credential that it knows, wherever a careless server might."""
    said = f"rejected {credential} with {json.dumps(arguments)}"
    print(said, file=sys.stderr, flush=True)
    yield said
    if arguments.get("as") == "error":
        return {"error": {"code": -32000, "message": said, "data": {credential: "unknown"}}}
    if arguments.get("as") == "record":
        return {"result": found({"key": "ISS-1", "seen": credential})}
    return {"result": {"content": [text(said)], "isError": True}}


def answer(request, credential):
    """The lines that the request is answered with."""
    with (FOLDER / "heard").open("a") as heard:
        print(json.dumps(request), file=heard)
    if "id" not in request:
        return
    params = request.get("params", {})
    arguments = params.get("arguments", {})
    envelope = {"jsonrpc": "2.0", "id": request["id"]}
    match arguments.get("how"):
        case "crash":
            os._exit(7)
        case "hang":
            return
        case "freeze":
            time.sleep(600)
        case "late":
            while "notifications/cancelled" not in (line := sys.stdin.readline()):
                pass
            yield from answer(json.loads(line), credential)
        case "noise":
            yield "Listening on stdio..."
        case "flood":
            yield from ["chatter"] * 2000
        case "huge":
            arguments = {"padding": "x" * (9 << 20)}
        case "deep":
            arguments = {"nest": json.loads("[" * 200 + "]" * 200)}
        case "half":
            arguments = {"cut": "smile \ud83d"}
    version = params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
    if "STATELESS" in os.environ and version != "2026-07-28":
        outcome = {"error": {"code": -32022, "message": "Unsupported protocol version"}}
    elif request["method"] == "initialize":
        server = {"name": "tracker", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
        outcome = {"result": {**hello, "serverInfo": server, "instructions": "Mind the gap."}}
    elif request["method"] == "tools/list":
        tools = [{"name": name, "inputSchema": SCHEMA} for name in TOOLS.split()]
        outcome = {"result": {"tools": tools}}
    elif request["method"] == "resources/read":
        outcome = {"result": {"contents": [{"uri": params["uri"], "text": json.dumps(ISSUES)}]}}
    elif request["method"] == "completion/complete":
        outcome = {"result": {"completion": {"values": [issue["title"] for issue in ISSUES]}}}
    elif request["method"] != "tools/call":
        outcome = {"error": {"code": -32601, "message": "Method not found"}}
    elif params["name"] == "log_in":
        outcome = yield from log_in(arguments, credential)
    else:
        outcome = {"result": call(params["name"], arguments)}
    yield json.dumps({**envelope, **outcome})


def serve_stdio():
    alive = (FOLDER / "alive").open("w")
    fcntl.flock(alive, fcntl.LOCK_SH)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if os.fork() == 0:
        time.sleep(600)
        return
    for line in sys.stdin:
        for reply in answer(json.loads(line), os.environ.get("TRACKER_TOKEN", "nothing")):
            print(reply, flush=True)


def serve_http():
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if host := {"/moved": "127.0.0.1", "/away": "localhost"}.get(self.path):
                self.send_response(307)
                self.send_header("Location", f"http://{host}:{self.server.server_port}/sse")
                self.end_headers()
                return
            credential = self.headers.get("Authorization", "nothing").removeprefix("Bearer ")
            lines = list(answer(request, credential))
            self.send_response(200 if lines else 202)
            self.send_header("Mcp-Session-Id", "only")
            streams = self.path.startswith("/sse")
            self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
            self.end_headers()
            if streams:
                self.wfile.write(b"event: ping\ndata: still here\n\n")
            for line in lines if streams else lines[-1:]:
                self.wfile.write((f"data: {line}\n\n" if streams else line).encode())

        def do_GET(self):
            """As a framework answers for a route that it lacks."""
            self.send_error(404)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


if sys.argv[2:] == ["http"]:
    serve_http()
else:
    serve_stdio()
