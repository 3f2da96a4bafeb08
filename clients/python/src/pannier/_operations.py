"""The service's operations, each defined once for both clients."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, Unpack, cast
from urllib.parse import quote

import httpx2

from ._call import Body, Call, Params, operation
from ._encoding import build, to_json
from ._errors import Code, PannierError
from ._session import HTTP, Session
from ._tokens import Right, checked_ids, namespace, tenant
from ._tools import Tool, ToolResult
from ._types import (
    Adopted,
    Attachment,
    Change,
    Erased,
    File,
    Link,
    LinkOptions,
    Listed,
    Offloaded,
    Profile,
    StowOptions,
    Usage,
)

T = TypeVar("T")

Edited = tuple[T, list[Change]]


class Operations(Session[HTTP]):
    """The calls of a client.

    An item is an attachment's id, its attachment:// reference, or a spill's locator.
    """

    @operation
    def attach(self, *files: File, shared: bool = False) -> Call[list[Attachment]]:
        """Checks and stores files, all or none. Only text needs its type declared.

        They are erased with the session, unless they are shared, which makes them the tenant's.
        """
        parse = _each(lambda item: build(Attachment, item["ref"], name=item["name"]))
        parts = [("file", _part(file)) for file in files]
        return Call("POST", "/v1/attachments", ["write"], parse, {"shared": shared}, files=parts)

    @operation
    def read(self, item: str) -> Call[bytes]:
        """Returns all the bytes of an attachment or a spill, verified."""
        return Call("GET", _path(item), ["read"], bytes, takes="bytes")

    @operation
    def link(self, item: str, **options: Unpack[LinkOptions]) -> Call[Link]:
        """Signs a short-lived link to an attachment, which a browser can open without a token."""
        body = to_json(_link_request(item, options))
        return Call("POST", "/v1/links", ["read"], self._link, content=body)

    @operation
    def links(self, *items: str, **options: Unpack[LinkOptions]) -> Call[list[Link]]:
        """Signs links to as many as 1,000 attachments with one request, and keeps their order."""
        body = to_json([_link_request(item, options) for item in items])
        return Call("POST", "/v1/links", ["read"], _each(self._link), content=body)

    def _link(self, link: Mapping[str, str]) -> Link:
        return build(Link, link, url=link.get("url") or self._url + link["path"])

    @operation
    def keep(self, *items: str) -> Call[int]:
        """Renews up to 1,000 items, so that they do not expire, and returns their number."""
        body = to_json({"items": [_id(item) for item in items]})
        return Call("POST", "/v1/keep", ["write"], lambda reply: int(reply["kept"]), content=body)

    @operation
    def adopt(self, document: object, *, sources: Sequence[str] = ()) -> Call[Adopted]:
        """Gives the session its own copy of all that a document or any text names.

        Sources are the sessions that it came from, such as a sub-agent, if they are not
        ancestors. A supplied token must name them itself. The error lists any item that
        failed, and all the others were adopted.
        """
        parse, body, ids = partial(build, Adopted), to_json(document), checked_ids(sources)
        return Call("POST", "/v1/adopt", ["read", "write"], parse, content=body, sources=ids)

    @operation
    def attachments(self) -> Call[list[Listed]]:
        """Lists the session's own attachments, newest first."""
        parse = _each(lambda e: build(Listed, e, item=e["id"]))
        return Call("GET", "/v1/attachments", ["read"], parse)

    @operation
    def spills(self) -> Call[list[Listed]]:
        """Lists the spills of the session and its ancestors, newest first."""
        parse = _each(lambda e: build(Listed, e, item=e["locator"], bytes=e["storedBytes"]))
        return Call("GET", "/v1/spills", ["read"], parse)

    @operation
    def erase(self, item: str) -> Call[Erased]:
        """Erases one of the session's spills, or an attachment for all the tenant's sessions."""
        return _erase(_path(item), "erase")

    @operation
    def erase_session(self) -> Call[Erased]:
        """Erases the session's spills and attachments. What another session holds stays."""
        return _erase(self._session_path(), "erase")

    @operation
    def erase_tenant(self) -> Call[Erased]:
        """Erases all the tenant's attachments and spills."""
        return _erase(self._tenant_path(), "erase-tenant")

    @operation
    def usage(self) -> Call[Usage]:
        """Counts the tenant's objects and stored bytes."""
        return Call("GET", "/v1/usage", ["read"], partial(build, Usage))

    @operation
    def tools(self, *, strict: bool = False) -> Call[list[Tool]]:
        """Lists the model's tools, which are the same for every session, and so need none.

        With strict, they suit the vendors' strict modes.
        """
        parse = _each(partial(build, Tool, strict=strict))
        return Call("GET", "/v1/tools", ["read"], parse, {"strict": strict}, needs_session=False)

    @operation
    def call_tool(self, name: str, arguments: Mapping[str, object] | str) -> Call[ToolResult]:
        """Runs a model's call. A mistake in its arguments is a result, for the model to read."""
        path, body = f"/v1/tools/{quote(name, safe='')}", to_json(arguments)
        return Call("POST", path, ["read"], partial(build, ToolResult), content=body)

    # The calls below cannot use the decorator, so each client wraps them itself. Some return
    # the type that they are given, and the others use streams, which differ in an async client.

    def _stow(self, document: T, options: StowOptions) -> Call[Edited[T]]:
        if unknown := options.keys() - StowOptions.__optional_keys__:
            raise TypeError(f"stow has no option {min(unknown)!r}")
        params: Params = {
            "keepText": options.get("keep_text"),
            "keepTools": _names(options.get("keep_tools", ())),
            "keepCalls": _names(options.get("keep_calls", ())),
            "threshold": options.get("threshold"),
        }
        return self._edit("/v1/stow", ["write"], document, params)

    def _restore(
        self, document: T, profile: Profile | None, allow_missing: bool
    ) -> Call[Edited[T]]:
        text = json.dumps(dict(profile)) if isinstance(profile, Mapping) else profile
        params = {"profile": text, "allowMissing": allow_missing}
        # A profile that limits tokens has the results that it cuts saved.
        cuts = isinstance(profile, Mapping) and profile.keys() & {"maxTokens", "resultTokens"}
        return self._edit("/v1/restore", ["read", "write"] if cuts else ["read"], document, params)

    def _edit(
        self, path: str, rights: Sequence[Right], document: T, params: Params
    ) -> Call[Edited[T]]:
        def parse(reply: bytes) -> Edited[T]:
            report, _, body = reply.partition(b"\n")
            edited: object = body
            if not isinstance(document, bytes):
                edited = body.decode() if isinstance(document, str) else json.loads(body)
            return cast(T, edited), [build(Change, change) for change in json.loads(report)]

        params = {**params, "report": True}
        return Call("POST", path, rights, parse, params, to_json(document), takes="bytes")

    def _report(self, edited: Edited[T]) -> T:
        document, changes = edited
        for change in changes:
            self._on_change(change)
        return document

    def _export(self, path: str, right: Right) -> Call[httpx2.Response]:
        return Call("GET", path + "/export", [right], lambda reply: reply, takes="response")

    def _offload(self, body: Body, always: bool, charset: str | None) -> Call[Offloaded]:
        params = {"threshold": not always, "charset": charset}
        return Call("POST", "/v1/spills", ["write"], partial(build, Offloaded), params, body)

    def _session_path(self) -> str:
        return f"/v1/sessions/{namespace(self._session_id())}"

    def _tenant_path(self) -> str:
        return f"/v1/tenants/{tenant(self._tenant_id())}"


def _each(parse: Callable[[Any], T]) -> Callable[[list[Any]], list[T]]:
    return lambda items: [parse(item) for item in items]


def _names(names: Sequence[str]) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"give a list, such as [{names!r}], and not one name")
    return list(names)


def _part(file: File) -> tuple[str, bytes, str]:
    """Returns a file's name, bytes and declared type."""
    undeclared = "application/octet-stream"
    if isinstance(file, tuple):
        return file[0] or "file", file[1], file[2] if len(file) == 3 else undeclared
    if isinstance(file, bytes):
        return "file", file, undeclared
    if isinstance(file, str):
        # A user's text or base64 must not be mistaken for the name of a file on this machine.
        raise TypeError("give a file as bytes or a Path, not as a str")
    return Path(file).name, Path(file).read_bytes(), undeclared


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


def _link_request(item: str, options: LinkOptions) -> dict[str, object]:
    names = {"max_side": "maxSide", "ttl": "ttlSeconds"}
    return {"id": _id(item)} | {names.get(name, name): value for name, value in options.items()}


def _erase(path: str, right: Right) -> Call[Erased]:
    return Call("DELETE", path, [right], partial(build, Erased))
