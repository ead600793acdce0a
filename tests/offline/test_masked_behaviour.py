import numpy as np
import pytest

import a3c


@pytest.mark.parametrize("method", ["psrs", "pers", "importance"])
def test_the_behaviour_policy_keeps_every_row_of_a_log_with_masks(tmp_path, method):
    rng = np.random.default_rng(0)
    chance = np.where(rng.random(500) < 0.7, 0.6, 0)
    sent = (rng.random(500) < chance).astype(int)
    trial = {"action": sent, "reward": sent, "probability:1": chance, "available:1": chance}
    found = a3c.evaluate(trial, "behaviour", method, repeats=2, workers=0, out=tmp_path)
    assert found.results[0].accepted_episodes == 500
    assert found.results[0].mean_return == pytest.approx(sent.mean())
