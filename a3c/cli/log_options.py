"""Options that say how to read a user's table."""

from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter

from a3c.errors import InputError

Column = Annotated[
    tuple[str, ...],
    Parameter(
        name="--column",
        help="ROLE=NAME: the column for episode, step, observation (a,b,c joins several), action, "
        "reward, cost, next_observation, terminated, truncated, probability, probability:LABEL "
        "or available. Can be repeated.",
    ),
]
Missing = Annotated[
    tuple[str, ...],
    Parameter(
        name="--missing", help="COLUMN=VALUE: what its empty cells stand for. Can be repeated."
    ),
]


def parse_pairs(options: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for option in options:
        key, equals, value = (part.strip() for part in option.partition("="))
        if not key or not equals:
            raise InputError(
                f"Cannot read '{option}'. Write --column ROLE=NAME or --missing COLUMN=VALUE."
            )
        if pairs.setdefault(key, value) != value:
            raise InputError(
                f"'{key}' is given twice, as '{pairs[key]}' and '{value}'. Keep one; "
                "observation=a,b joins two columns."
            )
    return pairs
