"""Sample Factory's APPO with the settings of its examples. Prints one JSON object.

Its one example for Gymnasium is for CartPole, and serves the other small tasks too. It gets a
smaller network and a higher rate there, with which it learns sooner.
Runs in the peer's environment: python sample_factory_appo.py '{"setup": "pong", "seconds": 20, …}'
"""

import json
import sys
import tempfile
import time
from functools import partial

import gymnasium as gym
from referee import RecentReturns, Reporting
from sample_factory.cfg.arguments import parse_full_cfg, parse_sf_args
from sample_factory.envs.env_utils import register_env
from sample_factory.train import make_runner
from sf_examples.atari.atari_params import atari_override_defaults
from sf_examples.atari.atari_utils import make_atari_env

# It needs Gymnasium 0.29, whose lander is the version before ours.
ENVIRONMENTS = {
    "cartpole": "CartPole-v1",
    "acrobot": "Acrobot-v1",
    "lunarlander": "LunarLander-v2",
    "pong": "atari_pong",
}
SMALL_TASKS = [
    *("--use_rnn=False", "--recurrence=1", "--with_vtrace=False", "--num_envs_per_worker=20"),
    *("--batch_size=512", "--reward_scale=0.1"),
    *("--encoder_mlp_layers", "64", "64", "--learning_rate=0.001"),
]


def small_task(file, name, cfg=None, env_config=None, render_mode=None):
    return Reporting(gym.make(name), file)


class Referee:
    """Its clock starts when the first episode or update is reported, which flatters the peer."""

    def __init__(self, request, episodes):
        self.request, self.episodes = request, episodes
        self.returns = RecentReturns(request)
        self.started = self.first_steps = self.result = None

    def judge(self, runner, *_):
        steps = runner.env_steps.get(0, 0)
        if self.started is None:
            self.started, self.first_steps = time.monotonic(), steps
        self.returns.read(self.episodes)
        seconds, reached = time.monotonic() - self.started, self.returns.reached
        if self.result is None and (reached or seconds >= self.request["seconds"]):
            self.result = {
                "steps": steps,
                "train_seconds": seconds,
                "steps_per_second": (steps - self.first_steps) / seconds,
                "reached_target": reached,
                "mean_return": self.returns.mean,
            }
            runner.cfg.train_for_env_steps = 0


def main(folder, episodes):
    request = json.loads(sys.argv[1])
    name, atari = ENVIRONMENTS[request["setup"]], request["setup"] == "pong"
    register_env(name, make_atari_env if atari else partial(small_task, episodes.name))
    options = [
        *(f"--env={name}", f"--train_dir={folder}", f"--seed={request.get('seed', 0)}"),
        *("--device=cpu", "--summaries_use_frameskip=False"),
        *([] if atari else SMALL_TASKS),
        *request["options"],
    ]
    parser, _ = parse_sf_args(options)
    if atari:
        atari_override_defaults(name, parser)
    _, runner = make_runner(parse_full_cfg(parser, options))
    referee = Referee(request, episodes)
    runner.register_episodic_stats_handler(referee.judge)
    runner.policy_msg_handlers["learner_env_steps"].append(referee.judge)
    runner.init()
    runner.run()
    print(json.dumps(referee.result))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, tempfile.NamedTemporaryFile("r") as file:
        main(temporary, file)
