"""The simulator's own limit: random actions on every core at once. Prints one JSON object."""

import json
import sys
import time
from multiprocessing import Pool

import gymnasium as gym

COPIES = 16


def steps_per_second(name, seconds):
    if name == "pong":
        from ale_py import AtariVectorEnv

        environments = AtariVectorEnv("pong", COPIES, num_threads=1)
    else:
        environments = gym.make_vec(name, COPIES, "sync", {"copy": False}, disable_env_checker=True)
    environments.reset(seed=0)
    actions = [environments.action_space.sample() for _ in range(1000)]
    started, steps = time.monotonic(), 0
    while time.monotonic() - started < seconds:
        environments.step(actions[steps % len(actions)])
        steps += 1
    return steps * COPIES / (time.monotonic() - started)


if __name__ == "__main__":
    with Pool(2) as pool:
        speeds = pool.starmap(steps_per_second, [(sys.argv[1], 5.0)] * 2)
    print(json.dumps({"steps_per_second": sum(speeds)}))
