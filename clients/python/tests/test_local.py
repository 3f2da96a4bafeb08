"""The private service."""

import asyncio
import gc
import itertools
import os
import subprocess
import sys

import httpx2
import pytest
from conftest import LOG, fails_with

import pannier
from pannier import Code


def test_it_lasts_as_long_as_its_client_and_its_store_lasts_longer(tmp_path):
    with pannier.Client.local("s", store=tmp_path, flags=["--threshold=5000"]) as client:
        locator = client.offload(LOG[:6000]).locator
        url = client.link("sha256:" + "0" * 64).url
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(url)

    async def later():
        async with pannier.AsyncClient.local("s", store=tmp_path) as client:
            return await client.read(locator)

    assert asyncio.run(later()) == LOG[:6000].encode()


def test_an_endless_stream_is_refused_with_a_preview(tmp_path):
    client = pannier.Client.local("s", store=tmp_path, flags=["--max-spill-bytes=1000000"])
    with client, fails_with(Code.SPILL_TOO_LARGE) as raised:
        client.offload(itertools.repeat(LOG))
    assert "line 0" in raised.value.preview


def test_a_derived_client_keeps_it_running(tmp_path):
    client = pannier.Client.local(store=tmp_path, retries=0).for_session("s")
    gc.collect()
    assert client.usage().objects == 0


@pytest.mark.parametrize(
    "ending", ["", "os.kill(os.getpid(), 9)", "os.fork() or sys.exit(); os.wait(); c.usage()"]
)
def test_it_ends_with_the_host(tmp_path, ending):
    start = "import os, sys, pannier; c = pannier.Client.local('s', retries=0)"
    script = f"{start}; print(c.usage().bytes, flush=True); {ending}"
    # The service shares the host's stderr, so this returns only when both have ended.
    env = {**os.environ, "PANNIER_STORE": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, timeout=300)
    assert (done.stdout, done.stderr) == (b"0\n", b"")


def test_a_failure_to_start_is_explained(tmp_path, capfd):
    with fails_with(Code.UNREACHABLE):
        pannier.Client.local("s", program=tmp_path / "missing")
    with fails_with(Code.UNREACHABLE):
        pannier.Client.local("s", store=tmp_path, flags=["--no-such-flag"])
    assert "no-such-flag" in capfd.readouterr().err
