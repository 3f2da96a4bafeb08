"""The model's tools and their results, and the forms that the vendors' SDKs take."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from anthropic import types as anthropic
    from openai.types import chat, responses


@dataclass(frozen=True)
class Tool:
    """One of the tools with which a model reads what was taken out of its history."""

    name: str
    description: str
    input_schema: dict[str, object]
    strict: bool = False

    def for_anthropic(self) -> anthropic.ToolParam:
        """Returns an entry of "tools" in Anthropic's Messages API."""
        tool: anthropic.ToolParam = {
            "name": self.name,
            "description": self.description,
            "input_schema": self.input_schema,
        }
        if self.strict:
            tool["strict"] = True
        return tool

    def for_openai(self) -> responses.FunctionToolParam:
        """Returns an entry of "tools" in OpenAI's Responses API."""
        return {
            "type": "function",
            "name": self.name,
            "description": self.description,
            "parameters": self.input_schema,
            "strict": self.strict,
        }

    def for_openai_chat(self) -> chat.ChatCompletionFunctionToolParam:
        """Returns an entry of "tools" in OpenAI's Chat Completions API."""
        return {
            "type": "function",
            "function": {
                "name": self.name,
                "description": self.description,
                "parameters": self.input_schema,
                "strict": self.strict,
            },
        }


class TextBlock(TypedDict):
    """Text in a tool's result, as in MCP."""

    type: Literal["text"]
    text: str


class ImageBlock(TypedDict):
    """An image in a tool's result, as in MCP. Its data is base64."""

    type: Literal["image"]
    data: str
    mimeType: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]


@dataclass(frozen=True)
class ToolResult:
    """What to give the model for its call, also when the call failed."""

    content: list[TextBlock | ImageBlock]
    is_error: bool
    code: str | None = None

    @property
    def text(self) -> str:
        """The result without its images, for an API that takes only text here."""
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")

    def for_anthropic(self, call_id: str) -> anthropic.ToolResultBlockParam:
        """Returns a block for the user's next message in Anthropic's Messages API."""
        content: list[anthropic.TextBlockParam | anthropic.ImageBlockParam] = []
        for block in self.content:
            if block["type"] == "text":
                content.append({"type": "text", "text": block["text"]})
            else:
                source: anthropic.Base64ImageSourceParam = {
                    "type": "base64",
                    "media_type": block["mimeType"],
                    "data": block["data"],
                }
                content.append({"type": "image", "source": source})
        return {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": content,
            "is_error": self.is_error,
        }

    def for_openai(self, call_id: str) -> responses.response_input_param.FunctionCallOutput:
        """Returns an item of "input" in OpenAI's Responses API."""
        output: responses.ResponseFunctionCallOutputItemListParam = []
        for block in self.content:
            if block["type"] == "text":
                output.append({"type": "input_text", "text": block["text"]})
            else:
                url = f"data:{block['mimeType']};base64,{block['data']}"
                output.append({"type": "input_image", "image_url": url})
        return {"type": "function_call_output", "call_id": call_id, "output": output}
