"""Writes in the background."""

import threading
from collections import deque
from collections.abc import Iterable

from a3c.storage.location import Location


class Outbox:
    """Writes files in order, without making the caller wait for the store.

    Past `max_bytes` of unwritten files, `put` waits: a long outage pauses the caller rather than
    losing data or exhausting memory.
    """

    def __init__(self, max_bytes: int = 512 << 20) -> None:
        self._max_bytes = max_bytes
        self._waiting: deque[tuple[Location, bytes, tuple[Location, ...]]] = deque()
        self._waiting_bytes = 0
        self._changed = threading.Condition()
        self._failure: Exception | None = None

    def put(self, file: Location, data: bytes, then_delete: Iterable[Location] = ()) -> None:
        """Queue a write. Raises if an earlier one has failed for good."""
        with self._changed:
            self._wait_for_room(len(data))
            self._waiting.append((file, data, tuple(then_delete)))
            self._waiting_bytes += len(data)
            if len(self._waiting) == 1:
                threading.Thread(target=self._send, name="a3c-outbox", daemon=True).start()

    def drain(self) -> None:
        """Wait until everything queued is stored. Raises if it cannot be."""
        with self._changed:
            self._wait_for_room(self._max_bytes + 1)

    def _wait_for_room(self, size: int) -> None:
        while self._waiting and self._waiting_bytes + size > self._max_bytes and not self._failure:
            self._changed.wait()
        if self._failure:
            raise self._failure

    def _send(self) -> None:
        while True:
            file, data, outdated = self._waiting[0]
            try:
                file.write(data, patient=True)
                for old in outdated:
                    old.delete()
            except Exception as error:
                self._failure = error
            with self._changed:
                self._waiting.popleft()
                self._waiting_bytes -= len(data)
                self._changed.notify_all()
                if self._failure or not self._waiting:
                    return
