"""Usage: with_every_api.py PROMPT

Asks in all three APIs, whole and streamed. Prints what the SDKs make of each reply, then a count.
"""

import json
import sys

from anthropic import Anthropic
from openai import OpenAI

openai, anthropic = OpenAI(), Anthropic()
messages = [{"role": "user", "content": sys.argv[-1].splitlines()[0]}]
heard = []

asked = {"model": "small", "messages": messages, "max_tokens": 8}
whole = openai.chat.completions.create(**asked)
heard.append([whole.choices[0].message.content, whole.usage.prompt_tokens])
chunks = list(
    openai.chat.completions.create(**asked, stream=True, stream_options={"include_usage": True})
)
text = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
heard.append([text, chunks[-1].usage.prompt_tokens])

whole = anthropic.messages.create(**asked)
with anthropic.messages.stream(**asked) as stream:
    for reply in (whole, stream.get_final_message()):
        read = reply.usage.input_tokens + (reply.usage.cache_read_input_tokens or 0)
        heard.append([reply.content[0].text, read])

asked = {"model": "small", "input": messages, "max_output_tokens": 8}
whole = openai.responses.create(**asked)
heard.append([whole.output_text, whole.usage.input_tokens])
events = list(openai.responses.create(**asked, stream=True))
text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
heard.append([text, events[-1].response.usage.input_tokens])

print(json.dumps(heard))
print(json.dumps({"replies": sum(bool(text) for text, _ in heard)}))
