"""`a3c train` for an evaluation's candidate that is no plain training algorithm.

It runs just as its replay stood for: one learner in one environment, in this process.
"""

import secrets
import time
from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from a3c import user_code
from a3c.errors import InputError
from a3c.settings.algorithms.own import is_algorithm
from a3c.settings.environment import EnvironmentSettings
from a3c.settings.learners import LEARNER_SETTINGS, Conduct
from a3c.settings.run import RunSettings
from a3c.storage import Location

if TYPE_CHECKING:
    from gymnasium import Env

    from a3c.api.launch import TrainResult
    from a3c.offline.service.deployment import Deployment
    from a3c.training.loop import Callback

LEARNER_FILE = "learner.safetensors"
DEFAULT_STEPS = 100_000


def is_candidate(values: Mapping[str, Any], objects: user_code.Code) -> bool:
    algo, stored = str(values.get("algo")), values.get("deployment")
    windowed = isinstance(stored, dict) and stored.get("window")
    conducted = any(values.get(key) for key in Conduct.model_fields)
    own = algo in (*LEARNER_SETTINGS, "run") or (
        user_code.names_code(algo) and not is_algorithm(user_code.find(algo, objects))
    )
    return bool(own or conducted or windowed)


def train_candidate(
    values: Mapping[str, Any],
    file: Location | None,
    objects: Mapping[str, Any],
    out: Location,
    trust_code: bool,
    callback: Callback | None,
) -> TrainResult:
    """Leaves TensorBoard events, and the learner as `a3c.load_learner` reads it, in `out`."""
    import numpy as np

    from a3c.api.launch import TrainResult
    from a3c.envs.generators import borrowed_globals, seed_globals
    from a3c.envs.source import find_environment
    from a3c.envs.torch_settings import standard_torch, users_torch
    from a3c.offline.learners.candidates import candidate_from_values
    from a3c.offline.service.deployed import DeployedLearner
    from a3c.offline.service.deployment import read_deployment
    from a3c.offline.service.online import online_steps
    from a3c.offline.service.training import train_to_end
    from a3c.training.run_folder import require_unused

    called_at = time.monotonic()
    run = RunSettings.parse(RunSettings.share_of(values))
    if not (run.steps or run.seconds):
        run = run.model_copy(update={"steps": DEFAULT_STEPS})
    environment = EnvironmentSettings.parse(EnvironmentSettings.share_of(values))
    if run.workers or run.record or run.device != "cpu":
        raise InputError(
            "This learner runs in one process, on one environment. Leave out --workers, --record "
            "and --device."
        )
    theirs = {*RunSettings.model_fields, *EnvironmentSettings.model_fields} - {"algo"}
    own = {key: value for key, value in values.items() if key not in theirs}
    candidate = candidate_from_values(own, file, trust_code)
    stored = read_deployment(values, file, trust_code) if file and "deployment" in values else None
    require_unused(out)

    source = find_environment(environment, objects)
    seed = secrets.randbelow(2**31) if run.seed is None else run.seed
    # A learner that the user wrote shares the simulator's torch settings. Ours need their own.
    is_ours = candidate.code is None or is_algorithm(candidate.code)
    as_user: Any = users_torch if is_ours and source.runs_users_code else nullcontext
    with borrowed_globals(), standard_torch() if is_ours else nullcontext():
        seed_globals(seed)
        with as_user():
            env = source.make()
        with closing(env):
            deployment = _deployment_in(env, stored)
            deployed = DeployedLearner(candidate, deployment, seed)
            rng = np.random.default_rng([seed, 1])
            ways = deployment.window, environment.action_masks, as_user
            steps = online_steps(deployed.learner, deployment.interface, env, rng, *ways)
            progress = train_to_end(deployed, steps, run, out / LEARNER_FILE, callback)
    result = TrainResult.of(out, progress, called_at, needs_trust=candidate.code is not None)
    return replace(result, learner=str(out / LEARNER_FILE))


def _deployment_in(env: Env, stored: Deployment | None) -> Deployment:
    """The log's labels and states are kept if the environment has the log's spaces."""
    from a3c.envs.problem import Problem
    from a3c.offline.logged.interface import Interface
    from a3c.offline.service.deployment import Deployment

    bare = Interface(env.observation_space, env.action_space)
    if stored is None:
        return Deployment(bare)
    try:
        logged, met = (
            Problem(one.observation_space, one.action_space) for one in (stored.interface, bare)
        )
        logged.require_same_spaces(met, "The candidate")
    except InputError:
        return replace(stored, interface=bare)
    return stored
