"""The two clients, which differ only in how they wait."""

import itertools
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable, Iterator
from contextlib import aclosing, closing
from tempfile import SpooledTemporaryFile
from typing import Any, ParamSpec, Self, TypeVar, Unpack

import anyio
import httpx2

from ._call import Call, Outcome, finish, is_good
from ._errors import Code, PannierError
from ._operations import Operations
from ._stream import AsyncUpload, Chunk, Upload, encode
from ._types import Offloaded, Profile, StowOptions

P = ParamSpec("P")
T = TypeVar("T")

# A stream's copy, which is kept for retries, moves to disk beyond this size.
MEMORY_BYTES = 1 << 20

BROKE_OFF = "the download broke off, so it is not whole; the service's log says why"


class Client(Operations[httpx2.Client]):
    """Calls the service as one session. Threads may share it. A failure raises PannierError."""

    _http_class = httpx2.Client

    def stow(self, document: T, **options: Unpack[StowOptions]) -> T:
        """Returns a document for the log, with references for its media and long tool results.

        It may be a message, a list of them or a request, in any SDK's format. Give it as
        dicts and lists, in which an SDK's models become dicts, or as JSON in a str or bytes.
        If the store is down, what it could not take stays inline, and is reported.
        """
        return self._report(self._send(self._stow(document, options)))

    def restore(
        self, document: T, profile: Profile | None = None, *, allow_missing: bool = False
    ) -> T:
        """Returns a stowed document with its media, which a profile fits to a model's limits.

        With no profile, an attachment that is gone is an error. With allow_missing, its
        reference stays in place instead, and is reported.
        """
        return self._report(self._send(self._restore(document, profile, allow_missing)))

    def offload(
        self,
        output: Chunk | Iterable[Chunk],
        *,
        always: bool = False,
        charset: str | None = None,
    ) -> Offloaded:
        """Saves a tool's output if it is long, or always. Give the model the result's preview.

        A file, a pipe or any iterable is streamed. A charset is the encoding of its bytes.
        """
        with SpooledTemporaryFile(MEMORY_BYTES) as copy:
            content = encode(output) if isinstance(output, Chunk) else Upload(output, copy)
            return self._send(self._offload(content, always, charset))

    def export(self) -> Iterator[bytes]:
        """Streams a ZIP file of the session's content, as ordinary files with an index."""
        return self._download(self._export(self._session_path(), "read"))

    def export_tenant(self) -> Iterator[bytes]:
        """Streams a ZIP file of all the tenant's content."""
        return self._download(self._export(self._tenant_path(), "export-tenant"))

    def close(self) -> None:
        """Closes the connections, and stops a private service."""
        if self._owns_resources:
            self._http.close()
            if self._service:
                self._service.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _method(self, describe: Callable[P, Call[T]]) -> Callable[P, T]:
        return lambda *args, **kwargs: self._send(describe(*args, **kwargs))

    def _download(self, call: Call[httpx2.Response]) -> Iterator[bytes]:
        with closing(self._send(call)) as reply:
            try:
                yield from reply.iter_bytes()
            except httpx2.RequestError as cause:
                raise PannierError(Code.UNREACHABLE, BROKE_OFF) from cause

    def _send(self, call: Call[T]) -> T:
        outcome: Outcome
        for retry in itertools.count():
            token = self._token_for(call)
            if not isinstance(token, str):
                raise TypeError("a Client's token function must return a str")
            try:
                outcome = self._http.send(
                    self._request(call, token), stream=call.takes == "response"
                )
                if not is_good(outcome):
                    outcome.read()
            except httpx2.RequestError as failure:
                outcome = failure
            if (pause := self._pause(call, outcome, retry)) is None:
                break
            time.sleep(pause)
        return finish(call, outcome)


class AsyncClient(Operations[httpx2.AsyncClient]):
    """A Client whose calls are awaited. Cancelling a task abandons its request."""

    _http_class = httpx2.AsyncClient

    async def stow(self, document: T, **options: Unpack[StowOptions]) -> T:
        """Returns a document for the log. See Client.stow."""
        return self._report(await self._send(self._stow(document, options)))

    async def restore(
        self, document: T, profile: Profile | None = None, *, allow_missing: bool = False
    ) -> T:
        """Returns a stowed document with its media. See Client.restore."""
        return self._report(await self._send(self._restore(document, profile, allow_missing)))

    async def offload(
        self,
        output: Chunk | AsyncIterable[Chunk],
        *,
        always: bool = False,
        charset: str | None = None,
    ) -> Offloaded:
        """Saves a tool's output, such as an asyncio subprocess's stdout. See Client.offload."""
        with SpooledTemporaryFile(MEMORY_BYTES) as copy:
            content = encode(output) if isinstance(output, Chunk) else AsyncUpload(output, copy)
            return await self._send(self._offload(content, always, charset))

    def export(self) -> AsyncIterator[bytes]:
        """Streams a ZIP file of the session's content. See Client.export."""
        return self._download(self._export(self._session_path(), "read"))

    def export_tenant(self) -> AsyncIterator[bytes]:
        """Streams a ZIP file of all the tenant's content."""
        return self._download(self._export(self._tenant_path(), "export-tenant"))

    async def aclose(self) -> None:
        """Closes the connections, and stops a private service."""
        if self._owns_resources:
            await self._http.aclose()
            if self._service:
                await anyio.to_thread.run_sync(self._service.stop)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def _method(self, describe: Callable[P, Call[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
        async def method(*args: P.args, **kwargs: P.kwargs) -> T:
            return await self._send(describe(*args, **kwargs))

        return method

    async def _download(self, call: Call[httpx2.Response]) -> AsyncIterator[bytes]:
        async with aclosing(await self._send(call)) as reply:
            try:
                async for chunk in reply.aiter_bytes():
                    yield chunk
            except httpx2.RequestError as cause:
                raise PannierError(Code.UNREACHABLE, BROKE_OFF) from cause

    async def _send(self, call: Call[T]) -> T:
        outcome: Outcome
        for retry in itertools.count():
            token = self._token_for(call)
            request = self._request(call, token if isinstance(token, str) else await token)
            try:
                outcome = await self._http.send(request, stream=call.takes == "response")
                if not is_good(outcome):
                    await outcome.aread()
            except httpx2.RequestError as failure:
                outcome = failure
            if (pause := self._pause(call, outcome, retry)) is None:
                break
            await anyio.sleep(pause)
        return finish(call, outcome)
