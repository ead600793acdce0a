"""`a3c.load_policy`."""

from a3c.networks.encoders import EncoderFactory
from a3c.training.policy import Policy, trained_replica
from a3c.training.run_folder import Place, RunFolder, Which


def load_policy(
    run: Place,
    *,
    checkpoint: Which = "best",
    seed: int | None = None,
    encoder: EncoderFactory | None = None,
    trust_code: bool = False,
) -> Policy:
    """A run's policy, ready to `act`. It needs neither Ray nor the environment.

    `encoder` supplies a module that cannot be imported by name, such as one from a notebook.
    """
    return Policy(trained_replica(RunFolder.open(run), checkpoint, trust_code, encoder), seed)
