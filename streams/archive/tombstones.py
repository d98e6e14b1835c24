"""The ids that were forgotten, so that their events stay out when Kafka gives them."""

import uuid
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from monitors.columns import Array, run_starts
from monitors.events import Labels, Predictions
from streams.archive.files import ID_HASH, TIMES, Files, hash_column, hashes_in, times_in
from streams.segments.archive import Archive
from streams.segments.in_archive import InArchive
from streams.store.state import State

E = TypeVar("E", Predictions, Labels)
PATH = "forgotten/ids.parquet"
FIELD = "tombstones"  # of the model's state. It differs after each change of that file


@dataclass(frozen=True)
class Tombstones:
    """An id may be used again, so each covers the events up to a time."""

    ids: Array  # hashes
    until: Array

    @classmethod
    def stored(cls, files: Files) -> Self:
        if (table := files.table(PATH)) is None:
            return cls(NONE.ids, NONE.until)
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

    def spare(self, events: E) -> E:
        covered = self.cover(events.id, events.time)
        return events.take(~covered) if covered.any() else events

    @cached_property
    def _halves(self) -> Array:
        return np.sort(self.ids[:, 0])


NONE = Tombstones(np.zeros((0, 2), np.uint64), np.zeros(0, np.int64))
_READ: WeakKeyDictionary[Archive, dict[str, tuple[str, Tombstones]]] = WeakKeyDictionary()


def add(model: State, new: Tombstones) -> None:
    new.store(Files(model))
    model.update(FIELD, str, lambda _: uuid.uuid4().hex)


def in_force(state: State) -> Tombstones:
    """For each batch of events, so the file is read only when Redis says that it has changed."""
    if (model := state.parent or state).archive is None:
        return NONE
    version, known = model.get(FIELD, str), _READ.setdefault(model.archive, {})
    if model.name not in known or known[model.name][0] != version:
        InArchive(model).check()
        known[model.name] = version, Tombstones.stored(Files(model))
    return known[model.name][1]
