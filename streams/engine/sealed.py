"""The summaries that shards have sealed, which wait there until every shard has its share."""

from collections.abc import Sequence

from monitors.cohorts import window_of
from monitors.summaries.summary import Summary
from monitors.windows import Windows
from streams.store.codec import pack, unpack
from streams.store.state import State
from streams.store.store import Change, Read

# Each step stores the spans anew, which costs more than a part does. So it takes parts up to this.
BYTES_AT_ONCE = 8 << 20


def field_of(part: Summary, windows: Windows) -> str:
    """A part is stored under the times at which it starts and ends."""
    first, last = part.windows()[[0, -1]].tolist()
    return f"{windows.start(first)} {windows.end(last)}"


def drop_decided(state: State, decided: int) -> None:
    """Delete the parts that end by `decided`, once the head that says so is committed. Each
    shard notes that time, which shows it up if the head's node loses its last writes.
    """
    changes = []
    for shard, parts in zip(state.shards, _listed(state), strict=True):
        if old := [("sealed", f"{start} {end}") for start, end in parts if end <= decided]:
            changes.append(Change(shard, put={("state", "dropped"): pack(decided)}, take=old))
    state.store.commit(changes)


def _listed(state: State) -> list[list[tuple[int, int]]]:
    """The start and end of each shard's parts, in order."""
    listed = state.store.fields([Read(shard, "sealed") for shard in state.shards])
    return [sorted((int(start), int(end)) for start, end in map(str.split, own)) for own in listed]


class Sealed:
    """Each shard's parts that reach past the time `decided`."""

    def __init__(self, state: State, decided: int) -> None:
        self.state, self.decided = state, decided
        self.parts = [
            [(start, end) for start, end in own if end > decided] for own in _listed(state)
        ]
        self._held: dict[tuple[str, str], bytes] = {}

    def next_stop(self, limit: int) -> int:
        """A long jump of the clock is taken a few parts at a time, to bound the memory it needs."""
        stop = self.decided
        while stop < limit and sum(map(len, self._held.values())) < BYTES_AT_ONCE:
            ends = ([end for _, end in own if end > stop] for own in self.parts)
            stop = min(limit, max((own[0] for own in ends if own), default=limit))
            self._read([stop] * len(self.parts), self.decided)
        return stop

    def longest_lead(self, limit: int) -> int:
        """The most parts that one shard has sealed past a time."""
        return max(sum(end > limit for _, end in own) for own in self.parts)

    def load(self, stops: Sequence[int], begin: int | None = None) -> list[Summary]:
        """The windows from `begin` up to each shard's stop, in order of shard."""
        begin = self.decided if begin is None else begin
        found = []
        for held, stop in zip(self._read(stops, begin), stops, strict=True):
            for part in (unpack(stored, Summary) for stored in held):
                starts = self.state.rules.windows.starts(window_of(part.cells))
                found.append(part.take((starts >= begin) & (starts < stop)))
        return [part for part in found if len(part.cells)]

    def _read(self, stops: Sequence[int], begin: int) -> list[list[bytes]]:
        """By shard. A part never changes, so it is read once."""
        wanted = [
            [(shard, f"{start} {end}") for start, end in own if start < stop and end > begin]
            for shard, own, stop in zip(self.state.shards, self.parts, stops, strict=True)
        ]
        reads = [
            Read(shard, "sealed", [at[1] for at in own if at not in self._held])
            for shard, own in zip(self.state.shards, wanted, strict=True)
        ]
        for read, found in zip(reads, self.state.store.read(reads), strict=True):
            self._held |= {(read.slot, name): stored for name, stored in found.items()}
        return [[self._held[at] for at in own if at in self._held] for own in wanted]
