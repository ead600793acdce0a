"""Writes the runs and the sweep beside this file. They are data of the release 0.1.0.

To add one, run this with that release (commit 6d64355) first on PYTHONPATH. Folders that exist
are left as they are.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy

import a3c

HERE = Path(__file__).parent
STEPS, MORE_STEPS = 256, 128

TINY = {"hidden": 8, "environments": 2, "rollout": 16, "eval_episodes": 2}
POLE = TINY | {"target": "CartPole-v1"}
SWING = TINY | {"target": "Pendulum-v1", "env": {"max_episode_steps": 25}}
REPLAY = {"learning_starts": 100, "minibatch": 32}
CRITICS = SWING | REPLAY | {"critic_hidden": 8}
RUNS = {
    "a3c": POLE,
    "a2c": SWING | {"algo": "a2c"},
    "rmsprop": TINY | {"target": "FrozenLake-v1", "policy": "tabular", "optimiser": "rmsprop"},
    "lstm": POLE | {"lstm": 4},
    "reinforce": POLE | {"algo": "reinforce", "rollout": "episode"},
    "actor-critic": POLE | {"algo": "actor-critic", "rollout": 1},
    "pegasus": SWING | {"algo": "pegasus", "rollout": "episode", "directions": 1},
    "ppo": SWING | {"algo": "ppo", "minibatch": 16},
    "trpo": POLE | {"algo": "trpo", "rollout": 64},
    "acktr": POLE | {"algo": "acktr"},
    "impala": POLE | {"algo": "impala"},
    "off-pac": POLE | {"algo": "off-pac"},
    # Its buffer has wrapped round.
    "acer": POLE | REPLAY | {"algo": "acer", "replay_size": 200},
    **{algo: CRITICS | {"algo": algo} for algo in ("moppo", "ddpg", "td3", "sac", "d4pg")},
}
SWEEP = POLE | {"steps": 600, "seed": 0, "search": {"learning_rate": [0.0001, 0.003, 0.03]}}


def actions_of(run, checkpoint):
    """Drawn and greedy, for a fixed series of observations."""
    policy = a3c.load_policy(run, checkpoint=checkpoint, seed=0)
    rng, space = np.random.default_rng(0), policy.observation_space
    seen = rng.normal(0, 0.3, (40, *space.shape)) if space.shape else rng.integers(space.n, size=40)
    return np.array([policy.act(one, greedy=greedy) for greedy in (False, True) for one in seen])


def write_run(name, settings):
    run, settings = HERE / "runs" / name, dict(settings)
    target = settings.pop("target")
    steps = a3c.train(target, workers=0, steps=STEPS, seed=3, out=run, settings=settings).steps
    actions = {which: actions_of(run, which) for which in ("best", "latest")}
    safetensors.numpy.save_file(actions, HERE / "expected" / f"{name}-actions.safetensors")
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(run, Path(scratch) / name)
        a3c.resume(copy, steps=steps + MORE_STEPS)
        resumed = max((copy / "checkpoints").glob("0*"))
        shutil.copy(resumed, HERE / "expected" / f"{name}-resumed.safetensors")


def write_sweep():
    a3c.sweep(SWEEP, out=HERE / "sweep")
    for file in (HERE / "sweep").rglob("*.json"):
        file.write_text(file.read_text().replace(f"{HERE.resolve()}/", ""))


if __name__ == "__main__":
    (HERE / "expected").mkdir(exist_ok=True)
    for name, settings in RUNS.items():
        if not (HERE / "runs" / name).exists():
            write_run(name, settings)
    if not (HERE / "sweep").exists():
        write_sweep()
