"""What an algorithm declares, so that any driver can run it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Travel:
    # What a worker sends to the parameters.
    payload: Literal["gradients"]
    # When it is applied there.
    timing: Literal["as it comes"]
    # The experience that goes into one payload: steps of each environment, or whole episodes.
    rollout: int | Literal["episode"]


@dataclass(frozen=True)
class Traits:
    """What an algorithm's defaults may depend on."""

    images: bool = False
    continuous: bool = False
    atari: bool = False
    environments: int = 1
