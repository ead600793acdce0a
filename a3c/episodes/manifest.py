"""What each writer says of its parts: which there must be, and where its recording stopped.

Recording can stop at any moment, and the episodes that have ended by then are more often the short
ones. So a reader lines the writers up at their last steps, and takes only the episodes that began
before the oldest one that was still running. All of those have ended, however long they were.
"""

import json
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, field

from a3c.errors import InputError
from a3c.storage import Location

# On an episode's last row: how many steps its writer had taken by then.
CLOCK_COLUMN = "writer_step"
# Added to a part's name, it says that the user knows the part to be gone.
LOST = ".lost"
_PART = re.compile(r"part-(?P<writer>.+)-(?P<number>\d{6,})\.parquet")
_MANIFEST = re.compile(r"part-(?P<writer>.+)\.manifest")
_OUR_WRITER = re.compile(r"0|collect|[0-9a-f]{17}")


@dataclass
class Manifest:
    checksums: list[int] = field(default_factory=list)  # the CRC-32 of each part
    steps: int = 0  # taken by each copy of the environment, resets included
    running: int = 0  # the steps so far of the oldest episode that had not ended

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()


@dataclass(frozen=True)
class ListedPart:
    file: Location
    checksum: int | None = None
    # The episodes that began before this step of the writer are read. None without a manifest.
    cutoff: float | None = None


def part_name(writer: str, number: int) -> str:
    return f"part-{writer}-{number:06d}.parquet"


def manifest_name(writer: str) -> str:
    return f"part-{writer}.manifest"


def list_parts(log: Location, names: Collection[str]) -> list[ListedPart]:
    """`names` are the log's files."""
    writers = [match["writer"] for match in map(_MANIFEST.fullmatch, names) if match]
    manifests = {writer: _read_manifest(log, writer) for writer in writers}
    parts = {name for name in names if name.endswith(".parquet")}
    for name in sorted(_expected(parts, manifests) - parts):
        # A log that is being written may have gained the part since it was listed.
        if (log / name).exists():
            parts.add(name)
        elif name + LOST not in names:
            raise InputError(
                f"The part {log / name} is missing. Restore it, or make an empty file "
                f"{name}{LOST} in its place to go on without its episodes."
            )
    oldest = max((manifest.running for manifest in manifests.values()), default=0)
    return [_listed(log / name, manifests, oldest) for name in sorted(parts)]


def single_part(file: Location) -> ListedPart:
    """A part that is asked for by name is read whole."""
    match = _PART.fullmatch(file.name)
    checksum = None
    if match and (file.parent / manifest_name(match["writer"])).exists():
        manifests = {match["writer"]: _read_manifest(file.parent, match["writer"])}
        checksum = _listed(file, manifests, 0).checksum
    return ListedPart(file, checksum, float("inf"))


def _expected(parts: Collection[str], manifests: dict[str, Manifest]) -> set[str]:
    counts = {writer: len(manifest.checksums) for writer, manifest in manifests.items()}
    for match in filter(None, map(_PART.fullmatch, parts)):
        writer = match["writer"]
        # Other programs need not number their parts from 0.
        if part_name(writer, 0) in parts or _OUR_WRITER.fullmatch(writer):
            counts[writer] = max(counts.get(writer, 0), min(int(match["number"]), 10**6))
    return {
        part_name(writer, number) for writer, count in counts.items() for number in range(count)
    }


def _listed(file: Location, manifests: dict[str, Manifest], oldest: int) -> ListedPart:
    match = _PART.fullmatch(file.name)
    if not match or not (manifest := manifests.get(match["writer"])):
        return ListedPart(file)
    # A writer that is killed may leave a part that its manifest does not list yet.
    number = int(match["number"])
    checksum = manifest.checksums[number] if number < len(manifest.checksums) else None
    return ListedPart(file, checksum, manifest.steps - oldest)


def _read_manifest(log: Location, writer: str) -> Manifest:
    file = log / manifest_name(writer)
    text = file.read()
    try:
        stored = json.loads(text)
        return Manifest(
            list(map(int, stored["checksums"])), int(stored["steps"]), int(stored["running"])
        )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{file} is damaged ({type(error).__name__}: {error}). Restore it from a copy."
        ) from None
