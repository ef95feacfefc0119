"""HTTP/1.1 over kept-alive connections, for threads and async tasks alike.

An HTTP library takes several times as long over a request as asof does. It may also follow proxy
variables, and log each URL, which for a run is a secret. No request is ever sent twice.
"""

import functools
import os
import select
import socket
import ssl
import time
from collections import defaultdict, deque
from collections.abc import Generator
from contextlib import suppress
from typing import NamedTuple, TypeVar

import anyio

# A reply may take any time: on the real clock, `wait` and grading sleep.
_CONNECT_TIMEOUT_SECONDS = 30
# A proxy may drop an idle connection without telling its client.
_MAX_IDLE_SECONDS = 5
_MAX_HEAD_BYTES = 1 << 16

FAILURES = (OSError, EOFError, ValueError)
"""What sending raises if the connection fails or ends early, or the reply is not HTTP."""

T = TypeVar("T")
Steps = Generator[int, None, T]
"""Work on a socket that does not block. It yields POLLIN or POLLOUT where it has to wait."""


class Origin(NamedTuple):
    host: str
    port: int
    uses_tls: bool


class Request(NamedTuple):
    origin: Origin
    message: bytes
    is_shielded: bool = False
    """It is sent and answered even in a task that has been cancelled."""


class Response(NamedTuple):
    status: int
    body: bytes
    run_ended: bool
    """The call has ended the run, or found it over."""


@functools.cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than a whole run."""
    return ssl.create_default_context()


class _Connection:
    """One socket, which carries one exchange at a time."""

    def __init__(self, origin: Origin) -> None:
        self.socket = socket.create_connection((origin.host, origin.port), _CONNECT_TIMEOUT_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if origin.uses_tls:
            self.socket = _certificates().wrap_socket(self.socket, server_hostname=origin.host)
        self.socket.setblocking(False)
        self._poll = select.poll()
        self._received = bytearray()
        self.reusable_until = 0.0

    def is_ready(self, event: int, timeout_ms: int | None) -> bool:
        self._poll.register(self.socket, event)
        return bool(self._poll.poll(timeout_ms))

    def exchange(self, message: bytes) -> Steps[Response]:
        self.reusable_until = 0.0
        unsent = memoryview(message)
        while unsent:
            try:
                unsent = unsent[self.socket.send(unsent) :]
            except (BlockingIOError, ssl.SSLWantWriteError):
                yield select.POLLOUT
            except ssl.SSLWantReadError:
                yield select.POLLIN
        yield select.POLLIN

        status = 100
        while status < 200:
            first, *lines = (yield from self._until(b"\r\n\r\n")).lower().split(b"\r\n")
            status = int(first[8:13])
        headers = {name: rest.strip() for name, _, rest in (one.partition(b":") for one in lines)}
        # After a 413, the server may close rather than read the rest of the request.
        stays_open = first.startswith(b"http/1.1") and status != 413
        if b"transfer-encoding" in headers:
            body = yield from self._chunks()
        elif b"content-length" in headers:
            body = yield from self._exactly(int(headers[b"content-length"]))
        else:
            with suppress(EOFError):
                while True:
                    yield from self._receive()
            body, stays_open = bytes(self._received), False
        if stays_open and b"close" not in headers.get(b"connection", b"") and not self._received:
            self.reusable_until = time.monotonic() + _MAX_IDLE_SECONDS
        return Response(status, body, b"asof-run-ended" in headers)

    def _chunks(self) -> Steps[bytes]:
        chunks = []
        while size := int((yield from self._until(b"\r\n")).partition(b";")[0], 16):
            chunks.append((yield from self._exactly(size)))
            yield from self._until(b"\r\n")
        # Any trailers, and the empty line after them.
        while (yield from self._until(b"\r\n")):
            pass
        return b"".join(chunks)

    def _until(self, end: bytes) -> Steps[bytes]:
        while (length := self._received.find(end)) < 0:
            if len(self._received) > _MAX_HEAD_BYTES:
                raise ValueError("the reply's head is too long")
            yield from self._receive()
        return (yield from self._exactly(length + len(end)))[:length]

    def _exactly(self, length: int) -> Steps[bytes]:
        while len(self._received) < length:
            yield from self._receive()
        taken = bytes(self._received[:length])
        del self._received[:length]
        return taken

    def _receive(self) -> Steps[None]:
        try:
            piece = self.socket.recv(1 << 16)
        except (BlockingIOError, ssl.SSLWantReadError):
            yield select.POLLIN
        except ssl.SSLWantWriteError:
            yield select.POLLOUT
        else:
            if not piece:
                raise EOFError("the server closed the connection")
            self._received += piece


class Pool:
    """Lends each request a connection. Threads and event loops may share it."""

    def __init__(self) -> None:
        # By process too, since a forked child must not speak on its parent's connections.
        self._idle: defaultdict[tuple[int, Origin], deque[_Connection]] = defaultdict(deque)

    def __del__(self) -> None:
        self.close()

    def send(self, request: Request) -> Response:
        connection = self._take(request.origin) or _Connection(request.origin)
        steps = connection.exchange(request.message)
        try:
            while True:
                connection.is_ready(next(steps), None)
        except StopIteration as done:
            response: Response = done.value
            return response
        finally:
            self._give_back(request.origin, connection)

    async def asend(self, request: Request) -> Response:
        await anyio.lowlevel.checkpoint_if_cancelled()
        # Not the default limiter, whose threads may all be the caller's, and waiting for this.
        connection = self._take(request.origin) or await anyio.to_thread.run_sync(
            _Connection, request.origin, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
        )
        steps = connection.exchange(request.message)
        try:
            while True:
                wait = anyio.wait_readable if next(steps) == select.POLLIN else anyio.wait_writable
                await wait(connection.socket)
        except StopIteration as done:
            response: Response = done.value
            return response
        finally:
            self._give_back(request.origin, connection)

    def close(self) -> None:
        """Closes the idle connections. The pool can still be used."""
        for idle in list(self._idle.values()):
            with suppress(IndexError):
                while True:
                    idle.popleft().socket.close()

    def _take(self, origin: Origin) -> _Connection | None:
        idle = self._idle[os.getpid(), origin]
        while True:
            try:
                connection = idle.popleft()
            except IndexError:
                return None
            # An idle connection has something to read only if the server has closed it.
            is_fresh = time.monotonic() < connection.reusable_until
            if is_fresh and not connection.is_ready(select.POLLIN, 0):
                return connection
            connection.socket.close()

    def _give_back(self, origin: Origin, connection: _Connection) -> None:
        """One whose exchange failed or was cancelled is not reusable: its reply may yet come."""
        if connection.reusable_until:
            self._idle[os.getpid(), origin].append(connection)
        else:
            connection.socket.close()
