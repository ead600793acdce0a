"""What more workers give, and what the parameter server can carry. Prints Markdown tables.

python benchmarks/scale.py [throughput | slowed | staleness | server]…    # all by default
"""

import copy
import os
import statistics
import sys
import tempfile
import time

import numpy as np
import psutil
import torch
from harness import PEER_ALLOWANCE, ROOT, kept, ours, peer, table

import a3c
from a3c.api.train import resolve
from a3c.envs.probe import probe
from a3c.envs.source import find_environment
from a3c.runtime.actors import Line
from a3c.runtime.server import ParameterServer
from a3c.runtime.session import connect
from a3c.settings.training import TrainingSettings
from a3c.training.job import Job
from a3c.training.store import ParameterStore
from a3c.training.worker import Worker

WAITING = f"{ROOT}/benchmarks/waiting.py:lander"


def steady_speed(workers, one_slow):
    """Steps a second over ten seconds, once every worker has had time to start."""
    settled, points = 1 + 0.8 * workers, []

    def watch(progress):
        if progress.seconds > settled:
            points.append((progress.seconds, progress.steps))
        return progress.seconds > settled + 10

    with tempfile.TemporaryDirectory() as folder:
        slow = {"slow_file": f"{folder}/slow", "driver": os.getpid()} if one_slow else {}
        settings = {"env": slow, "eval_episodes": 0}
        a3c.train(WAITING, workers=workers, out=f"{folder}/run", settings=settings, callback=watch)
    return np.polyfit(*np.transpose(points), 1)[0]


def throughput():
    cases = {"1": (1, False), "16": (16, False), "16, one ten times slower": (16, True)}
    speeds = {
        name: kept(f"throughput-{case[0]}-{case[1]}", steady_speed, *case)
        for name, case in cases.items()
    }
    rows = [
        [name, f"{speed:,.0f}", f"{speed / speeds['1']:.1f}×"] for name, speed in speeds.items()
    ]
    table(["Workers", "Steps/s", "Of one worker's"], rows)


def slowed():
    run = ours("slowed", WAITING, "--target-return", 200, "--seed", 0, workers=16)
    request = {"setup": "ppo-lunarlander-slowed", "seed": 0, "threads": 1, "subprocesses": True}
    limit = PEER_ALLOWANCE * run["train_seconds"]
    theirs = peer("slowed-sb3", "sb3", "sb3.py", target=200, seconds=limit, **request)
    rows = [
        [name, "yes" if one["reached_target"] else "no"]
        + [f"{one[key]:,.0f}" for key in ("mean_return", "train_seconds", "steps")]
        for name, one in {"a3c, 16 workers": run, "SB3 PPO, 16 subprocesses": theirs}.items()
    ]
    table(["Slowed LunarLander", "Reached 200", "Last mean", "Seconds", "Steps"], rows)


def job_of(**values):
    source = find_environment(TrainingSettings.parse(values).environment, {})
    probed = probe(source)
    return Job(resolve(values | {"workers": 0}, probed, {}), probed.problem, source)


class Remote:
    """A store whose answers are copies, as they are across processes."""

    def __init__(self, store, worker=0):
        self._store, self._worker = store, worker

    def join(self, *arguments):
        return copy.deepcopy(self._store.join(*arguments, self._worker))

    def push(self, push):
        return copy.deepcopy(self._store.push(push._replace(worker=self._worker)))

    def keep_going(self):
        return True


def interleaved(values, workers):
    """Workers that take turns, so that `workers - 1` gradients arrive while each is computed."""
    torch.set_num_threads(1)
    job = job_of(**values)
    store = ParameterStore(job.settings.run, job.settings.algorithm, learner=job.learner(None))
    team = [Worker(job, Remote(store, number), (0, number + 1)) for number in range(workers)]
    while all(worker.work() for worker in team):
        pass
    progress = store.report()
    return {key: getattr(progress, key) for key in ("steps", "reached_target", "mean_return")}


def staleness():
    rows = []
    for name, target in (("CartPole-v1", 475), ("LunarLander-v3", 200)):
        steps = {}
        for workers in (1, 16, 64):
            values = {"target": name, "target_return": target, "steps": 10_000_000}
            runs = [
                kept(
                    f"stale-{name}-{workers}-{seed}", interleaved, values | {"seed": seed}, workers
                )
                for seed in range(3)
            ]
            steps[workers] = statistics.median(run["steps"] for run in runs)
            reached = f"{sum(run['reached_target'] for run in runs)} of {len(runs)}"
            speed_up = f"{workers * steps[1] / steps[workers]:.1f}×"
            rows.append([f"{name} to {target}", workers, reached, f"{steps[workers]:,}", speed_up])
    table(["Task", "Workers", "Reached", "Steps", "Speed-up"], rows)


def ceiling(target, workers):
    """One client keeps the server's queue full with a real worker's push."""
    import ray

    job, pushes = job_of(target=target, seconds=600), []
    store = ParameterStore(job.settings.run, job.settings.algorithm)
    tap = Remote(store)
    tap.push = lambda push: pushes.append(push) or copy.deepcopy(store.push(push))
    worker = Worker(job, tap, (0, 1))
    worker.work()
    # Frames are measured only at the start of a run.
    push = pushes[0]._replace(statistics={}) if job.problem.atari else pushes[0]
    settings = job.settings.algorithm.model_copy(update={"max_staleness": 10**9})
    with connect(None, cpus=2):
        server = ray.remote(ParameterServer).remote()
        start = store.checkpoint()
        ray.get(server.open.remote(job.settings.run, settings, start, None, None))
        process = psutil.Process(ray.get(server.__ray_call__.remote(lambda _: os.getpid())))
        line = Line(server, serial=1)
        line.queue = 4
        for _ in range(workers):
            line.join(start.layout, start.weights)
        for seconds in (2, 5):
            started, used, count = time.monotonic(), sum(process.cpu_times()[:2]), 0
            while time.monotonic() < started + seconds:
                line.push(push)
                count += 1
            busy = sum(process.cpu_times()[:2]) - used
    return {
        "parameters": len(push.payload.values),
        "gradients_per_second": count / seconds,
        "server_ms": 1000 * busy / count,
    }


def server():
    rows = []
    for network, target in (("small", "LunarLander-v3"), ("Atari", "ALE/Pong-v5")):
        for workers in (1, 64):
            one = kept(f"server-{network}-{workers}", ceiling, target, workers)
            speeds = [f"{one['gradients_per_second']:,.0f}", f"{one['server_ms']:.2f}"]
            rows.append([network, f"{one['parameters']:,}", workers, *speeds])
    table(["Network", "Parameters", "Workers", "Gradients/s", "Server's CPU, ms each"], rows)


WORK = {work.__name__: work for work in (throughput, slowed, staleness, server)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or WORK:
        WORK[chosen]()
