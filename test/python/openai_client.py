"""Uses the proxy through OpenAI's own client, and prints what it got as JSON."""

import json
import sys

import openai

client = openai.OpenAI(base_url=f"{sys.argv[1]}/v1", api_key="unused", max_retries=0)
tools = [{"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}]
messages = [{"role": "user", "content": "fix it"}]
chat = {"model": "default", "user": "python", "tools": tools, "messages": messages}
text = {"model": "tab", "prompt": "a", "max_tokens": 1, "n": 2}

called = client.chat.completions.create(**chat).choices[0].message
messages += [called, {"role": "tool", "tool_call_id": called.tool_calls[0].id, "content": "text"}]
stream = client.chat.completions.create(**chat, stream=True, stream_options={"include_usage": True})
chunks = list(stream)
deltas = [choice.delta for chunk in chunks for choice in chunk.choices]

try:
    client.completions.create(model="tab", prompt="a", top_p=7)
except openai.BadRequestError as error:
    refusal = error.message

got = {
    "call": called.tool_calls[0].function.name,
    "streamed_text": "".join(delta.content or "" for delta in deltas),
    "streamed_calls": [call.function.name for delta in deltas for call in delta.tool_calls or []],
    "streamed_tokens": chunks[-1].usage.completion_tokens,
    "texts": [choice.text for choice in client.completions.create(**text).choices],
    "streamed_texts": [c.choices[0].text for c in client.completions.create(**text, stream=True)],
    "models": [model.id for model in client.models.list()],
    "refusal": refusal,
}
print(json.dumps(got))
