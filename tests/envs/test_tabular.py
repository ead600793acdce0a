import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from a3c.envs.tabular import PROBLEMS
from a3c.errors import InputError


@pytest.mark.parametrize("name", PROBLEMS)
def test_follows_the_gymnasium_protocol(name):
    check_env(gymnasium.make(name, horizon=4).unwrapped, skip_render_check=True)
    assert np.allclose(PROBLEMS[name].transitions.sum(axis=2), 1)


def test_exact_values_agree_with_sums_by_hand():
    # Two steps: only the room that was entered first can pay.
    assert PROBLEMS["SixArms-v0"].value(2) == pytest.approx(0.01 * 6000)
    assert PROBLEMS["SixArms-v0"].value(3, np.eye(6)[[0] * 7]) == 100
    assert PROBLEMS["RiverSwim-v0"].value(3, np.eye(2)[[0] * 6]) == (10 + 5) / 2
    assert PROBLEMS["RiverSwim-v0"].value(4, np.eye(2)[[1] * 6]) == pytest.approx(0.3**4 * 5000)
    assert PROBLEMS["HiddenState-v0"].value(2, np.eye(2)[[0, 0]]) == 1
    assert PROBLEMS["HiddenState-v0"].value(2) == 4


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_sampled_returns_match_the_exact_value_across_resets(mode):
    envs = gymnasium.make_vec("RiverSwim-v0", 200, vectorization_mode=mode, horizon=3)
    rng, returns = np.random.default_rng(0), []
    envs.reset(seed=0)
    for _ in range(20):
        steps = [envs.step(rng.integers(2, size=200)) for _ in range(4)]
        assert [step[3].all() for step in steps] == [False, False, True, False]
        assert not steps[3][1].any()
        returns.append(sum(step[1] for step in steps))
    exact = PROBLEMS["RiverSwim-v0"].value(3, np.full((6, 2), 0.5))
    assert np.mean(returns) == pytest.approx(exact, abs=0.15)


def test_a_bad_horizon_is_refused():
    with pytest.raises(InputError, match="horizon cannot be 0"):
        gymnasium.make("SixArms-v0", horizon=0)
