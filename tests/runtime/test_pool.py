import os
import signal
from functools import partial

import numpy as np
import pytest
import ray

from a3c.runtime.pool import Lost, task_pool

pytestmark = pytest.mark.usefixtures("ray_cluster")


def results(load, tasks, workers=2):
    with task_pool(load, workers, None) as pool:
        found = dict(pool.run(tasks))
    return [found[task] for task in tasks]


def test_the_input_is_loaded_once_and_shared_without_a_copy(tmp_path):
    def load():
        (tmp_path / str(np.random.default_rng().random())).touch()
        return np.arange(1_000_000)

    tasks = [partial(lambda n, data: (data[n], data.flags.writeable), n) for n in range(8)]
    assert results(load, tasks) == [(n, False) for n in range(8)]
    assert len(list(tmp_path.iterdir())) == 1


def test_a_killed_task_is_retried_and_one_that_always_dies_is_lost_alone(tmp_path):
    def dies_once(data):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return data

    retried, lost, sound = results(lambda: 7, [dies_once, lambda _: os._exit(1), lambda x: -x])
    assert (retried, sound) == (7, -7)
    assert isinstance(lost, Lost)


def test_tasks_run_beside_a_job_that_holds_every_cpu():
    @ray.remote(num_cpus=2)
    class Trainer:
        def ready(self):
            return True

    trainer = Trainer.remote()
    try:
        ray.get(trainer.ready.remote(), timeout=60)
        assert results(lambda: 7, [lambda x: x + 1], workers=1) == [8]
    finally:
        ray.kill(trainer)
