"""The service's operations, each defined once for both clients."""

import json
import re
from collections.abc import AsyncIterable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import TypeVar, cast
from urllib.parse import quote

import httpx2

from ._call import Call, operation
from ._encoding import build, to_json
from ._errors import Code, PannierError
from ._session import HTTP, Session
from ._tokens import Right, namespace, tenant
from ._tools import Tool, ToolResult
from ._types import Attachment, Change, Erased, File, Link, Offloaded, Profile, Tally, Usage

T = TypeVar("T")

Edited = tuple[T, list[Change]]


class Operations(Session[HTTP]):
    """The calls of a client.

    An item is an attachment's id, its attachment:// reference, or a spill's locator.
    """

    @operation
    def attach(self, *files: File) -> Call[list[Attachment]]:
        """Checks and stores files, all or none. Their bytes decide their types."""

        def parse(reply: httpx2.Response) -> list[Attachment]:
            return [build(Attachment, item["ref"], name=item["name"]) for item in reply.json()]

        parts = [
            ("file", (name, data, "application/octet-stream")) for name, data in map(_named, files)
        ]
        return Call("POST", "/v1/attachments", "write", parse, files=parts)

    @operation
    def read(self, item: str) -> Call[bytes]:
        """Returns all the bytes of an attachment or a spill, verified."""
        return Call("GET", _path(item), "read", lambda reply: reply.content)

    @operation
    def link(self, item: str, *, max_side: int = 0, ttl: int = 900) -> Call[Link]:
        """Signs a link to an attachment for ttl seconds. With max_side, it is to a thumbnail."""

        def parse(reply: httpx2.Response) -> Link:
            link = reply.json()
            expires = datetime.fromisoformat(link["expires"])
            return Link(self._url + link["path"], link["path"], expires)

        body = to_json({"id": _id(item), "maxSide": max_side, "ttlSeconds": ttl})
        return Call("POST", "/v1/links", "read", parse, content=body)

    @operation
    def keep(self, *items: str) -> Call[int]:
        """Renews up to 1,000 items, so that they do not expire, and returns their number."""
        body = to_json({"items": [_id(item) for item in items]})
        return Call("POST", "/v1/keep", "write", lambda r: int(r.json()["kept"]), content=body)

    @operation
    def erase(self, item: str) -> Call[Erased]:
        """Erases one of the session's spills, or an attachment for all the tenant's sessions."""
        return _erase(_path(item), "erase")

    @operation
    def erase_session(self) -> Call[Erased]:
        """Erases all the session's own spills."""
        return _erase(f"/v1/spills/{namespace(self._session_id())}", "erase")

    @operation
    def erase_tenant(self) -> Call[Erased]:
        """Erases all the tenant's attachments and spills."""
        return _erase(f"/v1/tenants/{tenant(self._tenant_id())}", "erase-tenant")

    @operation
    def usage(self) -> Call[Usage]:
        """Counts the tenant's objects and stored bytes."""

        def parse(reply: httpx2.Response) -> Usage:
            usage = reply.json()
            parts = {part: build(Tally, usage[part]) for part in ("attachments", "spills")}
            return build(Usage, usage, **parts)

        return Call("GET", "/v1/usage", "read", parse)

    @operation
    def tools(self, *, strict: bool = False) -> Call[list[Tool]]:
        """Lists the model's tools. With strict, they suit the vendors' strict modes."""

        def parse(reply: httpx2.Response) -> list[Tool]:
            return [build(Tool, tool, strict=strict) for tool in reply.json()]

        return Call("GET", "/v1/tools", "read", parse, {"strict": strict})

    @operation
    def call_tool(self, name: str, arguments: Mapping[str, object] | str) -> Call[ToolResult]:
        """Runs a model's call. A mistake in its arguments is a result, for the model to read."""
        path, body = f"/v1/tools/{quote(name, safe='')}", to_json(arguments)
        return Call("POST", path, "read", lambda r: build(ToolResult, r.json()), content=body)

    # A decorator cannot keep the types of the calls below, so each client wraps them itself.

    def _stow(self, document: T, keep_text: bool) -> Call[Edited[T]]:
        return self._edit("/v1/stow", "write", document, {"keepText": keep_text})

    def _restore(self, document: T, profile: Profile | None) -> Call[Edited[T]]:
        text = json.dumps(dict(profile)) if isinstance(profile, Mapping) else profile
        return self._edit("/v1/restore", "read", document, {"profile": text})

    def _edit(
        self, path: str, right: Right, document: T, params: Mapping[str, str | bool | None]
    ) -> Call[Edited[T]]:
        def parse(reply: httpx2.Response) -> Edited[T]:
            report, _, body = reply.content.partition(b"\n")
            edited: object = body
            if not isinstance(document, bytes):
                edited = body.decode() if isinstance(document, str) else json.loads(body)
            return cast(T, edited), [build(Change, change) for change in json.loads(report)]

        return Call("POST", path, right, parse, {**params, "report": True}, to_json(document))

    def _report(self, edited: Edited[T]) -> T:
        document, changes = edited
        for change in changes:
            self._on_change(change)
        return document

    def _offload(
        self,
        content: bytes | Iterable[bytes] | AsyncIterable[bytes],
        always: bool,
        charset: str | None,
    ) -> Call[Offloaded]:
        def parse(reply: httpx2.Response) -> Offloaded:
            return build(Offloaded, reply.json())

        params = {"threshold": not always, "charset": charset}
        return Call("POST", "/v1/spills", "write", parse, params, content)


def _named(file: File) -> tuple[str, bytes]:
    if isinstance(file, tuple):
        return file[0] or "file", file[1]
    if isinstance(file, bytes):
        return "file", file
    if isinstance(file, str):
        # A user's text or base64 must not be mistaken for the name of a file on this machine.
        raise TypeError("give a file as bytes or a Path, not as a str")
    return Path(file).name, Path(file).read_bytes()


def _id(item: str) -> str:
    reference = re.fullmatch(r"attachment://sha256/([0-9a-f]{64})(\?.*)?", item)
    return f"sha256:{reference[1]}" if reference else item


def _path(item: str) -> str:
    """Returns an item's route. A malformed item could otherwise name a whole session."""
    if re.fullmatch(r"spill://(_|[A-Za-z0-9][A-Za-z0-9._-]*)/[0-9a-f]{64}", item):
        return "/v1/spills/" + item.removeprefix("spill://")
    if re.fullmatch(r"sha256:[0-9a-f]{64}", _id(item)):
        return "/v1/attachments/" + _id(item)
    code = Code.SPILL_BAD_LOCATOR if item.startswith("spill:") else Code.ATTACHMENT_BAD_REF
    raise PannierError(code, f"{item[:200]!r} is not an id, a reference or a locator")


def _erase(path: str, right: Right) -> Call[Erased]:
    return Call("DELETE", path, right, lambda reply: build(Erased, reply.json()))
