"""Comparisons of runs whose curves are written here, so that every figure is known."""

import json
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

import a3c
from a3c.experiments.comparison import joint_curve
from a3c.experiments.history import History, read_history
from a3c.settings.files import read_settings, settings_text
from a3c.storage import Location
from a3c.training.dashboard import Dashboard
from a3c.training.run_folder import RunFolder

STORED_RUN = Path(__file__).parent.parent / "training/run_format_1"


def write_call(run, returns, first_step=0, clock=1e9):
    """1,000 steps every two seconds, after ten seconds of start-up."""
    with patch("time.time", return_value=clock) as now:
        dashboard = Dashboard(Location.of(run / "tensorboard"), resumed_at=first_step + 1)
        for point, value in enumerate(returns, 1):
            now.return_value = clock + 10 + 2 * point
            scalars = {} if value is None else {"rollout/ep_rew_mean": value}
            dashboard.add(first_step + 1000 * point, scalars | {"time/fps": 500})
            dashboard.add(first_step, {"eval/mean_reward": -1})
        dashboard.close()


def make_run(run, returns, **changes):
    shutil.copytree(STORED_RUN, run)
    settings = Location.of(run / "settings.yaml")
    settings.write(settings_text(read_settings(settings) | {"target_return": None} | changes))
    write_call(run, returns)
    return run


def test_seeds_are_grouped_named_and_ranked(run_cli, tmp_path):
    for seed, final in enumerate([10, 20, 60, 1000]):
        make_run(tmp_path / f"runs/a/{seed}", [0, final], seed=seed, gamma=0.5, record=seed == 1)
    make_run(tmp_path / "runs/b", [None, 1, 50], gamma=0.9)
    make_run(tmp_path / "runs/young", [None], gamma=0.9)
    arguments = (tmp_path / "runs", tmp_path / "runs/b", "--out", tmp_path / "out", "--json")
    result = json.loads(run_cli("compare", *arguments)[1])
    single, four = result["groups"]
    assert (single["name"], four["name"]) == ("a3c gamma=0.9", "a3c gamma=0.5")
    assert single["final_return"] == {"iqm": 50, "low": None, "high": None}
    assert (single["by_steps"]["at"][0], single["by_seconds"]["at"][-1]) == (2000, 6)
    assert four["final_return"]["low"] < four["final_return"]["iqm"] == 40
    assert (four["steps"]["iqm"], four["seconds"]["iqm"]) == (2000, 4)
    assert four["by_steps"]["iqm"] == pytest.approx(np.linspace(0, 40, 100))
    assert four["by_seconds"]["high"][-1] == four["final_return"]["high"] > 60
    assert "young is left out" in result["notes"][0]
    assert json.loads((tmp_path / "out/comparison.json").read_text()) == {"format": 1, **result}
    assert Image.open(result["plot"]).format == "PNG"


def test_runs_that_began_otherwise_are_no_seeds_of_one_set_up(tmp_path):
    def train(name, steps=3000, settings=None, **options):
        # With few environments, so that the first episodes all end.
        options["settings"] = {"environments": 2} | (settings or {})
        return a3c.train(
            "cartpole", workers=0, steps=steps, out=tmp_path / "runs" / name, **options
        )

    first = train("plain").run
    train("warm", from_run=first)
    a3c.resume(train("longer", 1000).run, steps=3000, settings={"decay_steps": 3000})
    a3c.resume(
        train("changed", 1000, settings={"gamma": 0.5}).run, steps=3000, settings={"gamma": 0.9}
    )
    train("throughout", settings={"gamma": 0.9})
    groups = a3c.compare(tmp_path / "runs", out=tmp_path / "out").groups
    names = {Path(run).name: group.name for group in groups for run in group.runs}
    assert f"from={first}" in names["warm"]
    assert "first.gamma=0.5" in names["changed"]
    assert "first." not in names["throughout"] + names["plain"]
    assert "first.steps" not in names["longer"]


def test_names_of_ones_own_stay_text_and_no_code_is_imported(run_cli, tmp_path):
    (tmp_path / "env.py").write_text("raise SystemExit('imported')")
    runs = [make_run(tmp_path / f"{n}", [n], target=f"{tmp_path}/env.py:Env") for n in range(3)]
    odd = "_[red]$\\x$\x1b"
    named = (f"{odd}={runs[0]}", f"{odd}={runs[1]}", f"after={runs[2]}")
    status, out, _ = run_cli("compare", *named, "--out", tmp_path / "out")
    assert status == 0
    assert out.index("after") < out.index("_[red]$\\x$\\x1b")
    assert "same seed" in out


def test_a_resumed_run_has_no_pause_and_none_of_the_steps_that_it_lost(tmp_path):
    run = make_run(tmp_path / "run", [1, 2, 99])
    write_call(run, [3, 4, 5], first_step=2000, clock=2e9)
    newest = max((run / "tensorboard").iterdir())
    # Into the last point, as a run that is killed may leave it.
    newest.write_bytes(newest.read_bytes()[:-70])
    history = read_history(RunFolder.open(run))
    assert history.returns.tolist() == [1, 2, 3, 4]
    assert history.steps.tolist() == [1000, 2000, 3000, 4000]
    assert history.seconds.tolist() == [2, 4, 6, 8]


def test_the_fewest_steps_to_a_target_come_first(tmp_path):
    for name, returns in {"slow": [0, 0, 9], "quick": [0, 5], "never": [1]}.items():
        make_run(tmp_path / name, returns, target_return=5)
    groups = a3c.compare({p.name: p for p in tmp_path.iterdir()}, out=tmp_path / "out").groups
    assert [(group.name, group.reached_target) for group in groups] == [
        ("quick", 1),
        ("slow", 1),
        ("never", 0),
    ]


def test_a_run_that_ends_first_keeps_its_last_return():
    runs = [History(x, x, x, False) for x in (np.array([0.0, 10]), np.array([4.0, 20]))]
    curve = joint_curve(runs, "steps")
    assert (curve.at[0], curve.at[-1]) == (4, 20)
    assert curve.iqm == pytest.approx([(min(x, 10) + x) / 2 for x in curve.at])


def test_what_cannot_be_compared_is_refused(run_cli, tmp_path, monkeypatch):
    def refusal(*arguments):
        status, out, err = run_cli("compare", *arguments)
        assert (status, out) == (2, "")
        return err

    monkeypatch.chdir(tmp_path)
    run = make_run(tmp_path / "run", [None])
    assert "Give the runs" in refusal()
    assert "no run in" in refusal(run, "absent")
    assert "finished an episode" in refusal(run)
    assert "not empty" in refusal(run, "--out", tmp_path)
    (run / "tensorboard/z.tfevents").write_bytes(b"\4" + b"\0" * 11 + b"\xff" * 8)
    assert "z.tfevents is damaged" in refusal(run)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
