"""A file or folder, on a disk or in a bucket."""

import os
import re
import shutil
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from a3c.errors import InputError
from a3c.storage.disk import Disk
from a3c.storage.mounts import mounted
from a3c.storage.store import PARTIAL, Store, StoredFile

LEASE_PREFIX = ".lease-"
# One slash is enough, since pathlib turns s3://bucket into s3:/bucket.
_URI = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]+):/+(?P<path>.*)", re.DOTALL)


@dataclass(frozen=True)
class Location:
    """A file or folder: an absolute local path with forward slashes, `s3://…` or `gs://…`."""

    uri: str

    @classmethod
    def of(cls, place: str | os.PathLike[str] | Location) -> Location:
        if isinstance(place, Location):
            return place
        text = os.fspath(place)
        uri = _URI.fullmatch(text.strip())
        if not uri:
            return cls(_absolute(os.path.expanduser(text)))
        scheme, path = uri["scheme"].lower(), re.sub("/+", "/", uri["path"]).rstrip("/")
        if scheme == "file":
            return cls(_absolute(unquote(path if os.path.splitdrive(path)[0] else f"/{path}")))
        # These messages do not repeat the URI, which may hold a secret.
        if scheme not in ("s3", "gs"):
            raise InputError(f"{scheme}:// is not supported. Use a path, s3://… or gs://….")
        if not re.fullmatch(r"[\w.-]+(/[^?]*)?", path):
            raise InputError(
                f"Write the URI as {scheme}://bucket/path. Credentials and options do not belong "
                "in it: give them in environment variables."
            )
        return cls(f"{scheme}://{path}")

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.uri}/{name}")

    @property
    def is_local(self) -> bool:
        """Whether `uri` is a path that this process can open."""
        return "://" not in self.uri and mounted(self.uri) is None

    @property
    def name(self) -> str:
        return self.uri.rsplit("/", 1)[-1]

    @property
    def parent(self) -> Location:
        return Location(
            self.uri.rsplit("/", 1)[0] if "://" in self.uri else os.path.dirname(self.uri)
        )

    def exists(self) -> bool:
        return self._store().exists(self.uri)

    def as_file(self) -> StoredFile | None:
        """This file's size and age; None if it is a folder or absent."""
        return self._store().file_at(self.uri)

    def is_empty(self) -> bool:
        """Whether this is absent or a folder with nothing in it but leases."""
        return not self.as_file() and all(name.startswith(LEASE_PREFIX) for name in self.names())

    def names(self) -> list[str]:
        """The sorted names directly inside this folder; none if it does not exist."""
        return sorted(filterfalse(PARTIAL.fullmatch, self._store().names(self.uri)))

    def files(self) -> list[StoredFile]:
        """The files at any depth inside this folder, sorted, without hidden ones."""
        return sorted(self._store().files(self.uri))

    def read(self) -> bytes:
        """Raises FileNotFoundError if there is no such file."""
        return self._store().read(self.uri)

    def open(self) -> Any:
        """A seekable binary file, for reading a piece of something large."""
        return self._store().open(self.uri)

    def download(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.open() as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy, 16 << 20)

    def write(self, data: bytes, patient: bool = False) -> None:
        """`patient` waits for a store that is away, even if this process has yet to reach it."""
        self._store(patient).write(self.uri, data)

    def delete(self) -> None:
        self._store().delete(self.uri)

    def check_writable(self) -> None:
        """Raise InputError, within ten seconds, unless files can be made in this folder."""
        self._store().check_writable(self.uri)

    def _store(self, patient: bool = False) -> Store:
        if (store := mounted(self.uri)) is not None:
            return store
        if self.is_local:
            return Disk()
        from a3c.storage.bucket import Bucket

        scheme, _, bucket = self.uri.split("/")[:3]
        return Bucket(scheme.removesuffix(":"), bucket, patient)


def _absolute(path: str) -> str:
    return os.path.abspath(path).replace(os.sep, "/")
