"""From an environment's rewards to those that an algorithm learns from."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from a3c.algorithms.rollout import Rollout
from a3c.maths.moments import Extremes, merge, moments_of
from a3c.maths.returns import running_returns, shifted_rewards
from a3c.networks.weights import Statistics
from a3c.settings.algorithms.base import AlgorithmSettings

# With gamma=auto, the horizon 1 / (1 − γ) is this many episodes, and at least 200 steps.
_HORIZON_EPISODES = 3
_LEAST_GAMMA = 0.995


def _least_gamma(settings: AlgorithmSettings) -> float:
    """Rewards are sized under this one, so that a longer horizon does not shrink them."""
    return _LEAST_GAMMA if settings.gamma == "auto" else settings.gamma


def _episode_steps(known: Statistics) -> float:
    """The mean between terminations, or the longest episode if a time limit comes first."""
    return float(1 / max(known["return"].mean[2], 1 / known["length"].high))


def _none_ends_early(known: Statistics) -> bool:
    return "length" in known and known["length"].low >= known["length"].high


def reward_delay(known: Statistics) -> int:
    """The steps between rare rewards, in a task whose episodes all have one length; else 1.

    Such episodes run in step, so values spread back by one rollout an episode. The
    policy would settle on the nearest reward first.
    """
    changes = known.get("reward_changes")
    if not (changes and changes.mean and _none_ends_early(known)):
        return 1
    # A reward that is alone makes two changes: to it, and back.
    return round(float(min(2 / changes.mean - 1, known["length"].high)))


class RewardScale(NamedTuple):
    """Turns every value V into (V − shift) / size, once `baseline` is taken from each reward."""

    gamma: float
    baseline: float = 0.0
    shift: float = 0.0
    size: float = 1.0
    # False while every reward so far comes out as zero.
    has_signal: bool = True

    @classmethod
    def of(cls, known: Statistics, settings: AlgorithmSettings) -> Self:
        gamma = _least_gamma(settings)
        if settings.gamma == "auto" and "length" in known:
            gamma = max(gamma, 1 - 1 / (_HORIZON_EPISODES * _episode_steps(known)))
        if not settings.normalise_returns or settings.travel.scenarios:
            return cls(gamma)
        if "return" not in known:
            return cls(gamma, has_signal=False)
        _, mean_reward, termination_rate = known["return"].mean
        varies = known["return"].variance[1] > 1e-30 * mean_reward**2
        centres = settings.centre_values
        if centres and settings.centre_rewards and _none_ends_early(known):
            # No episode has terminated sooner than another, so a constant changes no choice.
            name, baseline, shift, has_signal = "centred_return", mean_reward, 0.0, varies
        else:
            # The value of an average state. Outputs near zero are then right on average, and the
            # first advantages are not one common error.
            shift = centres * mean_reward / max(1 - gamma * (1 - termination_rate), 1e-3)
            name, baseline = "return", 0.0
            has_signal = varies or (mean_reward != 0 and not (centres and termination_rate == 0))
        size = math.sqrt(known[name].variance[0] + known[name].mean[0] ** 2)
        if reach := known.get(f"{name}.range"):
            # Only a termination brings a value as far from the average one as the shift.
            centre = shift if termination_rate else 0.0
            size = max(size, max(reach.high - centre, centre - reach.low) / settings.largest_value)
        return cls(gamma, baseline, shift, size or 1.0, bool(has_signal))

    def apply(self, rewards: np.ndarray, terminated: np.ndarray) -> np.ndarray:
        shifted = shifted_rewards(rewards - self.baseline, terminated, self.gamma, self.shift)
        return shifted / self.size


class RewardNormaliser:
    """One for each set of environments, since it follows their episodes."""

    def __init__(self, settings: AlgorithmSettings) -> None:
        # [3, N]: each episode's discounted sums of rewards and of centred rewards, and its length.
        self.running_return = np.zeros(())
        self._settings = settings

    def apply(self, rollout: Rollout, statistics: Statistics) -> tuple[Rollout, Statistics]:
        """The rollout to learn from, and what it adds to the statistics."""
        settings = self._settings
        if settings.clip_rewards:
            rollout = replace(rollout, rewards=np.sign(rollout.rewards))
        if settings.life_loss_ends_return:
            rollout = replace(rollout, terminated=rollout.terminated | rollout.life_lost)
        if settings.travel.scenarios or not (
            settings.normalise_returns or settings.gamma == "auto"
        ):
            return replace(rollout, gamma=_least_gamma(settings)), {}
        added = self._measure(rollout, statistics)
        # Counting this rollout in keeps the very first reward from being divided by nothing.
        known = {name: merge(statistics.get(name), one) for name, one in added.items()}
        scale = RewardScale.of(known, settings)
        return replace(
            rollout,
            rewards=scale.apply(rollout.rewards, rollout.terminated),
            raw_rewards=rollout.rewards,
            gamma=scale.gamma,
            reward_delay=reward_delay(known),
            has_signal=scale.has_signal,
        ), added

    def _measure(self, rollout: Rollout, statistics: Statistics) -> Statistics:
        gamma, valid = _least_gamma(self._settings), rollout.valid
        rewards, terminated = rollout.rewards[valid], rollout.terminated[valid]
        mean, so_far = moments_of(rewards).mean, statistics.get("return")
        if so_far:
            share = so_far.samples / (so_far.samples + len(rewards))
            mean = mean + share * (so_far.mean[1] - mean)
        terms = np.stack([rollout.rewards, rollout.rewards - mean, valid], axis=1) * valid[:, None]
        sums, self.running_return = running_returns(
            terms, rollout.ended, self.running_return, np.array([[gamma], [gamma], [1]])
        )
        returns, centred, lengths = (sums[:, row][valid] for row in range(3))
        added: Statistics = {
            "return": moments_of(np.array([returns, rewards, terminated]).T),
            "centred_return": moments_of(centred[:, None]),
            # From the shortest episode that terminated to the longest of any.
            "length": Extremes(lengths[terminated].min(initial=math.inf), lengths.max()),
        }
        if self._settings.max_stretch > 1:
            in_order = rollout.rewards.T[valid.T]
            added["reward_changes"] = moments_of(in_order != np.roll(in_order, 1))
        if math.isfinite(self._settings.largest_value):
            for name, values in (
                ("return", np.r_[returns, rewards]),
                ("centred_return", np.r_[centred, rewards - mean]),
            ):
                added[f"{name}.range"] = Extremes(values.min(), values.max())
        return added
