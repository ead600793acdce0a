"""Standard output holds the result and nothing else."""

import dataclasses
import json
import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

# Between lines, where standard error is a file and a line cannot be redrawn.
_LOG_SECONDS = 10.0
# Until now the process has done nothing but compute, so its CPU time is its age.
_PROCESS_STARTED = time.monotonic() - time.process_time()


@contextmanager
def chatter_to_stderr() -> Iterator[None]:
    """Divert what environments and workers print, also from C."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)


class ProgressLine:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._next_line = 0.0

    def show(self, text: str, seconds: float | None) -> None:
        """Without `seconds`, the text is not worth a line in a file."""
        # A terminal that closes fails here before its signal comes, and the run must still save.
        with suppress(OSError):
            self._show(text, seconds)

    def _show(self, text: str, seconds: float | None) -> None:
        if self._live:
            text = text[: os.get_terminal_size(2).columns - 1]
            # With the cursor at the start, any message replaces the line rather than trails it.
            print(f"\x1b[K{text}\r", end="", file=sys.stderr, flush=True)
        elif seconds is not None and seconds >= self._next_line:
            print(text, file=sys.stderr, flush=True)
            self._next_line = seconds + _LOG_SECONDS


@contextmanager
def progress_line() -> Iterator[ProgressLine]:
    with chatter_to_stderr():
        line = ProgressLine()
        try:
            yield line
        finally:
            line.show("", None)


def process_seconds() -> float:
    return time.monotonic() - _PROCESS_STARTED


def as_argument(place: str) -> str:
    """A path or URI, as it would be typed here."""
    return shlex.quote(place.removeprefix(os.getcwd() + os.sep))


def show(result: Any, as_json: bool, text: str) -> None:
    print(json.dumps(dataclasses.asdict(result)) if as_json else text)
