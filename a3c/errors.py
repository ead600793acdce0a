"""The failures that a3c reports by name."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class A3CError(Exception):
    """A failure whose message says all there is to say. The command exits with status 1."""


class InputError(A3CError, ValueError):
    """Bad input. The message names the cause and the way out; the command exits with status 2."""


class EnvironmentFault(A3CError):
    """An environment returned something that cannot be learned from."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, after the work was saved. The message says how to go on."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that points from a misspelt name to the nearest valid one, or lists them all."""
    by_lower = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"Choose from: {', '.join(sorted(by_lower.values()))}."


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs the '{extra}' extra. In the a3c checkout, run: pip install '.[{extra}]'"
    )


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise missing_extra(extra, purpose) from None
