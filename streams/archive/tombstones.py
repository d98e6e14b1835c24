"""The ids that were forgotten, so that their events stay out if Kafka is read again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from monitors.columns import Array, run_starts
from streams.archive.files import ID_HASH, TIMES, Files, hash_column, hashes_in, times_in

PATH = "forgotten/ids.parquet"


@dataclass(frozen=True)
class Tombstones:
    """An id may be used again, so each covers the events up to a time."""

    ids: Array  # hashes
    until: Array

    @classmethod
    def stored(cls, files: Files) -> Self:
        if (table := files.table(PATH)) is None:
            return cls(np.zeros((0, 2), np.uint64), np.zeros(0, np.int64))
        return cls(hashes_in(table), times_in(table))

    def store(self, files: Files) -> None:
        """Add these to the file, where each id has its latest time. It takes one writer at once."""
        old = self.stored(files)
        ids, until = np.concatenate([old.ids, self.ids]), np.concatenate([old.until, self.until])
        order = np.lexsort([-until, ids[:, 1], ids[:, 0]])
        rows = order[run_starts(*ids[order].T)]
        columns = {ID_HASH: hash_column(ids[rows]), "time": pa.array(until[rows], TIMES)}
        files.put_table(PATH, pa.table(columns))

    def cover(self, ids: Array, times: Array) -> Array:
        found, halves = np.zeros(len(ids), bool), self._halves
        if not len(halves):
            return found
        nearest = halves.take(np.searchsorted(halves, ids[:, 0]), mode="clip")
        if len(rows := np.flatnonzero(nearest == ids[:, 0])):
            own = np.isin(self.ids[:, 0], ids[rows, 0])
            keys = map(tuple, self.ids[own].tolist())
            until = dict(zip(keys, self.until[own].tolist(), strict=True))
            events = zip(map(tuple, ids[rows].tolist()), times[rows].tolist(), strict=True)
            found[rows] = [key in until and time <= until[key] for key, time in events]
        return found

    def among(self, table: pa.Table) -> Array:
        return self.cover(hashes_in(table), times_in(table))

    def without(self, table: pa.Table) -> pa.Table:
        return table.filter(~self.among(table)) if len(self.ids) else table

    @cached_property
    def _halves(self) -> Array:
        return np.sort(self.ids[:, 0])
