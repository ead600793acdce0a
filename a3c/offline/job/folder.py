"""An evaluation's folder, which keeps finished tasks until the whole job is done."""

import hashlib
import itertools
import json
import re
import zlib
from collections.abc import Sequence
from typing import Any

from a3c.errors import InputError
from a3c.offline.jit import SOURCE_DIGEST
from a3c.offline.job.tasks import Batch
from a3c.offline.learners.candidates import Candidate
from a3c.offline.logged.evidence import Evidence
from a3c.offline.results import FORMAT_VERSION
from a3c.storage import Location
from a3c.user_code import source_digest

JOB_FILE, RESULTS_FILE, TASKS = "job.json", "results.json", "tasks"


def job_digest(candidates: Sequence[Candidate], evidence: Evidence, *inputs: Any) -> str:
    """Changes with anything that would change a task's result."""
    described = [
        (
            one.name,
            one.to_values(),
            source_digest(one.code),
            [Location.of(run).files() for run in one.runs],
        )
        for one in candidates
    ]
    # A file of successors, or the function behind the states, can be edited under the same name.
    arrays = evidence.rows.states, evidence.rows.next_states, *(evidence.successors or ())
    read_as = evidence.settings.model_dump(exclude={"abstraction"}), evidence.interface.to_json()
    everything = described, read_as, [zlib.crc32(a.data) for a in arrays], inputs, SOURCE_DIGEST
    return hashlib.sha256(repr(everything).encode()).hexdigest()[:16]


def file_name(text: str) -> str:
    return re.sub(r"[^\w.=]+", "-", text, flags=re.ASCII).strip("-.")[:80] or "unnamed"


def file_names(texts: Sequence[str]) -> dict[str, str]:
    """A safe name for each text, all different even where the file system ignores case."""
    names: dict[str, str] = {}
    for text in texts:
        taken = {name.lower() for name in names.values()}
        options = (file_name(text) + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
        names[text] = next(name for name in options if name.lower() not in taken)
    return names


def default_folder(parent: str, log_name: str, digest: str) -> Location:
    """The same command finds its own unfinished folder again, and never a finished one."""
    name = f"{parent}/{file_name(log_name.rsplit('/', 1)[-1])}-{digest[:8]}"
    options = (Location.of(f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
    return next(folder for folder in options if not (folder / RESULTS_FILE).exists())


class TaskStore:
    """Finished tasks by name. Claims the folder, unless it holds anything but this same job."""

    def __init__(self, folder: Location, digest: str) -> None:
        self._folder = folder
        self._claim = json.dumps({"format_version": FORMAT_VERSION, "job": digest}).encode()
        if not folder.is_empty():
            claim = folder / JOB_FILE
            if folder.as_file() or not claim.exists() or (folder / RESULTS_FILE).exists():
                raise InputError(
                    f"{folder} is in use, and nothing is overwritten. Choose another --out."
                )
            if claim.read() != self._claim:
                raise InputError(
                    f"{folder} holds an unfinished evaluation of another log, learner, setting or "
                    "version of a3c. Finish it as it was begun, or choose another --out."
                )
        self.finished: dict[str, Batch] = {
            file.name: _read(folder / TASKS / file.name) for file in (folder / TASKS).files()
        }
        self._unwritten: dict[str, Batch] = {}
        self._is_claimed = False
        folder.check_writable()

    def add(self, name: str, batch: Batch) -> None:
        """Writes once there is a second's work to lose, so a short job never waits for a disk."""
        self.finished[name] = self._unwritten[name] = batch
        if sum(waiting.seconds for waiting in self._unwritten.values()) > 1:
            self.flush()

    def flush(self) -> None:
        if self._unwritten:
            self.claim()
        for name, batch in list(self._unwritten.items()):
            (self._folder / TASKS / name).write(batch.to_bytes())
            del self._unwritten[name]

    def clear(self) -> None:
        """Leaves the claim, which marks the folder as an evaluation's."""
        for name in self.finished.keys() - self._unwritten.keys():
            (self._folder / TASKS / name).delete()
        self._unwritten.clear()

    def claim(self) -> None:
        """Comes before any other file, so that whatever is left half done can be taken up."""
        if not self._is_claimed:
            (self._folder / JOB_FILE).write(self._claim)
            self._is_claimed = True


def _read(file: Location) -> Batch:
    try:
        return Batch.from_bytes(file.read())
    except ValueError, TypeError, EOFError:
        raise InputError(f"{file} is damaged. Delete it, and its task will run again.") from None
