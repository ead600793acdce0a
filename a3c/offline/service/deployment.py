"""A candidate as a settings file that needs neither its log nor a simulator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from a3c import user_code
from a3c.errors import InputError
from a3c.offline.learners.candidates import Candidate
from a3c.offline.learners.stored_defaults import FORMAT_VERSION, defaults_to_store, reading
from a3c.offline.logged.interface import Interface
from a3c.storage import Location


@dataclass(frozen=True)
class Deployment:
    interface: Interface
    horizon: int | None = None
    # As in replay, every this many steps count as an episode.
    window: int | None = None
    # Whether steps come with a cost, whose negative the learner gets as its reward.
    costs: bool = False


def file_values(candidate: Candidate, deployment: Deployment) -> dict[str, Any]:
    lengths = {"horizon": deployment.horizon, "window": deployment.window}
    interface = deployment.interface
    defaults = defaults_to_store(candidate.algo, candidate.code, candidate.settings, interface)
    costs = {"costs": True} if deployment.costs else {}
    stored = {"format_version": FORMAT_VERSION} | costs | lengths | interface.to_json()
    return candidate.to_values() | {"deployment": stored | {"defaults": defaults}}


def read_deployment(values: Mapping[str, Any], file: Location, trust_code: bool) -> Deployment:
    if "deployment" not in values:
        raise InputError(
            f"{file} does not say what the learner observes and does. Use a file from the "
            "candidates folder of an evaluation."
        )
    with reading(values, file) as stored:
        if function := (stored["abstraction"] or {}).get("function"):
            user_code.require_trust([function], trust_code, str(file))
        lengths = stored["horizon"], stored["window"]
        return Deployment(Interface.from_json(stored), *lengths, stored.get("costs", False))
