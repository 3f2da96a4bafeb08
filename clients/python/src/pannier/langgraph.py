"""An adapter for LangGraph, whose messages are objects and whose checkpoints are not JSON."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from operator import itemgetter
from typing import Any, TypeVar, Unpack, cast

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    MessageLikeRepresentation,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables import (
    Runnable,
    RunnableBinding,
    RunnableConfig,
    RunnableLambda,
    RunnableParallel,
    ensure_config,
)
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ._client import Client
from ._thinking import (
    BETA,
    RECOVERED,
    REFUSAL,
    Json,
    conversation_key,
    dropping_invalid,
    refused,
    wants_refusal,
    without_thinking,
)
from ._tools import Tool
from ._types import Profile, StowOptions

__all__ = ["Adapter"]

Reply = TypeVar("Reply")

_Step = Runnable[Sequence[MessageLikeRepresentation], list[BaseMessage]]
_Result = ToolMessage | Command[Any]


class Adapter:
    """Keeps big bytes out of a graph's state, and so out of any checkpointer.

    Each thread_id is a session in the client's tenant, so one graph serves many
    conversations. A run with no thread_id uses the client's own session. For a
    tenant or a token of each user's own, give for_run, a function that returns the
    client for a run's config. The other options are those of Client.stow.

    LangGraph saves all the messages again in the checkpoint of every step. With
    durability="exit" it saves one checkpoint a run.

    In an async graph, the client's calls run in worker threads.
    """

    def __init__(
        self,
        client: Client,
        *,
        for_run: Callable[[RunnableConfig], Client] | None = None,
        **options: Unpack[StowOptions],
    ) -> None:
        self._client, self._options = client, options
        self._client_for = for_run or self._client_for_thread

    def stow(self) -> _Step:
        """Returns a step that stows messages. Run a graph's input through it."""
        return self._step("stow", lambda client, messages: client.stow(messages, **self._options))

    def restore(self, profile: Profile | None) -> _Step:
        """Returns a step that restores messages. To call a model with them, use wrap_model."""
        return self._step("restore", lambda client, messages: client.restore(messages, profile))

    def wrap_model(
        self, model: Runnable[LanguageModelInput, Reply], profile: Profile | None
    ) -> Runnable[Sequence[MessageLikeRepresentation], Reply]:
        """Returns a model, with its tools bound, that restores its messages before each call.

        If Anthropic refuses thinking that follows a change, the call is made again without
        that thinking, and the client reports a change with the action "recovered".
        """
        name = _setting(model, "model") or _setting(model, "model_id")
        restored: Runnable[Json, list[BaseMessage]] = RunnableLambda(itemgetter("restored"))
        mended = restored | _mended(model)

        def recover(turn: Json, config: RunnableConfig) -> Runnable[Json, Reply]:
            if REFUSAL not in str(turn["error"]) or wants_refusal(_setting(model, "thinking")):
                raise turn["error"]
            if turn["key"]:
                refused.append(turn["key"])
            self._client_for(config)._on_change(RECOVERED)
            return mended

        # A RunnableLambda that returns a Runnable runs it, so replies still stream.
        fallback: Runnable[Json, Any] = RunnableLambda(recover)
        as_it_is = (restored | model).with_fallbacks([fallback], exception_key="error")

        def choose(turn: Json) -> Runnable[Json, Reply]:
            return mended if turn["key"] in refused else as_it_is

        def key(given: Sequence[MessageLikeRepresentation]) -> int | None:
            return conversation_key(name, (m.content for m in convert_to_messages(given)))

        call: Runnable[Json, Any] = RunnableLambda(choose)
        return RunnableParallel(restored=self.restore(profile), key=key) | call

    def tools(self) -> list[BaseTool]:
        """Returns the model's tools, which read the spills of the thread that calls them."""
        return [self._tool(tool) for tool in self._client.tools()]

    def wrap_tool_call(
        self, request: ToolCallRequest, run: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        """Stows a tool's result. Give it to ToolNode as the argument of the same name."""
        return self._stow_result(run(request), request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, run: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        """Does the same in an async graph."""
        result = await run(request)
        return await asyncio.to_thread(self._stow_result, result, request)

    def _client_for_thread(self, config: RunnableConfig) -> Client:
        settings = config.get("configurable", {})
        if "thread_id" not in settings:
            return self._client
        thread = settings["thread_id"]
        return self._client.for_session("" if thread is None else str(thread))

    def _step(self, name: str, edit: Callable[[Client, list[Any]], list[Any]]) -> _Step:
        def step(
            given: Sequence[MessageLikeRepresentation], config: RunnableConfig
        ) -> list[BaseMessage]:
            messages = convert_to_messages(given)
            sent = to_jsonable_python(
                messages, bytes_mode="base64", inf_nan_mode="null", serialize_unknown=True
            )
            edited = edit(self._client_for(config), sent)
            # Only the fields that changed are replaced, since others may not survive JSON.
            return [
                message.model_copy(update={k: v for k, v in new.items() if v != old.get(k)})
                for message, old, new in zip(messages, sent, edited, strict=True)
            ]

        return RunnableLambda(step, name=f"pannier_{name}")

    def _stow_result(self, result: _Result, request: ToolCallRequest) -> _Result:
        def stow(messages: list[Any]) -> list[BaseMessage]:
            # Only the call tells the tool's name, and whether a program reads the result.
            return self.stow().invoke([_call_alone(request), *messages], request.runtime.config)[1:]

        if isinstance(result, ToolMessage):
            return cast(ToolMessage, stow([result])[0])
        return replace(result, update=_with_messages_edited(result.update, stow))

    def _tool(self, tool: Tool) -> BaseTool:
        def call(**arguments: object) -> str | list[dict[str, str]]:
            result = self._client_for(ensure_config()).call_tool(tool.name, arguments)
            if result.is_error:
                raise ToolException(result.text)
            if all(block["type"] == "text" for block in result.content):
                return result.text
            return [
                {"type": "text", "text": block["text"]}
                if block["type"] == "text"
                else {"type": "image", "base64": block["data"], "mime_type": block["mimeType"]}
                for block in result.content
            ]

        return StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.input_schema,
            func=call,
            handle_tool_error=True,
        )


def _with_messages_edited(update: Any, edit: Callable[[list[Any]], list[BaseMessage]]) -> Any:
    """Returns a Command's update, which has the form of the graph's state, with edited messages.

    A state is a list of messages, or else a dict, a dataclass or a pydantic model. Those have
    the messages in the field "messages", or in whichever holds a tool's result.
    """
    if isinstance(update, list):
        return edit(update)
    edited = {
        name: edit(value)
        for name, value in _fields(update).items()
        if isinstance(value, list)
        and (name == "messages" or any(isinstance(item, ToolMessage) for item in value))
    }
    if not edited:
        return update
    if isinstance(update, dict):
        return update | edited
    if isinstance(update, BaseModel):
        return update.model_copy(update=edited)
    return replace(update, **edited)


def _fields(state: Any) -> Json:
    if is_dataclass(state):
        return {field.name: getattr(state, field.name) for field in fields(state)}
    return dict(state) if isinstance(state, dict | BaseModel) else {}


def _call_alone(request: ToolCallRequest) -> AIMessage:
    """Returns the model's message with only one call, and the provider's own block for it."""
    state, call = request.state, request.tool_call
    messages = state if isinstance(state, list) else _fields(state).get("messages") or ()
    content = next((m.content for m in reversed(messages) if isinstance(m, AIMessage)), ())
    blocks = (block for block in content if isinstance(block, dict))
    own: list[str | Json] = [b for b in blocks if b.get("call_id", b.get("id")) == call["id"]]
    return AIMessage(own, tool_calls=[call])


def _setting(model: object, name: str) -> Any:
    """Returns a chat model's setting, which bind or bind_tools may have overridden."""
    if isinstance(model, RunnableBinding):
        return model.kwargs.get(name) or _setting(model.bound, name)
    return getattr(model, name, None)


def _mended(model: Runnable[LanguageModelInput, Reply]) -> Runnable[list[BaseMessage], Reply]:
    """Returns the model in a form that takes a conversation whose thinking was refused."""
    thinking = dropping_invalid(_setting(model, "thinking"))
    # ChatAnthropic has betas, and passes other arguments on to Anthropic's SDK.
    if thinking and hasattr(model, "betas"):
        betas = [*(_setting(model, "betas") or ()), BETA]
        body = {**(_setting(model, "extra_body") or {}), "thinking": thinking}
        return model.bind(betas=betas, extra_body=body)

    def strip(messages: list[BaseMessage]) -> list[BaseMessage]:
        return [m.model_copy(update={"content": without_thinking(m.content)}) for m in messages]

    return RunnableLambda(strip) | model
