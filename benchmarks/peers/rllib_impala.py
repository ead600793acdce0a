"""RLlib's IMPALA with the settings of its tuned examples. Prints one JSON object.

It has no example for Acrobot or LunarLander, which get CartPole's settings. That example has one
environment in a runner; with ten it is over six times as fast.
Runs in the peer's environment: python rllib_impala.py '{"setup": "pong", "runners": 2, …}'
"""

import json
import sys
import tempfile
import time

import gymnasium as gym
import ray
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.env.wrappers.atari_wrappers import wrap_atari_for_new_api_stack
from ray.tune.registry import register_env
from referee import RecentReturns, Reporting

SMALL_TASKS = {"cartpole": "CartPole-v1", "acrobot": "Acrobot-v1", "lunarlander": "LunarLander-v3"}
PONG_NETWORK = {
    "vf_share_layers": True,
    "conv_filters": [[16, 4, 2], [32, 4, 2], [64, 4, 2], [128, 4, 2]],
    "conv_activation": "relu",
    "head_fcnet_hiddens": [256],
}


def pong(_):
    game = gym.make("ale_py:ALE/Pong-v5", frameskip=1, repeat_action_probability=0.0)
    return wrap_atari_for_new_api_stack(game, dim=84, framestack=4)


def configured(setup, file):
    config = IMPALAConfig().training(train_batch_size_per_learner=500, grad_clip=40.0)
    if setup == "pong":
        register_env("pong", pong)
        config.environment("pong", clip_rewards=True).rl_module(model_config=PONG_NETWORK)
        config.env_runners(num_envs_per_env_runner=5)
        return config.training(
            lr=0.007, entropy_coeff=0.008, vf_loss_coeff=0.5, broadcast_interval=5
        )
    register_env(setup, lambda _: Reporting(gym.make(SMALL_TASKS[setup]), file))
    config.environment(setup).env_runners(num_envs_per_env_runner=10)
    config.rl_module(model_config={"vf_share_layers": True})
    return config.training(lr=0.0005, vf_loss_coeff=0.05, entropy_coeff=0.0)


def main(episodes):
    request = json.loads(sys.argv[1])
    # Spare logical CPUs, so that Ray never holds one of RLlib's actors back.
    ray.init(address="local", num_cpus=8, include_dashboard=False)
    config = configured(request["setup"], episodes.name)
    config.env_runners(num_env_runners=request["runners"])
    config.learners(num_learners=0).debugging(seed=request.get("seed"))
    config.reporting(min_time_s_per_iteration=1)
    algorithm, returns = config.build_algo(), RecentReturns(request)

    def advance():
        report = algorithm.train()
        returns.read(episodes)
        # Steps sampled flatter RLlib: its learner may drop some, or be behind.
        return float(report.get("num_env_steps_sampled_lifetime", 0))

    # So does a clock that starts after its first report.
    while not (first := advance()):
        pass
    started, steps = time.monotonic(), first
    while not returns.reached and time.monotonic() - started < request["seconds"]:
        steps = advance()
    seconds = time.monotonic() - started
    result = {
        "steps": steps,
        "train_seconds": seconds,
        "steps_per_second": (steps - first) / seconds,
    }
    result |= {"reached_target": returns.reached, "mean_return": returns.mean}
    print(json.dumps(result), flush=True)
    algorithm.stop()


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile("r") as temporary:
        main(temporary)
