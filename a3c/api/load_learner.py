"""`a3c.load_learner`: put an evaluated candidate into service."""

import os

from safetensors import SafetensorError

from a3c.errors import InputError
from a3c.offline.learners.candidates import candidate_from_values
from a3c.offline.service.deployed import DeployedLearner
from a3c.offline.service.deployment import read_deployment
from a3c.offline.service.saved_state import is_saved_state, load_state
from a3c.settings.files import read_settings
from a3c.storage import Location


def load_learner(
    file: str | os.PathLike[str] | Location, *, seed: int | None = None, trust_code: bool = False
) -> DeployedLearner:
    """A fresh learner from a candidate's settings file, or one that `save` wrote.

    A saved learner goes on with its own random numbers, so `seed` is for fresh ones.
    """
    place = Location.of(file)
    if not place.as_file():
        raise InputError(
            f"There is no file {place}. Give one from the candidates folder of an evaluation, or "
            "one that a learner saved."
        )
    data, state = place.read(), None
    if is_saved_state(data):
        try:
            state = load_state(data)
            values = state["settings"]
        except SafetensorError, KeyError, TypeError, ValueError:
            raise InputError(
                f"The saved learner {place} is damaged. Use an earlier copy."
            ) from None
    else:
        values = read_settings(place)
    deployment = read_deployment(values, place, trust_code)
    learner = DeployedLearner(candidate_from_values(values, place, trust_code), deployment, seed)
    if state:
        try:
            learner.restore(state)
        except InputError:
            raise
        except (KeyError, ValueError) as error:
            raise InputError(
                f"What {place} holds does not fit its learner ({error}). Use another copy."
            ) from None
    return learner
