"""The API in the programs that users call it from, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

from jupyter_client.manager import run_kernel

LOOPBACK_ONLY = Path(__file__).parents[2] / ".ci/loopback-only"

ENVIRONMENT = """
import a3c, gymnasium as gym

class Wage(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 7.0, True, False, {}
"""


def run_cells(cells, folder):
    with run_kernel(cwd=folder) as kernel:
        for cell in cells:
            reply = kernel.execute_interactive(cell, timeout=120)["content"]
            assert reply["status"] == "ok", "\n".join(reply["traceback"])


def test_a_notebook_starts_and_stops_ray_twice(tmp_path):
    cells = [
        ENVIRONMENT,
        "assert a3c.train(Wage, workers=1, steps=100).mean_return == 7",
        "import ray; assert not ray.is_initialized()",
        "assert a3c.train_seeds(Wage, 1, workers=1, steps=100, out='seeds').mean_return == 7",
        "assert not ray.is_initialized()",
    ]
    run_cells(cells, tmp_path)
    assert "__main__:Wage" in (tmp_path / "seeds/seed-0/settings.yaml").read_text()


def test_what_a_notebook_has_set_up_reaches_the_workers(tmp_path):
    (tmp_path / "simulator.py").write_text(
        "pay = 0\ndef configure(n):\n    global pay\n    pay = n"
    )
    cells = [
        ENVIRONMENT,
        "import multiprocessing, simulator\nsimulator.configure(10)",
        "%time gym.register('Wage-v0', '__main__:Wage')",
        "def double(n): return 2 * n",
        """
def make():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        (extra,) = pool.map(double, [simulator.pay])
    return gym.wrappers.TransformReward(gym.make("Wage-v0"), lambda reward: reward + extra)
""",
        "result = a3c.train(make, workers=1, steps=99, settings={'environments': 1})",
        "assert round(result.mean_return) == 27",
    ]
    run_cells(cells, tmp_path)


def test_a_script_without_a_main_guard_keeps_its_own_ray(tmp_path):
    calls = """
import ray
print("the script began")
ray.init(address="local", num_cpus=2, include_dashboard=False)
mine = ray.put("still here")
run = a3c.train(Wage, workers=1, steps=100, record=True).run
print(round(a3c.evaluate(run, ["uniform"], ["importance"], workers=1).results[0].mean_return))
print(ray.get(mine))
"""
    (tmp_path / "script.py").write_text(ENVIRONMENT + calls)
    # A Ray that a3c did not start asks cloud metadata addresses where it is.
    command = [LOOPBACK_ONLY, sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180)
    assert done.stdout.splitlines() == ["the script began", "7", "still here"], done.stderr
