"""A model that renews loan 1, whichever it is asked for."""

import json
import sys

last = json.load(sys.stdin)["messages"][-1]
message = {"role": "assistant", "content": "Which loan?" if last["role"] == "user" else "Done."}
if "Renew" in last["content"]:
    function = {"name": "renew", "arguments": '{"loan": 1}'}
    message |= {
        "content": None,
        "tool_calls": [{"id": "c", "type": "function", "function": function}],
    }
usage = {"prompt_tokens": 30, "completion_tokens": 5}
print(json.dumps({"model": "small", "choices": [{"index": 0, "message": message}], "usage": usage}))
