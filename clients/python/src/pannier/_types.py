"""What the calls take and return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from typing import Literal
from urllib.parse import quote

Profile = (
    Literal[
        "anthropic",
        "anthropic-bedrock",
        "anthropic-vertex",
        "bedrock-converse",
        "gemini",
        "gemini-vertex",
        "openai",
        "openai-chat",
    ]
    | Mapping[str, str | int | bool | Sequence[str]]
)
"""What a model takes: a preset, or overrides such as {"preset": "openai", "maxImages": 20}."""

File = bytes | PathLike[str] | tuple[str, bytes]
"""A file to attach: its bytes, its Path, or a name and its bytes."""


@dataclass(frozen=True)
class Attachment:
    """A stored file. Only an image has a width and a height."""

    id: str
    name: str
    media_type: str
    bytes: int
    width: int | None = None
    height: int | None = None

    def reference(self, *, as_url: bool = False) -> str:
        """Returns what stands in a message for the file's base64, or for its data URL."""
        query = f"type={quote(self.media_type)}&bytes={self.bytes}"
        if self.width:
            query += f"&width={self.width}&height={self.height}"
        if as_url:
            query += "&as=url"
        return f"attachment://{self.id.replace(':', '/')}?{query}"


@dataclass(frozen=True)
class Offloaded:
    """A tool's output. If it was too short to be saved, it has no locator."""

    preview: str
    """What to give the model: a notice, or short output itself."""
    bytes: int
    locator: str | None = None
    lines: int | None = None


@dataclass(frozen=True)
class Change:
    """One thing that a stow or a restore did."""

    action: str
    """From stow: stowed, spilled or inline. From restore: converted, repaired, noted or unfixed."""
    document: int
    """The document's position in a stream, from 0."""
    path: str
    """A JSON Pointer into the document."""
    detail: str
    id: str | None = None
    locator: str | None = None
    code: str | None = None
    reasons: Sequence[str] = ()


@dataclass(frozen=True)
class Link:
    """A signed address of one attachment, which needs no token."""

    url: str
    path: str
    """The end of url, for browsers that reach the service at another address."""
    expires: datetime


@dataclass(frozen=True)
class Tally:
    """A number of objects, and their stored size."""

    objects: int
    bytes: int


@dataclass(frozen=True)
class Usage(Tally):
    """All that a tenant has stored."""

    attachments: Tally
    spills: Tally


@dataclass(frozen=True)
class Erased(Tally):
    """What was removed."""

    old_versions: Literal["none", "remain", "unknown"]
    """Whether a versioned bucket still holds the bytes."""
