"""Local files. Nothing here imports pyarrow, which keeps start-up short."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from a3c.errors import A3CError, InputError
from a3c.storage.store import StoredFile, partial_name


class Disk:
    def exists(self, uri: str) -> bool:
        return os.path.exists(uri)

    def file_at(self, uri: str) -> StoredFile | None:
        status = _status(uri)
        return _describe(uri, status) if status and stat.S_ISREG(status.st_mode) else None

    def names(self, uri: str) -> list[str]:
        with suppress(FileNotFoundError), _reading(uri):
            return os.listdir(uri)
        return []

    def files(self, uri: str) -> list[StoredFile]:
        found = []
        for name in self.names(uri):
            path = os.path.join(uri, name)
            if name.startswith("."):
                continue
            if (status := _status(path)) is None:
                # A file may go after it was listed. A link to nothing is data that is missing.
                if os.path.islink(path):
                    raise InputError(f"Cannot read {path}: it links to a file that is not there.")
            elif stat.S_ISDIR(status.st_mode):
                found += [file._replace(name=f"{name}/{file.name}") for file in self.files(path)]
            else:
                found.append(_describe(path, status))
        return found

    def read(self, uri: str) -> bytes:
        with self.open(uri) as file:
            return file.read()

    def open(self, uri: str) -> BinaryIO:
        with _reading(uri):
            return open(uri, "rb")

    def write(self, uri: str, data: bytes) -> None:
        path = Path(uri)
        partial = path.with_name(partial_name())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(partial, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError as error:
            raise A3CError(f"Cannot write {uri}: {error.strerror}.") from None
        finally:
            with suppress(OSError):
                partial.unlink()
        _sync_folder(path.parent)

    def delete(self, uri: str) -> None:
        Path(uri).unlink(missing_ok=True)

    def check_writable(self, uri: str) -> None:
        nearest = next(path for path in (Path(uri), *Path(uri).parents) if os.path.exists(path))
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise InputError(
                f"Cannot write to {uri}: {nearest}: {error.strerror}. Choose another folder."
            ) from None


def _status(path: str) -> os.stat_result | None:
    """One look, since another process may delete the file between two."""
    with suppress(FileNotFoundError), _reading(path):
        return os.stat(path)
    return None


def _describe(path: str, status: os.stat_result) -> StoredFile:
    return StoredFile(os.path.basename(path), status.st_size, status.st_mtime_ns)


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, on the file systems that allow it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _reading(uri: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError:
        # The last is for a name that no file can have.
        raise FileNotFoundError(uri) from None
    except OSError as error:
        raise InputError(f"Cannot read {uri}: {error.strerror}.") from None
