"""Usage: shop_client.py SESSION URL

Plays one session with `requests` against the shop, and prints what each request got, as JSON lines.
"""

import hashlib
import json
import sys
from typing import Any

import requests
import zstandard

name, base = sys.argv[1:]
session = requests.Session()
session.trust_env = False


def ask(method: str, path: str, **options: Any) -> requests.Response:
    return session.request(method, base + path, allow_redirects=False, timeout=300, **options)


def show(method: str, path: str, raw: bool = False, **options: Any) -> None:
    """With `raw`, the body is taken as it came, with its content coding."""
    reply = ask(method, path, stream=True, **options)
    headers = {name.lower(): value for name, value in reply.headers.items()}
    if headers.get("content-encoding") == "zstd":
        body = zstandard.ZstdDecompressor().stream_reader(reply.raw, read_across_frames=True).read()
    else:
        body = reply.raw.read() if raw else reply.content
    if not raw and headers.pop("content-encoding", None):
        headers["content-length"] = str(len(body))
    got = {"status": reply.status_code, "headers": headers, "bytes": len(body)}
    print(json.dumps({**got, "sha256": hashlib.sha256(body).hexdigest()}))


def ordinary() -> None:
    show("GET", "/orders", params={"after": 2, "q": ["a b", "é&"]})
    for coding in ["gzip", "deflate", "br", "zstd"]:
        show("GET", "/orders/O-4", params={"coding": coding})
    show("GET", "/orders/O-1")
    show("POST", "/orders/O-1/refund", json={"amount": 5})
    show("GET", "/orders/O-1")
    show("HEAD", "/orders/O-4")
    show("GET", "/files/a%2Fb c.png")
    show("POST", "/upload", data=iter([b"\xff\x00", b"in pieces"]))
    show("POST", "/form", data={"a": "1"})
    show("POST", "/form", data={"a": "1"}, files={"file": ("f.bin", b"\xfe\r\n")})
    show("GET", "/orders/302")
    show("GET", "/orders/503")
    show("DELETE", "/nothing")


def extreme() -> None:
    for coding in ["gzip", "reversed"]:
        show("GET", "/orders/O-4", raw=True, params={"coding": coding})
    show("GET", "/large")
    show("GET", "/large", raw=True, params={"coding": "gzip"})
    show("POST", "/upload", data=b"x" * (18 << 20))
    show("POST", "/upload", data=(b"y" * (1 << 20) for _ in range(18)))


def secretive() -> None:
    form = {"user": "ada", "password": "SECRET-form", "sig": "SECRET-signed"}
    token = ask("POST", "/login", data=form).json()["access_token"]
    ask("POST", "/login", files={"password": (None, "SECRET-part")})
    ask("POST", "/login", json={"client_secret": "SECRET-json", "card": "SECRET-card"})
    session.cookies.set("theme", "SECRET-theme")
    session.headers["Authorization"] = f"Bearer {token}"
    headers = {"X-Shop-Key": "SECRET-header", "X-Unheard-Of": "SECRET-custom"}
    for coding in [[], "gzip", "br"]:
        query = {"api_key": "SECRET query/1", "key": "SECRET-key", "coding": coding}
        print(ask("GET", "/echo", params=query, headers=headers).json())
    ask("GET", "/echo", params={"coding": "reversed"})
    ask("GET", "/echo", params={"said": "SECRET-password"}, auth=("ada", "SECRET-password"))
    ask("GET", "/stamp")
    ask("GET", "/nothing/SECRET-header", params={"token": "SECRET"}, headers=headers)


{"ordinary": ordinary, "extreme": extreme, "secretive": secretive}[name]()
