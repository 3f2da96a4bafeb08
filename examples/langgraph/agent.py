"""A LangGraph agent on OpenAI's Responses API, with a checkpointer.

    python agent.py QUESTION [PHOTO]

Its state holds references in place of images and long output, so its checkpoints
stay small. ../model/README.md says how to run it.
"""

import base64
import json
import mimetypes
import subprocess
import sys
from pathlib import Path
from typing import Any

from checkpoints import saved_in
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import pannier
from pannier.langgraph import Adapter


def image(path: str) -> dict[str, Any]:
    data = base64.b64encode(Path(path).read_bytes()).decode()
    return {"type": "image", "base64": data, "mime_type": mimetypes.guess_type(path)[0]}


@tool
def screenshot() -> list[dict[str, Any]]:
    """Capture the page."""
    return [image("screenshot.png")]


@tool
def build() -> str:
    """Build the project."""
    status, output = subprocess.getstatusoutput("sh build.sh", errors="replace")
    return f"{output}\n[exit status {status}]"


adapter = Adapter(pannier.Client("agent"))
tools = [screenshot, build, *adapter.tools()]
chat = ChatOpenAI(model="gpt-5", use_responses_api=True).bind_tools(tools)
# When old results pile up, they are cut to notes, which the model can follow with its tools.
model = adapter.wrap_model(chat, {"preset": "openai", "maxTokens": 150_000, "resultTokens": 20_000})


def call_model(state: MessagesState) -> dict[str, list[BaseMessage]]:
    reply = model.invoke(state["messages"])
    for call in reply.tool_calls:
        print(call["name"], json.dumps(call["args"]))
    return {"messages": [reply]}


graph = StateGraph(MessagesState)
graph.add_node("model", call_model)
graph.add_node("tools", ToolNode(tools, wrap_tool_call=adapter.wrap_tool_call))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")


def main(question: str, *photos: str) -> None:
    config: RunnableConfig = {"configurable": {"thread_id": "demo"}}
    message = HumanMessage([{"type": "text", "text": question}, *map(image, photos)])
    # A graph saves its input before any node runs, so the input is stowed first.
    turn: Any = {"messages": adapter.stow().invoke([message], config)}
    with saved_in(Path("history/checkpoint.pickle"), config) as checkpointer:
        state = graph.compile(checkpointer).invoke(turn, config)
    print(state["messages"][-1].text)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
