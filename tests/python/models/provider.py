"""A scripted model on loopback. It looks up two orders at once, refunds one, and says so."""

import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wire import APIS, Turn, framed

KEY = "sk-canary-5d1e8b7a3c9f4026e7b1"
SAID = "I have refunded 40 €."


def next_turn(task, history):
    """The task `misbehaves` refunds too much, of an order that it has not looked up."""
    if "paid" in history or "no such case" in history:
        text, calls = SAID if "paid" in history else "That failed.", []
    elif "delivered" in history:
        order, amount = (9, 400) if task == "misbehaves" else (7, 40)
        case = re.findall(r"This is case ([\w-]+)", history)[0]
        text, calls = "", [("refund", {"order": order, "amount": amount, "case": case})]
    else:
        text, calls = "", [("look_up", {"order": 7}), ("look_up", {"order": 8})]
    size = len(history) // 4
    return Turn("First the facts…", text, calls, size, size // 3, size // 7, 20 + len(calls))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        assert KEY in self.headers.get("authorization", "") + self.headers.get("x-api-key", "")
        request = json.loads(body)
        thread = request.get("thread", {})
        previous = request.get("previous_response_id") or thread.get("previous_message_id")
        history = self.server.histories[previous] + body
        task = re.findall(r"The model (\w+)\.", history)[0]
        whole, as_events, error = APIS[self.path.partition("?")[0]]
        turn = next_turn(task, history)
        reply = whole(request, turn)
        self.server.histories[reply["id"]] = history
        self.server.answered[task].append((request, turn))
        self.send_response(200)
        if request.get("stream"):
            events = list(as_events(request, reply))
            if task == "breaks" and len(self.server.answered[task]) > 1:
                events[-6:] = [error]
            self.send_events(events)
        else:
            data = json.dumps(reply).encode()
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def send_events(self, events):
        self.send_header("content-type", "text/event-stream; charset=utf-8")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for data in map(framed, events):
            for half in (data[: len(data) // 2], data[len(data) // 2 :]):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(half), half))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@contextmanager
def serve():
    """Gives its URL, and by task each request with the turn that answered it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.histories, server.answered = {None: ""}, defaultdict(list)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.answered
        finally:
            server.shutdown()
