"""What the three agents share: calling a tool of the run at ASOF_URL."""

import json
import os
import re
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

Record = dict[str, Any]

IS_CHAT = "in the chat" in os.environ["ASOF_QUESTION"]

# The gateway is on this machine, whatever the proxy variables say.
post = build_opener(ProxyHandler({})).open


def call(tool: str, **arguments: object) -> Any:
    """The tool's reply. That of a refusal is {"error": {"code", "message"}}."""
    try:
        reply = post(f"{os.environ['ASOF_URL']}/tools/{tool}", json.dumps(arguments).encode())
    except HTTPError as refusal:
        reply = refusal
    with reply:
        return json.load(reply)


def say(text: str = "") -> str:
    """The customer's next message. The first needs no text, and after the last there is none."""
    return str(call("message_user", text=text).get("text", ""))


def open_chat() -> str:
    """The order that the customer's first message names."""
    return str(re.findall(r"\bO-\d+", say())[0])


def read_ticket() -> Record:
    """Reads the policy, and the ticket that the prompt names."""
    ticket_id = re.findall(r"\bT-\d+", os.environ["ASOF_QUESTION"])[0]
    call("fetch_artifact", artifact_id="POLICY-1")
    ticket: Record = call("fetch_artifact", artifact_id=ticket_id)["artifact"]
    return ticket


def close(ticket: Record, outcome: str) -> None:
    call("close_ticket", ticket_id=ticket["id"], outcome=outcome)
    call("submit_answer", answer={})
