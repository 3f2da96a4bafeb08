"""Tokens, and the rule that maps a host's own ids to tenants and namespaces."""

import base64
import hashlib
import hmac
import json
import re
import time
from collections.abc import Iterable, Sequence
from typing import Literal

Right = Literal["read", "write", "erase", "erase-tenant", "export-tenant"]


def tenant(id: str) -> str:
    """Returns the tenant for any id, such as a user's. Clients call it themselves."""
    return _name(checked_id("tenant", id), r"[a-z0-9][a-z0-9_-]{0,62}", hex_digits=56)


def namespace(id: str) -> str:
    """Returns the namespace for any session's id. Clients call it themselves."""
    return _name(checked_id("session", id), r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", hex_digits=64)


def checked_id(kind: str, id: object) -> str:
    """Refuses a missing id, since all who lack one would otherwise share their content."""
    if id is None or id == "":
        raise ValueError(f"the {kind}'s id is {id!r}; give an id that is not empty")
    if not isinstance(id, str):
        raise TypeError(f"the {kind}'s id must be a str, not {type(id).__name__}")
    return id


def checked_ids(sessions: Sequence[str]) -> tuple[str, ...]:
    if isinstance(sessions, str):
        # Each letter would be taken for a session whose spills the token may read.
        raise TypeError("give a list of sessions' ids, not one id")
    return tuple(checked_id("session", id) for id in sessions)


def _name(id: str, pattern: str, hex_digits: int) -> str:
    if re.fullmatch(pattern, id) and not id.startswith("sha256-"):
        return id
    return "sha256-" + hashlib.sha256(id.encode()).hexdigest()[:hex_digits]


def mint_token(
    secret: str,
    session: str,
    *,
    tenant: str = "default",
    ancestors: Sequence[str] = (),
    rights: Iterable[Right] = ("read", "write"),
    ttl: int = 3600,
) -> str:
    """Returns a token that lasts ttl seconds. Give it your own ids, which it maps."""
    claims = _identity(tenant, session, ancestors)
    claims |= {"rights": list(rights), "exp": int(time.time()) + ttl}
    parts = ({"alg": "HS256", "typ": "JWT"}, claims)
    signed = ".".join(_base64(json.dumps(p, separators=(",", ":")).encode()) for p in parts)
    return f"{signed}.{_base64(hmac.digest(secret.strip().encode(), signed.encode(), 'sha256'))}"


def _identity(tenant_id: str, session: str, ancestors: Sequence[str]) -> dict[str, object]:
    return {
        "tenant": tenant(tenant_id),
        "session": namespace(session),
        "ancestors": [namespace(id) for id in checked_ids(ancestors)],
    }


def check_tenant(token: str, tenant_id: str) -> None:
    """Refuses a token of another tenant than the one that a client was told to act in.

    An issuer may name the claim otherwise, and then the token alone decides.
    """
    try:
        claimed = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["tenant"]
    except (ValueError, LookupError, TypeError):
        return
    if claimed not in (tenant_id, tenant(tenant_id)):
        raise ValueError(f"the token is for the tenant {claimed!r}, and not for {tenant_id!r}")


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
