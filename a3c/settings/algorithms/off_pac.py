"""Off-PAC's settings."""

from typing import Any

from pydantic import Field, NonNegativeFloat

from a3c.settings.algorithms.base import AlgorithmSettings, Queue
from a3c.settings.travel import Traits, Travel


class OffPACSettings(AlgorithmSettings):
    implementation = "off_pac.OffPAC"

    trace_lambda: float = Field(0.4, ge=0, le=1, description="λ, which shortens the trace.")
    correction_rate: float = Field(
        0.1, ge=0, le=1, description="Of GTD's second weights; 0 gives off-policy TD(λ)."
    )
    entropy_weight: NonNegativeFloat = Field(0.001, description="Of the entropy bonus.")
    queue: Queue = 1

    @property
    def travel(self) -> Travel:
        return Travel("experience", "as it comes", self.queue, actor="uniform")

    def defaults(self, traits: Traits) -> dict[str, Any]:
        neural = self.is_neural and "policy" in self.model_fields_set
        return {
            "policy": "linear",
            "rollout": max(16, 256 // traits.environments),
            "learning_rate": 2e-3 if neural else 0.05,
            # Clipping would discount the rare steps with large ratios, which carry the signal.
            "max_gradient_norm": 100.0,
            "square_decay": 0.999,
            "centre_rewards": True,
        }

    def refusal(self, traits: Traits) -> str | None:
        if traits.continuous:
            return "acts uniformly, which cannot cover a Gaussian's actions. Use sac or moppo."
        if traits.images:
            return "has a linear critic, which cannot learn the features of images. Use acer."
        if self.lstm:
            return "weighs single steps by their ratio, so it takes no lstm. Use impala."
        return None
