"""Transports for a vendor's SDK, which restore each request on its way to the model.

They are written for httpx2, which the SDKs use, and also work in the httpx of older SDKs.
"""

import importlib
import json
import re
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar

import httpx2

from ._client import AsyncClient, Client
from ._encoding import to_json
from ._errors import Code, PannierError
from ._thinking import (
    BETA,
    RECOVERED,
    REFUSAL,
    conversation_key,
    dropping_invalid,
    refused,
    wants_refusal,
    without_thinking,
)
from ._types import Profile

C = TypeVar("C", Client, AsyncClient)

# The routes that take a conversation. JSON for any other route is restored only if it
# holds a reference. The rest, such as a request for an OAuth token, must not go to Pannier.
MODEL_PATH = re.compile(
    r"/messages(/count_tokens|/batches)?$|/responses(/input_tokens|/compact)?$|/chat/completions$"
    r"|:(stream)?(GenerateContent|RawPredict)$|:countTokens$|/model/.+/(invoke|converse)[a-z-]*$",
    re.IGNORECASE,
)


class Transport(httpx2.BaseTransport):
    """Restores the requests of an SDK. Pannier gets their bodies, and no header but traceparent.

    If Anthropic refuses thinking that follows a change, the request is sent again without
    that thinking, and the client reports a change with the action "recovered".

    Args:
        client: The session's client, or a function that returns it for each request.
        profile: The limits to fit each request to.
        via: The HTTP client that reaches the provider, for your own TLS or proxy settings.
            The default uses the environment's proxies, which a bare transport would not.
    """

    def __init__(
        self,
        client: Client | Callable[[], Client],
        profile: Profile | None,
        *,
        via: httpx2.Client | None = None,
    ) -> None:
        self._client, self._profile, self._via = client, profile, via

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        self._via = self._via or _library(request).Client()
        if not (_posts_json(request) and _needs_restoring(request, request.read())):
            return self._via.send(request, stream=True)
        client = _client_for(request, self._client)
        turn = _Turn(request, client.restore(request.content, self._profile))
        reply = self._via.send(turn.request(), stream=True)
        if reply.status_code == 400 and turn.can_recover(reply.read()):
            client._on_change(RECOVERED)
            return self._via.send(turn.request(), stream=True)
        return reply

    def close(self) -> None:
        if self._via:
            self._via.close()


class AsyncTransport(httpx2.AsyncBaseTransport):
    """A Transport for an SDK's async client."""

    def __init__(
        self,
        client: AsyncClient | Callable[[], AsyncClient],
        profile: Profile | None,
        *,
        via: httpx2.AsyncClient | None = None,
    ) -> None:
        self._client, self._profile, self._via = client, profile, via

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._via = self._via or _library(request).AsyncClient()
        if not (_posts_json(request) and _needs_restoring(request, await request.aread())):
            return await self._via.send(request, stream=True)
        client = _client_for(request, self._client)
        turn = _Turn(request, await client.restore(request.content, self._profile))
        reply = await self._via.send(turn.request(), stream=True)
        if reply.status_code == 400 and turn.can_recover(await reply.aread()):
            client._on_change(RECOVERED)
            return await self._via.send(turn.request(), stream=True)
        return reply

    async def aclose(self) -> None:
        if self._via:
            await self._via.aclose()


class _Turn:
    """An SDK's request and its restored body, on their way to the provider."""

    def __init__(self, stowed: httpx2.Request, restored: bytes) -> None:
        self._stowed, self._restored = stowed, restored
        self._mending = bool(refused) and self._key() in refused

    def request(self) -> httpx2.Request:
        stowed, headers = self._stowed, self._stowed.headers.copy()
        body = self._mend(headers) if self._mending else self._restored
        headers.pop("Transfer-Encoding", None)
        headers["Content-Length"] = str(len(body))
        return type(stowed)(
            stowed.method, stowed.url, headers=headers, content=body, extensions=stowed.extensions
        )

    def can_recover(self, error: bytes) -> bool:
        """Reports whether mending cures a provider's error. If so, later requests are mended."""
        if self._mending or REFUSAL.encode() not in error:
            return False
        if wants_refusal(json.loads(self._stowed.content).get("thinking")):
            return False
        if key := self._key():
            refused.append(key)
        self._mending = True
        return True

    def _key(self) -> int | None:
        body = json.loads(self._stowed.content)
        if not isinstance(body, dict) or wants_refusal(body.get("thinking")):
            return None
        contents = (m.get("content") for m in body.get("messages", ()) if isinstance(m, dict))
        # Bedrock and Vertex name the model in the path.
        return conversation_key(body.get("model") or self._stowed.url.path, contents)

    def _mend(self, headers: httpx2.Headers) -> bytes:
        body, path = json.loads(self._restored), self._stowed.url.path
        thinking = dropping_invalid(body.get("thinking"))
        if not thinking or "/converse" in path:
            messages = [m | {"content": without_thinking(m["content"])} for m in body["messages"]]
            body["messages"] = [m for m in messages if m["content"]]
        elif "/invoke" in path:  # Bedrock takes betas in the body.
            body["thinking"] = thinking
            body["anthropic_beta"] = [*body.get("anthropic_beta", ()), BETA]
        else:
            body["thinking"] = thinking
            headers["anthropic-beta"] = ",".join([*headers.get_list("anthropic-beta"), BETA])
        return to_json(body)


def _posts_json(request: httpx2.Request) -> bool:
    content_type: str = request.headers.get("Content-Type", "")
    return request.method == "POST" and content_type.lower().startswith("application/json")


def _needs_restoring(request: httpx2.Request, body: bytes) -> bool:
    headers = request.headers
    if not (MODEL_PATH.search(request.url.path.rstrip("/")) or b'"attachment://sha256/' in body):
        return False
    if "Content-Encoding" in headers or headers.get("Authorization", "").startswith("AWS4-"):
        detail = "a signed or compressed body cannot be edited; call restore() before the SDK"
        raise PannierError(Code.STORE_MISCONFIGURED, detail)
    return True


def _client_for(request: httpx2.Request, given: C | Callable[[], C]) -> C:
    client = given() if callable(given) else given
    return client._in_trace(request.headers.get("traceparent"))


def _library(request: httpx2.Request) -> ModuleType:
    """Returns httpx2 or httpx, whichever made the request. Neither takes the other's objects."""
    return importlib.import_module(type(request).__module__.partition(".")[0])
