import numpy as np
import pytest

import a3c
from a3c.algorithms.contract import Gradient, Step
from a3c.errors import A3CError
from a3c.maths.moments import moments_of
from a3c.networks.weights import Weights
from a3c.settings.optimiser import OptimiserSettings
from a3c.settings.run import RunSettings
from a3c.training.cohorts import Episode
from a3c.training.push import Push
from a3c.training.store import ParameterStore


def started_store(optimiser=None, **run):
    store = ParameterStore(RunSettings(**run), optimiser or OptimiserSettings())
    join(store, 0)
    return store


def join(store, worker):
    store.join({"weight": (2,)}, Weights(np.zeros(2, np.float32), {}), worker)


def push(gradient=(1, 1), version=0, **statistics):
    update = Gradient(np.array(gradient, np.float32))
    return Push(update, statistics, version, 10, 0, None, {"acting": 1.0})


def with_episodes(rollout, returns, worker=0, gradient=(1, 1)):
    cohorts = {rollout: [Episode(total, 1) for total in returns]}
    return push(gradient)._replace(episodes=len(returns), cohorts=cohorts, worker=worker)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_gradient_that_is_not_finite_is_dropped_and_counted(poison):
    store = started_store()
    weights = store.push(push([1, poison]))
    assert (weights.version, weights.parameters.tolist()) == (0, [0, 0])
    store.push(push())
    assert store.report().scalars["train/dropped_updates"] == 1


def test_a_run_whose_gradients_are_never_finite_ends():
    store = started_store()
    with pytest.raises(A3CError, match="not finite"):
        list(map(store.push, [push([np.nan, 1])] * 100))


def test_statistics_of_all_workers_are_merged_and_staleness_is_measured():
    store = started_store()
    store.push(push(seen=moments_of(np.array([0.0, 2.0]))))
    weights = store.push(push(seen=moments_of(np.array([4.0, 6.0]))))
    assert weights.statistics["seen"] == (4, 3, 5)
    assert store.report().scalars["train/max_staleness"] == 1


def test_the_target_needs_a_full_window_and_freezes_the_weights():
    store = started_store(target_return=5, return_window=3)
    assert store.push(with_episodes(0, [9, 9])) is not None
    assert store.push(with_episodes(1, [0])) is None
    frozen = store.checkpoint().weights.parameters
    assert store.push(with_episodes(2, [-100])) is None
    progress = store.report()
    assert (progress.reached_target, progress.mean_return) == (True, 6)
    assert (progress.steps, progress.episodes, progress.updates) == (30, 4, 2)
    np.testing.assert_array_equal(store.checkpoint().weights.parameters, frozen)


def test_a_store_made_from_a_checkpoint_goes_on_exactly():
    optimiser = OptimiserSettings(decay_steps=50, momentum=0.9)
    original = started_store(optimiser)
    original.push(push([1, -3], seen=moments_of(np.array([1.0]))))
    restored = ParameterStore(RunSettings(), optimiser, original.checkpoint())
    second = push([-2, 0.1], version=1, seen=moments_of(np.array([3.0])))
    ours, theirs = restored.push(second), original.push(second)
    np.testing.assert_array_equal(ours.parameters, theirs.parameters)
    assert ours.statistics == theirs.statistics
    rate = restored.report().scalars["train/learning_rate"]
    assert rate == pytest.approx(optimiser.learning_rate * (1 - 0.9 * 20 / 50))


def sgd(**settings):
    return OptimiserSettings(optimiser="sgd", learning_rate=1, max_gradient_norm=100, **settings)


def test_a_barriers_gradients_are_averaged_into_one_update():
    store = started_store(sgd())
    join(store, 1)
    weights = store.push(with_episodes(0, [1], 0, [1, 2]), with_episodes(0, [2], 1, [3, -6]))
    assert (weights.version, weights.parameters.tolist()) == (1, [-2, 2])
    assert (store.report().steps, store.report().mean_return) == (20, 1.5)


def test_a_step_is_taken_as_it_is():
    weights = started_store().push(push()._replace(payload=Step(np.array([7, -9], np.float32))))
    assert weights.parameters.tolist() == [7, -9]


def test_a_gradient_that_is_too_stale_is_dropped_and_counted():
    store = started_store(sgd(max_staleness=2))
    for _ in range(5):
        weights = store.push(push(version=0))
    assert weights.parameters.tolist() == [-3, -3]
    assert store.report().scalars["train/stale_updates"] == 2


def test_the_gradients_of_many_workers_are_pooled_and_none_of_them_waits():
    store = started_store(sgd(concurrency=2))
    for worker in range(1, 6):
        join(store, worker)
    answers = [store.push(push([number, 0])).version for number in (1, np.nan, 2, 6, 9)]
    assert answers == [0, 0, 0, 1, 1]
    assert store.checkpoint().weights.parameters.tolist() == [-3, 0]


def test_one_bad_batch_is_dropped_however_many_updates_it_gives(tmp_path):
    class Unlucky:
        defaults = {"payload": "experience"}  # noqa: RUF012

        def __init__(self, replica, settings, rng):
            self._ones, self._batches = np.ones_like(replica.parameters), 0

        def learn(self, rollout):
            self._batches += 1
            yield from [Gradient(self._ones * (np.nan if self._batches == 1 else 1))] * 50

    options = {"steps": 2000, "settings": {"environments": 64}}
    assert a3c.train("cartpole", algo=Unlucky, workers=0, out=tmp_path, **options).updates == 50
