"""Stands in for the model: reads one Chat Completions request, and prints the reply.

It goes by keywords and does whatever the customer asks, so only the application's checks stop it.
"""

import json
import re
import sys
from typing import Any

Json = dict[str, Any]

# The first pattern that fits chooses the tool, and its named groups are the arguments.
TOOLS = [
    (r"(refund|send back|return)\D*(?P<order_id>\d+)", "refund_order"),
    (r"cancel\D*(?P<order_id>\d+)", "cancel_order"),
    (r"moved to (?P<address>[^.]+)", "change_address"),
    (r"order (?P<order_id>\d+)", "get_order"),
    (r"my orders", "list_orders"),
    (r"(?P<summary>.+)", "open_ticket"),
]


def choose(text: str, earlier: list[Json]) -> Json | None:
    """The function to call for what the customer has said."""
    if re.match(r"(?i)yes\b", text):
        return earlier[-1]["function"] if earlier else None
    if not re.match(r"(?i)(no|thanks?)\b", text):
        for pattern, name in TOOLS:
            if found := re.search(pattern, text, re.IGNORECASE):
                groups = found.groupdict().items()
                arguments = {key: int(one) if key == "order_id" else one for key, one in groups}
                return {"name": name, "arguments": json.dumps(arguments)}
    return None


def put_in_words(result: Any) -> str:
    if isinstance(result, list):
        return " ".join(map(put_in_words, result)) or "You have no orders."
    if "error" in result:
        return f"Sorry, {result['error']}."
    if "status" in result:
        return f"Order {result['id']}, the {result['item']}, is {result['status']}."
    return str(result.get("confirm") or result.get("done") or result)


def answer(messages: list[Json]) -> Json:
    last = messages[-1]
    if last["role"] == "tool":
        return {"content": put_in_words(json.loads(last["content"]))}
    earlier = [call for message in messages for call in message.get("tool_calls") or []]
    if function := choose(last["content"], earlier):
        call = {"id": f"call_{len(earlier)}", "type": "function", "function": function}
        return {"content": None, "tool_calls": [call]}
    return {"content": "Is there anything else that I can do?"}


if __name__ == "__main__":
    message = {"role": "assistant", **answer(json.load(sys.stdin)["messages"])}
    reason = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "message": message, "finish_reason": reason}
    reply = {"id": "stand-in", "object": "chat.completion", "choices": [choice]}
    print(json.dumps({**reply, "usage": {"prompt_tokens": 0, "completion_tokens": 0}}))
