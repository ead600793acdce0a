"""From the name of an environment to copies of it, on any machine."""

import importlib
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from a3c import user_code
from a3c.credentials import revealed
from a3c.envs import atari
from a3c.envs.conformance import takes
from a3c.envs.generators import independent_copy
from a3c.envs.masks import MaskSource
from a3c.envs.tidied import Tidied
from a3c.errors import InputError, missing_extra, suggest
from a3c.settings.environment import EnvironmentSettings
from a3c.settings.presets import is_preset, preset_names, settings_of

_BUILD_TOOLS = "\nInstall SWIG and a C++ compiler first, as by `apt install swig g++`."


@dataclass(frozen=True)
class EnvironmentSource:
    """A recipe that can be pickled, with the user's classes inside it."""

    name: str
    maker: EnvSpec | Callable[..., gym.Env]
    arguments: dict[str, Any]
    wrappers: tuple[partial[gym.Env], ...] = ()

    @property
    def atari(self) -> bool:
        return isinstance(self.maker, EnvSpec) and atari.is_atari(self.maker)

    @property
    def creator(self) -> Any:
        """The class or function that is given the arguments."""
        return self.maker.entry_point if isinstance(self.maker, EnvSpec) else self.maker

    @property
    def defaults(self) -> dict[str, Any]:
        """Of the arguments that it names."""
        parameters = {} if self.atari else user_code.signature(self.creator).parameters
        return {name: parameter.default for name, parameter in parameters.items()}

    @property
    def is_gymnasiums(self) -> bool:
        entry_point = getattr(self.maker, "entry_point", None)
        return self.atari or getattr(entry_point, "__module__", "").startswith("gymnasium.")

    @property
    def runs_users_code(self) -> bool:
        wrappers = [getattr(wrapper.func, "__module__", "") for wrapper in self.wrappers]
        return not (self.is_gymnasiums and all(one.startswith("gymnasium.") for one in wrappers))

    @property
    def time_limit(self) -> int | None:
        from_id = self.maker.max_episode_steps if isinstance(self.maker, EnvSpec) else None
        return self.arguments.get("max_episode_steps", from_id)

    @property
    def has_vector_version(self) -> bool:
        """One that takes the user's arguments."""
        if not isinstance(self.maker, EnvSpec) or self.wrappers or self.maker.additional_wrappers:
            return False
        if (vector := self.maker.vector_entry_point) is None:
            return False
        creator = load_env_creator(vector) if isinstance(vector, str) else vector
        return all(takes(creator, argument) for argument in self.arguments)

    def make(self) -> gym.Env:
        if self.atari:
            return atari.make_one(self.arguments)
        arguments = revealed(self.arguments)
        if isinstance(self.maker, EnvSpec):
            environment = gym.make(self.maker, disable_env_checker=True, **arguments)
        else:
            limit = arguments.pop("max_episode_steps", None)
            environment = self.maker(**arguments)
            if not isinstance(environment, gym.Env):
                raise InputError(
                    f"{self.name} gave a {type(environment).__name__}. It must be a subclass of "
                    "gymnasium.Env, or return one such environment; a3c makes the copies."
                )
            if limit:
                environment = gym.wrappers.TimeLimit(environment, limit)
        for wrapper in self.wrappers:
            environment = wrapper(environment, **revealed(wrapper.keywords))
        return environment

    def is_vectorised(self, masks: MaskSource | None) -> bool:
        """Whether its own vector version is used. Only single copies have `action_masks()`."""
        return masks != "method" and self.has_vector_version

    def make_vector(
        self,
        count: int,
        masks: MaskSource | None = None,
        alive: Callable[[], object] = lambda: None,
    ) -> VectorEnv:
        """`count` copies, each of which resets on the step after its episode ends.

        `alive` is called between one copy's start or reset and the next one's.
        """
        if self.atari:
            return atari.make_atari(self.arguments, count)
        if self.is_vectorised(masks):
            assert isinstance(self.maker, EnvSpec)
            own = gym.make_vec(self.maker, count, **revealed(self.arguments))
            if own.metadata.get("autoreset_mode") == AutoresetMode.NEXT_STEP:
                return own
            own.close()
        return SyncVectorEnv([lambda: Tidied(self.make(), alive)] * count, copy=False)


def find_environment(settings: EnvironmentSettings, objects: user_code.Code) -> EnvironmentSource:
    name, arguments = settings.target, dict(settings.env)
    # As in `gymnasium.make`, None is the same as leaving it out.
    if arguments.get("max_episode_steps") is None:
        arguments.pop("max_episode_steps", None)
    wrappers = tuple(
        partial(_find_wrapper(wrapper_name, objects), **keywords)
        for wrapper in settings.wrappers
        for wrapper_name, keywords in wrapper.items()
    )
    if name in objects or user_code.names_code(name):
        found = user_code.find(name, objects)
        maker = partial(independent_copy, found) if isinstance(found, gym.Env) else found
        if not callable(maker):
            raise InputError(f"{name} is neither an environment nor a function that makes one.")
        return EnvironmentSource(name, maker, arguments, wrappers)
    spec = _find_spec(name)
    if not atari.is_atari(spec):
        return EnvironmentSource(name, spec, arguments, wrappers)
    if wrappers or spec.additional_wrappers:
        raise InputError(
            "Atari games take no wrappers. Set their preprocessing with env.img_height, "
            "env.frameskip and so on, or train on a function of your own that makes the game."
        )
    return EnvironmentSource(name, spec, atari.atari_arguments(spec, arguments))


def register(spec: EnvSpec) -> None:
    """An entry of another process's registry."""
    if atari.is_atari(spec):
        # First, or ale-py would warn that it overrides this one.
        _register_atari(spec.id)
    gym.registry[spec.id] = spec


def _find_wrapper(name: str, objects: user_code.Code) -> Callable[..., gym.Env]:
    if name in objects or ":" in name:
        return user_code.find(name, objects)
    if name not in gym.wrappers.__all__:
        raise InputError(f"There is no wrapper '{name}'. {suggest(name, gym.wrappers.__all__)}")
    return getattr(gym.wrappers, name)


def _find_spec(target: str) -> EnvSpec:
    module, _, name = target.rpartition(":")
    importlib.import_module("a3c.envs.tabular")
    if module:
        user_code.load(f"{module}:__name__")
    if name not in gym.registry:
        _register_atari(name)
    if name not in gym.registry:
        raise InputError(_not_found(target, name))
    spec = gym.registry[name]
    if not isinstance(spec.entry_point, str) or atari.is_atari(spec):
        return spec
    try:
        # As an object, a class that the user's script registered reaches the workers.
        creator: Any = load_env_creator(spec.entry_point)
        return replace(spec, entry_point=creator, order_enforce=False)
    except (gym.error.DependencyNotInstalled, ImportError) as error:
        for extra, advice in (("box2d", _BUILD_TOOLS), ("mujoco", "")):
            if f"gymnasium.envs.{extra}" in spec.entry_point:
                raise InputError(f"{missing_extra(extra, name)}{advice}") from None
        raise InputError(f"{name} cannot be imported: {error}") from None


def _register_atari(name: str) -> None:
    if importlib.util.find_spec("ale_py"):
        importlib.import_module("ale_py")
    elif name.startswith("ALE/") or "NoFrameskip" in name:
        raise missing_extra("atari", name)


def _not_found(target: str, name: str) -> str:
    if is_preset(target):
        environment = settings_of(target)["target"]
        return f"The setting 'target' is an environment, not a preset: {environment}."
    if target.rstrip(":").endswith(".py"):
        return f"Name the environment in that file too, as in {target.rstrip(':')}:MyEnv."
    hint = suggest(name, [*preset_names(), *gym.registry])
    return (
        f"There is no environment or preset '{name}'. "
        + (f"{hint} " if hint.endswith("?") else "")
        + f"Give a preset ({', '.join(preset_names())}), a YAML file, a Gymnasium id, "
        "file.py:Name or module:Name."
    )
