"""`a3c.collect`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from a3c.api.outputs import new_folder
from a3c.api.targets import Request
from a3c.errors import InputError
from a3c.settings.environment import EnvironmentSettings
from a3c.settings.play import PlaySettings
from a3c.settings.training import overlay
from a3c.storage import Location

if TYPE_CHECKING:
    from a3c.training.run_folder import Place


@dataclass(frozen=True)
class CollectResult:
    log: str
    episodes: int
    steps: int


def collect(
    target: Any,
    *,
    policy: "Place" = "uniform",
    episodes: int = 1000,
    out: "Place | None" = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
    callback: Callable[[int, int], None] | None = None,
) -> CollectResult:
    """Log episodes of `target` under a fixed policy: "uniform", or a run's best.

    `settings` are the environment's: `env`, `wrappers`, `environments` and `action_masks`.
    `callback` is called now and then with the episodes logged and the steps taken so far.
    """
    options = PlaySettings.parse({"episodes": episodes, "seed": seed})
    request = Request()
    base = EnvironmentSettings.share_of(request.of_target(target))
    environment = EnvironmentSettings.parse(overlay(base, request.of_settings(settings)))
    log = Location.of(out) if out else new_folder("logs", target)
    if not log.is_empty():
        raise InputError(f"{log} is not empty. Choose another --out.")
    log.check_writable()

    # Imported here, so that bad options are refused at once.
    from a3c.envs.source import find_environment
    from a3c.training.fixed_log import log_episodes

    source = find_environment(environment, request.objects)
    is_uniform = isinstance(policy, str) and policy.lower() == "uniform"
    run = None if is_uniform else policy
    recorded = log_episodes(log, source, environment, options, run, trust_code, callback)
    return CollectResult(str(log), recorded.episodes, recorded.steps)
