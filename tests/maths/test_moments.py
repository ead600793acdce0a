import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from a3c.maths.moments import merge, moments_of


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(1, 20), min_size=1, max_size=6), st.floats(-1e6, 1e6))
def test_merged_moments_are_those_of_all_the_samples(sizes, centre):
    samples = np.random.default_rng(0).normal(centre, 2, (sum(sizes), 3))
    merged = None
    for batch in np.split(samples, np.cumsum(sizes)[:-1]):
        merged = merge(merged, moments_of(batch))
    assert merged.samples == len(samples)
    np.testing.assert_allclose(merged.mean, samples.mean(0), atol=1e-6)
    np.testing.assert_allclose(merged.variance, samples.var(0), atol=1e-6)
