"""A library's desk, with one tool."""

import json
import os
import sqlite3
from urllib.request import Request, urlopen

TOOLS = [{"type": "function", "function": {"name": "renew", "parameters": {"type": "object"}}}]
messages = [{"role": "system", "content": "You work at a library's desk. " * 20}]


def turn(text, session):
    messages.append({"role": "user", "content": text})
    while True:
        body = json.dumps({"model": "small", "messages": messages, "tools": TOOLS}).encode()
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        with urlopen(Request(url, body, {"Content-Type": "application/json"})) as reply:
            message = json.load(reply)["choices"][0]["message"]
        messages.append(message)
        if "tool_calls" not in message:
            return message["content"]
        for call in message["tool_calls"]:
            with sqlite3.connect(os.environ["DESK_DB"]) as db:
                arguments = json.loads(call["function"]["arguments"])
                db.execute("UPDATE loans SET weeks = weeks + 2 WHERE id = :loan", arguments)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "renewed"})
