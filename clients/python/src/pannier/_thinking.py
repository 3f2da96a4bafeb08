"""Recovery from Anthropic's refusal of thinking that follows a change to the conversation.

Claude's newest models bind each thinking block to all that came before it. Restore keeps
that unchanged, but a new build may convert an image to other bytes, or a host may reword a
tool. Each later request is then refused, unless it lets the API drop the invalid thinking.
"""

import json
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from ._types import Change

Json = dict[str, Any]

REFUSAL = "bound to a different conversation"
BETA = "thinking-binding-controls-2026-08-01"

RECOVERED = Change(
    action="recovered",
    document=0,
    path="",
    detail="the provider refused thinking that follows a change to the conversation,"
    " so this request and later ones go without that thinking",
)


refused: deque[int] = deque(maxlen=1000)
"""The keys of the last conversations to be refused, whose requests are mended before they go."""


def conversation_key(model: object, contents: Iterable[object]) -> int | None:
    """Names a conversation by its model and the first thinking block in its messages' contents."""
    for content in contents:
        for block in content if isinstance(content, list) else ():
            if _is_thinking(block):
                return hash(json.dumps([model, block], default=str))
    return None


def _is_thinking(block: object) -> bool:
    """Recognises thinking in the formats of Anthropic, Bedrock's Converse and LangChain."""
    types = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
    return isinstance(block, dict) and (block.get("type") in types or "reasoningContent" in block)


def without_thinking(content: Any) -> Any:
    """Returns a message's content, which is a string or a list of blocks, with no thinking."""
    return [b for b in content if not _is_thinking(b)] if isinstance(content, list) else content


def wants_refusal(thinking: Mapping[str, Any] | None) -> bool:
    """Reports whether the host's own "thinking" setting asks for the error."""
    binding = (thinking or {}).get("block_binding") or {}
    return binding.get("prefix_mismatch_behavior") == "error"


def dropping_invalid(thinking: Mapping[str, Any] | None) -> Json | None:
    """Returns a "thinking" setting under which the API drops invalid blocks. It needs BETA.

    With some types of thinking the API cannot, and the result is None.
    """
    setting = {"type": "adaptive", **(thinking or {})}
    if setting["type"] not in ("adaptive", "enabled"):
        return None
    return setting | {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
