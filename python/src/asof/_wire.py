"""The server's routes as requests, and its responses as replies."""

import json
from collections.abc import Generator, Mapping
from contextlib import nullcontext
from typing import Any, TypeVar, cast
from urllib.parse import quote, urlsplit

import anyio

from ._http import FAILURES, Origin, Pool, Request, Response
from ._types import AsofError, Reply

# The server refuses a body over 1 MiB, so one byte more says as much as all the rest.
_LONGEST_BODY = (1 << 20) + 1
_LONGEST_NAME = 2048
_encode = json.JSONEncoder(ensure_ascii=False).encode

Arguments = Mapping[str, Any] | str | None
T = TypeVar("T")
Dialogue = Generator[Request, Response, T]
"""Work with the server, for threads and tasks alike. It yields requests, and is sent responses."""


class Routes:
    """The routes under one URL."""

    def __init__(self, url: str, token: str | None = None) -> None:
        try:
            parts = urlsplit(url)
            uses_tls, host, port = parts.scheme == "https", parts.hostname, parts.port
            authority = parts.netloc.rpartition("@")[2].encode("idna").decode()
        except ValueError:
            host = None
        if not host or parts.scheme not in ("http", "https"):
            raise AsofError("cannot reach asof: its URL must be like http://HOST:PORT")
        token = token and token.strip()
        if token and not (token.isascii() and token.isprintable()):
            raise AsofError("unauthorized: this cannot be an admin token")
        self._origin = Origin(host, port or (443 if uses_tls else 80), uses_tls)
        self._path = quote(parts.path, safe="/%:@!$&'()*+,;=")
        authorization = "" if token is None else f"authorization: Bearer {token}\r\n"
        self._headers = f"host: {authority}\r\n{authorization}"

    def get(self, path: str) -> Request:
        head = f"GET {self._path}/{path} HTTP/1.1\r\n{self._headers}\r\n"
        return Request(self._origin, head.encode())

    def post(self, path: str, body: bytes) -> Request:
        head = (
            f"POST {self._path}/{path} HTTP/1.1\r\n{self._headers}"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
        )
        return Request(self._origin, head.encode() + body)


class Control:
    """The routes that need the admin token, and the connections that a server's runs share."""

    def __init__(self, url: str, admin_token: str) -> None:
        self.routes = Routes(f"{url}/v1", admin_token)
        self.pool = Pool()

    def request(self, path: str, body: Mapping[str, object] | None = None) -> Request:
        return self.routes.get(path) if body is None else self.routes.post(path, encoded(body))

    def perform(self, dialogue: Dialogue[T]) -> T:
        return perform(self.pool, dialogue)

    async def aperform(self, dialogue: Dialogue[T]) -> T:
        try:
            request = next(dialogue)
            while True:
                try:
                    with anyio.CancelScope(shield=True) if request.is_shielded else nullcontext():
                        response = await self.pool.asend(request)
                except FAILURES as cause:
                    raise _unreachable(request, cause) from cause
                request = dialogue.send(response)
        except StopIteration as done:
            return cast(T, done.value)


def perform(pool: Pool, dialogue: Dialogue[T]) -> T:
    try:
        request = next(dialogue)
        while True:
            try:
                response = pool.send(request)
            except FAILURES as cause:
                raise _unreachable(request, cause) from cause
            request = dialogue.send(response)
    except StopIteration as done:
        return cast(T, done.value)


def ask(request: Request) -> Dialogue[Any]:
    return granted(reply_of((yield request)))


def encoded(body: Arguments) -> bytes:
    """A string goes as it is, so that malformed arguments are traced and refused."""
    if not isinstance(body, str):
        body = _encode(dict(body) if isinstance(body, Mapping) else body)
    return body.encode(errors="surrogatepass")[:_LONGEST_BODY]


def segment(name: str) -> str:
    """Whatever a model calls a tool, the name stays one segment of the path."""
    return quote(name[:_LONGEST_NAME] or " ", safe="", errors="replace").replace(".", "%2E")


def _unreachable(request: Request, cause: Exception) -> AsofError:
    host, port, _ = request.origin
    return AsofError(f"cannot reach asof at {host}:{port}: {cause!r}")


def reply_of(response: Response) -> Reply:
    try:
        body = json.loads(response.body.decode())
        return Reply(body, None if response.status < 300 else body["error"]["code"])
    except (ValueError, LookupError, TypeError):
        raise AsofError(f"a reply with status {response.status} is not asof's") from None


def granted(reply: Reply) -> Any:
    """The body of a reply to a request of ours, for which a refusal is no agent's doing."""
    if reply.error is not None:
        raise AsofError(f"{reply.error}: {reply.body['error']['message']}")
    return reply.body
