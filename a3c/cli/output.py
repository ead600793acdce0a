"""Standard output holds the result and nothing else."""

import dataclasses
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any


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


def show(result: Any, as_json: bool, text: str) -> None:
    print(json.dumps(dataclasses.asdict(result)) if as_json else text)
