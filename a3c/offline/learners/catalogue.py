"""Builds the learner that a candidate describes. Replay and deployment both start here."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from a3c.credentials import revealed
from a3c.envs.problem import Problem
from a3c.errors import InputError
from a3c.offline.learners import bandits
from a3c.offline.learners.candidates import SAVED_RUN, Candidate
from a3c.offline.learners.checked import Checked
from a3c.offline.learners.conduct import Conducted
from a3c.offline.learners.fixed import FixedGaussian, FixedTable, UniformDensity
from a3c.offline.learners.linucb import LinUCB
from a3c.offline.learners.numbered import Numbered
from a3c.offline.learners.posterior_sampling import posterior_sampling
from a3c.offline.learners.temporal_difference import temporal_difference
from a3c.offline.logged.interface import Interface
from a3c.settings.algorithms.own import is_algorithm
from a3c.settings.learners import LEARNER_SETTINGS
from a3c.storage import Location

Learner = Checked | Conducted
GAUSSIAN_REFERENCE = "--set reference=RUN, or --set 'reference={gaussian: [[MEANS], [DEVIATIONS]]}'"


def build_learner(candidate: Candidate, interface: Interface, rng: np.random.Generator) -> Learner:
    learner = Checked(_bare(candidate, interface, rng), interface, rng)
    conduct = candidate.conduct
    if conduct.update_every is None and conduct.max_ratio is None:
        return learner
    reference = build_reference(candidate, interface) if conduct.max_ratio else None
    return Conducted(learner, conduct.update_every, reference, conduct.max_ratio)


def build_reference(candidate: Candidate, interface: Interface) -> Any:
    reference, rng = candidate.conduct.reference, np.random.default_rng(0)
    if not isinstance(interface.action_space, Box | Discrete):
        raise InputError(
            "max_ratio needs one discrete choice or continuous actions, and this log's are "
            f"{interface.action_space}. Leave it out."
        )
    if isinstance(reference, dict) and "gaussian" in reference:
        return _gaussian(reference["gaussian"], interface)
    if reference == "behaviour":
        raise InputError("Only a log has a behaviour policy. Set reference to 'uniform' or a run.")
    if isinstance(reference, str) and reference != "uniform":
        policy = _saved_run(
            Candidate(reference, SAVED_RUN, run=reference), candidate, interface, rng
        )
    elif not interface.actions:
        raise InputError(f"With continuous actions, max_ratio needs {GAUSSIAN_REFERENCE}.")
    else:
        policy = _table(reference if isinstance(reference, dict) else None, interface)
    return Checked(policy, interface, rng)


def bare_part(learner: Learner) -> Any:
    return (learner.inner if isinstance(learner, Conducted) else learner).learner


def compilable_part(learner: Learner) -> Numbered | LinUCB | None:
    """The built-in learner inside, if there is nothing around it that must run in Python."""
    bare = learner.learner if isinstance(learner, Checked) else None
    return bare if isinstance(bare, Numbered | LinUCB) else None


def policy_table(learner: Learner, interface: Interface) -> np.ndarray:
    """[states, actions], for a tabular learner or one whose observations are its states."""
    states = range(interface.states)
    if isinstance(part := compilable_part(learner), Numbered):
        is_written = isinstance(part.core, FixedTable)
        return part.core.table if is_written else np.array([part.in_state(s) for s in states])
    return np.array([learner.probabilities(interface.first_state + s) for s in states], np.float64)


def has_policy_table(learner: Learner, interface: Interface) -> bool:
    return interface.observes_states or isinstance(compilable_part(learner), Numbered)


def _bare(candidate: Candidate, interface: Interface, rng: np.random.Generator) -> Any:
    spaces = interface.observation_space, interface.action_space
    if candidate.code is not None and not is_algorithm(candidate.code):
        return candidate.code(*spaces, rng, **revealed(candidate.settings))
    if candidate.algo == SAVED_RUN:
        return _saved_run(candidate, candidate, interface, rng)
    if candidate.algo in LEARNER_SETTINGS:
        return _built_in(candidate, interface, rng)
    from a3c.training.learner import AlgorithmLearner

    code = {candidate.algo: candidate.code}
    return AlgorithmLearner(*spaces, rng, candidate.algo, code, **candidate.settings)


def _built_in(candidate: Candidate, interface: Interface, rng: np.random.Generator) -> Any:
    algo, states, actions = candidate.algo, interface.states, interface.actions
    settings: Any = LEARNER_SETTINGS[algo].parse(candidate.settings)
    if algo == "behaviour":
        reference = candidate.conduct.reference
        if not isinstance(reference, dict) or "probabilities" not in reference:
            raise InputError("The behaviour policy is known only on the rows of its log.")
        return _table(reference, interface)
    if algo == "uniform":
        return _table(None, interface) if actions else UniformDensity(interface.action_space)
    if not isinstance(interface.action_space, Discrete):
        raise InputError(f"{algo} needs discrete actions. For these, use the learner a3c.")
    if algo == "linucb":
        return LinUCB(interface.observation_space, interface.action_space, settings)
    if algo in ("q-learning", "sarsa", "psrl") and not interface.has_states:
        raise InputError(
            f"{algo} needs discrete states. Add --abstraction bins:N, clusters:N or "
            "file.py:function, or use the learner a3c or linucb."
        )
    if algo == "psrl":
        sampler = posterior_sampling(states, actions, settings, rng)
        # Passing over 16 next states costs about as much as a draw.
        return Numbered(sampler, interface, "episode", states * actions * (16 + states // 16))
    if algo in ("q-learning", "sarsa"):
        core = temporal_difference(states, actions, settings, on_policy=algo == "sarsa")
        return Numbered(core, interface, "step")
    rule = bandits.RULES.index(algo)
    return Numbered(bandits.bandit(states, actions, rule, settings, rng), interface, "step")


def _table(written: dict[str, Any] | None, interface: Interface) -> Numbered:
    """A policy written out as one row for every state, or one for all; else the uniform one."""
    shape = interface.states, interface.actions
    try:
        rows = written["probabilities"] if written is not None else 1 / interface.actions
        table = np.broadcast_to(np.array(rows, np.float64), shape).copy()
    except KeyError, TypeError, ValueError:
        raise InputError(
            f"The reference policy needs 'probabilities': one row of {shape[1]} numbers, or one "
            f"row for each of {shape[0]} states."
        ) from None
    return Numbered(FixedTable(table, np.empty(interface.actions)), interface, "episode")


def _gaussian(written: Any, interface: Interface) -> FixedGaussian:
    width = math.prod(interface.action_space.shape or ())
    with suppress(TypeError, ValueError):
        means, deviations = both = np.array(written, np.float64).reshape(2, width)
        if not interface.actions and np.isfinite(both).all() and deviations.min() > 0:
            return FixedGaussian(means, deviations)
    raise InputError(
        f"A 'gaussian' reference is for continuous actions, and has two lists of {width}: the "
        "means, and deviations above 0."
    )


def _saved_run(
    saved: Candidate, owner: Candidate, interface: Interface, rng: np.random.Generator
) -> Any:
    from a3c.training.learner import AlgorithmLearner

    assert saved.run is not None
    learning = saved.conduct.learning
    settings = saved.settings if learning else {}
    learner = AlgorithmLearner.from_run(
        Location.of(saved.run), rng, learning=learning, trust_code=owner.trust_code, **settings
    )
    logged = Problem(interface.observation_space, interface.action_space)
    learner.problem.require_same_spaces(logged, f"This log is of another environment. {saved.run}")
    return learner
