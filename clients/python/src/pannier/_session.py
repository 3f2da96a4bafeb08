"""Whom a client acts as, and how it reaches the service."""

import copy
import logging
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from types import EllipsisType
from typing import Any, Generic, Self, TypedDict, TypeVar, Unpack

import httpx2

from ._call import Call, Outcome, pause_before_retry
from ._private import PrivateService
from ._stream import AsyncUpload, Upload
from ._tokens import check_tenant, checked_id, checked_ids, mint_token
from ._types import Change

HTTP = TypeVar("HTTP", httpx2.Client, httpx2.AsyncClient)

Token = str | Callable[[], str | Awaitable[str]]
Traceparent = str | Callable[[], str | None] | None

TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


def log_change(change: Change) -> None:
    level = logging.DEBUG if change.is_routine else logging.WARNING
    logging.getLogger("pannier").log(level, "%s %s: %s", change.action, change.path, change.detail)


class LocalOptions(TypedDict, total=False):
    """The options of a client that make sense with a private service."""

    tenant: str
    ancestors: Sequence[str]
    timeout: float | None
    retries: int
    on_change: Callable[[Change], None]
    traceparent: Traceparent


class Session(Generic[HTTP]):
    """The settings of a client, and the requests that follow from them."""

    _http_class: type[HTTP]

    def __init__(
        self,
        session: str | None = None,
        *,
        tenant: str | EllipsisType = ...,
        ancestors: Sequence[str] = (),
        url: str | None = None,
        secret: str | None = None,
        token: Token | None = None,
        timeout: float | None = 120,
        retries: int = 4,
        on_change: Callable[[Change], None] = log_change,
        traceparent: Traceparent = None,
        http_client: HTTP | None = None,
    ) -> None:
        """Makes a client, without calling the service.

        Args:
            session: Any id of the conversation. It owns what the client stores.
            tenant: Any id of the user or customer whose content it is. If it is left out, the
                tenant is "default". None or an empty id is an error, and so is leaving it out
                while $PANNIER_TENANT is set.
            ancestors: Other sessions, whose spills this one may read.
            url: The service's address. By default, $PANNIER_URL.
            secret: The secret to mint tokens with. By default, $PANNIER_SECRET.
            token: A token, or a function that returns one for each request, which for an
                AsyncClient may be async. Its claims then decide the session and the tenant.
                If there is no secret either, $PANNIER_TOKEN.
            timeout: The longest wait, in seconds, to connect or for a read or write to progress.
            retries: How often to try again when the service is unreachable or busy.
            on_change: Called for each change that stow or restore makes. By default, those
                that need attention are warnings of the logger "pannier".
            traceparent: A W3C trace context for the service's log, or a function that returns
                the current one.
            http_client: Your own client, such as one with TLS settings. It is left open.
        """
        self._session = None if session is None else checked_id("session", session)
        self._tenant = None if tenant is ... else checked_id("tenant", tenant)
        self._ancestors, self._traceparent = checked_ids(ancestors), traceparent
        if token == "":
            raise ValueError("the token is empty")
        self._url = (url or os.environ.get("PANNIER_URL", "")).rstrip("/")
        if not self._url.startswith(("http://", "https://")):
            raise ValueError("give an http(s) address as url or PANNIER_URL, or use local()")
        self._secret = secret or os.environ.get("PANNIER_SECRET", "")
        self._token = token or (None if self._secret else os.environ.get("PANNIER_TOKEN"))
        if not self._token and not self._secret:
            raise ValueError("give a secret or a token, or set PANNIER_SECRET or PANNIER_TOKEN")
        self._timeout, self._retries, self._on_change = timeout, retries, on_change
        # A proxy from the environment could not reach this machine's loopback.
        remote = httpx2.URL(self._url).host not in ("127.0.0.1", "::1", "localhost")
        self._http: HTTP = http_client or self._http_class(trust_env=remote)
        self._owns_resources = http_client is None
        self._service: PrivateService | None = None

    @classmethod
    def local(
        cls,
        session: str | None = None,
        *,
        store: str | os.PathLike[str] | None = None,
        program: str | os.PathLike[str] = "pannier",
        flags: Sequence[str] = (),
        **options: Unpack[LocalOptions],
    ) -> Self:
        """Starts a private service, which stops when the client is closed or the host ends.

        The store is by default the pannier command's. Flags go to "pannier serve".
        """
        service = PrivateService(program, flags if store is None else [f"--store={store}", *flags])
        client = cls(session, url=service.url, secret=service.secret, **options)
        client._service = service
        return client

    def for_session(
        self,
        session: str,
        *,
        tenant: str | EllipsisType = ...,
        ancestors: Sequence[str] = (),
        token: Token | None = None,
        traceparent: Traceparent = None,
    ) -> Self:
        """Returns a client of another session, by default in the same tenant.

        It shares this client's connections, so it is cheap and needs no closing.
        """
        if self._token and not token:
            raise ValueError("this client was given a token, so another session needs its own")
        if token == "":
            raise ValueError("the token is empty")
        other = copy.copy(self._in_trace(traceparent))
        other._session, other._ancestors = checked_id("session", session), checked_ids(ancestors)
        if tenant is not ...:
            other._tenant = checked_id("tenant", tenant)
        other._token, other._owns_resources = token, False
        return other

    def _in_trace(self, traceparent: Traceparent) -> Self:
        if not traceparent:
            return self
        other = copy.copy(self)
        other._traceparent = traceparent
        return other

    def _tenant_id(self) -> str:
        # Whoever set PANNIER_TENANT, even to "", would not expect to share the tenant "default".
        if not self._tenant and os.environ.get("PANNIER_TENANT", "default") != "default":
            raise ValueError("only the command reads PANNIER_TENANT; give the client its tenant")
        return self._tenant or "default"

    def _session_id(self) -> str:
        if self._session is None:
            raise ValueError("this client has no session; give it one, or use for_session()")
        return self._session

    def _token_for(self, call: Call[Any]) -> str | Awaitable[str]:
        if self._token:
            return self._token() if callable(self._token) else self._token
        return mint_token(
            self._secret,
            self._session_id() if call.needs_session else self._session or "none",
            tenant=self._tenant_id(),
            ancestors=[*self._ancestors, *call.sources],
            rights=call.rights,
        )

    def _request(self, call: Call[Any], token: str) -> httpx2.Request:
        if self._token and self._tenant:
            check_tenant(token, self._tenant)
        headers = {"Authorization": f"Bearer {token.strip()}"}
        trace = self._traceparent() if callable(self._traceparent) else self._traceparent
        # It may come from a stranger's request, and W3C says to ignore one that is malformed.
        if trace and TRACEPARENT.fullmatch(trace):
            headers["traceparent"] = trace
        return self._http.build_request(
            call.method,
            self._url + call.path,
            params={name: value for name, value in call.params.items() if value},
            headers=headers,
            content=call.content,
            files=call.files,
            timeout=self._timeout,
        )

    def _pause(self, call: Call[Any], outcome: Outcome, retry: int) -> float | None:
        """Returns the seconds to wait before trying again, or None if the outcome is final."""
        if isinstance(call.content, Upload | AsyncUpload) and call.content.failure:
            raise call.content.failure
        return pause_before_retry(outcome, retry) if retry < self._retries else None
