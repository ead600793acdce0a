"""Atari games through ale-py's vector environment, with raw whole-game scores."""

import inspect
from functools import partial
from typing import Any

from gymnasium import Env
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import SyncVectorEnv, VectorEnv

from a3c.errors import InputError, import_extra, suggest

# Scores are raw and for whole games; the learner clips rewards and notices lost lives itself.
_FIXED = {"reward_clipping": False, "episodic_life": False, "life_loss_info": False}
_NOT_THE_USERS = {"num_envs", "batch_size", "autoreset_mode", *_FIXED}
# The vector environment takes none of these, so with any of them each copy is a game of its own.
_OF_ONE_GAME = {"obs_type", "mode", "difficulty", "max_episode_steps"}
_OF_THREADS = {"num_threads", "thread_affinity_offset"}
# What `gymnasium.make` gives an id that does not say.
_STICKY = 0.25


def is_atari(spec: EnvSpec) -> bool:
    return str(spec.entry_point).startswith("ale_py")


def atari_arguments(spec: EnvSpec, arguments: dict[str, Any]) -> dict[str, Any]:
    """What the id was registered with, under the user's own arguments."""
    ale_py = _ale()
    allowed = {*inspect.signature(ale_py.AtariVectorEnv).parameters, *_OF_ONE_GAME} - _NOT_THE_USERS
    # The protocol skips four frames whatever the id says, and makes its own videos.
    from_id = {key: spec.kwargs[key] for key in spec.kwargs.keys() - {"frameskip", "render_mode"}}
    from_id["max_episode_steps"] = spec.max_episode_steps
    chosen: dict[str, Any] = {"num_threads": 1, "repeat_action_probability": _STICKY}
    for given in (from_id, arguments):
        chosen |= {key: given[key] for key in sorted(given) if given[key] is not None}
        if given.get("obs_type") in ("rgb", "grayscale"):
            chosen["grayscale"] = chosen.pop("obs_type") == "grayscale"
    for name in chosen.keys() - allowed:
        raise InputError(f"Atari games take no argument '{name}'. {suggest(name, allowed)}")
    if chosen.get("obs_type", "ram") != "ram":
        raise InputError(f"obs_type is rgb, grayscale or ram, not {chosen['obs_type']!r}.")
    games = ale_py.roms.get_all_rom_ids()
    if (game := str(chosen.get("game"))) not in games:
        raise InputError(f"There is no Atari game '{game}'. {suggest(game, games)}")
    return chosen


def make_atari(arguments: dict[str, Any], count: int) -> VectorEnv:
    if arguments.keys() & _OF_ONE_GAME:
        return SyncVectorEnv([partial(make_one, arguments)] * count)
    return _ale().AtariVectorEnv(num_envs=count, **arguments, **_FIXED)


def make_one(arguments: dict[str, Any]) -> Env:
    from a3c.envs.atari_game import make_game

    _ale()
    try:
        return make_game(**{key: arguments[key] for key in arguments.keys() - _OF_THREADS})
    except RuntimeError as error:
        # The emulator's word on a mode or difficulty that the game lacks.
        raise InputError(f"{arguments['game']}: {error}. Choose one that the game has.") from None


def make_screen(arguments: dict[str, Any]) -> VectorEnv:
    """A twin that, given the same seed and actions, shows the game's colour screen."""
    screen = {"img_height": 210, "img_width": 160, "grayscale": False, "stack_num": 1}
    # The twin must be made the same way, since the two ways draw other numbers from one seed.
    return make_atari(
        arguments | screen | ({"obs_type": "rgb"} if "obs_type" in arguments else {}), 1
    )


def _ale() -> Any:
    ale_py = import_extra("ale_py", "atari", "Atari")
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return ale_py
