"""A tool-calling host on Anthropic's official SDK.

    python host.py QUESTION [PHOTO]

Its log holds the SDK's own messages, with references in place of images and long
output, so any process that has the log can resume. ../model/README.md says how to run it.
"""

import base64
import json
import mimetypes
import subprocess
import sys
from pathlib import Path
from typing import Any

from anthropic import Anthropic, DefaultHttpxClient
from anthropic.types import ToolParam, ToolResultBlockParam, ToolUseBlock

import pannier

LOG = Path("history/demo.jsonl")
OWN_TOOLS: list[ToolParam] = [
    {"name": "screenshot", "description": "Capture the page.", "input_schema": {"type": "object"}},
    {"name": "build", "description": "Build the project.", "input_schema": {"type": "object"}},
]

session = pannier.Client("demo")
# On its way out, each request gets its images back, fitted to the model. When old results
# pile up, they are cut to notes, which the model can follow with its tools.
PROFILE: pannier.Profile = {"preset": "anthropic", "maxTokens": 150_000, "resultTokens": 20_000}
transport = pannier.Transport(session, PROFILE)
model = Anthropic(http_client=DefaultHttpxClient(transport=transport))


def image(path: str) -> dict[str, Any]:
    data = base64.b64encode(Path(path).read_bytes()).decode()
    source = {"type": "base64", "media_type": mimetypes.guess_type(path)[0], "data": data}
    return {"type": "image", "source": source}


def run_tool(call: ToolUseBlock) -> ToolResultBlockParam:
    """The host's own tools return all that they have."""
    content: str | list[Any]
    if call.name == "screenshot":
        content = [image("screenshot.png")]
    elif call.name == "build":
        status, output = subprocess.getstatusoutput("sh build.sh", errors="replace")
        content = f"{output}\n[exit status {status}]"
    else:
        return session.call_tool(call.name, call.input).for_anthropic(call.id)
    return {"type": "tool_result", "tool_use_id": call.id, "content": content}


def append(*messages: dict[str, object]) -> None:
    lines = [json.dumps(message) + "\n" for message in session.stow(messages)]
    LOG.parent.mkdir(exist_ok=True)
    with LOG.open("a") as log:
        log.writelines(lines)


def main(question: str, *photos: str) -> None:
    tools = OWN_TOOLS + [tool.for_anthropic() for tool in session.tools()]
    append({"role": "user", "content": [{"type": "text", "text": question}, *map(image, photos)]})
    while True:
        messages = [json.loads(line) for line in LOG.read_text().splitlines()]
        reply = model.messages.create(
            model="claude-sonnet-5-5", max_tokens=1024, tools=tools, messages=messages
        )
        results = []
        for block in reply.content:
            if block.type == "tool_use":
                print(block.name, json.dumps(block.input))
                results.append(run_tool(block))
            elif block.type == "text":
                print(block.text)
        turn: dict[str, object] = {"role": "assistant", "content": reply.content}
        if not results:
            return append(turn)
        # Calls are logged together with their results, so that a crash leaves none unpaired.
        append(turn, {"role": "user", "content": results})


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
