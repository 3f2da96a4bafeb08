"""The adapter, in a real graph that saves a checkpoint at every step."""

import asyncio
import pickle
import uuid
from dataclasses import dataclass
from datetime import date
from typing import Annotated, TypedDict

import pytest
from conftest import LOG, b64, png
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command
from pydantic import BaseModel

import pannier
from pannier.langgraph import Adapter

IMAGE = {"type": "image", "base64": b64(png(300, 200)), "mime_type": "image/png"}


@tool(response_format="content_and_artifact")
def build():
    """Returns a log, and something that is not JSON."""
    return LOG, {"day": date(2030, 1, 1)}


@tool
def command(runtime: ToolRuntime):
    """Updates the state itself."""
    return Command(update={"messages": [ToolMessage(LOG, tool_call_id=runtime.tool_call_id)]})


@pytest.mark.parametrize("is_async", [False, True])
def test_each_thread_is_a_session_and_checkpoints_stay_small(is_async):
    client = pannier.Client(tenant=str(uuid.uuid4()))
    adapter, saver = Adapter(client), InMemorySaver()
    tools = ToolNode(
        [build, command, *adapter.tools()],
        wrap_tool_call=adapter.wrap_tool_call,
        awrap_tool_call=adapter.awrap_tool_call,
    )
    graph = StateGraph(MessagesState).add_node(tools).add_edge(START, "tools").compile(saver)

    def call(thread, name, **args):
        turn = {"messages": [AIMessage("", tool_calls=[{"id": "a", "name": name, "args": args}])]}
        config = {"configurable": {"thread_id": thread}}
        state = asyncio.run(graph.ainvoke(turn, config)) if is_async else graph.invoke(turn, config)
        return state["messages"][-1]

    built, locator = call("one", "build"), client.for_session("one").offload(LOG).locator
    assert locator in built.content and built.artifact == {"day": date(2030, 1, 1)}
    assert "spill://two/" in call("two", "command").content
    assert "error: é" in call("one", "grep_spill", locator=locator, pattern="error:").content
    refused = call("three", "grep_spill", locator=locator, pattern="error:")
    assert refused.status == "error" and "SPILL_FORBIDDEN" in refused.content

    [image] = client.for_session("one").attach(png(300, 200))
    viewed = call("one", "view_attachment", id=image.id)
    assert "attachment://" in str(viewed.content)
    config = {"configurable": {"thread_id": "one"}}
    assert IMAGE in adapter.restore("openai").invoke([viewed], config)[0].content
    assert len(pickle.dumps([dict(saver.blobs), dict(saver.writes)])) < len(LOG) / 2


Messages = Annotated[list, add_messages]


@dataclass
class DataclassState:
    messages: Messages


class ModelState(BaseModel):
    messages: Messages


class ChatState(TypedDict):
    chat: Messages


@pytest.mark.parametrize(
    ("state", "key"),
    [(DataclassState, "messages"), (ModelState, "messages"), (ChatState, "chat"), (Messages, "")],
)
def test_a_commands_result_is_stowed_in_any_form_of_state(state, key):
    def holding(message):
        return state(**{key: [message]}) if key else [message]

    @tool
    def update():
        """Updates the state itself."""
        return Command(update=holding(ToolMessage(LOG, tool_call_id="a")))

    adapter = Adapter(pannier.Client("s"))
    tools = ToolNode([update], messages_key=key, wrap_tool_call=adapter.wrap_tool_call)
    graph = StateGraph(state).add_node(tools).add_edge(START, "tools").compile()
    ended = graph.invoke(
        holding(AIMessage("", tool_calls=[{"id": "a", "name": "update", "args": {}}]))
    )
    assert "spill://s/" in (ended[key] if key else ended)[-1].content


def test_a_function_chooses_the_tenant():
    root = pannier.Client()
    adapter = Adapter(
        root, for_run=lambda c: root.for_session("s", tenant=c["configurable"]["user"])
    )
    mine, theirs = ({"configurable": {"user": str(uuid.uuid4())}} for _ in range(2))
    message = HumanMessage([IMAGE], id="kept")
    stowed = adapter.stow().invoke([message], mine)
    assert stowed != [message] == asyncio.run(adapter.restore("openai").ainvoke(stowed, mine))
    assert adapter.restore("openai").invoke(stowed, theirs)[0].content[0]["type"] == "text"


@pytest.mark.parametrize("thread", [None, ""])
def test_an_empty_thread_is_refused(thread):
    with pytest.raises(ValueError, match="empty"):
        Adapter(pannier.Client("s")).stow().invoke(["Hi."], {"configurable": {"thread_id": thread}})


@pytest.mark.parametrize(
    ("block", "options", "is_kept"),
    [
        ({"type": "tool_use", "id": "a", "caller": {"type": "code_execution_20260120"}}, {}, True),
        (
            {"type": "function_call", "id": "f", "call_id": "a", "caller": {"type": "program"}},
            {},
            True,
        ),
        (
            {"type": "tool_call", "id": "a", "args": {}, "extras": {"caller": {"type": "program"}}},
            {},
            True,
        ),
        ({"type": "tool_use", "id": "a", "caller": {"type": "direct"}}, {}, False),
        ({"type": "tool_use", "id": "b", "caller": {"type": "code_execution_20260120"}}, {}, False),
        ("Building.", {"keep_tools": ["build"]}, True),
    ],
)
def test_a_result_is_kept_for_a_program_or_by_its_tools_name(block, options, is_kept):
    adapter = Adapter(pannier.Client("s"), **options)
    tools = ToolNode([build], wrap_tool_call=adapter.wrap_tool_call)
    graph = StateGraph(MessagesState).add_node(tools).add_edge(START, "tools").compile()
    call = AIMessage([block], tool_calls=[{"id": "a", "name": "build", "args": {}}])
    assert (graph.invoke({"messages": [call]})["messages"][-1].content == LOG) == is_kept


def test_a_cut_takes_old_results_and_the_thinking_before_it():
    messages = [HumanMessage("Go.")]
    for n in range(12):
        thinking = {"type": "thinking", "thinking": "", "signature": f"signed{n};"}
        messages.append(
            AIMessage([thinking], tool_calls=[{"id": str(n), "name": "build", "args": {}}])
        )
        messages.append(ToolMessage(f"{n}: {LOG[:3000]}", tool_call_id=str(n)))
    profile = {"preset": "anthropic", "resultTokens": 2000, "keepResults": 2}
    sent = Adapter(pannier.Client("s")).restore(profile).invoke(messages)
    assert "spill://_/" in str(sent[2].content) and sent[-1] == messages[-1]
    assert sent[1].tool_calls == messages[1].tool_calls and "signed0;" not in str(sent)
