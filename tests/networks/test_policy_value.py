import numpy as np
import pytest
from gymnasium import spaces

from a3c.envs.problem import Problem
from a3c.maths.moments import moments_of
from a3c.networks.inputs import Inputs
from a3c.networks.replica import Placement, Replica
from a3c.networks.weights import Weights
from a3c.settings.network import NetworkSettings

ACTIONS = spaces.Discrete(6)


def images(*shape):
    return Problem(spaces.Box(0, 255, shape, np.uint8), ACTIONS)


def values(network, observations):
    inputs = Inputs([observations], None, np.zeros(len(observations), bool))
    return network.assess(inputs, network.empty_memory(len(observations)))[1].detach().numpy()


@pytest.mark.parametrize(
    ("convolutions", "hidden", "parameters"), [("a3c", 256, 677_943), ("nature", 512, 1_687_719)]
)
def test_the_atari_networks_have_their_papers_sizes(convolutions, hidden, parameters):
    settings = NetworkSettings(convolutions=convolutions, hidden=hidden)
    assert len(Replica(images(4, 84, 84), settings, 0).weights().parameters) == parameters


def test_channel_order_makes_no_difference():
    frames = np.random.default_rng(0).integers(0, 255, (2, 3, 40, 50), np.uint8)
    first = Replica(images(3, 40, 50), NetworkSettings(), 0).network
    last = Replica(images(40, 50, 3), NetworkSettings(), 0).network
    moved = np.ascontiguousarray(frames.transpose(0, 2, 3, 1))
    np.testing.assert_allclose(values(first, frames), values(last, moved), atol=1e-6)


def test_bfloat16_training_computes_what_the_stored_policy_does():
    frames = np.random.default_rng(0).integers(100, 130, (16, 4, 42, 42), np.uint8)
    settings = NetworkSettings(precision="bfloat16", hidden=64)
    exact, quick = (
        Replica(images(4, 42, 42), settings, 0, Placement("cpu", t)) for t in (False, True)
    )
    weights = Weights(exact.weights().parameters, {"observation.0": moments_of(frames)})
    exact.load(weights)
    quick.load(weights)
    wanted, got = values(exact.network, frames), values(quick.network, frames)
    assert 0 < np.abs(got - wanted).max() < 0.05 * np.abs(wanted).max()


@pytest.mark.parametrize("separate_value", [False, True])
def test_a_sequence_gives_what_its_steps_gave_and_forgets_between_episodes(separate_value):
    settings = NetworkSettings(hidden=8, lstm=4, separate_value=separate_value)
    network = Replica(Problem(spaces.Box(-1, 1, (2,)), ACTIONS), settings, 0).network
    observations = np.random.default_rng(0).normal(size=(5, 2, 2)).astype(np.float32)
    observations[3] = observations[0]
    first = np.zeros((5, 2), bool)
    first[0] = first[3, 0] = True
    memory, stepwise = network.empty_memory(2), []
    for t in range(5):
        policy, memory = network.policy(Inputs([observations[t]], None, first[t]), memory)
        stepwise.append(policy)
    at_once = Inputs([observations.reshape(10, 2)], None, first.ravel())
    together = network.assess(at_once, network.empty_memory(2))[0].detach()
    np.testing.assert_allclose(together, np.concatenate(stepwise), atol=1e-7)
    np.testing.assert_array_equal(stepwise[3][0], stepwise[0][0])
    assert not np.array_equal(stepwise[3][1], stepwise[0][1])
