"""Times a turn for BenchmarkTurn in integration/clients, which says what it measures."""

import json
import statistics
import sys
import timeit
from pathlib import Path

import httpx2

import pannier

URL = "http://127.0.0.1/v1/messages"

request = json.loads(Path(sys.argv[1]).read_bytes())
session = pannier.Client("timed")
*earlier, _ = session.stow(request["messages"])
sizes = []


def provider(sent):
    sizes.append(len(sent.content))
    return httpx2.Response(200)


direct = httpx2.Client(transport=httpx2.MockTransport(provider))
restoring = httpx2.Client(transport=pannier.Transport(session, "anthropic", via=direct))


def turn():
    messages = [*earlier, session.stow(request["messages"][-1])]
    restoring.post(URL, json=request | {"messages": messages})


def peer():
    direct.post(URL, json=request)


turn()
rounds = [[timeit.timeit(f, number=1) for f in (turn, peer)] for _ in range(int(sys.argv[2]))]
assert len(set(sizes)) == 1, "the two requests differ"
print(*(1000 * statistics.median(times) for times in zip(*rounds, strict=True)))
