import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec

from a3c.settings.environment import EnvironmentSettings
from a3c.training.task_code import code_digest

PROJECT = {
    "maze.py": '''"""A maze."""
import gymnasium as gym
import a3c
from maze_parts import prizes
import maze_plots

STEPS = 1000
SIZE = 5

class Maze(gym.Env):
    def step(self, action):
        # Pay at the exit.
        from maze_lazy import toll
        return prizes.at(SIZE) - toll()

class Other(gym.Env):
    width = 3

def make():
    return gym.make("Hall-v0")

if __name__ == "__main__":
    a3c.train(lambda: Maze(4), steps=STEPS, seed=0)
    a3c.train(partial(Maze, doors=1))
''',
    "maze_parts/__init__.py": "",
    "maze_parts/prizes.py": "from .rates import RATE\ndef at(size):\n    return size * RATE\n",
    "maze_parts/rates.py": "RATE = 2\nUNUSED = 7\n",
    "maze_parts/hall.py": "class Hall:\n    length = 8\n",
    "maze_lazy.py": "def toll():\n    return 0.1\n",
    "maze_plots.py": "import gymnasium\ngymnasium.register('Hall-v0', 'maze_parts.hall:Hall')\n"
    "def draw():\n    return 'red'\n",
    "shaping.py": "class Shaped:\n    bonus = 1\n",
}


@pytest.fixture
def changes(tmp_path, monkeypatch):
    """Whether an edit changes the digest."""
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)

    def edit(file, old, new, target="maze.py:Maze"):
        settings = EnvironmentSettings(target=target, wrappers=["shaping.py:Shaped"])
        before, text = code_digest(settings), (tmp_path / file).read_text()
        assert old in text
        (tmp_path / file).write_text(text.replace(old, new))
        return code_digest(settings) != before

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        ("maze.py", "- toll", "+ toll"),
        ("maze.py", "SIZE = 5", "SIZE = 6"),
        ("maze.py", "Maze(4)", "Maze(5)", "maze.py:<lambda>"),
        ("maze.py", "doors=1", "doors=2", "maze.py:Maze.<0>"),
        ("maze_parts/prizes.py", "size *", "size +"),
        ("maze_parts/rates.py", "2", "3"),
        ("maze_parts/hall.py", "8", "9", "maze.py:make"),
        ("maze_lazy.py", "0.1", "0.2"),
        ("shaping.py", "1", "2"),
    ],
)
def test_an_edit_of_what_the_environment_uses_is_noticed(changes, edit):
    assert changes(*edit)


@pytest.mark.parametrize(
    "edit",
    [
        ("maze.py", "# Pay at the exit.", "print('step', action)"),
        ("maze.py", "A maze.", "A small maze."),
        ("maze.py", "(self, action)", "(\n    self, action: int,\n) -> float"),
        ("maze.py", "import a3c", "import os, a3c"),
        ("maze.py", "STEPS = 1000", "STEPS = 2000"),
        ("maze.py", "seed=0", "seed=1"),
        ("maze.py", "seed=0", "seed=1", "maze.py:<lambda>"),
        ("maze.py", "width = 3", "width = 4"),
        ("maze_parts/rates.py", "7", "8"),
        ("maze_plots.py", "red", "blue"),
    ],
)
def test_other_edits_are_not(changes, edit):
    assert not changes(*edit)


def test_an_id_is_followed_to_the_users_code_and_no_further(changes, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(gym.registry, "Hall-v0", EnvSpec("Hall-v0", "maze_parts.hall:Hall"))
    assert changes("maze_parts/hall.py", "8", "9", "Hall-v0")
    for installed in ("CartPole-v1", "gymnasium.envs.classic_control:CartPoleEnv"):
        assert code_digest(EnvironmentSettings(target=installed)) is None
