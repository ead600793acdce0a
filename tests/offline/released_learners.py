"""The learners in `released/`, and the steps that they are shown.

Commit 6d64355 wrote that folder, by running this file as a script in the project's root.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import a3c

FOLDER = Path(__file__).parent / "released"
SAVED_AFTER, STEPS, HORIZON = 23, 60, 3
SMALL = {"hidden": [4]}
REPLAYS = SMALL | {"learning_starts": 6, "replay_size": 64, "minibatch": 4}
# Each one's candidate, the columns that it observes, and whether its actions are continuous.
LEARNERS = {
    **{
        name: ({"algo": name}, "mood", False)
        for name in ("uniform", "q-learning", "sarsa", "psrl", "epsilon-greedy", "ucb", "thompson")
    },
    "behaviour": ({"algo": "behaviour"}, "mood", False),
    "linucb": ({"algo": "linucb"}, "mood,age", False),
    "conducted": ({"algo": "q-learning", "update_every": 4, "max_ratio": 1.5}, "mood", False),
    "own": ({"algo": "tests.offline.learners:WinStay"}, "mood", False),
    "a3c": ({"algo": "a3c", "rollout": 4} | SMALL, "mood,age", False),
    "a3c-lstm": ({"algo": "a3c", "lstm": 3} | SMALL, "mood,age", False),
    "a3c-conducted": ({"algo": "a3c", "update_every": 3} | SMALL, "mood,age", False),
    "a3c-tabular": ({"algo": "a3c", "policy": "tabular"}, "mood", False),
    "a3c-continuous": ({"algo": "a3c"} | SMALL, "mood,age", True),
    "ppo": ({"algo": "ppo"} | SMALL, "mood,age", False),
    "acer": ({"algo": "acer", "sequence": 2, "updates_per_step": 1} | REPLAYS, "mood,age", False),
    "sac": ({"algo": "sac", "critic_hidden": [4]} | REPLAYS, "mood,age", True),
}


def situations():
    rng = np.random.default_rng(0)
    moods, ages = rng.choice(["calm", "cross"], STEPS + 1), rng.normal(3, 2, STEPS + 1)
    return [{"mood": str(mood), "age": age} for mood, age in zip(moods, ages, strict=True)]


def serve(learner, first, last):
    """For each step, the action's number or size, and the probabilities if there are any."""
    seen, luck, answers = situations(), np.random.default_rng(1).random(STEPS), []
    for step in range(first, last):
        action = learner.act(seen[step])
        if isinstance(action, str):
            answer = [float(action == "call"), *learner.probabilities(seen[step]).values()]
        else:
            answer = action.ravel().tolist()
        learner.observe(
            observation=seen[step],
            action=action,
            reward=luck[step] + abs(answer[0] - (seen[step]["mood"] == "calm")),
            next_observation=seen[step + 1],
            terminated=step % HORIZON == HORIZON - 1,
        )
        answers.append([round(float(number), 7) for number in answer])
    return answers


def write(name, candidate, observation, continuous, scratch, folder=FOLDER):
    rng, seen = np.random.default_rng(2), situations()[:STEPS]
    log = {key: [one[key] for one in seen] for key in ("mood", "age")}
    log |= {
        "episode": np.arange(STEPS) // HORIZON,
        "terminated": np.arange(STEPS) % HORIZON == HORIZON - 1,
        "action": rng.uniform(-1, 1, STEPS) if continuous else rng.choice(["call", "text"], STEPS),
        "reward": rng.random(STEPS),
        "probability": [0.5] * STEPS,
    }
    options = {"columns": {"observation": observation}, "workers": 0, "seed": 0, "out": scratch}
    options |= {"bound": 50} if continuous else {}
    found = a3c.evaluate(log, [candidate], "pers", repeats=1, episodes=2, **options)
    file = shutil.copy(found.candidates[0].file, folder / f"{name}.yaml")
    learner = a3c.load_learner(file, seed=0, trust_code=True)
    answers = serve(learner, 0, SAVED_AFTER)
    learner.save(folder / f"{name}.safetensors")
    return answers + serve(learner, SAVED_AFTER, STEPS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        answers = {name: write(name, *one, f"{scratch}/{name}") for name, one in LEARNERS.items()}
    lines = (f"{json.dumps(name)}: {json.dumps(given)}" for name, given in answers.items())
    (FOLDER / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
