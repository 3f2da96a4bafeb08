"""What the calls take and return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from typing import Literal, TypedDict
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
        "openrouter",
    ]
    | Mapping[str, str | int | bool | Sequence[str]]
)
"""What a model takes: a preset, or overrides such as {"preset": "openai", "maxTokens": 90_000}."""

File = bytes | PathLike[str] | tuple[str, bytes] | tuple[str, bytes, str]
"""A file to attach: its bytes, its Path, (name, bytes), or for text (name, bytes, media type)."""


class StowOptions(TypedDict, total=False):
    """Which of the tools' results stow spills. By default, all that are long."""

    threshold: int
    """The most bytes that a result keeps, in place of the service's threshold."""
    keep_tools: Sequence[str]
    """Tools whose results are never spilled, such as one that reads files."""
    keep_calls: Sequence[str]
    """Ids of calls whose results are never spilled, as when a program reads them."""
    keep_text: bool
    """Spill nothing, and stow only media."""


class LinkOptions(TypedDict, total=False):
    """What a link serves, and for how long."""

    max_side: int
    """Serve a thumbnail of at most so many pixels a side."""
    ttl: int
    """The seconds that the link lasts. By default, 15 minutes."""
    original: bool
    """Serve the stored bytes. Otherwise a photo's location is cut out."""
    name: str
    """The file name of a download."""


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
    """One thing that a stow, a restore or an adapter did."""

    action: str
    """Such as stowed, spilled, inline, converted, cut or recovered. The manual lists them all."""
    document: int
    """The document's position in a stream, from 0."""
    path: str
    """A JSON Pointer into the document."""
    detail: str
    id: str | None = None
    locator: str | None = None
    code: str | None = None
    reasons: Sequence[str] = ()
    name: str | None = None
    original: Sequence[int] | None = None
    """The width and height of an image that was scaled."""
    sent: Sequence[int] | None = None
    """Those that it was scaled to."""
    tokens: int | None = None
    """The estimate of the request's tokens, if the action is counted or over."""

    @property
    def is_routine(self) -> bool:
        """Whether it is the usual work, which needs no attention."""
        usual = ("stowed", "spilled", "converted", "repaired", "cut", "omitted", "counted")
        if self.action in usual:
            return "text_lost" not in self.reasons
        return "request_full" in self.reasons


@dataclass(frozen=True)
class Link:
    """A signed address of one attachment, which needs no token."""

    url: str
    path: str
    """The end of url, for browsers that reach the service at another address."""
    expires: datetime


@dataclass(frozen=True)
class Adopted:
    """How many items a session adopted."""

    attachments: int
    spills: int
    gone: Sequence[str]
    """The ids and locators that had been erased or had expired."""


@dataclass(frozen=True)
class Listed:
    """An attachment or a spill in a listing."""

    item: str
    """Its id or its locator."""
    bytes: int
    """Its stored size. A spill is stored compressed."""
    saved: datetime
    """When it was last written or renewed."""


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
