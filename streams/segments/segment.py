"""A segment: events of one kind and a short span of time, sorted by their ids' hashes.

It is cut into blocks by the hashes' leading bits, so that a range of ids can be read alone.
"""

import uuid
import zlib
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import numpy as np
from xxhash import xxh3_64_intdigest

from monitors.cohorts import VERSION_BITS
from monitors.columns import Array
from monitors.events import Labels, Predictions
from monitors.fields import Field
from monitors.join.join import furthest_reach
from monitors.join.standing import JOINED, NEW
from monitors.rules import Rules
from streams.segments.records import Column, carried_by, to_records
from streams.store.codec import pack
from streams.store.store import Change

BLOCK_ROWS = 4_096  # at most, on average
SERIAL = Field("(serial)", "number", 0)  # of the filing that brought a prediction in
STANDING = Field("(standing)", "number", np.int8(NEW))  # of a label


@dataclass(frozen=True)
class Segment:
    """Its entry in the manifest. Only `standings` and `new` ever change."""

    name: str
    labels: bool
    archived: bool
    first: int
    last: int
    reach: int  # the latest prediction time that its events concern
    columns: list[Column]
    starts: Array  # the first row of each block of records, and then the number of rows
    # Of the stored blocks: those of records, and then as many of carried columns, if any.
    sizes: Array
    checksums: Array
    serial: int = 0  # the highest of its predictions'
    uncoded: bool = False  # some of its cohorts or versions had no code
    standings: bytes = b""  # compressed, a byte for each label. Empty if all have joined
    new: bool = False  # some of its labels have yet to be joined

    @property
    def rows(self) -> int:
        return int(self.starts[-1])

    @property
    def blocks(self) -> int:
        return len(self.starts) - 1

    @property
    def carries(self) -> bool:
        return len(self.sizes) > self.blocks

    def standing(self) -> Array:
        if not self.standings:
            return np.full(self.rows, JOINED, np.int8)
        return np.frombuffer(zlib.decompress(self.standings), np.int8).copy()

    def with_standing(self, standing: Array) -> "Segment":
        standings = b"" if (standing == JOINED).all() else zlib.compress(standing.tobytes(), 1)
        return replace(self, standings=standings, new=bool((standing == NEW).any()))


class Backend(Protocol):
    """What keeps segments. Each method raises UnavailableError if it can't tell or do it now."""

    def write(self, segment: Segment, blocks: list[bytes], change: Change) -> None:
        """The segment must be readable once `change`, which lists it, is committed."""

    def read(self, wanted: list[tuple[Segment, range]]) -> list[list[bytes]]:
        """The blocks, as far as they exist."""

    def discard(self, segment: Segment, change: Change) -> None:
        """`change` takes it out of the manifest."""


def build(
    events: Predictions | Labels, rules: Rules, archived: bool
) -> tuple[Segment, list[bytes]]:
    """Of events that are in order of their ids' hashes."""
    payload, count = dict(events.payload), len(events)
    standing = payload.pop(STANDING.name, None)
    columns, records = to_records(replace(events, payload=payload))
    bits = ((count - 1) // BLOCK_ROWS).bit_length()
    bounds = np.array([n << (64 - bits) for n in range(1 << bits)], np.uint64)
    starts = np.append(np.searchsorted(events.id[:, 0], bounds), count)
    cuts = [slice(*each) for each in pairwise(starts.tolist())]
    blocks = [records[cut].tobytes() for cut in cuts]
    if carried := carried_by(events):
        blocks += [pack(Carried({k: v[cut] for k, v in carried.items()})) for cut in cuts]
    last = int(events.time.max())
    segment = Segment(
        name=new_name(),
        labels=isinstance(events, Labels),
        archived=archived,
        first=int(events.time.min()),
        last=last,
        reach=last,
        columns=columns,
        starts=starts,
        sizes=np.array(list(map(len, blocks))),
        checksums=np.array(list(map(checksum, blocks))),
    )
    if isinstance(events, Labels):
        segment = replace(segment, reach=furthest_reach(events.time, rules))
        standing = np.full(count, NEW, np.int8) if standing is None else standing
        return segment.with_standing(standing), blocks
    keyed = events.version is not None and events.version.max() >> VERSION_BITS
    uncoded = bool(keyed or events.column("unnamed").any())
    return replace(segment, serial=int(SERIAL.of(events).max()), uncoded=uncoded), blocks


@dataclass(frozen=True)
class Carried:
    columns: dict[str, Array]


def new_name() -> str:
    return uuid.uuid4().hex[:20]


def checksum(block: bytes) -> int:
    return xxh3_64_intdigest(block) >> 32
