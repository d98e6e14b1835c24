"""A shard's list of segments, and the reading and writing of their events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitors.columns import Array, group_order, key_order
from monitors.events import Labels, Predictions
from monitors.fields import Field
from monitors.rules import Rules
from streams.segments.in_archive import InArchive
from streams.segments.in_store import InStore
from streams.segments.records import E, from_records, record_type, together
from streams.segments.segment import (
    SERIAL,
    STANDING,
    Backend,
    Carried,
    Segment,
    build,
    checksum,
    new_name,
)
from streams.store.codec import pack, unpack
from streams.store.state import State
from streams.store.store import Change, Read

HASH = "manifest"
SPANS = 32  # to a horizon, at most. Also the most segments that one filing makes
READ_ROWS = 262_144  # in one request


class DamagedError(Exception):
    """A segment is missing, or is not as it was written."""

    def __init__(self, manifest: "Manifest", segment: Segment) -> None:
        self.manifest, self.segment = manifest, segment


@dataclass(frozen=True)
class Ids:
    """The ids whose hashes begin with these `bits` bits."""

    bits: int = 0
    prefix: int = 0

    def split(self, bits: int) -> list["Ids"]:
        return [Ids(self.bits + bits, self.prefix << bits | n) for n in range(1 << bits)]

    def blocks(self, count: int) -> range:
        first = self.prefix * count >> self.bits
        return range(first, max((self.prefix + 1) * count >> self.bits, first + 1))

    def among(self, hashes: Array) -> slice:
        """Of sorted hashes."""
        lowest = self.prefix << (64 - self.bits)
        highest = np.uint64(lowest + (1 << (64 - self.bits)) - 1)
        return slice(
            int(np.searchsorted(hashes, np.uint64(lowest))),
            int(np.searchsorted(hashes, highest, "right")),
        )


ALL_IDS = Ids()


@dataclass(frozen=True)
class Piece:
    """A run of a segment's records."""

    segment: Segment
    start: int  # the row of the first
    records: Array

    @cached_property
    def hashes(self) -> Array:
        return self.records["id"][:, 0].copy()

    def column(self, name: str) -> Array:
        return next(each for each in self.segment.columns if each.name == name).of(self.records)

    def events(self, kind: type[E], rows: Array | None = None) -> E:
        records = self.records if rows is None else self.records.take(rows)
        return from_records(kind, self.segment.columns, records)


def span_of(times: Array, rules: Rules) -> Array:
    """Events of one span are filed together, so that they expire together."""
    if rules.windows.width * SPANS >= rules.horizon:
        return rules.windows.index(times)
    return times // (rules.horizon // SPANS)


class Manifest:
    """What it adds and removes goes into `change`, for the caller to commit."""

    def __init__(self, state: State, slot: str, change: Change | None = None) -> None:
        self.state, self.slot, self.change = state, slot, change or Change(slot)
        self._backends: dict[bool, Backend] = {
            False: InStore(state.store, slot),
            True: InArchive(state),
        }

    @cached_property
    def segments(self) -> list[Segment]:
        """As they were stored, oldest first."""
        [stored] = self.state.store.read([Read(self.slot, HASH)])
        found = (unpack(each, Segment) for each in stored.values())
        return sorted(found, key=lambda each: (each.first, each.name))

    def add(self, events: Predictions | Labels) -> None:
        if not len(events):
            return
        order = key_order(events.id[:, 0])
        span = span_of(events.time, self.state.rules)
        if (spans := int(np.ptp(span)) + 1) <= SPANS:
            group = span - span.min()
        else:
            distinct, rank = np.unique(span, return_inverse=True)
            group = rank * SPANS // max(len(distinct), SPANS)
        if spans > 1:
            order = order[group_order(group[order])]
        archived = self.state.archive is not None
        for rows in np.split(order, np.cumsum(np.bincount(group))[:-1]):
            if len(rows):
                segment, blocks = build(events.take(rows), self.state.rules, archived)
                self._backends[archived].write(segment, blocks, self.change)
                self.update(segment)

    def update(self, segment: Segment) -> None:
        self.change.put[HASH, segment.name] = pack(segment)

    def remove(self, segment: Segment) -> None:
        self.change.put.pop((HASH, segment.name), None)
        self.change.drop.append((HASH, segment.name))
        self._backends[segment.archived].discard(segment, self.change)

    def strip(self, segment: Segment) -> None:
        """Replace a segment by a copy without its carried columns."""
        [records], count = self._blocks([(segment, range(segment.blocks))]), segment.blocks
        sizes, checksums = segment.sizes[:count], segment.checksums[:count]
        bare = replace(segment, name=new_name(), sizes=sizes, checksums=checksums)
        self._backends[bare.archived].write(bare, records, self.change)
        self.remove(segment)
        self.update(bare)

    def lists(self, segment: Segment) -> bool:
        """Whether it still does. Another worker may have merged or dropped the segment."""
        return bool(self.state.store.read([Read(self.slot, HASH, [segment.name])])[0])

    def read(self, segments: Sequence[Segment], ids: Ids = ALL_IDS) -> Iterator[Piece]:
        """In the same order, a few at a time."""
        batch: list[tuple[Segment, range]] = []
        rows = 0
        for segment in segments:
            if batch and (rows > READ_ROWS or segment.archived != batch[0][0].archived):
                yield from self._pieces(batch, ids)
                batch, rows = [], 0
            batch.append((segment, ids.blocks(segment.blocks)))
            rows += segment.rows >> ids.bits
        if batch:
            yield from self._pieces(batch, ids)

    def carried(self, piece: Piece, rows: Array) -> dict[str, Array]:
        """The carried columns of some of a piece's rows, which are in order."""
        segment, rows = piece.segment, piece.start + rows
        if not segment.carries or not len(rows):
            return {}
        first, last = (np.searchsorted(segment.starts, rows[[0, -1]], "right") - 1).tolist()
        [blocks] = self._blocks(
            [(segment, range(segment.blocks + first, segment.blocks + last + 1))]
        )
        parts = [unpack(block, Carried).columns for block in blocks]
        rows = rows - segment.starts[first]
        return {name: np.concatenate([part[name] for part in parts])[rows] for name in parts[0]}

    def whole(self, segments: Sequence[Segment]) -> Predictions | Labels:
        """All that some segments of one kind hold, to be filed again."""
        task = self.state.task
        if segments[0].labels:
            return self._whole(Labels, segments, [*task.label_fields, STANDING])
        return self._whole(Predictions, segments, [*task.prediction_fields, SERIAL])

    def _whole(self, kind: type[E], segments: Sequence[Segment], fields: list[Field]) -> E:
        tables = []
        for piece in self.read(segments):
            events = piece.events(kind)
            more = self.carried(piece, np.arange(len(events)))
            if piece.segment.labels:
                more[STANDING.name] = piece.segment.standing()
            tables.append(replace(events, payload=events.payload | more))
        return together(tables, fields)

    def _pieces(self, batch: list[tuple[Segment, range]], ids: Ids) -> Iterator[Piece]:
        for (segment, blocks), data in zip(batch, self._blocks(batch), strict=True):
            records = np.frombuffer(b"".join(data), record_type(segment.columns))
            start = int(segment.starts[blocks.start])
            if segment.blocks < 1 << ids.bits:
                own = ids.among(records["id"][:, 0])
                records, start = records[own], start + own.start
            yield Piece(segment, start, records)

    def _blocks(self, wanted: list[tuple[Segment, range]]) -> list[list[bytes]]:
        found = self._backends[wanted[0][0].archived].read(wanted)
        for (segment, blocks), data in zip(wanted, found, strict=True):
            if list(map(checksum, data)) != segment.checksums[blocks.start : blocks.stop].tolist():
                raise DamagedError(self, segment)
        return found
