"""The transports, inside the vendors' own SDKs."""

import asyncio

import anthropic
import httpx
import httpx2
import openai
import pytest
from conftest import LOG, b64, fails_with, photo_message, png

import pannier
from pannier import Code

ASK = {"model": "any", "max_tokens": 10}
KEY = "the-providers-key"
ECHO = httpx2.MockTransport(lambda request: httpx2.Response(200, content=request.content))


@pytest.fixture
def session():
    with pannier.Client("transport") as client:
        yield client


def test_anthropics_sdk_sends_fitted_images(session):
    messages = [session.stow(photo_message(b64(png(400, 10_000))))]
    with pytest.raises(anthropic.BadRequestError):
        anthropic.Anthropic().messages.create(messages=messages, **ASK)

    async def later():
        transport = pannier.AsyncTransport(pannier.AsyncClient("transport"), "anthropic")
        http = anthropic.DefaultAsyncHttpxClient(transport=transport)
        async with anthropic.AsyncAnthropic(http_client=http) as model:
            return await model.messages.create(messages=messages, **ASK)

    http = anthropic.DefaultHttpxClient(transport=pannier.Transport(lambda: session, "anthropic"))
    with anthropic.Anthropic(http_client=http) as model:
        for reply in model.messages.create(messages=messages, **ASK), asyncio.run(later()):
            assert "1 images (80x2000)" in reply.content[0].text


def test_an_sdk_on_the_older_httpx_gets_a_tools_image(session):
    [image] = session.attach(png(30, 20))
    result = session.call_tool("view_attachment", {"id": image.id})
    call = {"type": "function_call", "call_id": "a", "name": "view_attachment", "arguments": "{}"}
    history = session.stow([{"role": "user", "content": "Look."}, call, result.for_openai("a")])
    assert "attachment://" in str(history)
    request = {"model": "any", "input": history, "tools": [t.for_openai() for t in session.tools()]}

    async def later():
        transport = pannier.AsyncTransport(pannier.AsyncClient("transport"), "openai")
        async with openai.AsyncOpenAI(http_client=httpx.AsyncClient(transport=transport)) as model:
            return await model.responses.create(**request)

    model = openai.OpenAI(http_client=httpx.Client(transport=pannier.Transport(session, "openai")))
    for reply in model.responses.create(**request), asyncio.run(later()):
        assert "1 images (30x20)" in reply.output_text


def test_a_tools_result_suits_anthropic(session):
    [image] = session.attach(png(30, 20))
    results = [
        session.call_tool("view_attachment", {"id": image.id}).for_anthropic("a"),
        session.call_tool("read_spill", {"locator": session.offload(LOG).locator}).for_anthropic(
            "b"
        ),
    ]
    calls = [{"type": "tool_use", "id": id, "name": "any", "input": {}} for id in "ab"]
    messages = [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]
    reply = anthropic.Anthropic().messages.create(messages=messages, **ASK)
    assert "1 images (30x20)" in reply.content[0].text


def test_credentials_reach_only_their_own_server(mock):
    service, provider = mock((200, b'[]\n{"restored":1}', {})), mock((200, {}, {}))
    transport = pannier.Transport(pannier.Client("s", url=service.url), "anthropic")
    headers = {"Authorization": f"Bearer {KEY}", "X-Api-Key": KEY, "Cookie": KEY}
    with httpx2.Client(transport=transport, base_url=provider.url, headers=headers) as http:
        http.post(f"/v1/messages?key={KEY}", json={"stowed": 1})
        http.post("/v1/oauth/token", json={"assertion": KEY})
        http.post("/v1/messages", content=KEY)
        http.get("/v1/messages")

    [restore] = service.requests
    assert restore.body == b'{"stowed":1}'
    assert KEY not in f"{restore.path}{restore.headers}"
    restored, exchange, _, _ = provider.requests
    assert (restored.path, restored.body) == (f"/v1/messages?key={KEY}", b'{"restored":1}')
    assert all(restored.headers.get_all(name) == [value] for name, value in headers.items())
    assert KEY.encode() in exchange.body


@pytest.mark.parametrize(
    "url",
    [
        "https://model.test//v1/messages",
        "https://MODEL.test:443/v1//messages/",
        "https://model.test/v1/models/m%3AgenerateContent",
        "https://gateway.test/ask?route=claude",
    ],
)
def test_references_are_restored_however_the_address_is_written(session, url):
    request = {"messages": [photo_message(b64(png(30, 20)))]}
    stowed = session.stow(request)

    async def later():
        client, via = pannier.AsyncClient("transport"), httpx2.AsyncClient(transport=ECHO)
        transport = pannier.AsyncTransport(client, "anthropic", via=via)
        return await httpx2.AsyncClient(transport=transport).post(url, json=stowed)

    transport = pannier.Transport(session, "anthropic", via=httpx2.Client(transport=ECHO))
    for sent in httpx2.Client(transport=transport).post(url, json=stowed), asyncio.run(later()):
        assert sent.json() == request


def test_a_request_with_no_reference_is_fitted_only_on_a_models_route(mock):
    client = pannier.Client("s", url=mock((200, b"[]\n[2]", {})).url)
    transport = pannier.Transport(client, "anthropic", via=httpx2.Client(transport=ECHO))
    http = httpx2.Client(transport=transport, headers={"Content-Type": "application/json"})
    for path, sent in ("//v1/messages/?beta=true", [2]), ("/v1/embeddings", [1]):
        assert http.post("https://model.test" + path, content=iter([b"[1]"])).json() == sent


def test_a_trace_context_that_is_well_formed_is_passed_on(mock):
    service, provider = mock((200, b"[]\n{}", {})), mock((200, {}, {}))
    traces = [f"00-{digit * 32}-{digit * 16}-01" for digit in "123"]
    client = pannier.Client("s", url=service.url, traceparent=lambda: traces[0])
    client.stow({})
    client.for_session("t", traceparent=traces[1]).stow({})
    with httpx2.Client(transport=pannier.Transport(client, "openai")) as http:
        http.post(provider.url + "/responses", json={}, headers={"traceparent": traces[2]})
    client.for_session("t", traceparent="no\ntrace").stow({})
    assert [request.headers["traceparent"] for request in service.requests] == [*traces, None]


def test_the_providers_reply_is_streamed(session):
    sent = []

    def events():
        for event in b"one", b"two":
            sent.append(event)
            yield event

    provider = httpx2.MockTransport(lambda _: httpx2.Response(200, content=events()))
    transport = pannier.Transport(session, "openai", via=httpx2.Client(transport=provider))
    url = "http://127.0.0.1/v1/responses"
    with httpx2.Client(transport=transport).stream("POST", url, json={}) as reply:
        assert [len(sent) for _ in reply.iter_bytes()] == [1, 2]


def test_the_provider_is_reached_through_a_proxy_and_a_sidecar_is_not(mock, monkeypatch):
    proxy, provider = mock((200, {}, {})), mock((200, {}, {}))
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    http = httpx2.Client(transport=pannier.Transport(pannier.Client("s"), "openai"))
    http.post(provider.url + "/v1/responses", json={})
    assert [request.path for request in proxy.requests] == [provider.url + "/v1/responses"]


@pytest.mark.parametrize(
    ("headers", "body", "code"),
    [
        ({"Authorization": "AWS4-HMAC-SHA256 x"}, {}, Code.STORE_MISCONFIGURED),
        ({"Content-Encoding": "gzip"}, {}, Code.STORE_MISCONFIGURED),
        (
            {},
            photo_message(
                pannier.Attachment("sha256:" + "0" * 64, "", "image/png", 9, 1, 1).reference()
            ),
            Code.ATTACHMENT_NOT_FOUND,
        ),
    ],
)
def test_a_request_that_cannot_be_restored_is_not_sent(session, mock, headers, body, code):
    provider = mock((200, {}, {}))
    with fails_with(code), httpx2.Client(transport=pannier.Transport(session, None)) as http:
        http.post(provider.url + "/model/any/invoke", json=body, headers=headers)
    assert not provider.requests
