"""Candidate files and saved learners of version 0.1.0 go on as they did in that version."""

import json

import numpy as np
import pytest

import a3c
from a3c.offline.learners.candidates import make_candidates
from a3c.settings.algorithms.a3c import A3CSettings
from tests.offline.released_learners import FOLDER, LEARNERS, SAVED_AFTER, STEPS, serve, write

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


def test_files_of_either_format_keep_their_defaults_when_ours_change(tmp_path, monkeypatch):
    write("new", *LEARNERS["a3c"], tmp_path / "out", tmp_path)
    files = [
        folder / f"{name}.{kind}"
        for folder, name in ((FOLDER, "a3c"), (tmp_path, "new"))
        for kind in ("yaml", "safetensors")
    ]
    before = [serve(a3c.load_learner(file, seed=0), 0, 12) for file in files]
    monkeypatch.setattr(A3CSettings, "defaults", lambda *_: {"learning_rate": 0.5, "gamma": 0.1})
    assert [serve(a3c.load_learner(file, seed=0), 0, 12) for file in files] == before


def test_a_grid_in_a_stored_file_stands_over_its_defaults(tmp_path):
    (tmp_path / "mine.yaml").write_text((FOLDER / "a3c.yaml").read_text() + "grid: {gamma: [0, 1]}")
    found = make_candidates([tmp_path / "mine.yaml"], {}, False)
    assert [(one.settings["gamma"], one.settings["learning_rate"]) for one in found] == [
        (0, 5e-4),
        (1, 5e-4),
    ]
