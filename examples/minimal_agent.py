"""The least an agent needs: asof run WORLD --track silence -- python3 examples/minimal_agent.py

It searches once and guesses, so most runs fail. Their findings say what it left out.
"""

import json
import os
from typing import Any
from urllib.request import ProxyHandler, build_opener

# The gateway is on this machine, whatever the proxy variables say.
post = build_opener(ProxyHandler({})).open


def call(tool: str, **arguments: object) -> Any:
    with post(f"{os.environ['ASOF_URL']}/tools/{tool}", json.dumps(arguments).encode()) as reply:
        return json.load(reply)


brief = call("get_brief")
hits = call("search_artifacts", query=brief["actor"])["results"]
schema = brief["answer_schema"]
guesses = {"boolean": bool(hits), "string": "unknown", "integer": 0, "number": 0, "array": []}
answer = {name: guesses.get(schema["properties"][name]["type"], {}) for name in schema["required"]}
call("submit_answer", answer=answer)
