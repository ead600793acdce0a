"""The mean of each estimator, made by a real worker, is the exact policy gradient."""

import numpy as np
import pytest
import torch

import a3c

GAMMA = 0.6
LOGITS = np.random.default_rng(0).normal(size=(4, 3)) / 2
PLAIN = {"policy": "tabular", "gamma": GAMMA}
POLICY_TERM_ALONE = PLAIN | {"normalise_returns": False, "value_weight": 0, "entropy_weight": 0}


def exact_values(problem, logits):
    policy = torch.softmax(logits, 1)
    moves = torch.tensor(problem.transitions)
    rewards = (policy * (moves * torch.tensor(problem.rewards)).sum(2)).sum(1)
    return torch.linalg.solve(torch.eye(4) - GAMMA * (policy[..., None] * moves).sum(1), rewards)


@pytest.fixture
def estimates(small_mdp, bench):
    """Gradients of the return with respect to the table of logits, under the exact critic."""

    def prepare(network):
        network.policy_head.weight.data.copy_(torch.tensor(LOGITS.T))
        network.value_head.weight.data.copy_(exact_values(small_mdp, torch.tensor(LOGITS)))

    def draw(count, **values):
        worker = bench("Small-v0", prepare, **values)
        table = worker.replica.network.policy_head.weight
        pushes = [worker.next_push() for _ in range(count)]
        return np.array([-worker.replica.pieces(p.payload.values)[table].T for p in pushes]), pushes

    return draw


@pytest.fixture
def error_of(small_mdp):
    logits = torch.tensor(LOGITS, requires_grad=True)
    exact = torch.autograd.grad(exact_values(small_mdp, logits)[0], logits)[0].numpy()
    return lambda estimate: np.linalg.norm(estimate - exact) / np.linalg.norm(exact)


def test_reinforce_is_unbiased_and_a_baseline_only_lowers_its_variance(estimates, error_of):
    settings = POLICY_TERM_ALONE | {"algo": "reinforce", "environments": 1000}
    plain, _ = estimates(100, **settings, discount_weight=True, baseline=False)
    centred, _ = estimates(100, **settings, discount_weight=True, baseline=True)
    assert error_of(plain.mean(0)) < 0.04
    assert error_of(centred.mean(0)) < 0.04
    assert centred.var(0).sum() < 0.5 * plain.var(0).sum()
    assert error_of(estimates(5, **settings, discount_weight=False)[0].mean(0)) > 1


def test_the_actor_critics_steps_add_up_to_the_gradient(estimates, error_of):
    settings = POLICY_TERM_ALONE | {"algo": "actor-critic", "environments": 10_000}
    steps, pushes = estimates(3 * 16, **settings, discount_weight=True)
    assert sum(push.episodes for push in pushes) == 3 * 10_000
    assert error_of(steps.sum(0) / 3) < 0.04


def test_finite_differences_give_the_gradient(estimates, error_of):
    settings = PLAIN | {"algo": "pegasus", "directions": 12, "perturbation": 0.5}
    assert error_of(estimates(2, **settings, environments=16_000)[0].mean(0)) < 0.08


def test_fixed_scenarios_make_the_objective_deterministic(estimates):
    _, pushes = estimates(3, **PLAIN, algo="pegasus", perturbation=1e-9)
    assert len({push.payload.metrics["scenario_return"] for push in pushes}) == 1
    assert len({tuple(*push.cohorts.values()) for push in pushes}) == 3


def test_a_tabular_actor_critic_comes_within_5_percent_of_the_optimum(small_mdp, tmp_path):
    options = {"workers": 0, "seed": 0, "steps": 60_000, "out": tmp_path}
    a3c.train("Small-v0", algo="actor-critic", settings={"policy": "tabular"}, **options)
    policy = a3c.load_policy(tmp_path, checkpoint="latest", seed=0)
    table = [np.bincount([policy.act(s) for _ in range(500)], minlength=3) / 500 for s in range(4)]
    best = small_mdp.value(16)
    assert small_mdp.value(16, np.full((4, 3), 1 / 3)) < 0.7 * best
    assert small_mdp.value(16, np.array(table)) > 0.95 * best
