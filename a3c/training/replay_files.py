"""A stored replay buffer: with each checkpoint, a file of the rows that are new since the last."""

import logging
import re

import numpy as np
import safetensors.numpy

from a3c.algorithms.contract import Segment
from a3c.storage import Location, Outbox
from a3c.training.checkpoint import checksum, metadata_of

logger = logging.getLogger(__name__)

_NAME = re.compile(r"(\d{15})-(\d{15})\.safetensors")


class ReplayFiles:
    def __init__(self, folder: Location, outbox: Outbox) -> None:
        self._folder, self._outbox = folder, outbox
        self._spans: set[tuple[int, int]] = set()
        # The rows before this one are stored.
        self.end = 0

    def add(self, segment: Segment) -> None:
        if segment.end == segment.first:
            return
        # Any that reach further are from a future that the run has stepped back from.
        kept = {span for span in self._spans if segment.oldest < span[1] <= segment.first}
        span = (segment.first, segment.end)
        outdated = [self._file(*old) for old in self._spans - kept - {span}]
        data = safetensors.numpy.save(segment.columns, {"a3c": str(checksum(segment.columns))})
        self._outbox.put(self._file(*span), data, outdated)
        self._spans, self.end = kept | {span}, segment.end

    def read(self, wanted: Segment | None) -> Segment | None:
        """The rows that a checkpoint's buffer held, back to the first file that is not whole."""
        names = map(_NAME.fullmatch, self._folder.names())
        self._spans = {(int(name[1]), int(name[2])) for name in names if name}
        self.end = wanted.end if wanted else 0
        if wanted is None:
            return None
        starts, first = {end: start for start, end in self._spans}, wanted.end
        rows: dict[str, np.ndarray] = {}
        while first > wanted.oldest and first in starts:
            if (columns := self._columns(self._file(starts[first], first))) is None:
                break
            end, first = first, max(starts[first], wanted.oldest)
            # Straight into place, so that memory holds one file and not all of them.
            for name, column in columns.items():
                if name not in rows:
                    rows[name] = np.empty((end - wanted.oldest, *column.shape[1:]), column.dtype)
                rows[name][first - wanted.oldest : end - wanted.oldest] = column[first - end :]
        if first > wanted.oldest:
            logger.warning(
                "The oldest %d of the replay buffer's %d rows are missing from %s, or damaged.",
                *(first - wanted.oldest, wanted.end - wanted.oldest, self._folder),
            )
        whole = {name: column[first - wanted.oldest :] for name, column in rows.items()}
        return Segment(first, wanted.end, first, whole)

    def _file(self, first: int, end: int) -> Location:
        return self._folder / f"{first:015}-{end:015}.safetensors"

    def _columns(self, file: Location) -> dict[str, np.ndarray] | None:
        data = file.read()
        try:
            columns = safetensors.numpy.load(data)
            return columns if checksum(columns) == metadata_of(data) else None
        except safetensors.SafetensorError, ValueError, KeyError:
            return None
