"""TensorBoard events, at a path or a URI, written without torch."""

import io
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from a3c.errors import A3CError
from a3c.storage import Location, Outbox

_LOCAL_FLUSH_SECONDS = 2.0
_BUCKET_FLUSH_SECONDS = 30.0


class Dashboard:
    """A local file grows. A bucket's objects cannot, so there each flush adds a new one."""

    def __init__(self, folder: Location, resumed_at: int = 0) -> None:
        self._folder = folder
        # TensorBoard reads a folder's files in the order of their names.
        self._name = f"events.out.tfevents.{time.time():.6f}.{uuid.uuid4().hex[:8]}"
        self._pending = io.BytesIO()
        self._outbox = Outbox()
        self._flushes = 0
        self._flushed_at = time.monotonic()
        self._write(Event(file_version="brain.Event:2"))
        # This hides any points between the checkpoint and the end of the call before.
        self._write(Event(step=resumed_at, session_log=SessionLog(status=SessionLog.START)))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(Event(step=step, summary=Summary(value=values)))
        interval = _LOCAL_FLUSH_SECONDS if self._folder.is_local else _BUCKET_FLUSH_SECONDS
        if time.monotonic() - self._flushed_at > interval:
            self.flush()

    def flush(self) -> None:
        records, self._pending = self._pending.getvalue(), io.BytesIO()
        self._flushed_at = time.monotonic()
        if not records:
            return
        if not self._folder.is_local:
            self._outbox.put(self._folder / f"{self._name}.{self._flushes:06}", records)
            self._flushes += 1
            return
        path = Path(self._folder.uri, self._name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(records)
        except OSError as error:
            raise A3CError(f"Cannot write {path}: {error.strerror}.") from None

    def close(self) -> None:
        self.flush()
        self._outbox.drain()

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        RecordWriter(self._pending).write(event.SerializeToString())
