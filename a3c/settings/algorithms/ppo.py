"""PPO's settings."""

from typing import Any

from a3c.settings.algorithms.base import ClippedSettings
from a3c.settings.algorithms.recipe import exploration, fits_recipe, recipe
from a3c.settings.travel import Traits, Travel


class PPOSettings(ClippedSettings):
    implementation = "ppo.PPO"
    most_environments = 32

    @property
    def travel(self) -> Travel:
        return Travel("experience", "barrier")

    def defaults(self, traits: Traits) -> dict[str, Any]:
        common = super().defaults(traits) | exploration(self, traits)
        if fits_recipe(self, traits):
            return common | recipe(self, traits)
        chosen: dict[str, Any] = {
            "hidden": (64, 64),
            "rollout": max(16, 1024 // traits.environments),
            "learning_rate": 2e-3 if self.is_neural else 0.03,
            "momentum": 0.9,
            "normalise_advantages": True,
            "value_weight": 2.0,
            "entropy_weight": 0.0 if traits.continuous else 0.005,
        }
        if traits.images:
            chosen |= {"learning_rate": 5e-4, "minibatch": 256, "value_weight": 0.5, "epochs": 3}
        if traits.atari:
            chosen |= {"clip_range": 0.1, "entropy_weight": 0.01}
        return chosen | common
