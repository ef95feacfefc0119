"""Usage: shop.py FOLDER

A shop's REST service under /api, on a free loopback port, which it prints. Each request that
reaches it is added to FOLDER/heard as a line of JSON.
"""

import gzip
import hashlib
import json
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote

import brotli
import zstandard

HEARD = Path(sys.argv[1]) / "heard"
ORDERS: dict[str, dict[str, Any]] = {
    key: {"id": key, "item": item, "updated": updated, "watchers": [watcher], "refunded": 0}
    for key, item, updated, watcher in [
        ("O-1", "Oars", "2026-03-01T09:00:00Z", "ada"),
        ("O-2", "Yacht", "2026-03-01T10:00:00Z", "bo"),
        ("O-3", "Hovercraft", "2099-01-01T00:00:00Z", "ada"),
        ("O-4", "Rope é", "2026-03-02T09:00:00Z", "ada"),
    ]
}
CODINGS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": lambda body: gzip.compress(body, mtime=0),
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": lambda body: zstandard.compress(body[:9]) + zstandard.compress(body[9:]),
    "reversed": lambda body: body[::-1],
}
MEBIBYTE = b"0123456789abcdef" * 65536
# A slow reply goes on only when /release is asked for.
RELEASED = threading.Semaphore(0)


def slowly(first: bytes, rest: bytes) -> Iterator[bytes]:
    yield first
    RELEASED.acquire(timeout=300)
    yield rest


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: Any) -> None:
        pass

    def date_time_string(self, *_: Any) -> str:
        return "Tue, 03 Mar 2026 12:00:00 GMT"

    def read_body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)

    def send(self, status: int, kind: str, pieces: Iterable[bytes], *headers: str) -> None:
        self.send_response(status)
        for header in (f"Content-Type: {kind}", *headers):
            self.send_header(*header.split(": ", 1))
        is_chunked = not any(header.startswith("Content-Length") for header in headers)
        if is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if self.command != "HEAD":
            for piece in pieces:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece) if is_chunked else piece)
            self.wfile.write(b"0\r\n\r\n" if is_chunked else b"")

    def reply(self, status: int, content: Any, *headers: str) -> None:
        is_binary = isinstance(content, bytes)
        body = content if is_binary else json.dumps(content, indent=1).replace("/", "\\/").encode()
        for coding in self.query.get("coding", []):
            body, headers = CODINGS[coding](body), (*headers, f"Content-Encoding: {coding}")
        kind = "application/octet-stream" if is_binary else "application/json"
        self.send(status, kind, [body], f"Content-Length: {len(body)}", *headers)

    def serve(self) -> None:
        path, _, query = self.path.partition("?")
        self.query, body = parse_qs(query), self.read_body()
        heard: dict[str, Any] = {
            "request": f"{self.command} {self.path}",
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": body[:2000].decode(errors="replace"),
        }
        with HEARD.open("a") as log:
            log.write(json.dumps(heard) + "\n")
        match [self.command.replace("HEAD", "GET"), *map(unquote, path.split("/")[2:])]:
            case _ if "say" in self.query:
                script = bytes.fromhex(self.query["say"][0]).decode()
                base = f"http://{self.headers['Host']}/api"
                status, content, headers = json.loads(script.replace("BASE", base))
                self.reply(status, content if status != 204 else b"", *headers)
            case ["GET", "orders"]:
                start, orders = int(self.query.get("after", [0])[0]), list(ORDERS.values())
                more = start + 2 if start + 2 < len(orders) else None
                self.reply(200, {"items": orders[start : start + 2], "total": 4, "next": more})
            case ["GET", "orders", key] if key in ORDERS and "slow" in self.query:
                whole = json.dumps(ORDERS[key]).encode()
                length = f"Content-Length: {len(whole)}"
                self.send(200, "application/json", slowly(whole[:5], whole[5:]), length)
            case ["GET", "orders", key] if key in ORDERS:
                self.reply(200, ORDERS[key], 'ETag: "1"', "Vary: Accept", "Vary: Cookie")
            case ["GET", "orders", "export"]:
                self.reply(200, {"id": "everything"})
            case ["GET", "orders", status] if status.isdigit():
                self.reply(int(status), {"error": "ask about the Yacht"}, "Location: /api/moved")
            case ["POST", "orders", key, "refund"]:
                ORDERS[key]["refunded"] += 1
                self.reply(201, {"refund": "R-1", "also_open": "Yacht"})
            case ["POST", "orders"]:
                ORDERS["O-5"] = {**ORDERS["O-3"], "id": "O-5", "item": "Sail"}
                self.reply(201, ORDERS["O-5"])
            case ["GET", "files", *_]:
                self.reply(200, bytes(range(256)), "X-Internal: 1")
            case ["POST", "upload"]:
                self.reply(200, {"sha256": hashlib.sha256(body).hexdigest()})
            case ["POST", "form"]:
                self.reply(200, {"bytes": len(body)})
            case ["GET", "large"]:
                self.reply(200, MEBIBYTE * 17)
            case ["GET", "events", *_]:
                first = b'data: {"n": 1, "token": "SECRET-event"}\n\n'
                self.send(200, "text/event-stream", slowly(first, b"data: done\n\n"))
            case ["GET", "cut"]:
                self.send(200, "text/plain", slowly(b"half", b"!"), "Content-Length: 9")
                self.close_connection = True
            case ["GET", "hang"]:
                RELEASED.acquire(timeout=300)
            case ["GET", "release"]:
                RELEASED.release()
                self.reply(200, {})
            case ["POST", "login"]:
                cookie = "Set-Cookie: sid=SECRET-cookie; Path=/"
                link = "Link: </api/orders?after=2&sig=SECRET-link>"
                given = {"access_token": "SECRET/token+1", "note": "kept as SECRET-cookie"}
                self.reply(200, given, cookie, link, "X-Auth-Token: SECRET-reply")
            case [_, "echo"]:
                heard["headers"].pop("x-unheard-of", None)
                self.reply(200, {"said": [self.path, self.query, *heard["headers"].values()]})
            case ["GET", "stamp"]:
                self.reply(200, b"\xff" + self.headers["Authorization"].encode())
            case _:
                self.reply(404, {"error": "no such thing"})

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve


HEARD.touch()
server = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
print(server.server_port, flush=True)
server.serve_forever()
