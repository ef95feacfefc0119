"""One reply of a model in each of the three APIs, whole and as events, after the vendors' SDKs."""

import json
import uuid
from dataclasses import dataclass

OVERLOADED = "The model is overloaded."


@dataclass
class Turn:
    thought: str
    text: str
    calls: list[tuple[str, dict]]
    input: int
    """The two cached parts included."""
    cache_read: int
    cache_write: int
    output: int


def new_id(prefix):
    return f"{prefix}{uuid.uuid4().hex}"


def pieces(text):
    return [text[at : at + 3] for at in range(0, len(text), 3)]


def chat(request, turn):
    calls = [
        {
            "id": new_id("call_"),
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for name, arguments in turn.calls
    ]
    message = {"role": "assistant", "content": turn.text or None, "refusal": None}
    message |= {"annotations": []} | ({"tool_calls": calls} if calls else {})
    reason = "tool_calls" if calls else "stop"
    cached = {"cached_tokens": turn.cache_read, "cache_write_tokens": turn.cache_write}
    return {
        "id": new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": 1772443800,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": turn.input,
            "completion_tokens": turn.output,
            "total_tokens": turn.input + turn.output,
            "prompt_tokens_details": cached,
            "completion_tokens_details": {"reasoning_tokens": 5},
        },
    }


def chat_events(request, reply):
    has_usage = (request.get("stream_options") or {}).get("include_usage")
    head = {name: reply[name] for name in ("id", "created", "model")}
    head |= {"object": "chat.completion.chunk"} | ({"usage": None} if has_usage else {})

    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        return head | {"choices": [choice], "obfuscation": new_id("")[:5]}

    [choice] = reply["choices"]
    text = choice["message"]["content"]
    yield chunk({"role": "assistant", "content": text and "", "refusal": None})
    yield from (chunk({"content": piece}) for piece in pieces(text or ""))
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        begun = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        yield chunk({"tool_calls": [begun]})
        for piece in pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    if has_usage:
        yield head | {"choices": [], "usage": reply["usage"]}
    yield "[DONE]"


def responses(request, turn):
    summary = [{"type": "summary_text", "text": turn.thought}]
    raw = [{"type": "reasoning_text", "text": turn.thought * 2}]
    output = [{"id": new_id("rs_"), "type": "reasoning", "summary": summary, "content": raw}]
    if "reasoning.encrypted_content" in (request.get("include") or []):
        output[0]["encrypted_content"] = new_id("gAAAAA")
    for name, arguments in turn.calls:
        call = {"id": new_id("fc_"), "type": "function_call", "status": "completed", "name": name}
        output.append(call | {"call_id": new_id("call_"), "arguments": json.dumps(arguments)})
    if turn.text:
        part = {"type": "output_text", "annotations": [], "logprobs": [], "text": turn.text}
        message = {"id": new_id("msg_"), "type": "message", "status": "completed"}
        output.append(message | {"role": "assistant", "content": [part]})
    echoed = ("model", "instructions", "previous_response_id", "tools")
    cached = {"cached_tokens": turn.cache_read, "cache_write_tokens": turn.cache_write}
    return {name: request.get(name) for name in echoed} | {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": 1772443800,
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "output": output,
        "usage": {
            "input_tokens": turn.input,
            "input_tokens_details": cached,
            "output_tokens": turn.output,
            "output_tokens_details": {"reasoning_tokens": 5},
            "total_tokens": turn.input + turn.output,
        },
    }


def item_events(item):
    if item["type"] == "function_call":
        yield "output_item.added", {"item": item | {"arguments": "", "status": "in_progress"}}
        for piece in pieces(item["arguments"]):
            yield "function_call_arguments.delta", {"delta": piece}
        yield "function_call_arguments.done", {"arguments": item["arguments"], "name": item["name"]}
    else:
        field, of_part, of_text = {
            "reasoning": ("summary", "reasoning_summary_part", "reasoning_summary_text"),
            "message": ("content", "content_part", "output_text"),
        }[item["type"]]
        [part], place = item[field], {f"{field}_index": 0}
        extra = {"logprobs": []} if field == "content" else {}
        yield "output_item.added", {"item": item | {field: [], "content": []}}
        yield f"{of_part}.added", place | {"part": part | {"text": ""}}
        for piece in pieces(part["text"]):
            yield f"{of_text}.delta", place | extra | {"delta": piece}
        yield f"{of_text}.done", place | extra | {"text": part["text"]}
        yield f"{of_part}.done", place | {"part": part}
    if item["type"] == "reasoning":
        [raw], place = item["content"], {"content_index": 0}
        yield from (("reasoning_text.delta", place | {"delta": one}) for one in pieces(raw["text"]))
        yield "reasoning_text.done", place | {"text": raw["text"]}
    if "encrypted_content" in item:
        # Nothing promises that two encryptions of one thought are alike.
        item = item | {"encrypted_content": new_id("gAAAAA")}
    yield "output_item.done", {"item": item}


def responses_events(_request, reply):
    begun = {"response": reply | {"status": "in_progress", "output": [], "usage": None}}
    events = [("created", begun), ("in_progress", begun)]
    for index, item in enumerate(reply["output"]):
        for kind, fields in item_events(item):
            owner = {} if "item" in fields else {"item_id": item["id"]}
            events.append((kind, {"output_index": index} | owner | fields))
    for number, (kind, fields) in enumerate([*events, ("completed", {"response": reply})]):
        yield {"type": f"response.{kind}", "sequence_number": number} | fields


def messages(request, turn):
    content = [{"type": "thinking", "thinking": turn.thought, "signature": new_id("Eq")}]
    content += [{"type": "text", "text": turn.text}] if turn.text else []
    for name, arguments in turn.calls:
        call = {"type": "tool_use", "id": new_id("toolu_"), "name": name, "input": arguments}
        content.append(call | {"caller": {"type": "direct"}})
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": "tool_use" if turn.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": turn.input - turn.cache_read - turn.cache_write,
            "cache_read_input_tokens": turn.cache_read,
            "cache_creation_input_tokens": turn.cache_write,
            "output_tokens": turn.output,
        },
    }


def messages_events(_request, reply):
    usage = reply["usage"]
    begun = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": reply | begun}
    for index, block in enumerate(reply["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty, parts = {"input": {}}, ["", *pieces(json.dumps(block["input"]))]
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in parts]
        else:
            empty = {kind: ""}
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind])]
        if kind == "thinking":
            empty["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "ping"}
        yield from ({"type": "content_block_delta", "index": index, "delta": one} for one in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    total = {"output_tokens": usage["output_tokens"]}
    yield {"type": "message_delta", "delta": stop, "usage": total}
    yield {"type": "message_stop"}


def framed(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


# By its path, how an API gives a whole reply, its events, and an error among them.
APIS = {
    "/v1/chat/completions": (
        chat,
        chat_events,
        {"error": {"type": "server_error", "message": OVERLOADED, "param": None, "code": None}},
    ),
    "/v1/responses": (
        responses,
        responses_events,
        {"type": "error", "code": "server_error", "message": OVERLOADED, "param": None},
    ),
    "/v1/messages": (
        messages,
        messages_events,
        {"type": "error", "error": {"type": "overloaded_error", "message": OVERLOADED}},
    ),
}
