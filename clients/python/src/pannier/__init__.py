"""A client of the Pannier service, which keeps an agent's big bytes out of its history.

A host stows what goes into its log, restores what goes to the model, and gives
the model Pannier's tools. Start with Client or AsyncClient. The adapter for
LangGraph is in pannier.langgraph, the only module that needs a framework.
"""

from ._client import AsyncClient, Client
from ._errors import Code, Failure, PannierError
from ._tokens import Right, mint_token, namespace, tenant
from ._tools import ImageBlock, TextBlock, Tool, ToolResult
from ._transport import AsyncTransport, Transport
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
    Tally,
    Usage,
)

__all__ = [
    "Adopted",
    "AsyncClient",
    "AsyncTransport",
    "Attachment",
    "Change",
    "Client",
    "Code",
    "Erased",
    "Failure",
    "File",
    "ImageBlock",
    "Link",
    "LinkOptions",
    "Listed",
    "Offloaded",
    "PannierError",
    "Profile",
    "Right",
    "StowOptions",
    "Tally",
    "TextBlock",
    "Tool",
    "ToolResult",
    "Transport",
    "Usage",
    "mint_token",
    "namespace",
    "tenant",
]
