"""The `a3c` command: one module a command, each of which parses, calls the API and prints."""

import gc
import io
import os
import shlex
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError, UnusedCliTokensError

from a3c.credentials import without_secrets
from a3c.errors import A3CError, InputError

COMMANDS = {
    "train": "Train an agent.",
    "resume": "Go on with a run from its latest checkpoint.",
    "play": "Run a trained policy and report its returns.",
    "export": "Write a trained policy as ONNX.",
    "compare": "Compare runs, with seeds of one set-up taken together.",
    "sweep": "Search settings, and write the best as a settings file.",
    "collect": "Log episodes from a uniform or trained policy.",
    "inspect": "Describe a log and what it can support.",
    "evaluate": "Replay learners on a log to see how they would have learned.",
}


def _shown(default: object) -> str | None:
    return None if default is None or default is False or default == () else str(default)


def app() -> App:
    commands = App(
        name="a3c",
        help="Train actor-critic agents on Ray, and evaluate learning algorithms on logs.",
        default_parameter=Parameter(negative=(), show_default=_shown),
        result_action="return_value",
    )
    for position, (name, summary) in enumerate(COMMANDS.items()):
        commands.command(f"a3c.cli.{name}:{name}", name=name, help=summary, sort_key=position)
    return commands


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Labels from a log may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command, bound, _ = app().parse_args(arguments, exit_on_error=False, print_error=False)
        command(*bound.args, **bound.kwargs)
    except CycloptsError as error:
        print(f"a3c: {_misuse(error)}", file=sys.stderr)
        return 2
    except A3CError as error:
        print(f"a3c: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as interruption:
        print(f"a3c: {str(interruption) or 'Interrupted.'}", file=sys.stderr)
        return 130
    return 0


def _misuse(error: CycloptsError) -> str:
    if isinstance(error, UnusedCliTokensError):
        words = shlex.join(without_secrets(error.unused_tokens or ()))
        return f"Did not expect {words}. Repeat an option for each value, and quote any spaces."
    if isinstance(error, UnknownOptionError) and "--set" in error.argument_collection:
        return f"{error} A setting is given as --set KEY=VALUE."
    return str(error)


def run() -> int:
    """`main` as a process of its own, spared from searching its libraries for garbage."""
    gc.set_threshold(50_000)
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:
        # As with `| head`. Python would complain again as it closes standard output.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        status = 1
    gc.freeze()
    return status
