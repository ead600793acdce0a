"""Secrets among settings: refused where they are given, and passed by a variable's name instead."""

import os
import re
import socket
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from a3c.errors import InputError

_FROM_ENV = "from_env"
_HIDDEN = "***"
_PASSWORD = r"passw(or)?d|passphrase|pwd|(api|access|account|secret|private|licen[cs]e|auth)_?key"
_OTHER = r"token|secret|auth|authori[sz]ation|credential|cookie|bearer|jwt"
# A name in snake case. Under one of the second kind, a number is more often a game's than a secret.
_OF_PASSWORD = re.compile(rf"({_PASSWORD})s?(_id|_?\d+)?$")
_OF_OTHER = re.compile(rf"(^|_|api|auth|access|client)({_OTHER})s?(_?\d+)?$")
_OF_VOCABULARY = re.compile(r"(^|_)(pad|eos|bos|unk|sep|cls|mask|start|stop|end|special)_tokens?$")
_IN_TEXT = re.compile(
    r"://[^/\s:@]*:(?!\d+/)[^\s@]+@"
    rf"|(?i:(^|[?&;\s\"'{{,])[\w.-]{{0,40}}({_PASSWORD}|token|secret|signature)[\"']?\s?=\s?\w)"
    rf"|(?i:\"[\w-]{{0,40}}({_PASSWORD}|secret|authorization)\":\s?\")"
    r"|[?&](sig|key)=[\w%-]{16}"
    r"|(?i:\bauthorization:\s?\w)|\bBearer [\w.~+/-]{6}|PRIVATE KEY-----"
    r"|\b(sk-(\w+-){0,2}|gh[pousr]_|hf_)[A-Za-z\d]{24}|\bxox[abp]-\d|\bAKIA[A-Z\d]{16}"
)

# The values that this process has read for its user's code.
_revealed: set[str] = set()


def refuse_secrets(settings: Mapping[str, Any]) -> None:
    """Settings are stored with runs, logs and sweeps. The message never holds the value."""
    found: list[str] = []
    _hidden(settings, "", "", found)
    if found:
        raise InputError(
            f"{found[0]} looks like a secret, and settings are stored with runs and logs. Put it "
            f"in an environment variable, and give that one's name in its place: "
            f"{{{_FROM_ENV}: MY_VARIABLE}}."
        )


def without_secrets(value: Any) -> Any:
    """With *** for each secret, as runs from before they were refused may hold some."""
    return _hidden(value, "", "", [])


def apart_from_secrets(value: Any) -> Any:
    """For comparing settings: a secret counts the same, whatever it is and however it is given."""
    return _replaced(without_secrets(value), lambda variable: _HIDDEN)


def revealed(value: Any) -> Any:
    """With this machine's value of the variable for each `{from_env: NAME}`."""
    return _replaced(value, _read)


def redacted(message: str) -> str:
    """Without the values that were revealed, which an environment's error may repeat."""
    for secret in sorted(_revealed, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", _HIDDEN, message)
    return message


def _read(variable: str) -> str:
    if not (value := os.environ.get(variable)):
        # The name is left out where it may be the secret itself, given by mistake.
        name = f" {variable}" if re.fullmatch(r"[A-Z_][A-Z_\d]*", variable) else ""
        raise InputError(
            f"The variable{name} that {_FROM_ENV} names is not set on {socket.gethostname()}. "
            "Export it there; on a cluster, before Ray starts on each node."
        )
    _revealed.add(value)
    return value


def _variable(value: Any) -> str | None:
    if not (isinstance(value, Mapping) and len(value) == 1):
        return None
    ((key, name),) = value.items()
    # YAML reads {from_env:NAME}, without the space, as one key.
    head, _, rest = str(key).partition(":")
    return (rest or str(name)) if head == _FROM_ENV else None


def _replaced(value: Any, value_of: Callable[[str], str]) -> Any:
    if variable := _variable(value):
        return value_of(variable)
    if type(value) is dict:
        return {key: _replaced(part, value_of) for key, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_replaced(part, value_of) for part in value)
    return value


def _hidden(value: Any, path: str, name: str, found: list[str]) -> Any:
    """`name` is the nearest one above this value that says it is a secret, if any does."""
    if variable := _variable(value):
        if not _IN_TEXT.search(variable):
            return value
    elif isinstance(value, Mapping):
        return {
            key: _hidden(part, f"{path}.{key}".lstrip("."), _telling(key) or name, found)
            for key, part in value.items()
        }
    elif isinstance(value, list | tuple):
        parts = [_hidden(part, path, label or name, found) for label, part in _labelled(value)]
        return parts if isinstance(value, list) else tuple(parts)
    elif isinstance(value, str):
        if not ((name and value and value != _HIDDEN) or _IN_TEXT.search(value)):
            return value
    elif not (type(value) is int and _OF_PASSWORD.search(name)):
        return value
    found.append(path)
    return _HIDDEN


def _labelled(values: list[Any] | tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    """As in the pair ["Authorization", …], or the command line […, "--password", …]."""
    label = ""
    for position, value in enumerate(values):
        yield label, value
        names = isinstance(value, str) and (value[:2] == "--" or (position, len(values)) == (0, 2))
        label = _telling(value) if names else ""


def _telling(key: Any) -> str:
    """The key in snake case if it is the name of a secret, and otherwise nothing."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", str(key)).lower()
    tells = _OF_PASSWORD.search(name) or _OF_OTHER.search(name)
    # With a colon, it is a reference to a wrapper.
    return name if tells and not _OF_VOCABULARY.search(name) and ":" not in str(key) else ""
