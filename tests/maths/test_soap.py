import numpy as np
from scipy.stats import ortho_group

from a3c.algorithms.contract import Gradient
from a3c.maths.soap import LONGEST_SIDE, Eigenbases
from a3c.networks.weights import Weights
from a3c.settings.optimiser import OptimiserSettings
from a3c.training.checkpoint import Checkpoint, Tally, decode, encode
from a3c.training.optimiser import Optimiser, measured

LAYOUT = {"bias": (2,), "matrix": (4, 3)}


def fresh(layout=LAYOUT):
    size = sum(np.prod(shape) for shape in layout.values())
    weights = Weights(np.zeros(size, np.float32), {})
    return Checkpoint(layout, weights, np.zeros((2, size), np.float32), Tally())


def descend(state, gradient_at, counts, name="soap", rate=0.01):
    settings = OptimiserSettings(optimiser=name, momentum=0.7, max_gradient_norm=1e9)
    optimiser, parameters = Optimiser(settings, state), state.weights.parameters
    for count in counts:
        gradient = Gradient(np.float32(gradient_at(count, parameters)))
        optimiser.apply(measured(gradient), parameters, count, rate)
    return parameters


def by_definition(gradients):
    """On the flattened matrix, in the Kronecker product of its two bases."""
    left, right, basis = np.zeros((4, 4)), np.zeros((3, 3)), np.eye(12)
    weights, mean, square = np.zeros((3, 12))
    for count, gradient in enumerate(gradients, 1):
        matrix = gradient.reshape(4, 3)
        left, right = 0.99 * left + matrix @ matrix.T, 0.99 * right + matrix.T @ matrix
        mean = 0.7 * mean + 0.3 * gradient
        square = 0.99 * square + 0.01 * (basis.T @ gradient) ** 2
        scaled = basis.T @ mean / (1 - 0.7**count) / np.sqrt(square / (1 - 0.99**count))
        weights = weights - 0.01 * basis @ scaled
        if count in (1, 2, 4) or count % 10 == 0:
            renewed = np.kron(np.linalg.eigh(left)[1], np.linalg.eigh(right)[1])
            square, basis = (renewed.T @ basis) ** 2 @ square, renewed
    return weights


def test_it_is_adam_in_the_eigenbasis_and_plain_adam_on_a_bias():
    gradients = np.random.default_rng(0).standard_normal((25, 14))
    ours, adams = (
        descend(fresh(), lambda count, _: gradients[count - 1], range(1, 26), name)
        for name in ("soap", "adam")
    )
    np.testing.assert_allclose(ours[2:], by_definition(gradients[:, 2:]), atol=1e-5)
    np.testing.assert_allclose(ours[:2], adams[:2], atol=1e-6)


def test_it_crosses_a_slanted_valley_that_holds_adam_up():
    rng = np.random.default_rng(0)
    mixing = np.geomspace(1, 0.05, 12)[:, None] * ortho_group.rvs(12, random_state=0)
    goal = rng.standard_normal((6, 12))

    def gradient_at(_, parameters):
        inputs = rng.standard_normal((64, 12)) @ mixing
        return ((parameters.reshape(6, 12) - goal) @ inputs.T @ inputs).ravel()

    soap, adam = (
        np.linalg.norm(
            descend(fresh({"m": (6, 12)}), gradient_at, range(1, 400), name, 0.03) - goal.ravel()
        )
        for name in ("soap", "adam")
    )
    assert soap < 0.25 * adam


def test_it_goes_on_exactly_from_a_stored_checkpoint_and_hands_over_to_adam():
    gradients, state = np.random.default_rng(1).standard_normal((31, 14)), fresh()

    def gradient_at(count, _):
        return gradients[count]

    descend(state, gradient_at, range(1, 13))
    stored, handed = (decode(encode(state), "it") for _ in range(2))
    np.testing.assert_array_equal(
        descend(stored, gradient_at, range(13, 30)), descend(state, gradient_at, range(13, 30))
    )
    descend(handed, gradient_at, [], "adam")
    momentum = 0.3 * 0.7 ** np.arange(11, -1, -1) @ gradients[1:13]
    np.testing.assert_allclose(handed.optimiser[0], momentum, atol=1e-5)
    assert not handed.eigenbases


def test_long_sides_and_huge_matrices_get_no_basis():
    state = {}
    Eigenbases({"wide": (8, LONGEST_SIDE + 1), "states": (100_000, 16)}, state)
    assert {name: held.shape for name, held in state.items()} == {"wide/0": (2, 8, 8)}
