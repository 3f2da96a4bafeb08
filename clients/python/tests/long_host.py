"""A host for talkAtLength in integration/clients, which says what it does."""

import base64
import json
import os
import sys
from pathlib import Path

import anthropic

import pannier

LOG = Path("log.json")
TOOLS = [{"name": "screenshot", "input_schema": {"type": "object"}}]


def block(kind, media_type, path):
    data = base64.b64encode(path.read_bytes()).decode()
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def report(change):
    if change.action == "recovered":
        print(change.action)


first, end, profile = map(json.loads, sys.argv[1:])
session = pannier.Client("long", tenant=os.environ["TENANT"], on_change=report)
http = anthropic.DefaultHttpxClient(transport=pannier.Transport(session, profile))
model = anthropic.Anthropic(http_client=http, max_retries=0)
messages = json.loads(LOG.read_text()) if first else []
for n in range(first, end):
    content = [block("image", "image/png", Path(f"{n}.png"))]
    if n % 2:
        call = messages[-1]["content"][-1]
        content = [{"type": "tool_result", "tool_use_id": call["id"], "content": content}]
    else:
        content += [block("document", "application/pdf", pdf) for pdf in Path().glob(f"{n}.pdf")]
        content.append({"type": "text", "text": "Look again."})
    messages.append(session.stow({"role": "user", "content": content}))
    # The SDK's own walk over typed messages would take most of the test's time.
    request = {"model": "claude-sonnet-5-5", "max_tokens": 99, "tools": TOOLS, "messages": []}
    reply = model.messages.create(**request, extra_body={"messages": messages})
    messages.append({"role": "assistant", "content": reply.to_dict()["content"]})
LOG.write_text(json.dumps(messages))
