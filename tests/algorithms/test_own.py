"""The guide's example, and what a user can get wrong in one like it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import a3c
from a3c.algorithms import Gradient

GUIDE = Path(__file__).parents[2] / "docs/own-algorithm.md"


@pytest.fixture
def example(tmp_path):
    source = re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    assert len(source.splitlines()) < 60
    (tmp_path / "awr.py").write_text(source)
    return f"{tmp_path}/awr.py:AWR"


@pytest.mark.usefixtures("ray_cluster")
def test_the_example_solves_cartpole_on_ray_and_resumes_on_trust(run_cli, example, tmp_path):
    run = tmp_path / "run"
    options = ("--algo", example, "--set", "temperature=0.9", "--seed", 0, "--out", run, "--json")
    status, out, err = run_cli("train", "cartpole", *options)
    assert status == 0, err
    assert json.loads(out)["reached_target"]
    assert "temperature: 0.9" in (run / "settings.yaml").read_text()
    assert a3c.load_policy(run).act(np.zeros(4)) in (0, 1)
    assert example in run_cli("resume", run, "--seconds", 0.1)[2]
    assert run_cli("resume", run, "--seconds", 0.1, "--workers", 0, "--trust-code")[0] == 0


def test_the_example_is_evaluated_on_a_log(example, tmp_path):
    a3c.collect("HiddenState-v0", episodes=400, seed=0, out=tmp_path / "log")
    options = {"episodes": 20, "repeats": 2, "workers": 0, "settings": {"temperature": 0.5}}
    result = a3c.evaluate(tmp_path / "log", learners=[example], out=tmp_path / "out", **options)
    assert result.results[0].accepted_episodes >= 20


def test_a_misspelt_setting_is_refused(run_cli, example, tmp_path):
    options = ("--algo", example, "--set", "temprature=2", "--out", tmp_path / "run")
    status, _, err = run_cli("train", "cartpole", *options)
    assert (status, "Did you mean 'temperature'" in err) == (2, True)


class Faulty:
    defaults = {"fault": None}  # noqa: RUF012

    def __init__(self, replica, settings, rng):
        self._zeros, self._fault = 0 * replica.parameters, settings.fault
        self.replay = []  # a name that the runtime looks for
        assert self._fault != "start", "it cannot start"

    def learn(self, rollout):
        assert self._fault != "raise", "it cannot learn"
        if self._fault == "silent":
            return
        if self._fault == "metric":
            yield Gradient(self._zeros, {"all": rollout.rewards})
        yield self._zeros if self._fault == "bare" else Gradient(self._zeros)
        yield Gradient(self._zeros)


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"workers": 0, "fault": "silent"}, "must yield an update for each rollout"),
        ({"workers": 0, "payload": "experience", "fault": "bare"}, "must yield a Gradient"),
        ({"workers": 0, "payload": "experience", "fault": "metric"}, "one number"),
        ({"payload": "experience", "fault": "start"}, "(?s)Traceback.*it cannot start"),
        ({"payload": "experience", "timing": "barrier", "fault": "raise"}, "(?s)in learn.*cannot"),
    ],
    ids=str,
)
def test_a_fault_in_the_algorithm_ends_the_run_with_its_cause(tmp_path, settings, message):
    with pytest.raises(a3c.A3CError, match=message):
        a3c.train("cartpole", algo=Faulty, out=tmp_path, settings=settings)


@pytest.mark.parametrize("payload", ["gradients", "experience"])
@pytest.mark.parametrize("anything", [True, False])
def test_an_update_that_is_returned_is_named_as_the_slip(tmp_path, payload, anything):
    class Returning(Faulty):
        def learn(self, rollout):
            return Gradient(self._zeros) if anything else None

    settings = {"workers": 0, "payload": payload}
    with pytest.raises(a3c.InputError, match="not return it"):
        a3c.train("cartpole", algo=Returning, out=tmp_path, settings=settings)


def test_its_settings_are_checked_as_it_starts_and_resumes(tmp_path):
    class Greedy(Faulty):
        defaults = {"environments": 3}  # noqa: RUF012

    with pytest.raises(a3c.InputError, match="'environments' is a setting of the run"):
        a3c.train("cartpole", algo=Greedy, out=tmp_path)
    settings = {"payload": "experience"}
    a3c.train("cartpole", algo=Faulty, workers=0, steps=1, out=tmp_path, settings=settings)
    with pytest.raises(a3c.InputError, match="Did you mean 'fault'"):
        a3c.resume(tmp_path, seconds=1, settings={"falt": 1}, trust_code=True)


@pytest.mark.parametrize("text", ["algo: {}", "algorithms: {{a3c: {{algo: '{}'}}}}"])
def test_a_settings_file_names_it_only_on_trust(example, tmp_path, text):
    (tmp_path / "mine.yaml").write_text("target: CartPole-v1\n" + text.format(example))
    with pytest.raises(a3c.InputError, match="--trust-code"):
        a3c.train(tmp_path / "mine.yaml", out=tmp_path / "run")
