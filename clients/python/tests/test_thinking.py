"""Recovery from refused thinking. Each conversation's system prompt is reworded after a turn."""

import asyncio
import json
from types import SimpleNamespace

import anthropic
import httpx2
import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

import pannier
from pannier.langgraph import Adapter

ASK = {"model": "claude-sonnet-5-5", "max_tokens": 10}
ROLES = {"human": "user", "ai": "assistant"}


def through_transport(seen, system, thinking, messages):
    client = pannier.Client("s", on_change=seen.changes.append)
    transport = pannier.Transport(client, "anthropic", via=recording(seen))
    model = anthropic.Anthropic(http_client=httpx2.Client(transport=transport))
    reply = model.messages.create(system=system, messages=messages, **thinking, **ASK)
    return reply.to_dict()["content"]


def through_async_transport(seen, system, thinking, messages):
    async def later():
        async def note(reply):
            record(seen, reply)

        client = pannier.AsyncClient("s", on_change=seen.changes.append)
        via = httpx2.AsyncClient(event_hooks={"response": [note]})
        http = httpx2.AsyncClient(transport=pannier.AsyncTransport(client, "anthropic", via=via))
        async with anthropic.AsyncAnthropic(http_client=http) as model:
            return await model.messages.create(system=system, messages=messages, **thinking, **ASK)

    return asyncio.run(later()).to_dict()["content"]


class Claude(BaseChatModel):
    """Takes its settings as ChatAnthropic does: its own thinking wins over an argument."""

    sdk: anthropic.Anthropic
    thinking: dict | None = None
    betas: list[str] | None = None
    _llm_type = "claude"

    def _generate(self, messages, stop=None, run_manager=None, **arguments):
        arguments |= {"thinking": self.thinking} if self.thinking else {}
        sent = [{"role": ROLES[m.type], "content": m.content} for m in messages]
        reply = self.sdk.beta.messages.create(messages=sent, **arguments, **ASK)
        message = AIMessage(reply.to_dict()["content"])
        return ChatResult(generations=[ChatGeneration(message=message)])


def adapted(seen, system, thinking):
    model = Claude(sdk=anthropic.Anthropic(http_client=recording(seen)), **thinking)
    adapter = Adapter(pannier.Client("s", on_change=seen.changes.append))
    return adapter.wrap_model(model.bind(system=system), "anthropic")


def through_adapter(seen, system, thinking, messages):
    return adapted(seen, system, thinking).invoke(messages).content


def through_streaming_adapter(seen, system, thinking, messages):
    async def later():
        return [reply async for reply in adapted(seen, system, thinking).astream(messages)]

    return asyncio.run(later())[0].content


def record(seen, reply):
    seen.statuses.append(reply.status_code)
    seen.last = json.loads(reply.request.content)


def recording(seen):
    return httpx2.Client(event_hooks={"response": [lambda reply: record(seen, reply)]})


@pytest.fixture(
    params=[through_transport, through_async_transport, through_adapter, through_streaming_adapter]
)
def converse(request):
    def play(**thinking):
        seen, messages = SimpleNamespace(statuses=[], changes=[]), []
        for system in "Be brief.", "Be kind.", "Be kind.", "Be kind.":
            messages.append({"role": "user", "content": "Why?"})
            content = request.param(seen, system, thinking, messages)
            messages.append({"role": "assistant", "content": content})
        assert seen.statuses == [200, 400, 200, 200, 200]
        assert [change.action for change in seen.changes] == ["recovered"]
        return seen.last

    return play


def test_the_api_is_told_to_drop_invalid_thinking(converse):
    last = converse(thinking={"type": "adaptive", "display": "summarized"})
    assert str(last).count("signature") == 3 and last["thinking"]["display"] == "summarized"


def test_thinking_is_left_out_where_the_api_cannot_drop_it(converse):
    last = converse(thinking={"type": "between_tools"})
    assert "signature" not in str(last) and last["thinking"] == {"type": "between_tools"}


def test_another_error_is_raised_as_it_is():
    seen = SimpleNamespace(statuses=[], changes=[])
    for turn in through_transport, through_adapter:
        with pytest.raises(anthropic.BadRequestError, match=r"messages\.0"):
            turn(seen, "Be brief.", {}, [{"role": "user", "content": [{"type": "unheard_of"}]}])
    assert (seen.statuses, seen.changes) == ([400, 400], [])


THOUGHT = {"type": "thinking", "signature": "s"}
WANTS_ERROR = {"thinking": {"block_binding": {"prefix_mismatch_behavior": "error"}}}


@pytest.mark.parametrize(
    ("path", "thought", "settings", "status", "wanted", "unwanted"),
    [
        ("/model/m/invoke", THOUGHT, {}, 200, '"anthropic_beta":["thinking-binding', "error"),
        ("/model/m/converse", {"reasoningContent": {}}, {}, 200, '"text"', "reasoning"),
        ("/v1/messages", THOUGHT, WANTS_ERROR, 400, "signature", "drop_block"),
    ],
)
def test_other_requests(mock, path, thought, settings, status, wanted, unwanted):
    provider = mock((400, b"The block is bound to a different conversation.", {}), (200, {}, {}))
    http = httpx2.Client(transport=pannier.Transport(pannier.Client("s"), None))
    body = {"messages": [{"role": "assistant", "content": [thought, {"text": "a"}]}], **settings}
    assert http.post(provider.url + path, json=body).status_code == status
    last = provider.requests[-1].body.decode()
    assert wanted in last and unwanted not in last
