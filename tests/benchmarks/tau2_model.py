"""A Chat Completions API on loopback that gives scripted replies."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


class ScriptedModel(HTTPServer):
    """Each of `replies` is a text, a call as `(tool, arguments)`, or a list of calls."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        url = f"http://127.0.0.1:{self.server_port}/v1"
        # What litellm needs to call it.
        self.name = "openai/scripted"
        self.arguments = {"api_base": url, "api_key": "none", "num_retries": 0, "max_retries": 0}
        self.replies, self.requests = [], []
        Thread(target=self.serve_forever, daemon=True).start()

    def script(self, *replies):
        self.replies, self.requests = list(replies), []

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if not model.replies:
            self.send_error(500)
            return
        message = {"role": "assistant", "content": model.replies.pop(0)}
        if not isinstance(message["content"], str):
            calls = message.pop("content")
            message["tool_calls"] = [
                {
                    "id": f"call_{len(model.requests)}_{place}",
                    "type": "function",
                    "function": {"name": tool, "arguments": json.dumps(arguments)},
                }
                for place, (tool, arguments) in enumerate(
                    calls if isinstance(calls, list) else [calls]
                )
            ]
        body = {
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *parts):
        pass
