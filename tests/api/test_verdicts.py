"""A verdict is true as printed."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import a3c
from a3c.episodes.log import Header
from a3c.episodes.writer import write_log
from a3c.errors import A3CError
from a3c.offline.results import number, with_interval
from a3c.storage.disk import Disk
from tests.offline.learners import Fixed
from tests.offline.logs import mean_return, replay, table_log

RELEASED = Path(__file__).parent / "released_evaluation"
rng = np.random.default_rng


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bandit(rows=400, gap=1.0):
    actions = rng(0).integers(2, size=rows)
    rewards = rng(1).normal(gap * actions)
    return pd.DataFrame(
        {"observation": 0, "action": actions, "reward": rewards, "probability": 0.5}
    )


def always(action, name):
    return {"algo": Fixed, "policy": np.eye(2)[action].tolist(), "name": name}


def masked_parts(rows=400):
    """State 1 pays 1, whatever is done. State 0 offers only the first option of each part."""
    states = np.arange(rows) % 2
    log = table_log(states, states, np.where(states, 0.25, 1), states)
    return replace(
        log,
        header=Header(spaces.Discrete(2), spaces.MultiDiscrete([2, 2]), "fixed"),
        actions=rng(0).integers(2, size=(rows, 2)) * states[:, None],
        available=np.tile(np.c_[states >= 0, states == 1], 2),
    )


class KnowsNoMasks:
    updates = "episode"

    def __init__(self, observation_space, action_space, rng):
        pass

    def log_density(self, observation, action):
        return np.log(np.where(action, 0.7, 0.3)).sum()

    def observe(self, step):
        pass


@pytest.mark.parametrize(
    "learner", ["uniform", KnowsNoMasks, "a3c", {"algo": "a3c", "update_every": 20}]
)
def test_actions_of_several_parts_keep_their_masks(learner):
    (outcome,) = replay(masked_parts(), [learner], "pers", repeats=2, episodes=60)
    assert mean_return(outcome) == pytest.approx(0.5, abs=0.12)


def test_the_uniform_policy_does_not_beat_itself_under_masks():
    write_log("log", masked_parts())
    found = a3c.evaluate("log", ["uniform", "behaviour"], ["pers", "importance"], repeats=2)
    assert [result.mean_return for result in found.results] == pytest.approx([0.5] * 4)
    assert "the log cannot separate" in found.ranking.verdict


def test_equal_probabilities_that_leave_actions_out_are_no_floor():
    log = replace(masked_parts(), available=None, log_probabilities=np.zeros(400))
    with pytest.raises(a3c.InputError, match="State a floor"):
        replay(log, ["uniform"], "pers")


def test_the_way_out_of_untrue_probabilities_gives_the_true_value(run_cli):
    actions = (rng(0).random(4000) < 0.9) * 1
    pd.DataFrame({"action": actions, "reward": actions, "probability": 0.5}).to_csv("log.csv")
    command = "evaluate", "log.csv", "--learner", "uniform", "--repeats", 5, "--json"
    status, _, refusal = run_cli(*command)
    assert status == 2
    assert refusal.strip().endswith("--column probability=")
    _, printed, _ = run_cli(*command, "--column", "probability=")
    assert json.loads(printed)["results"][0]["mean_return"] == pytest.approx(0.5, abs=0.03)


class Stubborn(Fixed):
    """Takes one action if it has seen an episode terminate, and another until then."""

    def __init__(self, observation_space, action_space, rng, before=1, after=1):
        self.policy, self.after = np.eye(2)[before], np.eye(2)[after]

    def observe(self, step):
        self.policy = self.after if step.terminated else self.policy


@pytest.mark.parametrize(("after", "winner"), [(1, "Stubborn"), (0, None)])
def test_without_end_flags_a_winner_must_win_on_both_readings(after, winner):
    log = bandit(800, gap=3).assign(episode=np.arange(800) // 2)
    entrants = [{"algo": Stubborn, "after": after}, "uniform"]
    found = a3c.evaluate(log, entrants, repeats=5, workers=0)
    assert found.ranking.standings[0].learner == "Stubborn"
    assert found.winner == winner
    assert ("does not say how episodes end" in found.ranking.verdict) == (winner is None)
    flagged = a3c.evaluate(log.assign(terminated=np.arange(800) % 2), entrants, repeats=5)
    assert flagged.winner == (winner or "uniform")


def test_repeats_go_on_while_they_are_the_limit_and_are_blamed_where_they_were_fixed():
    log, entrants = bandit(20_000, gap=0.15), [always(0, "worse"), always(1, "better")]
    fixed = a3c.evaluate(log, entrants, episodes=3, repeats=10, workers=0)
    assert "too few repeats" in fixed.ranking.verdict
    assert "cannot separate" not in fixed.ranking.verdict
    free = a3c.evaluate(log, entrants, episodes=3, workers=0)
    assert free.winner == "better"
    assert min(result.repeats for result in free.results) > 100


def test_repeats_stop_once_the_log_is_the_limit():
    found = a3c.evaluate(bandit(gap=0), [always(0, "one"), always(1, "other")], episodes=20)
    assert "the log cannot separate" in found.ranking.verdict
    assert max(result.repeats for result in found.results) <= 400


def test_a_window_is_never_called_exact_and_counts_decisions(run_cli):
    bandit().assign(episode=np.arange(400) // 10).to_csv("log.csv")
    _, printed, chatter = run_cli("evaluate", "log.csv", "--window", 1, "--repeats", 4)
    assert "exact" not in printed + chatter
    assert " a decision over the first " in printed


def test_costs_are_shown_as_costs_and_the_lowest_wins(run_cli):
    log = bandit().assign(reward=lambda log: log.reward + 10).rename(columns={"reward": "cost"})
    log.to_csv("log.csv")
    methods = "--method", "psrs", "--method", "importance"
    learners = "--learner", "uniform", "--learner", "thompson"
    _, printed, _ = run_cli(
        "evaluate", "log.csv", *learners, *methods, "--repeats", 5, "--out", "o"
    )
    found, page = json.loads(Path("o/results.json").read_text()), Path("o/report.html").read_text()
    assert re.search(r"thompson wins: it costs (9|10)\.", printed)
    assert "return" not in printed
    assert "lower\nis better" in page
    assert found["log"]["mean_return"] == pytest.approx(log.cost.mean())
    assert found["results"][1]["estimates"]["ordinary"] == pytest.approx(log.cost.mean())
    best, other = found["ranking"]["standings"]
    assert 9.5 < best["low"] < best["mean_return"] < best["high"] < other["high"]
    assert other["behind_low"] > 0
    events = EventAccumulator("o/tensorboard/psrs/uniform").Reload()
    assert all(event.value > 5 for event in events.Scalars("eval/mean_cost"))
    a3c.load_learner("o/candidates/thompson.yaml").observe(observation=0, action=0, cost=10)


@pytest.mark.parametrize(
    "method", ["queue", "psrs", "pers", "pers-unbiased", "model", "importance"]
)
def test_nothing_depends_on_the_unit_or_the_zero_of_rewards(method):
    # State 1 never got action 1, which the model has to make up.
    log = bandit(200)
    if method == "model":
        log.loc[log.index[log.action == 0][:5], "observation"] = 1

    def standings(unit, zero):
        moved = log.assign(reward=log.reward * unit + zero)
        entrants = [{"algo": Fixed, "policy": [0.2, 0.8]}, "uniform"]
        ranking = a3c.evaluate(moved, entrants, method, repeats=6, workers=0).ranking
        rows = [(one.mean_return, one.low, one.high) for one in ranking.standings]
        return ranking.winner, (np.array(rows) - zero) / unit

    winner, plain = standings(1, 0)
    for unit, zero in (1e-9, 0), (1e3, -1e9):
        moved = standings(unit, zero)
        assert moved[0] == winner
        np.testing.assert_allclose(moved[1], plain, atol=1e-5)


def test_a_narrow_interval_far_from_zero_keeps_its_digits():
    assert with_interval(1e6 + 0.5, 1e6 + 0.45, 1e6 + 0.56) == (
        "1,000,000.50 (1,000,000.45 to 1,000,000.56)"
    )
    assert number(0.478, 0.012) == "0.478"


@pytest.mark.parametrize("full_at", ["job.json", "uniform.yaml", "report.html", "results.json"])
def test_the_same_command_goes_on_after_the_disk_was_full(monkeypatch, full_at):
    def write(disk, uri, data, write=Disk.write):
        if uri.endswith(full_at):
            raise A3CError(f"Cannot write {uri}: No space left on device.")
        write(disk, uri, data)

    with monkeypatch.context() as patch:
        patch.setattr(Disk, "write", write)
        with pytest.raises(A3CError, match="No space"):
            a3c.evaluate(bandit(), "uniform", repeats=2, out="out")
    assert a3c.evaluate(bandit(), "uniform", repeats=2, out="out").results[0].curve
    assert len(list(Path("out/tensorboard/psrs/uniform").iterdir())) == 1


def keys_in(value):
    if isinstance(value, list):
        return {key for part in value for key in keys_in(part)}
    return set(value).union(*map(keys_in, value.values())) if isinstance(value, dict) else set()


def test_an_evaluation_of_the_first_release_opens_and_is_never_overwritten():
    shutil.copytree(RELEASED, "old")
    old = json.loads(Path("old/results.json").read_text())
    learner = a3c.load_learner("old/candidates/thompson.yaml")
    learner.observe(observation=0, action=learner.act(0), reward=1.0)
    with pytest.raises(a3c.InputError, match="nothing is overwritten"):
        a3c.evaluate(bandit(), "uniform", out="old")
    a3c.evaluate(bandit(), "old/candidates/thompson.yaml", repeats=2, episodes=3, out="new")
    new = json.loads(Path("new/results.json").read_text())
    assert new["format_version"] == old["format_version"]
    assert keys_in(old) <= keys_in(new)
