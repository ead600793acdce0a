"""Runs and a sweep that the release 0.1.0 stored open whole, and go on as they would have."""

import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
import safetensors.numpy
import yaml

import a3c
from a3c.training.checkpoint import metadata_of
from a3c.training.run_folder import RunFolder
from tests.released.write_runs import HERE, MORE_STEPS, RUNS, SWEEP, actions_of

# Of the distance that the weights travel. Other instruction sets stay under a tenth of this.
TOLERANCE = 0.01

each_run = pytest.mark.parametrize("name", RUNS)


class Stored:
    """A checkpoint as its file has it, read without the code under test."""

    def __init__(self, file):
        self.tensors = safetensors.numpy.load_file(file)
        self.described = metadata_of(file.read_bytes())
        names = self.described["parameters"]
        self.parameters = np.concatenate([self.tensors[f"parameters/{n}"].ravel() for n in names])

    @classmethod
    def last_of(cls, run):
        return cls(max((run / "checkpoints").glob("0*")))


def arrays_of(checkpoint):
    arrays = {"optimiser": checkpoint.optimiser}
    arrays |= {f"carried/{name}": values for name, values in checkpoint.carried.items()}
    for name, moments in checkpoint.weights.statistics.items():
        arrays |= {f"statistics/{name}/{part}": value for part, value in moments._asdict().items()}
    return arrays


def distance(one, other):
    return np.linalg.norm(np.ravel(one).astype(float) - np.ravel(other))


@each_run
def test_a_run_opens_with_its_settings_optimiser_normalisers_counters_and_buffer(name, caplog):
    run = HERE / "runs" / name
    folder, stored = RunFolder.open(run), Stored.last_of(run)
    assert (
        folder.settings.values().items()
        >= yaml.safe_load((run / "settings.yaml").read_text()).items()
    )

    checkpoint = folder.resumable()
    np.testing.assert_array_equal(checkpoint.weights.parameters, stored.parameters)
    assert checkpoint.weights.version == stored.described["updates"] > 0
    assert asdict(checkpoint.tally).items() >= stored.described["tally"].items()
    opened = arrays_of(checkpoint)
    for key in (key for key in stored.tensors if not key.startswith("parameters/")):
        # Opening adds the release's floor to the variance of observations.
        floored = key.startswith("statistics/observation") and key.endswith("variance")
        np.testing.assert_allclose(opened[key], stored.tensors[key], 0, 1e-8 * floored, err_msg=key)

    assert bool(checkpoint.replay) == (run / "replay").exists()
    for file in run.glob("replay/*"):
        _, end, oldest = stored.described["replay"]
        assert (checkpoint.replay.first, checkpoint.replay.end) == (oldest, end)
        for key, column in safetensors.numpy.load_file(file).items():
            np.testing.assert_array_equal(checkpoint.replay.columns[key], column, key)
    assert not caplog.text


@each_run
def test_a_policy_takes_the_actions_that_it_took(name):
    expected = safetensors.numpy.load_file(HERE / "expected" / f"{name}-actions.safetensors")
    for which, actions in expected.items():
        np.testing.assert_allclose(actions_of(HERE / "runs" / name, which), actions, atol=1e-4)


@each_run
def test_a_resumed_run_reaches_what_the_release_reached(name, tmp_path, caplog):
    run = shutil.copytree(HERE / "runs" / name, tmp_path / name)
    before, expected = (
        Stored.last_of(run),
        Stored(HERE / "expected" / f"{name}-resumed.safetensors"),
    )
    result = a3c.resume(run, steps=before.described["tally"]["steps"] + MORE_STEPS)
    tally, reached = expected.described["tally"], RunFolder.open(run).resumable()
    assert (result.steps, result.episodes) == (tally["steps"], tally["episodes"])
    assert result.updates == expected.described["updates"] > before.described["updates"]
    if reached.replay:
        _, end, oldest = expected.described["replay"]
        assert (reached.replay.first, reached.replay.end) == (oldest, end)

    travelled = distance(expected.parameters, before.parameters)
    assert distance(reached.weights.parameters, expected.parameters) < TOLERANCE * travelled
    arrays = arrays_of(reached)
    for key, values in expected.tensors.items():
        if not key.startswith("parameters/"):
            assert distance(arrays[key], values) <= TOLERANCE * distance(values, 0) + 1e-6, key
    assert not caplog.text


def test_runs_are_compared_by_their_stored_curves(tmp_path):
    runs = [HERE / "runs" / name for name in ("a3c", "trpo", "acer")]
    groups = a3c.compare(runs, out=tmp_path).groups
    assert {group.name: group.final_return.iqm for group in groups} == pytest.approx(
        {
            run.name: np.mean(Stored.last_of(run).described["tally"]["recent_returns"])
            for run in runs
        }
    )


@pytest.mark.usefixtures("ray_cluster")
def test_a_sweep_goes_on_to_the_ranking_that_it_had(tmp_path):
    folder = shutil.copytree(HERE / "sweep", tmp_path / "sweep")
    ranked = json.loads((folder / "sweep.json").read_text())["trials"]
    winner = (folder / "best.yaml").read_text()
    runs = {file: file.read_bytes() for file in folder.glob("trial-*/seed-*/*/*")}
    # As if it had been killed between the end of the winner's run and its judgement.
    for file in (f"{ranked[0]['name']}/outcome.json", "sweep.json", "best.yaml"):
        (folder / file).unlink()

    trials = a3c.sweep(SWEEP, out=folder).trials
    assert [(one.name, one.values, one.status, one.steps, one.score) for one in trials] == [
        (one["name"], one["values"], one["status"], one["steps"], pytest.approx(one["score"]))
        for one in ranked
    ]
    assert (folder / "best.yaml").read_text() == winner
    assert runs == {file: file.read_bytes() for file in folder.glob("trial-*/seed-*/*/*")}
