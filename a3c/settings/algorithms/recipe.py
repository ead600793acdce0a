"""The defaults that let the on-policy algorithms learn a task that nobody has tuned them for."""

from typing import Any

from a3c.settings.algorithms.base import AlgorithmSettings
from a3c.settings.travel import Traits

# Advantages cannot be standardised over fewer steps than this.
SMALLEST_BATCH = 32
ROLLOUT = 32
_SHORTEST_ROLLOUT = 16


def batch_steps(settings: AlgorithmSettings, traits: Traits) -> int:
    """In one worker's rollout. 0 for whole episodes, which may be very short."""
    if "rollout" not in settings.model_fields_set:
        return max(_SHORTEST_ROLLOUT * traits.environments, traits.batch_steps)
    return 0 if settings.rollout == "episode" else settings.rollout * traits.environments


def fits_recipe(settings: AlgorithmSettings, traits: Traits) -> bool:
    """Its rates and its several passes are for SOAP, so another optimiser turns it off."""
    if "optimiser" in settings.model_fields_set and settings.optimiser != "soap":
        return False
    enough = batch_steps(settings, traits) >= SMALLEST_BATCH
    return enough and settings.is_neural and not traits.images


def exploration(settings: AlgorithmSettings, traits: Traits) -> dict[str, Any]:
    """For rewards that are rare or late."""
    if traits.images or batch_steps(settings, traits) < SMALLEST_BATCH:
        return {}
    return {"novelty_weight": 0.5, "gamma": "auto"}


def recipe(settings: AlgorithmSettings, traits: Traits, one_pass: bool = False) -> dict[str, Any]:
    """An algorithm that makes `one_pass` over each rollout needs more and shorter ones."""
    batch = batch_steps(settings, traits)
    if one_pass:
        batch = max(batch // 2, SMALLEST_BATCH, _SHORTEST_ROLLOUT * traits.environments)
    return {
        "hidden": (64, 64),
        "layer_norm": True,
        # A user's encoder or an LSTM may be costly, and is run once for both heads.
        "separate_value": not (settings.encoder or settings.lstm),
        "optimiser": "soap",
        "learning_rate": 8e-3 if traits.continuous else 5e-3,
        "final_rate_share": 0.05,
        "settling_steps": 30_000,
        "max_stretch": 16,
        "warmup_updates": 20,
        "momentum": 0.7,
        "rollout": batch // traits.environments,
        "normalise_advantages": True,
        "value_weight": 1.0,
        "entropy_weight": 0.0 if traits.continuous else 0.003,
    }
