"""Candidate files and saved learners of version 0.1.0 go on as they did in that version."""

import json

import numpy as np
import pytest

import a3c
from tests.offline.released_learners import FOLDER, LEARNERS, SAVED_AFTER, STEPS, serve

ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("name", LEARNERS)
def test_a_candidate_file_learns_as_it_did(name):
    learner = a3c.load_learner(FOLDER / f"{name}.yaml", seed=0, trust_code=True)
    np.testing.assert_allclose(serve(learner, 0, STEPS), ANSWERS[name], atol=2e-5)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_saved_learner_goes_on_as_it_did_also_when_it_is_saved_again(name, tmp_path):
    learner = a3c.load_learner(FOLDER / f"{name}.safetensors", trust_code=True)
    answers = serve(learner, SAVED_AFTER, 40)
    learner.save(tmp_path / "saved")
    answers += serve(a3c.load_learner(tmp_path / "saved", trust_code=True), 40, STEPS)
    np.testing.assert_allclose(answers, ANSWERS[name][SAVED_AFTER:], atol=2e-5)
