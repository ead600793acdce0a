"""The settings of A3C and A2C, and their defaults for each kind of problem."""

from typing import Any

from a3c.settings.algorithms.base import ClippedSettings, Epochs
from a3c.settings.algorithms.recipe import exploration, fits_recipe, recipe
from a3c.settings.travel import Traits, Travel


class A3CSettings(ClippedSettings):
    implementation = "a3c.A3C"
    most_environments = 32

    epochs: Epochs = 1

    @property
    def travel(self) -> Travel:
        return Travel("gradients", "as it comes")

    def defaults(self, traits: Traits) -> dict[str, Any]:
        chosen = super().defaults(traits) | exploration(self, traits)
        if fits_recipe(self, traits):
            return chosen | self._recipe(traits)
        chosen |= one_step_a_rollout(traits, self.is_neural)
        return chosen | ({"gae_lambda": 0.9} if traits.atari else {})

    def _recipe(self, traits: Traits) -> dict[str, Any]:
        return recipe(self, traits) | {"epochs": 3}


class A2CSettings(A3CSettings):
    @property
    def travel(self) -> Travel:
        return Travel("gradients", "barrier")

    def _recipe(self, traits: Traits) -> dict[str, Any]:
        """With several passes, A2C would be PPO. Its logits must grow in far fewer updates."""
        rate = {} if traits.continuous else {"learning_rate": 0.015}
        return recipe(self, traits, one_pass=True) | rate


def one_step_a_rollout(traits: Traits, neural: bool) -> dict[str, Any]:
    """Defaults for algorithms that take one gradient step of this loss on each short rollout."""
    chosen: dict[str, Any] = {"learning_rate": 2e-3, "rollout": 16}
    if traits.continuous:
        # Standardised advantages are larger, so the value's share of the loss grows with them.
        chosen |= {
            "normalise_advantages": True,
            "value_weight": 10.0,
            "entropy_weight": 0.0,
            "learning_rate": 1e-3,
            "momentum": 0.7,
        }
    if not neural:
        chosen["learning_rate"] = 0.03
    if traits.images:
        chosen |= {"rollout": 8, "learning_rate": 1e-3, "warmup_updates": 100, "momentum": 0.5}
    if traits.images and traits.continuous:
        # Unbounded features of busy images push the means past the bounds, never to return.
        chosen |= {
            "activation": "tanh",
            "initial_deviation": 1.0,
            "rollout": 32,
            "learning_rate": 4e-4,
            "warmup_updates": 30,
            "momentum": 0.9,
            "value_weight": 1.0,
        }
    if traits.atari:
        chosen |= {"rollout": 16, "learning_rate": 1.3e-3, "entropy_weight": 0.01}
    # Fewer environments give a noisier gradient, which needs more steps and a smaller rate.
    chosen["rollout"] = max(chosen["rollout"], 64 // traits.environments)
    chosen["learning_rate"] *= min(1.0, traits.environments / 16) ** 0.5
    return chosen
