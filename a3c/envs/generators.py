"""The random generators that users' code draws from without being handed one."""

import copy
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

# Those that came to this process as copies, as a notebook's do. Every worker has the same ones.
copied: list[Any] = []


def is_generator(value: object) -> bool:
    kinds: tuple[type, ...] = (random.Random, np.random.BitGenerator)
    if torch := sys.modules.get("torch"):
        kinds += (torch.Generator,)
    return isinstance(value, kinds)


def seed_globals(*key: int) -> None:
    """Give each a stream that is unrelated to the others', and to those of any other key."""
    generators = _globals()
    for generator, seed in zip(
        generators, np.random.SeedSequence(key).spawn(len(generators)), strict=True
    ):
        _seed(generator, int(seed.generate_state(1, np.uint64)[0]))


def saved_globals() -> Callable[[], None]:
    """A function that puts them back as they are now."""
    steps = [_saved(generator) for generator in _globals()]

    def put_back() -> None:
        for step in steps:
            step()

    return put_back


@contextmanager
def borrowed_globals() -> Iterator[None]:
    put_back = saved_globals()
    try:
        yield
    finally:
        put_back()


def independent_copy[Original](original: Original) -> Original:
    """A deep copy whose generators do not repeat the original's numbers."""
    parts: dict[int, Any] = {}
    duplicate = copy.deepcopy(original, parts)
    for generator in filter(is_generator, parts.values()):
        _seed(generator, random.getrandbits(64))
    return duplicate


def _globals() -> list[Any]:
    # Last, so that the others' streams do not depend on whether torch is loaded.
    torch = sys.modules.get("torch")
    torchs = [torch.default_generator, *torch.cuda.default_generators] if torch else []
    return [random, np.random, *copied, *torchs]


def _seed(generator: Any, seed: int) -> None:
    if generator is np.random:
        generator.seed(divmod(seed, 2**32))
    elif isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)(seed).state
    elif hasattr(generator, "manual_seed"):
        generator.manual_seed(seed)
    else:
        generator.seed(seed)


def _saved(generator: Any) -> Callable[[], object]:
    if isinstance(generator, np.random.BitGenerator):
        return partial(setattr, generator, "state", generator.state)
    if hasattr(generator, "getstate"):
        return partial(generator.setstate, generator.getstate())
    return partial(generator.set_state, generator.get_state())
