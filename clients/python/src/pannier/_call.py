"""A call of the service as plain data, so that both clients can share its definition."""

import functools
import random
from collections.abc import AsyncIterable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Protocol, Self, TypeVar, overload

import httpx2

from ._errors import Code, PannierError, error_from
from ._tokens import Right

P = ParamSpec("P")
T = TypeVar("T")

Params = Mapping[str, str | int | list[str] | None]
"""A query. A list repeats its parameter, and a value that is false or empty is left out."""

Body = bytes | Iterable[bytes] | AsyncIterable[bytes]

Outcome = httpx2.Response | httpx2.RequestError
"""What one attempt at a call gave."""

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0


@dataclass(frozen=True)
class Call(Generic[T]):
    """A request, the rights that it needs, and the way to read its reply."""

    method: str
    path: str
    rights: Sequence[Right]
    parse: Callable[[Any], T]
    """Makes the result from a good reply, which it is given in the form that "takes" names."""
    params: Params = field(default_factory=dict)
    content: Body | None = None
    files: Sequence[tuple[str, tuple[str, bytes, str]]] | None = None
    sources: Sequence[str] = ()
    """Sessions that the call reads from, besides the client's own and its ancestors."""
    needs_session: bool = True
    takes: Literal["json", "bytes", "response"] = "json"
    """A response has its body unread, so that the caller can stream it."""


def is_good(reply: httpx2.Response) -> bool:
    # The service never sends HTML, but a gateway's sign-in page may come with a 200.
    return reply.status_code == 200 and "text/html" not in reply.headers.get("Content-Type", "")


class Blocking(Protocol):
    """A client that waits for its calls."""

    def _send(self, call: Call[T]) -> T: ...


class Awaiting(Protocol):
    """A client whose calls are awaited."""

    async def _send(self, call: Call[T]) -> T: ...


class operation(Generic[P, T]):
    """Turns a method that returns a Call into one that makes the call.

    On a Client the method returns the result, and on an AsyncClient a coroutine.
    """

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[T]]) -> None:
        self._describe = describe
        self.__doc__ = describe.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> object:
        if client is None:
            return self
        describe = self._describe.__get__(client)
        return functools.wraps(describe)(client._method(describe))


def pause_before_retry(outcome: Outcome, retry: int) -> float | None:
    """Returns the seconds to wait before a retry, counted from 0, or None if none should be made.

    Every request to the service is safe to repeat.
    """
    backoff = min(FIRST_PAUSE * 2 ** min(retry, 10) * random.uniform(0.5, 1), LONGEST_PAUSE)
    if isinstance(outcome, httpx2.RequestError):
        lasting = httpx2.UnsupportedProtocol | httpx2.LocalProtocolError
        return None if isinstance(outcome, lasting) else backoff
    if outcome.status_code not in (429, 502, 503, 504):
        return None
    # The service has already tried its store again, and a turn should not wait out an outage.
    if error_from(outcome).code in (Code.BAD_REPLY, Code.OVERLOADED, Code.TIMEOUT):
        asked = _seconds(outcome.headers.get("Retry-After", ""))
        return max(asked, backoff) if asked <= LONGEST_PAUSE else None
    return None


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0


def finish(call: Call[T], outcome: Outcome) -> T:
    """Returns the result of a call's last attempt, or raises its error."""
    if isinstance(outcome, httpx2.RequestError):
        address = outcome.request.url.netloc.decode()
        detail = f"no reply from the service at {address}: {outcome!r}"
        if isinstance(call.content, AsyncIterable) and isinstance(outcome, httpx2.ReadError):
            # asyncio discards a reply that is followed by a reset while it is still writing.
            detail += "; it may have refused the stream midway, and then its log says why"
        raise PannierError(Code.UNREACHABLE, detail) from outcome
    if not is_good(outcome):
        raise error_from(outcome)
    if call.takes == "response":
        return call.parse(outcome)
    try:
        return call.parse(outcome.json() if call.takes == "json" else outcome.content)
    except (ValueError, LookupError, TypeError, AttributeError) as cause:
        raise error_from(outcome) from cause
