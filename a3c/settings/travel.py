"""What an algorithm declares, so that any driver can run it."""

from dataclasses import dataclass
from typing import Literal

Payload = Literal["gradients", "experience"]
Timing = Literal["as it comes", "barrier"]


@dataclass(frozen=True)
class Travel:
    # What a worker sends. The algorithm runs in each worker and sends gradients, or once, beside
    # the parameters, where it is sent experience.
    payload: Payload
    # Whether each payload is used on arrival, or one from every worker together.
    timing: Timing
    # Payloads that a worker may leave unanswered while it collects the next.
    queue: int = 0
    actor: Literal["policy", "uniform"] = "policy"
    # The algorithm's `trials` are played on fixed seeds, and it learns from those episodes.
    scenarios: bool = False


@dataclass(frozen=True)
class Traits:
    """What an algorithm's defaults and refusals may depend on."""

    images: bool = False
    continuous: bool = False
    bounded: bool = True  # actions
    one_choice: bool = False  # actions are Discrete
    atari: bool = False
    environments: int = 1
    observation_bytes: int = 1
    # The steps in one worker's rollout that the budget and the simulator's speed allow.
    batch_steps: int = 64
