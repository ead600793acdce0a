"""`a3c collect`."""

from typing import Annotated

from cyclopts import Parameter

import a3c
from a3c.cli import options
from a3c.cli.output import as_argument, process_seconds, progress_line, show
from a3c.settings.files import parse_assignments

# A command that is done by then leaves no line of progress in a file.
_QUIET_SECONDS = 3.0


def collect(
    target: options.Target,
    /,
    *,
    policy: Annotated[str, Parameter(help="'uniform', or a run whose policy acts.")] = "uniform",
    episodes: Annotated[int, Parameter(help="How many to log.")] = 1000,
    out: Annotated[str | None, Parameter(help="The log's folder; a new one under logs/.")] = None,
    seed: options.Seed = None,
    settings: options.Set = (),
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Log episodes from a uniform or trained policy."""
    with progress_line() as line:

        def progress(logged: int, steps: int) -> None:
            seconds = process_seconds()
            text = f"{logged:,} of {episodes:,} episodes, {steps:,} steps"
            line.show(text, seconds if seconds >= _QUIET_SECONDS else None)

        result = a3c.collect(
            target,
            policy=policy,
            episodes=episodes,
            out=out,
            seed=seed,
            settings=parse_assignments(settings),
            trust_code=trust_code,
            callback=progress,
        )
    log = as_argument(result.log)
    summary = f"Logged {result.episodes:,} episodes and {result.steps:,} steps."
    show(result, as_json, f"{summary}\n\n  a3c inspect {log}\n  a3c evaluate {log}")
