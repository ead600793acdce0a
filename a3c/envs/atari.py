"""Atari games through ale-py's vector environment, with raw whole-game scores."""

import inspect
from typing import Any

from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from a3c.errors import InputError, import_extra, suggest

# Scores are raw and for whole games; the learner clips rewards and notices lost lives itself.
_FIXED = {"reward_clipping": False, "episodic_life": False, "life_loss_info": False}
_NOT_THE_USERS = {"num_envs", "batch_size", "autoreset_mode", *_FIXED}


def is_atari(spec: EnvSpec) -> bool:
    return str(spec.entry_point).startswith("ale_py")


def atari_arguments(spec: EnvSpec, arguments: dict[str, Any]) -> dict[str, Any]:
    """The id's game, sticky actions and action set, under the user's own arguments."""
    ale_py = _ale()
    allowed = set(inspect.signature(ale_py.AtariVectorEnv).parameters) - _NOT_THE_USERS
    for name in arguments:
        if name not in allowed:
            raise InputError(f"Atari games take no argument '{name}'. {suggest(name, allowed)}")
    from_id = ("game", "repeat_action_probability", "full_action_space")
    chosen = {"num_threads": 1, **{key: spec.kwargs[key] for key in from_id}, **arguments}
    games = ale_py.roms.get_all_rom_ids()
    if chosen["game"] not in games:
        raise InputError(
            f"There is no Atari game '{chosen['game']}'. {suggest(str(chosen['game']), games)}"
        )
    return chosen


def make_atari(arguments: dict[str, Any], count: int) -> VectorEnv:
    return _ale().AtariVectorEnv(num_envs=count, **arguments, **_FIXED)


def make_screen(arguments: dict[str, Any]) -> VectorEnv:
    """A twin that, given the same seed and actions, shows the game's colour screen."""
    screen = {"img_height": 210, "img_width": 160, "grayscale": False, "stack_num": 1}
    return make_atari(arguments | screen, 1)


def _ale() -> Any:
    ale_py = import_extra("ale_py", "atari", "Atari")
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return ale_py
