import time

import gymnasium as gym
import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import a3c
from a3c.episodes.reader import read_log
from a3c.training.run_folder import RunFolder
from tests.environments import Faulty, Signal

pytestmark = pytest.mark.usefixtures("ray_cluster")


def test_two_workers_solve_cartpole_without_a_barrier_and_record_it(tmp_path):
    result = a3c.train("cartpole", seed=0, record=True, out=tmp_path)
    assert result.reached_target
    log = read_log(tmp_path)
    assert log.episodes + log.left_out == result.episodes
    more = a3c.resume(tmp_path, seconds=3, settings={"record": False, "checkpoint_seconds": 0.2})
    assert more.steps > result.steps
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert max(event.value for event in events.Scalars("train/max_staleness")) >= 1


def test_an_environment_and_encoder_from_a_notebook_reach_the_workers(tmp_path):
    import torch

    class Local(Signal):
        def __init__(self):
            super().__init__(acts="box")
            assert torch.get_num_threads() == 1 or not in_a_worker()

    def in_a_worker():
        import ray

        return ray.get_runtime_context().worker.mode == ray.WORKER_MODE

    gym.register("Local-v0", Local)
    settings = {"encoder": lambda space: torch.nn.Linear(1, 4)}
    assert a3c.train(
        "Local-v0", target_return=3.7, steps=60_000, out=tmp_path, settings=settings
    ).reached_target


@pytest.mark.parametrize(
    ("how", "cause"),
    [("raise", "the simulator broke"), ("crash", "process ended"), ("hang", "It hung")],
)
def test_a_failed_worker_is_replaced_and_its_cause_shown(tmp_path, caplog, how, cause):
    settings = {"env": {"how": how, "once": str(tmp_path / "once")}, "hang_seconds": 3}
    result = a3c.train(Faulty, workers=1, steps=5000, out=tmp_path / "run", settings=settings)
    assert result.steps >= 5000
    assert cause in caplog.text


def test_an_environment_that_always_fails_ends_the_run_with_its_traceback(tmp_path):
    with pytest.raises(a3c.A3CError, match=r"(?s)Traceback.*the simulator broke"):
        a3c.train(Faulty, workers=1, out=tmp_path, settings={"env": {"how": "raise"}})


def test_workers_that_do_not_fit_are_reported_while_the_rest_train(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("a3c.runtime.driver._PATIENCE_SECONDS", 0.1)

    def told(_):
        return "2 of 3 workers are running" in caplog.text

    a3c.train(
        Signal, workers=3, seconds=60, out=tmp_path, callback=lambda p: told(p) and p.steps > 0
    )
    assert told(None)


def test_evaluation_runs_beside_training(tmp_path):
    held, released = tmp_path / "held", tmp_path / "released"

    class Held(Signal):
        def __init__(self):
            super().__init__()
            while "Evaluator" in psutil.Process().cmdline()[0] and not released.exists():
                held.touch()
                time.sleep(0.01)

    def release_once_training_has_gone_on(progress):
        if held.exists():
            steps.add(progress.steps)
        if len(steps) > 2:
            released.touch()
        return (tmp_path / "run/checkpoints/best.safetensors").exists()

    steps, settings = set(), {"checkpoint_seconds": 0.1}
    a3c.train(
        Held, workers=1, seconds=60, out=tmp_path / "run", settings=settings,
        callback=release_once_training_has_gone_on,
    )  # fmt: skip
    assert len(steps) > 2
    assert RunFolder.open(tmp_path / "run").best().score is not None
