"""The server's routes as requests, and the sending of them.

Requests go straight to httpx's transports. Its clients would follow proxy variables, and log each
URL, which for a run is a secret.
"""

import functools
import json
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx

from ._types import AsofError, Reply

# A reply may take any time: on the real clock, `wait` and grading sleep.
_TIMEOUTS = {"timeout": {"connect": 30.0}}
# The server refuses a body over 1 MiB, so one byte more says as much as all the rest.
_LONGEST_BODY = (1 << 20) + 1
_LONGEST_NAME = 2048

Arguments = Mapping[str, Any] | str | None


class Control:
    """The routes that need the admin token."""

    def __init__(self, url: str, admin_token: str) -> None:
        self._url, self._headers = url, {"authorization": f"Bearer {admin_token}"}

    def request(self, path: str, body: Mapping[str, object] | None = None) -> httpx.Request:
        method, url = "GET" if body is None else "POST", f"{self._url}/v1/{path}"
        return httpx.Request(method, url, headers=self._headers, json=body, extensions=_TIMEOUTS)

    def post_text(self, path: str, text: str) -> httpx.Request:
        url = f"{self._url}/v1/{path}"
        return httpx.Request("POST", url, headers=self._headers, content=text, extensions=_TIMEOUTS)


def get(url: str) -> httpx.Request:
    return httpx.Request("GET", url, extensions=_TIMEOUTS)


def post(url: str, body: Arguments) -> httpx.Request:
    """A string goes as it is, so that malformed arguments are traced and refused."""
    if not isinstance(body, str):
        body = json.dumps(dict(body) if isinstance(body, Mapping) else body, ensure_ascii=False)
    content = body.encode(errors="surrogatepass")[:_LONGEST_BODY]
    return httpx.Request("POST", url, content=content, extensions=_TIMEOUTS)


def segment(name: str) -> str:
    """Whatever a model calls a tool, the name stays one segment of the path."""
    return quote(name[:_LONGEST_NAME] or " ", safe="", errors="replace").replace(".", "%2E")


@functools.cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than a whole run."""
    return ssl.create_default_context()


class Link:
    """Kept-alive connections, for one run or one request."""

    def __init__(self) -> None:
        self._transport = httpx.HTTPTransport(verify=_certificates())

    def send(self, request: httpx.Request) -> Reply:
        try:
            response = self._transport.handle_request(request)
            response.read()
        except httpx.TransportError as cause:
            raise _unreachable(request, cause) from cause
        return _reply(response)

    def close(self) -> None:
        self._transport.close()


class AsyncLink:
    """The same under asyncio or trio."""

    def __init__(self) -> None:
        self._transport = httpx.AsyncHTTPTransport(verify=_certificates())

    async def send(self, request: httpx.Request) -> Reply:
        try:
            response = await self._transport.handle_async_request(request)
            await response.aread()
        except httpx.TransportError as cause:
            raise _unreachable(request, cause) from cause
        return _reply(response)

    async def close(self) -> None:
        await self._transport.aclose()


def _unreachable(request: httpx.Request, cause: Exception) -> AsofError:
    return AsofError(f"cannot reach asof at {request.url.netloc.decode()}: {cause!r}")


def _reply(response: httpx.Response) -> Reply:
    try:
        body = response.json()
        return Reply(body, None if response.is_success else body["error"]["code"])
    except (ValueError, LookupError, TypeError):
        raise AsofError(f"a reply with status {response.status_code} is not asof's") from None


def granted(reply: Reply) -> Any:
    """The body of a reply to a request of ours, for which a refusal is no agent's doing."""
    if reply.error is not None:
        raise AsofError(f"{reply.error}: {reply.body['error']['message']}")
    return reply.body
