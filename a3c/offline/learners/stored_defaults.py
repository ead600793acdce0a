"""A stored candidate keeps the defaults that it was evaluated with, whatever today's are."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from a3c.envs.problem import Problem
from a3c.envs.space_json import space_from_json
from a3c.errors import InputError
from a3c.offline.logged.interface import Interface
from a3c.settings.algorithms import ALGORITHM_SETTINGS, settings_class, with_defaults
from a3c.settings.algorithms.own import is_algorithm
from a3c.settings.files import read_settings
from a3c.storage import Location

FORMAT_VERSION = 2
_FORMAT_1 = Path(__file__).with_name("format_1.yaml")
_FORMAT_1_BUFFER_BYTES = 10**9


@contextmanager
def reading(values: Mapping[str, Any], file: Location | None) -> Iterator[dict[str, Any]]:
    """Gives a candidate's `deployment` section, and names the file if that proves damaged."""
    holder = file or "the candidate"
    try:
        stored = values["deployment"]
        if stored["format_version"] not in (1, FORMAT_VERSION):
            raise InputError(
                f"{holder} has format {stored['format_version']}, and this a3c reads formats up "
                f"to {FORMAT_VERSION}. Use the version that wrote it."
            )
        yield stored
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The 'deployment' section of {holder} is damaged ({error!r}). Take a fresh copy from "
            "the evaluation."
        ) from None


def defaults_to_store(
    algo: str, code: Any, settings: Mapping[str, Any], interface: Interface
) -> dict[str, Any]:
    """What a training algorithm fills in. Other candidates state all of their settings."""
    if algo in ALGORITHM_SETTINGS or is_algorithm(code):
        # One that does not suit the log has failed, and its result says why.
        with suppress(InputError):
            traits = Problem(interface.observation_space, interface.action_space).traits(1)
            resolved = with_defaults(algo, settings, traits, {algo: code})
            stated = {*settings, *resolved.unused_keys, *getattr(code, "defaults", ())}
            return resolved.model_dump(mode="json", exclude=stated)
    return {}


def stored_defaults(
    algo: str, code: Any, settings: Mapping[str, Any], deployment: Mapping[str, Any]
) -> dict[str, Any]:
    """Those that stand where the settings of a file give no value."""
    if deployment["format_version"] != 1:
        return dict(deployment["defaults"])
    table = read_settings(Location.of(_FORMAT_1))
    cases = table["algorithms"].get("own" if is_algorithm(code) else algo)
    if cases is None:
        return table["built_in"].get(algo, {})
    defaults = table["networks"] | _laid_over(cases, settings, deployment)
    if algo == "reinforce":
        defaults["centre_values"] = settings.get("baseline", True)
    left_out = {*settings_class(algo).unused_keys, *getattr(code, "defaults", ())}
    return {key: value for key, value in defaults.items() if key not in left_out}


def _laid_over(
    cases: Mapping[str, Any], settings: Mapping[str, Any], deployment: Mapping[str, Any]
) -> dict[str, Any]:
    seen, acts = (space_from_json(deployment[f"{key}_space"]) for key in ("observation", "action"))
    traits = Problem(seen, acts).traits(1)
    applies = {
        "always": True,
        "continuous": traits.continuous,
        "linear": settings.get("policy", cases["always"].get("policy")) in ("linear", "tabular"),
        "images": traits.images,
        "continuous images": traits.continuous and traits.images,
    }
    chosen = {k: v for case, values in cases.items() if applies[case] for k, v in values.items()}
    if "replay_size" in chosen:
        fitting = max(2, _FORMAT_1_BUFFER_BYTES // traits.observation_bytes)
        chosen["replay_size"] = min(chosen["replay_size"], fitting)
    return chosen
