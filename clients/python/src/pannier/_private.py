"""A service that runs as a child of the host."""

import json
import os
import secrets
import subprocess
import weakref
from collections.abc import Sequence

from ._errors import Code, PannierError


class PrivateService:
    """Runs "pannier serve --private", which ends when its stdin does.

    So it ends with the host, however the host ends.
    """

    def __init__(self, program: str | os.PathLike[str], flags: Sequence[str]) -> None:
        self.secret = secrets.token_hex(32)
        try:
            process = subprocess.Popen(
                [program, "serve", "--private", "--log-level", "warn", *flags],
                env={**os.environ, "PANNIER_SECRET": self.secret, "PANNIER_SECRET_PREVIOUS": ""},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # Ctrl-C must not reach it, since a notebook or a chat loop lives on after one.
                start_new_session=True,
            )
        except OSError as cause:
            detail = f"cannot start {program}; install the command, or pass its path as program"
            raise PannierError(Code.UNREACHABLE, detail) from cause
        self.stop = weakref.finalize(self, _stop, process, os.getpid())
        assert process.stdout
        try:
            self.url: str = json.loads(process.stdout.readline())["url"]
        except ValueError:
            self.stop()
            detail = f"{program} did not start serving; its message on stderr says why"
            raise PannierError(Code.UNREACHABLE, detail) from None


def _stop(process: subprocess.Popen[bytes], parent: int) -> None:
    # A fork of the host inherits the pipe. It must neither stop the service nor keep it running.
    if os.getpid() == parent:
        process.terminate()
        process.communicate()
