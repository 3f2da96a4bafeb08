"""The one exception that a failed call raises, and its codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import httpx2


class Code(StrEnum):
    """The codes of errors. A newer service may send others."""

    ATTACHMENT_BAD_REF = "ATTACHMENT_BAD_REF"
    ATTACHMENT_BATCH_TOO_LARGE = "ATTACHMENT_BATCH_TOO_LARGE"
    ATTACHMENT_DIGEST_MISMATCH = "ATTACHMENT_DIGEST_MISMATCH"
    ATTACHMENT_INVALID_ENCODING = "ATTACHMENT_INVALID_ENCODING"
    ATTACHMENT_INVALID_IMAGE = "ATTACHMENT_INVALID_IMAGE"
    ATTACHMENT_NOT_FOUND = "ATTACHMENT_NOT_FOUND"
    ATTACHMENT_TOO_LARGE = "ATTACHMENT_TOO_LARGE"
    ATTACHMENT_TOO_MANY = "ATTACHMENT_TOO_MANY"
    ATTACHMENT_TOO_MANY_PIXELS = "ATTACHMENT_TOO_MANY_PIXELS"
    ATTACHMENT_TYPE_MISMATCH = "ATTACHMENT_TYPE_MISMATCH"
    ATTACHMENT_UNSUPPORTED_TYPE = "ATTACHMENT_UNSUPPORTED_TYPE"
    BAD_REQUEST = "BAD_REQUEST"
    CHARSET_UNKNOWN = "CHARSET_UNKNOWN"
    CLIENT_TOO_SLOW = "CLIENT_TOO_SLOW"
    FORBIDDEN = "FORBIDDEN"
    INTERNAL = "INTERNAL"
    MESSAGE_IMAGES_NOT_ACCEPTED = "MESSAGE_IMAGES_NOT_ACCEPTED"
    MESSAGE_INVALID = "MESSAGE_INVALID"
    METHOD_NOT_ALLOWED = "METHOD_NOT_ALLOWED"
    OVERLOADED = "OVERLOADED"
    PRECONDITION_FAILED = "PRECONDITION_FAILED"
    QUERY_FAILED = "QUERY_FAILED"
    QUERY_TOO_COSTLY = "QUERY_TOO_COSTLY"
    RANGE_NOT_SATISFIABLE = "RANGE_NOT_SATISFIABLE"
    REQUEST_TOO_LARGE = "REQUEST_TOO_LARGE"
    SPILL_BAD_LOCATOR = "SPILL_BAD_LOCATOR"
    SPILL_BAD_REQUEST = "SPILL_BAD_REQUEST"
    SPILL_DIGEST_MISMATCH = "SPILL_DIGEST_MISMATCH"
    SPILL_FORBIDDEN = "SPILL_FORBIDDEN"
    SPILL_NOT_FOUND = "SPILL_NOT_FOUND"
    SPILL_TOO_LARGE = "SPILL_TOO_LARGE"
    STORE_DENIED = "STORE_DENIED"
    STORE_MISCONFIGURED = "STORE_MISCONFIGURED"
    STORE_UNAVAILABLE = "STORE_UNAVAILABLE"
    TIMEOUT = "TIMEOUT"
    UNAUTHORIZED = "UNAUTHORIZED"
    UNKNOWN_ROUTE = "UNKNOWN_ROUTE"
    UNSUPPORTED_BODY = "UNSUPPORTED_BODY"

    # These two come from the client.
    UNREACHABLE = "UNREACHABLE"  # The connection failed or timed out.
    BAD_REPLY = "BAD_REPLY"  # Something other than the service answered, such as a proxy.


@dataclass(frozen=True)
class Failure:
    """An item that could not be kept or adopted."""

    item: str
    code: str
    detail: str


class PannierError(Exception):
    """A call that failed, after any retries. Compare its code with a Code."""

    def __init__(
        self,
        code: str,
        detail: str,
        status: int | None = None,
        preview: str | None = None,
        failures: Sequence[Failure] = (),
    ) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.status = status
        """The HTTP status, if there was a reply."""
        self.preview = preview
        """What the model can still be given of output that could not be saved."""
        self.failures = tuple(failures)
        """The items that keep or adopt failed on. All the others succeeded."""

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


def error_from(reply: httpx2.Response) -> PannierError:
    """Returns the problem that a reply describes, or else BAD_REPLY."""
    try:
        problem = reply.json()
        failures = [Failure(f["item"], f["code"], f["detail"]) for f in problem.get("failures", ())]
        return PannierError(
            problem["code"], problem["detail"], reply.status_code, problem.get("preview"), failures
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        detail = f"this {reply.status_code} reply is not the service's: {reply.content[:200]!r}"
        return PannierError(Code.BAD_REPLY, detail, reply.status_code)
