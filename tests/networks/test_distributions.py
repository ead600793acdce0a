import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy import stats

from a3c.networks.distributions import Categorical, Gaussian


def test_draws_scores_and_logged_probabilities_agree_for_several_choices():
    distribution = Categorical(spaces.MultiDiscrete([2, 3], start=[4, -1]), min_probability=0)
    outputs = torch.tensor([[0.0, 1.0, 0.5, -1.0, 2.0]])
    expected = torch.cat([outputs[0, :2].softmax(0), outputs[0, 2:].softmax(0)]).numpy()
    logits = distribution(outputs.expand(20_000, -1), None)
    actions = distribution.sample(logits.numpy(), np.random.default_rng(0))
    counts = np.concatenate([np.bincount(actions[:, 0] - 4), np.bincount(actions[:, 1] + 1)])
    np.testing.assert_allclose(counts / len(actions), expected, atol=0.01)
    described = distribution.describe(logits.numpy())
    np.testing.assert_allclose(described[0], expected, rtol=1e-6)
    exact = np.log(expected[actions[:, 0] - 4] * expected[actions[:, 1] + 3])
    scores, entropy = distribution.score(logits, torch.tensor(actions))
    np.testing.assert_allclose(scores, exact, atol=1e-5)
    np.testing.assert_allclose(distribution.log_likelihood(described, actions), exact, atol=1e-5)
    assert entropy[0] == pytest.approx(-(expected * np.log(expected)).sum())


@pytest.mark.parametrize("floor", [0.0, 0.1])
def test_a_masked_action_has_no_probability_entropy_or_gradient(floor):
    distribution = Categorical(spaces.Discrete(3), floor)
    outputs = torch.tensor([[0.0, 50.0, 0.0]], requires_grad=True)
    logits = distribution(outputs, torch.tensor([[True, False, True]]))
    score, entropy = distribution.score(logits, torch.tensor([0]))
    assert distribution.describe(logits.detach().numpy()).tolist() == [[0.5, 0.0, 0.5]]
    assert entropy.item() == pytest.approx(np.log(2))
    (score + entropy).backward()
    assert outputs.grad[0, 0] > 0
    assert outputs.grad[0, 1] == 0


def test_the_floor_holds_however_sure_the_network_is():
    distribution = Categorical(spaces.Discrete(3), min_probability=0.05)
    described = distribution.describe(distribution(torch.tensor([[99.0, 0, -99]]), None).numpy())
    assert described.min() >= 0.05
    assert described[0] == pytest.approx([0.9, 0.05, 0.05], abs=1e-4)


def test_gaussian_densities_are_in_the_environments_units():
    distribution = Gaussian(spaces.Box(np.float32([0, -1]), np.float32([10, 1])), 0.5)
    parameters = distribution(torch.tensor([[0.2, -0.4]]).expand(5000, -1), None).detach()
    actions = distribution.sample(parameters.numpy(), np.random.default_rng(0))
    exact = stats.norm([6, -0.4], [2.5, 0.5])
    np.testing.assert_allclose(actions.mean(0), exact.mean(), atol=0.1)
    np.testing.assert_allclose(actions.std(0), exact.std(), rtol=0.05)
    scores, entropy = distribution.score(parameters, torch.tensor(actions))
    logged = distribution.log_likelihood(distribution.describe(parameters.numpy()), actions)
    for ours in (scores, logged):
        np.testing.assert_allclose(ours, exact.logpdf(actions).sum(1), atol=1e-4)
    assert entropy[0] == pytest.approx(exact.entropy().sum())
