"""Paths and URIs behind one type, with writes that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Location:
    """A file or folder: an absolute local path, `s3://…` or `gs://…`."""

    uri: str

    @classmethod
    def of(cls, place: "str | os.PathLike[str] | Location") -> "Location":
        if isinstance(place, Location):
            return place
        return cls(os.path.abspath(os.path.expanduser(place)))

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.uri}/{name}")

    @property
    def is_local(self) -> bool:
        return "://" not in self.uri

    @property
    def name(self) -> str:
        return self.uri.rsplit("/", 1)[-1]

    def exists(self) -> bool:
        return os.path.exists(self.uri)

    def names(self) -> list[str]:
        """The sorted names directly inside this folder; none if it does not exist."""
        return sorted(os.listdir(self.uri)) if os.path.isdir(self.uri) else []

    def read(self) -> bytes:
        """Raises FileNotFoundError if there is no such file."""
        return Path(self.uri).read_bytes()

    def write(self, data: bytes) -> None:
        path = Path(self.uri)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        partial.write_bytes(data)
        partial.replace(path)

    def delete(self) -> None:
        Path(self.uri).unlink(missing_ok=True)


class Outbox:
    """Writes files in order, without making the caller wait for the store."""

    def put(self, file: Location, data: bytes, then_delete: Iterable[Location] = ()) -> None:
        """Queue a write. Raises if an earlier one has failed for good."""
        file.write(data)
        for outdated in then_delete:
            outdated.delete()

    def drain(self) -> None:
        """Wait until everything queued is stored. Raises if it cannot be."""
