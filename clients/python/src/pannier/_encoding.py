"""Conversion between Python's values and the service's JSON."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any, TypeVar, cast

T = TypeVar("T")


def build(kind: type[T], reply: Mapping[str, object], **overrides: object) -> T:
    """Makes a dataclass from a reply's camelCase fields, leaving out any that it does not know."""
    values = {re.sub("[A-Z]", r"_\g<0>", name).lower(): value for name, value in reply.items()}
    values |= overrides
    known = [f for f in fields(cast(Any, kind)) if f.name in values]
    return kind(**{f.name: _convert(f.type, values[f.name]) for f in known})


def _convert(kind: Any, value: Any) -> object:
    if kind is datetime:
        return datetime.fromisoformat(value)
    return build(cast(Any, kind), value) if is_dataclass(kind) else value


def to_json(document: object) -> bytes:
    """Encodes a value as JSON. Text and bytes are taken to be JSON already."""
    if isinstance(document, bytes):
        return document
    if not isinstance(document, str):
        document = json.dumps(document, ensure_ascii=False, separators=(",", ":"), default=_plain)
    # Half of a surrogate pair becomes \udXXX, which is its escape in JSON too.
    return document.encode(errors="backslashreplace")


def _plain(value: Any) -> object:
    """Converts a pydantic model, such as a block of an SDK's reply, as the SDKs do to send it."""
    if hasattr(value, "model_dump"):
        omitted = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=omitted)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not JSON; give media as base64 text")
