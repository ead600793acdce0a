"""Options of the commands that run a fixed policy."""

from pydantic import NonNegativeInt, PositiveInt

from a3c.settings.base import Settings


class PlaySettings(Settings):
    episodes: PositiveInt
    seed: NonNegativeInt | None = None
    greedy: bool = False
    max_steps: PositiveInt | None = None
