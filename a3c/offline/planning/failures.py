"""A candidate's failure, which leaves the others running."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from a3c.errors import A3CError, InputError


@dataclass(frozen=True)
class Failure:
    cause: str
    is_bad_input: bool = False

    @classmethod
    def of(cls, error: BaseException) -> Self:
        if isinstance(error, InputError):
            return cls(str(error), is_bad_input=True)
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return cls(f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})")

    @staticmethod
    def together(failures: Mapping[str, Failure | None]) -> A3CError:
        """The error for a job in which nothing is left to report."""
        known = {name: failure for name, failure in failures.items() if failure}
        kind = InputError if all(one.is_bad_input for one in known.values()) else A3CError
        return kind("\n".join(f"{name}: {one.cause}" for name, one in known.items()))
