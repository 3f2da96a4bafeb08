"""These tests need the environment that integration/clients gives them.

It has a running service, the stand-in model, and the pannier command on the PATH.
"""

import base64
import inspect
import json
import struct
import threading
import uuid
import zlib
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from anyio.from_thread import start_blocking_portal

import pannier

LOG = "".join(f"line {n}\n" for n in range(20_000)) + "main.c:7: error: é\n"


def png(width, height):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + zlib.crc32(name + data).to_bytes(4)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes((width + 1) * height)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def b64(data):
    return base64.b64encode(data).decode()


def photo_message(data):
    source = {"type": "base64", "media_type": "image/png", "data": data}
    return {"role": "user", "content": [{"type": "image", "source": source}]}


def fails_with(code):
    return pytest.raises(pannier.PannierError, check=lambda error: error.code == code)


class Blocking:
    """Lets one test drive either client, by awaiting an AsyncClient's calls."""

    def __init__(self, client, portal):
        self.client, self.portal = client, portal

    def __getattr__(self, name):
        async def call(*args, **kwargs):
            result = getattr(self.client, name)(*args, **kwargs)
            return await result if inspect.isawaitable(result) else result

        return lambda *args, **kwargs: self.portal.call(lambda: call(*args, **kwargs))

    def offload(self, output, **options):
        async def chunks():
            for chunk in output:
                yield chunk

        return self.__getattr__("offload")(
            chunks() if isinstance(output, Iterator) else output, **options
        )


@pytest.fixture(params=["sync", "async"])
def connect(request):
    """Makes clients of one kind, in a tenant of the test's own."""
    tenant = f"User {uuid.uuid4()}"
    with start_blocking_portal() as portal:

        def make(session="Thread #1", **options):
            options = {"tenant": tenant, **options}
            if request.param == "sync":
                return pannier.Client(session, **options)
            return Blocking(pannier.AsyncClient(session, **options), portal)

        yield make


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def mock():
    """Starts servers that record requests, and answer with the replies given, the last for ever.

    A reply is (status, body, headers), or "drop" to hang up, or "stall" to say nothing.
    """
    servers, finished = [], threading.Event()

    def start(*replies):
        record = SimpleNamespace(requests=[], called=threading.Event())

        class Handler(BaseHTTPRequestHandler):
            def body(self):
                if "Transfer-Encoding" not in self.headers:
                    return self.rfile.read(int(self.headers.get("Content-Length", 0)))
                body = b""
                while size := int(self.rfile.readline() or b"0", 16):
                    body += self.rfile.read(size + 2)[:-2]
                self.rfile.readline()
                return body

            def do_POST(self):
                reply = replies[min(len(record.requests), len(replies) - 1)]
                seen = SimpleNamespace(path=self.path, headers=self.headers, body=self.body())
                record.requests.append(seen)
                record.called.set()
                if reply == "stall":
                    finished.wait()
                elif reply != "drop":
                    status, body, headers = reply
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            do_GET = do_POST

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        record.url = f"http://127.0.0.1:{server.server_port}"
        return record

    yield start
    finished.set()
    for server in servers:
        server.shutdown()
        server.server_close()
