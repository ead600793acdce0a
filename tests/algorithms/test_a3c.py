import numpy as np
import pytest
import torch
from gymnasium import spaces

import a3c
from a3c.algorithms.a3c import A3C
from a3c.algorithms.rollout import Rollout
from a3c.envs.problem import Problem
from a3c.networks.inputs import Inputs
from a3c.networks.replica import Replica
from a3c.settings.algorithms.a3c import A3CSettings
from a3c.training.push import Packer
from tests.environments import ACTIONS, OBSERVATIONS, Encoder, Masked, Recall, Signal


def test_the_gradient_is_that_of_the_papers_loop():
    settings = A3CSettings(
        hidden=8,
        gamma=0.9,
        gae_lambda=1,
        normalise_returns=False,
        normalise_advantages=False,
        clip_rewards=True,
    )
    replica = Replica(Problem(spaces.Box(-1, 1, (2,)), spaces.Discrete(3)), settings, seed=0)
    network, rng = replica.network, np.random.default_rng(0)
    replica.network.value_head.weight.data.normal_(generator=torch.Generator().manual_seed(0))
    observations = rng.normal(size=(7, 1, 2)).astype(np.float32)
    actions, rewards = rng.integers(3, size=(6, 1)), 9 * rng.normal(size=(6, 1))

    def at(step):
        return (np.arange(6) == step)[:, None]

    # A life is lost on step 1, the episode is cut short on step 2, and step 3 is the reset.
    rollout = Rollout(
        [observations], None, np.zeros((7, 1), bool), network.empty_memory(1),
        None, actions, rewards, at(-1), at(2), at(1), ~at(3),
    )  # fmt: skip
    packer = Packer(replica, settings, A3C(replica, settings, rng))
    gradient = next(packer.pack(rollout)[0]).values

    def assess(t):
        logits, value, _ = network.assess(
            Inputs([observations[t]], None, np.zeros(1, bool)), rollout.memory
        )
        return torch.distributions.Categorical(logits=logits[0, 0]), value[0]

    loss = 0
    for steps, total in [((5, 4), assess(6)[1].item()), ((2,), assess(3)[1].item()), ((1, 0), 0.0)]:
        for t in steps:
            total = np.sign(rewards[t, 0]) + 0.9 * total
            policy, value = assess(t)
            loss -= policy.log_prob(torch.tensor(actions[t, 0])) * (total - value.item())
            loss += (
                settings.value_weight * (total - value) ** 2
                - settings.entropy_weight * policy.entropy()
            )
    np.testing.assert_allclose(gradient, replica.gradient(loss / 5), atol=1e-6)


def learned(tmp_path, target, goal, steps=40_000, **settings):
    result = a3c.train(
        target,
        workers=0,
        seed=0,
        steps=steps,
        target_return=goal,
        out=tmp_path / "run",
        settings=settings,
    )
    return result.reached_target


@pytest.mark.parametrize("seen", OBSERVATIONS)
def test_defaults_learn_from_every_kind_of_observation(tmp_path, seen):
    assert learned(tmp_path, Signal, 3.7, env={"seen": seen})


@pytest.mark.parametrize("acts", ACTIONS)
def test_defaults_learn_every_kind_of_action(tmp_path, acts):
    assert learned(tmp_path, Signal, 3.7, env={"acts": acts})


@pytest.mark.parametrize("scale", [1e-5, 1e6])
def test_defaults_learn_at_any_scale_of_reward(tmp_path, scale):
    assert learned(tmp_path, Signal, 3.7 * scale, env={"scale": scale})


@pytest.mark.parametrize(
    "settings",
    [
        {"rollout": "episode"},
        {"environments": 1},
        {"optimiser": "rmsprop"},
        {"separate_value": True},
        {"encoder": Encoder},
        {"env": {"seen": "grey"}, "convolutions": "nature", "lstm": 16},
    ],
    ids=str,
)
def test_variations_learn(tmp_path, settings):
    assert learned(tmp_path, Signal, 3.7, **settings)


@pytest.mark.parametrize("given_by", ["info", "observation"])
def test_masked_actions_are_never_taken(tmp_path, given_by):
    assert learned(tmp_path, Masked, 0.95, env={"given_by": given_by})


@pytest.mark.parametrize("lstm", [0, 32])
def test_only_a_recurrent_policy_remembers_and_it_obeys_masks(tmp_path, lstm):
    assert learned(tmp_path, Recall, 0.9, lstm=lstm) == bool(lstm)
