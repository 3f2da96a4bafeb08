"""Transports for a vendor's SDK, which restore each request on its way to the model.

They are written for httpx2, which the SDKs use, and also work in the httpx of older SDKs.
"""

import importlib
import re
from collections.abc import Callable
from types import ModuleType

import httpx2

from ._client import AsyncClient, Client
from ._errors import Code, PannierError
from ._types import Profile

# The routes of the vendors' APIs that take a history. An SDK's other requests are
# left alone, since some have credentials in their bodies, as an OAuth exchange does.
MODEL_PATH = re.compile(
    r"/messages(/count_tokens|/batches)?$|/responses(/input_tokens|/compact)?$|/chat/completions$"
    r"|:(stream)?(GenerateContent|RawPredict)$|:countTokens$|/model/.+/(invoke|converse)[a-z-]*$",
    re.IGNORECASE,
)


class Transport(httpx2.BaseTransport):
    """Restores the requests of an SDK. Only their bodies go to Pannier, and never a header.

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
        if _needs_restoring(request):
            client = self._client() if callable(self._client) else self._client
            request = _with_body(request, client.restore(request.read(), self._profile))
        self._via = self._via or _library(request).Client()
        return self._via.send(request, stream=True)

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
        if _needs_restoring(request):
            client = self._client() if callable(self._client) else self._client
            body = await client.restore(await request.aread(), self._profile)
            request = _with_body(request, body)
        self._via = self._via or _library(request).AsyncClient()
        return await self._via.send(request, stream=True)

    async def aclose(self) -> None:
        if self._via:
            await self._via.aclose()


def _needs_restoring(request: httpx2.Request) -> bool:
    headers = request.headers
    is_json = headers.get("Content-Type", "").lower().startswith("application/json")
    if not (request.method == "POST" and is_json and MODEL_PATH.search(request.url.path)):
        return False
    if "Content-Encoding" in headers or headers.get("Authorization", "").startswith("AWS4-"):
        detail = "a signed or compressed body cannot be edited; call restore() before the SDK"
        raise PannierError(Code.STORE_MISCONFIGURED, detail)
    return True


def _with_body(request: httpx2.Request, body: bytes) -> httpx2.Request:
    headers = request.headers.copy()
    headers.pop("Transfer-Encoding", None)
    headers["Content-Length"] = str(len(body))
    return type(request)(
        request.method, request.url, headers=headers, content=body, extensions=request.extensions
    )


def _library(request: httpx2.Request) -> ModuleType:
    """Returns httpx2 or httpx, whichever made the request. Neither takes the other's objects."""
    return importlib.import_module(type(request).__module__.partition(".")[0])
