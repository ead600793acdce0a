"""Writes in the background."""

import os
import tempfile
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

from a3c.storage.location import Location


@dataclass(frozen=True)
class _Write:
    file: Location
    data: bytes | range  # or its place in the overflow file
    outdated: tuple[Location, ...]


class Outbox:
    """Writes files in order, without making the caller wait for the store.

    While a store is away, what exceeds `memory_bytes` overflows into a temporary file. Only when
    that is full too does `put` wait: a long outage pauses the caller, and loses nothing.
    """

    def __init__(self, memory_bytes: int = 64 << 20, disk_bytes: int = 16 << 30) -> None:
        self._free_memory, self._disk_bytes = memory_bytes, disk_bytes
        self._waiting: deque[_Write] = deque()
        self._overflow: IO[bytes] | None = None
        self._changed = threading.Condition()
        self._failure: Exception | None = None

    def put(self, file: Location, data: bytes, then_delete: Iterable[Location] = ()) -> None:
        """Queue a write. Raises if an earlier one has failed for good."""
        with self._changed:
            crowded = bool(self._waiting) and len(data) > self._free_memory
            place = self._set_aside(data) if crowded else None
            if self._failure or (crowded and place is None):
                self.drain()
            if place is None:
                self._free_memory -= len(data)
            self._waiting.append(_Write(file, data if place is None else place, tuple(then_delete)))
            if len(self._waiting) == 1:
                threading.Thread(target=self._send, name="a3c-outbox", daemon=True).start()

    def drain(self) -> None:
        """Wait until everything queued is stored. Raises if it cannot be."""
        with self._changed:
            self._changed.wait_for(lambda: self._failure or not self._waiting)
            if self._failure:
                raise self._failure

    def _set_aside(self, data: bytes) -> range | None:
        """None if there is no room on disk."""
        try:
            self._overflow = self._overflow or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            start = self._overflow.seek(0, os.SEEK_END)
            if start + len(data) <= self._disk_bytes and self._overflow.write(data) == len(data):
                return range(start, start + len(data))
        except OSError:
            pass
        return None

    def _send(self) -> None:
        while True:
            write = self._waiting[0]
            try:
                write.file.write(self._contents(write.data), patient=True)
                for old in write.outdated:
                    old.delete()
            except Exception as error:
                self._failure = error
            with self._changed:
                self._waiting.popleft()
                if not isinstance(write.data, range):
                    self._free_memory += len(write.data)
                if self._failure or not self._waiting:
                    if self._overflow:
                        self._overflow.close()
                    self._overflow = None
                    self._changed.notify_all()
                    return

    def _contents(self, data: bytes | range) -> bytes:
        if not isinstance(data, range):
            return data
        assert self._overflow is not None
        with self._changed:
            self._overflow.seek(data.start)
            return self._overflow.read(len(data))
