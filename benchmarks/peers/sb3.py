"""One Stable-Baselines3 run, judged by a3c's own stopping rule. Prints one JSON object.

Settings are RL Baselines3 Zoo's, except that A2C gets a faster set-up for CartPole.
Runs in the peer's environment: python sb3.py '{"setup": "ppo-cartpole", "seed": 0, …}'
"""

import json
import math
import runpy
import sys
import time
from pathlib import Path

import torch
from referee import RecentReturns
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize
from torch import nn

FOREVER = 10**12
# By default make_vec_env asks for pictures, and the lander then spends most of its time on sparks.
NO_PICTURES = {"render_mode": None}


class Referee(BaseCallback):
    def __init__(self, request):
        super().__init__()
        self.request = request
        self.returns = RecentReturns(request)
        self.started = None

    def _on_training_start(self):
        for position in range(self.training_env.num_envs):
            self.returns.begin(position)
        self.started = time.monotonic()

    def _on_step(self):
        for position in self.locals["dones"].nonzero()[0]:
            # Monitor sits under the other wrappers, so these are raw returns of whole games.
            if episode := self.locals["infos"][position].get("episode"):
                self.returns.end(position, episode["r"])
                self.returns.begin(position)
        late = time.monotonic() - self.started >= self.request.get("seconds", math.inf)
        return not (self.returns.reached or late)


class SmallConvolutions(BaseFeaturesExtractor):
    """The A3C paper's network, which is a3c's default."""

    def __init__(self, space):
        super().__init__(space, features_dim=256)
        self.layers = nn.Sequential(
            *(nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * 9 * 9, 256), nn.ReLU()),
        )

    def forward(self, observations):
        return self.layers(observations)


def lander(render_mode):
    return runpy.run_path(Path(__file__).parent.parent / "waiting.py")["lander"]()


def trpo(setup, seed, environments):
    from sb3_contrib import TRPO

    if setup == "trpo-cartpole":
        tuned = {"batch_size": 512, "cg_damping": 1e-3, "gae_lambda": 0.98, "n_critic_updates": 20}
        return TRPO("MlpPolicy", environments("CartPole-v1", 2), n_steps=512, seed=seed, **tuned)
    if setup == "trpo-acrobot":
        normalised = VecNormalize(environments("Acrobot-v1", 2))
        return TRPO("MlpPolicy", normalised, n_steps=1024, seed=seed)
    tuned = {"gamma": 0.9, "n_critic_updates": 15, "use_sde": True, "sde_sample_freq": 4}
    return TRPO("MlpPolicy", environments("Pendulum-v1", 2), n_steps=1024, seed=seed, **tuned)


def build(setup, seed, total, vector):
    def environments(name, count):
        return make_vec_env(name, count, seed, env_kwargs=NO_PICTURES, vec_env_cls=vector)

    def falling(value, steps=100_000):
        return lambda left: value * max(0.0, 1 - (1 - left) * total / steps)

    if setup.startswith("trpo"):
        return trpo(setup, seed, environments)
    if setup == "ppo-pendulum":
        four, noise = environments("Pendulum-v1", 4), {"use_sde": True, "sde_sample_freq": 4}
        return PPO("MlpPolicy", four, 1e-3, n_steps=1024, gamma=0.9, seed=seed, **noise)
    if setup == "a2c-lunarlander":
        eight, rate = environments("LunarLander-v3", 8), falling(8.3e-4, 200_000)
        return A2C("MlpPolicy", eight, rate, gamma=0.995, ent_coef=1e-5, seed=seed)
    if setup == "ppo-cartpole":
        return PPO(
            *("MlpPolicy", environments("CartPole-v1", 8)),
            n_steps=32,
            batch_size=256,
            n_epochs=20,
            gamma=0.98,
            gae_lambda=0.8,
            learning_rate=falling(1e-3),
            clip_range=falling(0.2),
            seed=seed,
        )
    if setup == "a2c-cartpole":
        many = environments("CartPole-v1", 128)
        return A2C("MlpPolicy", many, n_steps=16, learning_rate=3e-3, seed=seed)
    if setup == "a2c-acrobot":
        return A2C("MlpPolicy", VecNormalize(environments("Acrobot-v1", 16)), seed=seed)
    if setup.startswith("ppo-lunarlander"):
        return PPO(
            *("MlpPolicy", environments(lander if "slowed" in setup else "LunarLander-v3", 16)),
            n_steps=1024,
            batch_size=64,
            n_epochs=4,
            gamma=0.999,
            gae_lambda=0.98,
            ent_coef=0.01,
            seed=seed,
        )
    games = make_atari_env("ale_py:PongNoFrameskip-v4", 16, seed, vec_env_cls=vector)
    policy = {"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 1e-5}}
    if setup == "a2c-pong-small-network":
        policy["features_extractor_class"] = SmallConvolutions
    stacked = VecFrameStack(games, 4)
    return A2C("CnnPolicy", stacked, ent_coef=0.01, vf_coef=0.25, policy_kwargs=policy, seed=seed)


def main():
    request = json.loads(sys.argv[1])
    torch.set_num_threads(request["threads"])
    total = request.get("steps", FOREVER)
    vector = DummyVecEnv
    if request["subprocesses"]:
        # Forked, so that the subprocesses need not each import torch.
        def vector(makers):
            return SubprocVecEnv(makers, "fork")

    model = build(request["setup"], request["seed"], total, vector)
    referee = Referee(request)
    model.learn(total, referee)
    seconds = time.monotonic() - referee.started
    result = {
        "steps": model.num_timesteps,
        "train_seconds": seconds,
        "steps_per_second": model.num_timesteps / seconds,
        "reached_target": referee.returns.reached,
        "mean_return": referee.returns.mean,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
