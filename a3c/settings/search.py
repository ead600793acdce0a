"""The values that a sweep may try for one setting."""

import json
import math
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from a3c.errors import InputError

FORMS = "a list, {uniform: [LOW, HIGH]} or {loguniform: [LOW, HIGH]}"


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool

    def at(self, share: float, whole: bool) -> float:
        """The value this share of the way up, without digits that mean nothing."""
        low, high = self.low, self.high + whole
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        if whole:
            return min(math.floor(value), int(self.high))
        scale = min(value, high - low) if self.log else high - low
        return min(max(round(value, 2 - math.floor(math.log10(scale))), low), high)


def choices_of(key: str, given: Any) -> list[Any] | Range:
    try:
        given = json.loads(json.dumps(given, default=lambda array: array.tolist()))
    except AttributeError, TypeError, ValueError:
        raise InputError(
            f"search: {key} can hold only numbers, text, lists and mappings."
        ) from None
    match given:
        case [_, *_]:
            return given
        case {"uniform": ends} | {"loguniform": ends} if len(given) == 1:
            return _range(key, ends, "loguniform" in given)
    raise InputError(f"search: {key} must be {FORMS}, not {given!r}.")


def _range(key: str, ends: Any, log: bool) -> Range:
    match ends:
        case [int() | float() as low, int() | float() as high] if 0 < high - low < math.inf:
            if log and low <= 0:
                raise InputError(f"search: {key} is loguniform, so it must begin above 0.")
            return Range(low, high, log)
    raise InputError(f"search: {key} needs two numbers, [LOW, HIGH] in that order, not {ends!r}.")


def whole_ranges(
    space: Mapping[str, list[Any] | Range], resolve: Callable[[dict], Mapping]
) -> set[str]:
    """The setting decides, since [0, 1] may be a range of discounts as well as of counts."""
    ranges = {key: one for key, one in space.items() if isinstance(one, Range)}
    firsts = {key: one[0] for key, one in space.items() if isinstance(one, list)}
    lows = resolve(firsts | {key: one.low for key, one in ranges.items()})
    highs = resolve(firsts | {key: one.high for key, one in ranges.items()})
    return {key for key in ranges if float not in (type(lows[key]), type(highs[key]))}


def spread(choices: list[Any] | Range, whole: bool, count: int, rng: random.Random) -> list[Any]:
    """A column of a Latin hypercube: one draw from each of `count` equal parts, in any order."""
    shares = [(part + rng.random()) / count for part in rng.sample(range(count), count)]
    if isinstance(choices, Range):
        return [choices.at(share, whole) for share in shares]
    return [choices[int(share * len(choices))] for share in shares]
