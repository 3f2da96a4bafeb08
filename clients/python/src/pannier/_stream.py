"""Uploads of streams, which can be sent again although their source is read only once."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import IO, Any

CHUNK_BYTES = 64 << 10

Chunk = str | bytes | bytearray | memoryview
"""Output that is at hand, or a piece of a stream."""


def encode(text: Chunk) -> bytes:
    """Returns text as UTF-8. Half of a surrogate pair becomes a question mark."""
    # Given a number by mistake, bytes() would return that many zeros, while join raises an error.
    return text.encode(errors="replace") if isinstance(text, str) else b"".join([text])


class _Recording:
    """Copies a source to a file as it is sent. A retry sends the copy, and then the rest."""

    def __init__(self, source: Any, copy: IO[bytes]) -> None:
        self._source = source
        self._copy = copy
        # A file or a pipe is read in chunks, since iterating over it would yield each line alone.
        self._read = getattr(source, "read1", None) or getattr(source, "read", None)
        self.failure: Exception | None = None
        """What reading the source raised. A retry would store only the start of the output."""

    def _replay(self) -> Iterator[bytes]:
        self._copy.seek(0)
        while chunk := self._copy.read(CHUNK_BYTES):
            yield chunk

    def _record(self, chunk: Chunk) -> bytes:
        data = encode(chunk)
        self._copy.write(data)
        return data


class Upload(_Recording):
    """A request's body, from a file or an iterable. Each iteration yields all of it."""

    def __init__(self, source: Iterable[Chunk], copy: IO[bytes]) -> None:
        super().__init__(source, copy)
        self._chunks = self._all_chunks()

    def _all_chunks(self) -> Iterator[Chunk]:
        if self._read:
            while chunk := self._read(CHUNK_BYTES):
                yield chunk
        else:
            yield from self._source

    def __iter__(self) -> Iterator[bytes]:
        yield from self._replay()
        try:
            for chunk in self._chunks:
                yield self._record(chunk)
        except Exception as failure:
            self.failure = failure
            raise


class AsyncUpload(_Recording):
    """An Upload from an async source."""

    def __init__(self, source: AsyncIterable[Chunk], copy: IO[bytes]) -> None:
        super().__init__(source, copy)
        self._chunks = self._all_chunks()

    async def _all_chunks(self) -> AsyncIterator[Chunk]:
        if self._read:
            while chunk := await self._read(CHUNK_BYTES):
                yield chunk
        else:
            async for chunk in self._source:
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for data in self._replay():
            yield data
        try:
            async for chunk in self._chunks:
                yield self._record(chunk)
        except Exception as failure:
            self.failure = failure
            raise
