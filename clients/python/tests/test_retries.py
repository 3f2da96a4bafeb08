"""Retries, timeouts and cancellation, against a mock of the service."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import anyio
import httpx2
import pytest
from conftest import LOG, fails_with

import pannier
from pannier import Code

SAVED = 200, {"bytes": 1, "preview": "x", "aNewField": 1}, {}


def problem(status, code, retry_after="0"):
    return status, {"code": code, "detail": "why", "preview": "ends"}, {"Retry-After": retry_after}


@pytest.fixture
def pauses(monkeypatch):
    """Records the client's pauses in place of making them."""
    seconds = []

    async def sleep(pause):
        seconds.append(pause)

    monkeypatch.setattr(time, "sleep", seconds.append)
    monkeypatch.setattr(anyio, "sleep", sleep)
    return seconds


def test_a_stream_is_sent_whole_at_each_retry(connect, mock, pauses):
    service = mock(problem(503, "OVERLOADED", "7"), "drop", (502, b"<html>", {}), SAVED)
    assert connect(url=service.url).offload(iter([LOG] * 8)).preview == "x"
    assert [request.body.decode() == LOG * 8 for request in service.requests] == [True] * 4
    assert pauses[0] == 7 and 0.5 <= pauses[1] <= 1 <= pauses[2] <= 2


def test_a_retry_goes_on_from_where_a_stream_broke_off(pauses):
    bodies = []

    class Flaky(httpx2.BaseTransport):
        def handle_request(self, request):
            bodies.append(b"")
            for chunk in request.stream:
                bodies[-1] += chunk
                if len(bodies) < 3 and len(bodies[-1]) == len(bodies):
                    raise httpx2.WriteError("reset", request=request)
            return httpx2.Response(200, json=SAVED[1])

    pannier.Client("s", http_client=httpx2.Client(transport=Flaky())).offload(iter("abcd"))
    assert bodies == [b"a", b"ab", b"abcd"]


def test_retry_after_may_be_a_date(connect, mock, pauses):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=59), usegmt=True)
    connect(url=mock((429, b"", {"Retry-After": date}), SAVED).url).offload("x")
    assert 1 < pauses[0] < 60


@pytest.mark.parametrize(
    ("reply", "code", "attempts"),
    [
        (problem(503, "STORE_UNAVAILABLE"), Code.STORE_UNAVAILABLE, 1),
        ((503, b"<html>", {}), Code.BAD_REPLY, 5),
        (problem(503, "OVERLOADED", "soon"), Code.OVERLOADED, 5),
        (problem(503, "OVERLOADED", "3600"), Code.OVERLOADED, 1),
        (problem(502, "STORE_DENIED"), Code.STORE_DENIED, 1),
        (problem(400, "A_NEW_CODE"), "A_NEW_CODE", 1),
        ("drop", Code.UNREACHABLE, 5),
        ((200, b"<html>Sign in", {}), Code.BAD_REPLY, 1),
        ((200, [], {}), Code.BAD_REPLY, 1),
        ((307, b"", {"Location": "/elsewhere"}), Code.BAD_REPLY, 1),
    ],
)
def test_retries_are_bounded(connect, mock, pauses, reply, code, attempts):
    service = mock(reply)
    with fails_with(code) as raised:
        connect(url=service.url).offload("x")
    assert len(service.requests) == len(pauses) + 1 == attempts
    assert raised.value.preview == (None if code in ("UNREACHABLE", "BAD_REPLY") else "ends")


def test_a_sign_in_page_is_not_taken_for_an_attachment(connect, mock):
    with fails_with(Code.BAD_REPLY):
        connect(url=mock((200, b"Sign in", {"Content-Type": "text/html"})).url).read(
            "sha256:" + "0" * 64
        )


def test_a_silent_service_times_out(connect, mock):
    with fails_with(Code.UNREACHABLE) as raised:
        connect(url=mock("stall").url, timeout=0.05, retries=0).usage()
    assert isinstance(raised.value.__cause__, httpx2.TimeoutException)


@pytest.mark.parametrize("reply", ["stall", problem(503, "OVERLOADED", "60")])
def test_cancelling_ends_a_call(mock, reply):
    service = mock(reply, SAVED)

    async def cancel():
        async with pannier.AsyncClient("s", url=service.url) as client:
            task = asyncio.create_task(client.usage())
            await asyncio.to_thread(service.called.wait)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert (await client.offload("x")).preview == "x"

    asyncio.run(cancel())
    assert len(service.requests) == 2
