"""One run of SAC, TD3 or DDPG from Stable-Baselines3 or SBX. Prints one JSON object.

Settings are RL Baselines3 Zoo's. Runs in the peer's environment:
python off_policy.py '{"library": "sbx", "algo": "sac", "preset": "pendulum", "seed": 0, …}'
"""

import importlib
import itertools
import json
import sys
import time
from functools import partial

import numpy as np
import torch
from sb3 import FOREVER, NO_PICTURES, Referee
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise

ENVIRONMENTS = {"pendulum": "Pendulum-v1", "lunarlander-continuous": "LunarLanderContinuous-v3"}


def settings_of(algo, preset):
    wide = {"learning_starts": 10_000, "policy_kwargs": {"net_arch": [400, 300]}}
    if preset == "lunarlander-continuous":

        def falling(left):
            return 7.3e-4 * max(0.0, 1 - (1 - left) * FOREVER / 500_000)

        return wide | {"learning_rate": falling, "tau": 0.01}
    if algo == "sac":
        return {"learning_rate": 1e-3}
    return wide | {
        "learning_rate": 1e-3,
        "gamma": 0.98,
        "buffer_size": 200_000,
        "action_noise": NormalActionNoise(np.zeros(1), np.full(1, 0.1)),
        # After each episode, one update for each of its steps.
        "train_freq": 200,
        "gradient_steps": 200,
    }


def leave_out_first_calls(model, name, calls, referee):
    """JAX compiles in them. That is start-up, which is left out of a3c's time too."""
    method, made = getattr(model, name), itertools.count(1)

    def timed(*arguments, **keywords):
        if next(made) == calls:
            setattr(model, name, method)
        started = time.monotonic()
        result = method(*arguments, **keywords)
        referee.started += time.monotonic() - started
        return result

    setattr(model, name, timed)


def main():
    request = json.loads(sys.argv[1])
    torch.set_num_threads(request["threads"])
    algo, preset, seed = request["algo"], request["preset"], request["seed"]
    settings = settings_of(algo, preset)
    kind = getattr(importlib.import_module(request["library"]), algo.upper())
    environments = partial(make_vec_env, ENVIRONMENTS[preset], env_kwargs=NO_PICTURES)
    model = kind("MlpPolicy", environments(1, seed), seed=seed, **settings)
    referee = Referee(request)
    if request["library"] == "sbx":
        leave_out_first_calls(model, "train", 1, referee)
        leave_out_first_calls(model, "predict", 2, referee)
    # A trial of speed ends after so many updates.
    model.learn(min(FOREVER, model.learning_starts + request.get("updates", FOREVER)), referee)
    result = {
        "steps": model.num_timesteps,
        "train_seconds": time.monotonic() - referee.started,
        "reached_target": referee.returns.reached,
    }
    if "target" in request:
        result["greedy"] = float(evaluate_policy(model, environments(20, 1000), 100)[0])
    print(json.dumps(result))


if __name__ == "__main__":
    main()
