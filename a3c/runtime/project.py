"""The user's code, data and requirements, as Ray should send them to other machines."""

import logging
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from a3c.storage import Location
from a3c.user_code import is_installed

MAX_BYTES = 200_000_000
# Hidden files hold credentials more often than data.
_LEFT_OUT = (".?*", "__pycache__")
# Files that mark a run, a log, an evaluation and a virtual environment.
_MARKS = ("run.json", "a3c-log.json", "job.json", "pyvenv.cfg")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Project:
    folder: Path | None  # the nodes work in a copy of it
    modules: list[Path]  # the user's packages and modules outside that folder
    left_out: list[str]
    requirements: Path | None

    def runtime_env(self) -> dict[str, Any]:
        parts = {
            "working_dir": self.folder and str(self.folder),
            "py_modules": [str(module) for module in self.modules],
            "pip": self.requirements and str(self.requirements),
            "excludes": self.left_out,
        }
        return {key: value for key, value in parts.items() if value}

    def summary(self) -> str:
        parts = [str(path) for path in (self.folder, *self.modules) if path]
        return ", ".join(parts + [f"the packages in {self.requirements}"] * bool(self.requirements))


def in_submitted_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def is_temporary(place: Location) -> bool:
    """Whether it is in a job's copy of the user's folder."""
    return "/runtime_resources/working_dir_files/" in place.uri


def warn_if_temporary(output: Location) -> None:
    if is_temporary(output):
        logger.warning(
            "%s is in the job's copy of your folder, which Ray deletes. To keep the results, give "
            "--out a bucket, or a path that starts with ~ or /.",
            output,
        )


def find_project() -> Project:
    """Judging by what this process has imported."""
    scripts, modules = _users_code()
    folder = _folder(scripts, modules)
    requirements = (folder or Path.cwd()) / "requirements.txt"
    left_out = _left_out(folder) if folder else None
    if left_out is None:
        folder, left_out = None, list(_LEFT_OUT)
    outside = [path for path in modules if not (folder and path.is_relative_to(folder))]
    return Project(folder, outside, left_out, requirements if requirements.is_file() else None)


def _users_code() -> tuple[list[Path], list[Path]]:
    """The files that were run or named by path, and the modules and packages that were imported."""
    scripts: list[Path] = []
    modules: list[Path] = []
    for name, module in sys.modules.copy().items():
        if "." in name or not isinstance(module, ModuleType):
            continue
        found = vars(module)
        is_script = name in ("__main__", "__mp_main__") or "__a3c_source__" in found
        for place in found.get("__path__") or [found.get("__file__")]:
            if place and os.path.exists(place) and not is_installed(Path(place).absolute()):
                (scripts if is_script else modules).append(Path(place).resolve())
    return scripts, modules


def _folder(scripts: list[Path], modules: list[Path]) -> Path | None:
    """The working folder, unless the code is elsewhere. Never all of the user's home."""
    here = Path.cwd()
    holds_code = not scripts or any(path.is_relative_to(here) for path in scripts + modules)
    choices = [here] * holds_code + [script.parent for script in scripts]
    home = Path.home().resolve()
    return next((folder for folder in choices if not home.is_relative_to(folder)), None)


def _left_out(folder: Path) -> list[str] | None:
    """Patterns for what the nodes do not need. None if the rest is still too large."""
    from ray._private.runtime_env.packaging import _dir_travel, _get_excludes

    patterns, size = list(_LEFT_OUT), 0

    def is_output(path: Path) -> bool:
        if marked := path != folder and any(os.path.exists(path / mark) for mark in _MARKS):
            patterns.append("/" + re.sub(r"([][*?\\])", r"\\\1", str(path.relative_to(folder))))
        return marked

    def count(path: Path) -> None:
        nonlocal size
        # Another program may delete the file between the two looks.
        with suppress(FileNotFoundError):
            size += path.stat().st_size if path.is_file() else 0
        if size > MAX_BYTES:
            raise OverflowError

    excludes = [_get_excludes(folder, list(_LEFT_OUT)), is_output]
    with_gitignore = os.environ.get("RAY_RUNTIME_ENV_IGNORE_GITIGNORE") != "1"
    quiet = logging.Logger("unheard", logging.CRITICAL)
    try:
        _dir_travel(folder, excludes, count, with_gitignore, quiet)
    except OverflowError:
        logger.warning(
            "%s holds over %d MB, so only the modules that you import are sent to the cluster. "
            "List what the nodes do not need in .rayignore.",
            folder,
            MAX_BYTES // 10**6,
        )
        return None
    return patterns
