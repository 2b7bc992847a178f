"""The progress of long work, on sys.stderr."""

import sys
import time

INTERACTIVE_DELAY = 1.0
INTERACTIVE_INTERVAL = 0.25
LOG_DELAY = 5.0


class ProgressLine:
    """Rewrites one line in a terminal or notebook. In a log, adds one whenever the time doubles."""

    def __init__(self) -> None:
        stream = sys.stderr
        self._is_interactive = "ipykernel" in sys.modules or bool(stream and stream.isatty())
        self._start = time.monotonic()
        self._next_seconds = INTERACTIVE_DELAY if self._is_interactive else LOG_DELAY
        self._width = 0

    def __call__(self, stage: str, count: int) -> None:
        seconds = time.monotonic() - self._start
        if seconds < self._next_seconds or sys.stderr is None:
            return
        text = f"entrodraw: {stage}, {count:,} after {seconds:.0f} s"
        if self._is_interactive:
            self._next_seconds = seconds + INTERACTIVE_INTERVAL
            self._width = max(self._width, len(text))
            print(f"\r{text:{self._width}}", end="", file=sys.stderr, flush=True)
        else:
            self._next_seconds = 2 * seconds
            print(text, file=sys.stderr, flush=True)

    def erase(self) -> None:
        """Remove the line, if one was shown."""
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
