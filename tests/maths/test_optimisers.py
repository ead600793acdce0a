import numpy as np
import pytest
import torch

from a3c.maths.optimisers import adam_step


@pytest.mark.parametrize("betas", [(0.9, 0.999), (0.0, 0.99)])
def test_steps_equal_those_of_torchs_adam(betas):
    rng = np.random.default_rng(0)
    ours = rng.normal(size=70_000).astype(np.float32)
    theirs = torch.tensor(ours, requires_grad=True)
    reference = torch.optim.Adam([theirs], lr=0.01, betas=betas)
    averages = np.zeros((2, len(ours)), np.float32)
    for count in range(1, 70):
        gradient = rng.normal(size=len(ours)).astype(np.float32)
        adam_step(ours, gradient, averages, count=count, rate=0.01, betas=betas, gradient_scale=0.3)
        theirs.grad = torch.tensor(0.3 * gradient)
        reference.step()
    np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)
