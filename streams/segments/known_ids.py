"""The ids of the segments that a worker has read, so that it reads again only those with news.

A segment never changes, so what is known of it stays true. A join of a model with a long horizon
would else spend most of its time on reading events that it then passes over.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from monitors.columns import Array
from streams.segments.manifest import Ids, Piece
from streams.segments.segment import Segment

MOST_IDS = 8 << 20  # in 64 MB, of all models together. The rest are read each time


@dataclass
class KnownIds:
    """For one thread."""

    room: int = MOST_IDS
    _hashes: dict[str, dict[tuple[str, Ids], Array]] = field(default_factory=dict)  # by shard

    def of(self, shard: str, segment: Segment, ids: Ids) -> Array | None:
        """The leading halves of its hashes in that range."""
        return self._hashes.get(shard, {}).get((segment.name, ids))

    def add(self, shard: str, piece: Piece, ids: Ids) -> None:
        own, key = self._hashes.setdefault(shard, {}), (piece.segment.name, ids)
        if key not in own and _size(piece.hashes) <= self.room:
            own[key] = piece.hashes
            self.room -= _size(piece.hashes)

    def keep(self, shard: str, segments: Collection[str], bits: int) -> None:
        """Of a shard, only these segments, in ranges of so many bits."""
        own = self._hashes.get(shard, {})
        for key in [key for key in own if key[0] not in segments or key[1].bits != bits]:
            self.room += _size(own.pop(key))

    def forget(self, shards: Collection[str]) -> None:
        for shard in shards:
            self.room += sum(map(_size, self._hashes.pop(shard, {}).values()))


def _size(hashes: Array) -> int:
    """With the entry itself, which takes as much as 40 ids."""
    return len(hashes) + 40
