"""On a worker, a user's code behaves as it does in a new Python."""

import os
import subprocess
import sys

import gymnasium as gym
import pytest

import a3c
from a3c.episodes.reader import read_log

pytestmark = pytest.mark.usefixtures("ray_cluster")

SIMULATOR = """
import gymnasium as gym, numpy as np
options = {"pay": 0.0, "bonus": 0.0}

def configure(**given):
    options.update(given)

class Base(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (1,), np.float64), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}

    def step(self, action):
        return np.zeros(1), options["pay"] + options["bonus"], True, False, {}
"""
# Each of its digits is right only if one more thing has reached the worker.
USERS = """
import multiprocessing, threading
import gymnasium as gym, numpy as np, torch
import a3c, {simulator} as simulator

simulator.options["pay"] = 1.0
gym.register("{simulator}-v0", simulator.Base)
torch.set_default_dtype(torch.float64)
GENERATOR = np.random.default_rng()
EXTRA, MORE = 0, {{}}

def hundred(_):
    return 100

class Env(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make("{simulator}-v0", disable_env_checker=True))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.pooled = pool.map(hundred, [0])[0]

    def reset(self, **options):
        self.env.reset(**options)
        return GENERATOR.random(1), {{}}

    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        extra = EXTRA + sum(MORE.values())
        return seen, reward + self.pooled + 1000 * (torch.ones(1).itemsize == 8) + extra, *rest
"""
QUICK = {"environments": 1, "eval_episodes": 0}


@pytest.fixture
def project(tmp_path):
    """Writes a file beside a simulator whose name no other test has imported."""
    simulator = f"simulator_{tmp_path.name}"
    (tmp_path / f"{simulator}.py").write_text(SIMULATOR)

    def write(text):
        file = tmp_path / f"users_{tmp_path.name}.py"
        file.write_text(text.format(simulator=simulator))
        return file

    return write


def python(*arguments):
    import ray

    variables = os.environ | {"RAY_ADDRESS": ray.get_runtime_context().gcs_address}
    done = subprocess.run(
        [sys.executable, *arguments], env=variables, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    return [line for line in done.stdout.splitlines() if "pid=" not in line]


def assert_no_shared_stream(run):
    seen = read_log(run).observations.ravel().tolist()
    assert len(set(seen)) == len(seen) > 100


def test_a_file_runs_on_each_worker(project, tmp_path):
    file = project(USERS + "LOCK = threading.Lock()\nEnv.lock = LOCK")
    call = f"r = a3c.train('{file}:Env', workers=2, steps=3000, record=True, address='auto', out='{tmp_path}/run', settings={QUICK})"  # noqa: E501
    assert python("-c", f"import a3c; {call}; print(r.mean_return)") == ["1101.0"]
    assert_no_shared_stream(tmp_path / "run")


def test_a_file_runs_even_if_it_only_configures_anothers_class(project, tmp_path):
    file = project("from {simulator} import Base, options\noptions['pay'] = 3.0")
    assert a3c.train(f"{file}:Base", workers=1, steps=200, out=tmp_path / "run").mean_return == 3


def test_annotations_may_name_what_is_not_imported(tmp_path):
    class Typed(gym.Wrapper):
        unused: Unknown  # noqa: F821

        def __init__(self, limit: Unknown = 3):  # noqa: F821
            super().__init__(gym.make("CartPole-v1", max_episode_steps=limit))

    options = {"workers": 1, "steps": 500, "settings": {"env.limit": 2}}
    assert a3c.train(Typed, out=tmp_path, **options).mean_return == 2


def test_a_trial_finds_an_id_that_a_file_registers(project, tmp_path):
    file = project(USERS.replace("torch.set_default_dtype", "str"))
    target = f"{file}:simulator_{tmp_path.name}-v0"
    assert a3c.train_seeds(target, 1, steps=2000, out=tmp_path / "seeds").mean_return == 1


def test_a_spawned_child_finds_the_files_function(project, tmp_path):
    file = project("""
import multiprocessing, os
def seven(_):
    return 7.0
def make():
    from {simulator} import Base, options
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        options["pay"] = pool.map_async(seven, [0]).get(60)[0]
    return Base()
""")
    result = a3c.train(f"{file}:make", workers=1, steps=50, out=tmp_path / "run", settings=QUICK)
    assert result.mean_return == 7


CALLS = """
simulator.configure(bonus=10.0)
EXTRA = 6000
def add(table):
    table['more'] = 4000
add(MORE)
options = dict(address="auto", settings=dict(environments=1, eval_episodes=0))
print(a3c.train(Env, workers=2, steps=3000, record=True, out=__file__ + "-run", **options).mean_return)
"""  # noqa: E501


def test_a_script_without_a_guard_is_not_run_again_and_yet_holds(project):
    file = project(USERS + "open(__file__ + '-began', 'x').close()" + CALLS)
    assert python(file) == ["11111.0"]
    assert_no_shared_stream(f"{file}-run")


def test_a_script_with_a_guard_runs_for_workers_trials_and_tasks(project):
    learner = """
LOCK = threading.Lock()

def state(observation):
    with LOCK:
        return int(simulator.options["pay"])

class Learner:
    def __init__(self, observation_space, action_space, rng):
        with LOCK:
            assert (simulator.options["pay"], EXTRA) == (1, 6000)
    def probabilities(self, observation):
        return np.array([0.5, 0.5])
    def observe(self, step):
        pass

if __name__ == "__main__":"""
    more = """
print(a3c.train_seeds(Env, 1, workers=1, steps=50, out=__file__ + "-seeds", **options).mean_return)
found = a3c.evaluate(
    __file__ + "-run", [Learner], ["pers"], workers=1, address="auto", out=__file__ + "-evaluation",
    abstraction=state, repeats=2, episodes=5,
)
print(round(found.results[0].mean_return))
"""
    file = project(USERS + learner + (CALLS + more).replace("\n", "\n    "))
    assert python(file) == ["11111.0", "11111.0", "11111"]
    assert_no_shared_stream(f"{file}-run")


def test_a_script_whose_set_up_workers_would_miss_is_refused(project):
    file = project("""
import a3c, yaml, {simulator} as simulator
yaml.add_representer(complex, repr)
def make():
    return yaml and simulator.Base()
try:
    a3c.train(make, workers=1, address="auto", out=__file__ + "-run")
except a3c.InputError as error:
    print(error)
""")
    assert "yaml.add_representer in line 3" in python(file)[0]
