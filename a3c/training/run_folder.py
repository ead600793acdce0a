"""A run on disk or in a bucket.

run.json        format version, spaces, library versions, the number of calls, how it began,
                a digest of the environment's code, and the last checkpoint that was ranked
settings.yaml   every setting, resolved
checkpoints/    best.safetensors, and the last few as <steps>.safetensors
replay/         the rows of a replay buffer, if the algorithm keeps one
tensorboard/    events
episodes/       the log, if the run records one
earlier/call-N  the run as a call left it, if the next call gave up anything of it
"""

import json
import logging
import os
import platform
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import metadata
from typing import Any, Literal, Self

from a3c import user_code
from a3c.credentials import without_secrets
from a3c.envs.problem import Problem
from a3c.errors import InputError
from a3c.settings.files import read_settings, settings_text
from a3c.settings.training import TrainingSettings
from a3c.storage import Location, Outbox
from a3c.training.checkpoint import Checkpoint, DamagedCheckpoint, decode, encode
from a3c.training.claim import claimed
from a3c.training.ranking import better
from a3c.training.replay_files import ReplayFiles
from a3c.training.task_code import code_digest

FORMAT = 1
KEPT_CHECKPOINTS = 3
_LIBRARIES = ("a3c", "torch", "ray", "gymnasium", "numpy", "pyarrow", "ale-py")
_NUMBERED = re.compile(r"\d{15}\.safetensors")

Place = str | os.PathLike[str] | Location
Which = Literal["best", "latest"]

logger = logging.getLogger(__name__)


def is_run(location: Location) -> bool:
    return (location / "run.json").exists()


class RunFolder:
    def __init__(self, location: Location, settings: TrainingSettings, problem: Problem) -> None:
        self.location, self.settings, self.problem = location, settings, problem
        self.calls = 1  # of `train` and `resume` so far
        # The run that it started from, and the first value of each setting that has changed.
        self.began: dict[str, Any] = {}
        self.code_digest: str | None = None
        # Whether a3c chose the size of its rollouts, which may then grow with the budget.
        self.sized = False
        # The steps of the last checkpoint that was compared with the best.
        self.compared = 0
        self._described: dict[str, Any] = {}
        self.events = location / "tensorboard"
        self.log = location / "episodes"
        self.outbox = Outbox()
        self.replay = ReplayFiles(location / "replay", self.outbox)
        self._checkpoints = location / "checkpoints"
        self._best = self._checkpoints / "best.safetensors"
        self._kept = self._numbered()

    @contextmanager
    def created(self, start: Checkpoint | None) -> Iterator[None]:
        with claimed(self.location):
            require_unused(self.location)
            self.store_settings()
            if start:
                self.save_latest(start)
                self.outbox.drain()
            self.code_digest = code_digest(self.settings.environment)
            self._described = {"format": FORMAT, "problem": self.problem.to_json()}
            self._described["versions"] = _versions()
            self._describe()
            self.outbox.drain()
            yield

    @classmethod
    def open(cls, place: Place) -> Self:
        location = Location.of(place)
        try:
            described = json.loads((location / "run.json").read())
            calls, began = int(described.get("calls", 1)), dict(described.get("began", {}))
            # A run that does not say keeps the best that it has.
            compared = int(described.get("compared", sys.maxsize))
            newer = described["format"] > FORMAT
            problem = None if newer else Problem.from_json(described["problem"])
        except FileNotFoundError, NotADirectoryError:
            raise InputError(
                f"There is no run at {location}. Give the folder that `a3c train` printed, or with "
                "--seeds one of the seed-N folders in it."
            ) from None
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, AssertionError) as error:
            raise InputError(
                f"{location / 'run.json'} is damaged ({error}). Restore it from a copy."
            ) from None
        if problem is None:
            raise InputError(f"{location} was written by a newer a3c. Upgrade a3c to open it.")
        values = read_settings(location / "settings.yaml")
        try:
            settings = TrainingSettings.parse(values)
            if settings.run.seed is None or settings.environment.environments is None:
                raise InputError("It must give the run's seed and environments.")
        except InputError as error:
            raise InputError(f"{location / 'settings.yaml'}: {error}") from None
        folder = cls(location, settings, problem)
        folder.calls, folder.began, folder.compared = calls, began, compared
        folder.code_digest, folder._described = described.get("code_digest"), described
        folder.sized = bool(described.get("sized"))
        return folder

    def count_call(self, before: TrainingSettings) -> None:
        """Two calls from one checkpoint must not draw the same episodes."""
        self.calls += 1
        now = self.settings.values()
        changed = {key: value for key, value in before.values().items() if now.get(key) != value}
        self.began = without_secrets(changed | self.began)
        self._describe()
        self.outbox.drain()

    def mark_compared(self, steps: int) -> None:
        self.compared = steps
        self._describe()

    def set_aside(self) -> Location:
        """Copy what is stored, but for curves and episodes, to a folder that is a run too."""
        aside = self.location / "earlier" / f"call-{self.calls}"
        # A call that was killed as it began may have made the copy, and then changed the original.
        if not is_run(aside):
            folders = ("checkpoints", "replay")
            names = [f"{one}/{name}" for one in folders for name in (self.location / one).names()]
            for name in names:
                with suppress(FileNotFoundError):
                    (aside / name).write((self.location / name).read())
            settings = without_secrets(read_settings(self.location / "settings.yaml"))
            (aside / "settings.yaml").write(settings_text(settings))
            (aside / "run.json").write((self.location / "run.json").read())
        return aside

    def has_checkpoints_after(self, steps: int) -> bool:
        return any(_steps_of(name) > steps for name in self._kept)

    def require_trust(self, references: list[str], trusted: bool) -> None:
        user_code.require_trust(references, trusted, f"The run {self.location}")

    def store_settings(self) -> None:
        (self.location / "settings.yaml").write(settings_text(self.settings.values()))

    def save_latest(self, checkpoint: Checkpoint) -> None:
        if checkpoint.replay:
            self.replay.add(checkpoint.replay)
        name = f"{checkpoint.tally.steps:015}.safetensors"
        # Any with more steps are damaged ones, which a resumed run has set aside.
        older = [kept for kept in self._kept if kept < name][-(KEPT_CHECKPOINTS - 1) :]
        outdated = [self._checkpoints / kept for kept in self._kept if kept not in (*older, name)]
        self._kept = [*older, name]
        self.outbox.put(self._checkpoints / name, _encoded(checkpoint), outdated)

    def save_best(self, checkpoint: Checkpoint) -> None:
        self.outbox.put(self._best, _encoded(checkpoint))

    def latest(self) -> Checkpoint | None:
        """The newest checkpoint that is whole."""
        damage = []
        for name in reversed(self._numbered()):
            try:
                checkpoint = _read(self._checkpoints / name)
            except DamagedCheckpoint as error:
                damage.append(str(error))
                continue
            except FileNotFoundError:
                # A run that is still going has pruned it, and so has written newer ones.
                if name not in self._checkpoints.names():
                    return self.latest()
                damage.append(f"{self._checkpoints / name} cannot be opened.")
                continue
            if damage:
                logger.warning("%s Using the one before it, %s.", " ".join(damage), name)
            return checkpoint
        if damage:
            raise DamagedCheckpoint(
                f"{damage[0]} No earlier one is whole. Restore one from a copy."
            )
        return self.best()

    def resumable(self) -> Checkpoint | None:
        return self.with_rows(self.latest())

    def with_rows(self, checkpoint: Checkpoint | None) -> Checkpoint | None:
        """With its replay buffer, which later checkpoints then add to."""
        replay = self.replay.read(checkpoint.replay if checkpoint else None)
        return checkpoint and replace(checkpoint, replay=replay)

    def best(self) -> Checkpoint | None:
        """Of the checkpoints that were compared."""
        return _read(self._best) if self._best.exists() else None

    def with_uncompared(self, best: Checkpoint | None) -> Checkpoint | None:
        """The best once those are counted that the run ended too soon to evaluate."""
        for name in self._numbered():
            if _steps_of(name) > max(self.compared, best.tally.steps if best else 0):
                with suppress(DamagedCheckpoint, FileNotFoundError):
                    best = better(best, replace(_read(self._checkpoints / name), replay=None))
        return best

    def checkpoint(self, which: Which) -> Checkpoint:
        if which not in ("best", "latest"):
            raise InputError(f"The checkpoint is 'best' or 'latest', not {which!r}.")
        try:
            best = self.with_uncompared(self.best()) if which == "best" else None
        except DamagedCheckpoint as error:
            raise DamagedCheckpoint(f"{error} Try --checkpoint latest.") from None
        checkpoint = best or self.latest()
        if checkpoint is None:
            raise InputError(
                f"{self.location} has no checkpoint yet. Train it with: a3c resume {self.location}"
            )
        return checkpoint

    def _numbered(self) -> list[str]:
        return [name for name in self._checkpoints.names() if _NUMBERED.fullmatch(name)]

    def _describe(self) -> None:
        """Through the outbox, so that it never tells of a checkpoint that is not yet stored."""
        keys = ("calls", "began", "code_digest", "compared", "sized")
        described = self._described | {key: getattr(self, key) for key in keys}
        self.outbox.put(self.location / "run.json", json.dumps(described, indent=2).encode())


def require_unused(location: Location) -> None:
    location.check_writable()
    if is_run(location):
        raise InputError(
            f"{location} already holds a run. Go on with it by "
            f"`a3c resume {shlex.quote(str(location))}`, or choose another --out."
        )
    if not location.is_empty():
        raise InputError(f"{location} is not empty. Choose another --out.")


def _encoded(checkpoint: Checkpoint) -> bytes:
    """Without the replay buffer's rows, which have files of their own."""
    replay = checkpoint.replay and checkpoint.replay._replace(columns={})
    return encode(replace(checkpoint, replay=replay))


def _steps_of(name: str) -> int:
    return int(name.partition(".")[0])


def _read(file: Location) -> Checkpoint:
    return decode(file.read(), str(file))


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        for distribution in metadata.distributions(name=library):
            versions.setdefault(library, distribution.version)
    return versions
