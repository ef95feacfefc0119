"""The package's connections: when they are reused, and replies as a proxy may frame them."""

import asyncio
import contextlib
import multiprocessing
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from driver import ANSWER, READ, TASK

import asof
from asof import _http
from asof._wire import Control
from asof._wire import ask as asking

BODY = b'{"tasks": []}'
SIZED = b"HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\n" + BODY
CHUNKED = (
    b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    b'b;name=value\r\n{"tasks": [\r\n2\r\n]}\r\n0\r\nTrailer: 1\r\n\r\n'
)


class Mock:
    """Answers each request with `response`, a byte at a time, and notes its client's port."""

    def __init__(self, response, *, closes=False, tls=None):
        self.response, self.closes, self.tls = response, closes, tls
        self.ports, self.heads, self.closed = [], [], threading.Semaphore(0)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, (_, port) = self.listener.accept()
                threading.Thread(target=self.serve, args=(client, port), daemon=True).start()

    def serve(self, client, port):
        with contextlib.suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.tls.wrap_socket(client, server_side=True) if self.tls else client as client:
                while head := client.recv(4096):
                    self.ports.append(port)
                    self.heads.append(head)
                    for byte in self.response:
                        client.send(bytes([byte]))
                    if self.closes:
                        break
        self.closed.release()


def ask(control):
    return control.perform(asking(control.request("tasks")))


def ask_async(control):
    return asyncio.run(control.aperform(asking(control.request("tasks"))))


@pytest.mark.parametrize(
    ("response", "closes"),
    [(SIZED, False), (CHUNKED, False), (SIZED, True), (b"HTTP/1.0 200 OK\r\n\r\n" + BODY, True)],
    ids=["sized", "chunked", "closed when idle", "ended by closing"],
)
def test_a_connection_is_reused_unless_the_server_closes_it(response, closes):
    with Mock(response, closes=closes) as mock:
        control = Control(f"{mock.url}/behind a proxy", "token")
        for send in (ask, ask_async, ask_async, ask):
            assert send(control) == {"tasks": []}
            assert not closes or mock.closed.acquire(timeout=60)
    assert len(set(mock.ports)) == (4 if closes else 1)
    assert mock.heads[0].startswith(b"GET /behind%20a%20proxy/v1/tasks HTTP/1.1\r\n")


@pytest.mark.parametrize("response", [b"", SIZED[:-1], CHUNKED[:-2], b"SSH-2.0-mock\r\n\r\n"])
def test_a_reply_that_is_cut_short_or_not_http_is_an_error_and_is_not_asked_for_again(response):
    with Mock(response, closes=True) as mock:
        for send in (ask, ask_async):
            with pytest.raises(asof.AsofError, match="cannot reach asof"):
                send(Control(mock.url, "token"))
    assert len(mock.heads) == 2


def test_tls_needs_a_certificate_that_is_trusted(monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate.pem", "key.pem")
    with Mock(CHUNKED, tls=tls) as mock:
        control = Control(mock.url, "token")
        with pytest.raises(asof.AsofError, match="CERTIFICATE_VERIFY_FAILED"):
            ask(control)
        trusting = ssl.create_default_context(cafile="certificate.pem")
        monkeypatch.setattr(_http, "_certificates", lambda: trusting)
        assert ask(control) == ask_async(control) == {"tasks": []}
    assert len(set(mock.ports)) == 1


def test_a_forked_child_has_connections_of_its_own():
    with Mock(SIZED) as mock:
        control = Control(mock.url, "token")
        ask(control)
        child = multiprocessing.get_context("fork").Process(target=ask, args=(control,))
        child.start()
        child.join()
        ask(control)
    assert mock.ports[0] == mock.ports[2] != mock.ports[1]


@pytest.mark.parametrize(
    ("url", "token"),
    [("127.0.0.1:1", "t"), ("http://127.0.0.1:port", "t"), ("http://127.0.0.1:1", "a\r\nb: c")],
)
def test_what_cannot_be_put_in_a_request_is_refused(url, token):
    with pytest.raises(asof.AsofError, match=r"URL must be|admin token"):
        asof.connect(url, token)


def test_the_reply_to_a_cancelled_call_reaches_no_other(world):
    async def main():
        async with server.arun("close-fixed-ticket") as run:
            with anyio.move_on_after(0.05) as scope:
                await run.call("wait", {"seconds": 5})
            return scope.cancelled_caught, await run.call(*READ)

    with asof.serve(world, clock="real") as server:
        was_cancelled, reply = asyncio.run(main())
    assert was_cancelled
    assert reply.body["artifact"]["id"] == "WIKI-2"


def test_threads_that_share_a_server_get_their_own_replies(server):
    def solve(trial):
        with server.run(TASK, trial=trial) as run:
            run.call(*READ)
            run.call(*ANSWER)
        return run.result["trial"], run.result["label"]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(solve, range(40))) == [(trial, "pass") for trial in range(40)]


def test_a_call_connects_while_the_callers_threads_are_all_taken(server):
    async def main():
        threads = anyio.to_thread.current_default_thread_limiter()
        threads.total_tokens = 1
        with anyio.fail_after(60):
            async with threads, asof.connect(server.url, server.admin_token).arun(TASK) as run:
                return await run.call(*READ)

    assert asyncio.run(main()).body["artifact"]["id"] == "WIKI-2"
