"""The exceptions of the library."""

import re
from collections.abc import Sequence


class Error(Exception):
    """Any failure of the library. The message names the cause, the position and a remedy.

    A plain `Error` is numerical: the input is valid, but the tolerance could not be met.
    """


class InvalidArgument(Error, ValueError):
    """An invalid argument, option, formula or row of data, or an f that is not a density."""


class LimitExceeded(Error):
    """A budget or a size limit was reached, such as `max_evaluations`."""


class Cancelled(Error):
    """The `progress` callback returned False."""


class FileError(Error, OSError):
    """A file cannot be read or written, or is not an intact model that this release can load."""


class Infeasible(InvalidArgument):
    """No distribution meets the constraints whose indices are in `conflict`."""

    def __init__(self, message: str, conflict: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.conflict = list(conflict)


def decode_message(message: bytes) -> str:
    """Return a message of the library, with its options spelled as in Python."""
    text = re.sub(r" \(--[^)]*\)", "", message.decode(errors="replace"))  # The program's spelling.
    text = re.sub(r"\bunweighting::(\w+)", r"'\1'", text)
    return re.sub(r"\b(?:csv_)?options::", "", text).replace("load<family>", "load")
