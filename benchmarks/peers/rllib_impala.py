"""RLlib's IMPALA on Pong at 84×84, with the settings of its tuned example. Prints one JSON object.

Runs in the peer's environment: python rllib_impala.py '{"runners": 2, "seconds": 30}'
"""

import json
import sys
import time

import gymnasium as gym
import ray
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.env.wrappers.atari_wrappers import wrap_atari_for_new_api_stack
from ray.tune.registry import register_env

NETWORK = {
    "vf_share_layers": True,
    "conv_filters": [[16, 4, 2], [32, 4, 2], [64, 4, 2], [128, 4, 2]],
    "conv_activation": "relu",
    "head_fcnet_hiddens": [256],
}


def pong(_):
    game = gym.make("ale_py:ALE/Pong-v5", frameskip=1, repeat_action_probability=0.0)
    return wrap_atari_for_new_api_stack(game, dim=84, framestack=4)


def main():
    request = json.loads(sys.argv[1])
    # Spare logical CPUs, so that Ray never holds one of RLlib's actors back.
    ray.init(address="local", num_cpus=8, include_dashboard=False)
    register_env("pong", pong)
    config = IMPALAConfig().environment("pong", clip_rewards=True).rl_module(model_config=NETWORK)
    config.env_runners(num_env_runners=request["runners"], num_envs_per_env_runner=5)
    config.learners(num_learners=0).reporting(min_time_s_per_iteration=2)
    config.training(
        train_batch_size_per_learner=500,
        lr=0.007,
        entropy_coeff=0.008,
        vf_loss_coeff=0.5,
        grad_clip=40.0,
        broadcast_interval=5,
    )
    algorithm = config.build_algo()

    def steps_so_far():
        # Steps sampled flatter RLlib: its learner may drop some, or be behind.
        return algorithm.train().get("num_env_steps_sampled_lifetime", 0)

    while not (first := steps_so_far()):
        pass
    started, steps = time.monotonic(), 0
    while time.monotonic() - started < request["seconds"]:
        steps = steps_so_far() - first
    print(json.dumps({"steps_per_second": float(steps) / (time.monotonic() - started)}), flush=True)
    algorithm.stop()


if __name__ == "__main__":
    main()
