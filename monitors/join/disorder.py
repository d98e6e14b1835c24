"""A feed's record of how far out of order its events came. lateness.py draws the conclusions.

Times are counted in *periods*: days, or horizons if those are shorter, down to an hour.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from monitors.columns import Array, Table, group_rows, reduce_rows
from monitors.times import NEVER

# What a row's events were. Every event has a row of one of the first three kinds.
IN_ORDER, OTHER, BEHIND_PARTITION, BEHIND_CLOCK = range(4)
RUN = 4  # events in a row that move a partition's front, so that no stray does
BINS_AN_OCTAVE = 8  # of how far behind an event is, which is rounded up
DEEPEST = 200  # periods. An event that is further behind has a wrong time, or is of a backfill
KEPT = 120  # periods before the seal, for which the counts of all events are kept


@dataclass(frozen=True)
class Disorder(Table):
    kind: Array
    stamped: Array  # the period of the events' own times
    reached: Array  # the period that the feed had reached when they came
    depth: Array  # how far behind they were, as a bin
    counts: Array  # of events, and of the positives among them

    @classmethod
    def merged(cls, parts: Sequence["Disorder"]) -> "Disorder":
        rows = cls.concat([NO_DISORDER, *parts])
        keys, counts = reduce_rows([rows.kind, rows.stamped, rows.reached, rows.depth], rows.counts)
        return cls(keys[0], keys[1], keys[2], keys[3], counts)

    def totals(self) -> tuple[Array, Array]:
        """The periods that have events, and their counts."""
        rows = self.take(self.kind != BEHIND_CLOCK)
        [periods], counts = reduce_rows([rows.stamped], rows.counts)
        return periods, counts

    def pruned(self, sealed: int, period: int) -> "Disorder":
        """An event that came far behind is remembered for longer, since its kind recurs slowly."""
        memory = np.maximum(8 * periods_of(self.depth), KEPT)
        return self.take(self.reached >= sealed // period - memory)


_NONE = np.zeros(0, np.int64)
NO_DISORDER = Disorder(_NONE, _NONE, _NONE, _NONE, np.zeros((0, 2)))


def periods_of(depth: Array) -> Array:
    periods: Array = 2.0 ** (depth / BINS_AN_OCTAVE)
    return periods


def along_partition(times: Array, positive: Array, front: int, period: int) -> tuple[Disorder, int]:
    """Events in the order of their offsets, held against the partition's `front`: the time that
    it had reached before them. This is all that a topic's history shows. Returns the new front.
    """
    runs = np.full(len(times) + 1, front)
    if len(times) >= RUN:
        runs[RUN:] = reduce(np.minimum, (times[n : len(times) - RUN + 1 + n] for n in range(RUN)))
    fronts = np.maximum.accumulate(np.maximum(runs, front))
    behind = fronts[:-1] - times
    kind = np.where(np.abs(behind) <= period, IN_ORDER, OTHER)
    kind[(behind > period) & (behind <= DEEPEST * period)] = BEHIND_PARTITION
    return _rows(kind, times, behind, positive, period), int(fronts[-1])


def behind_clock(
    times: Array, positive: Array, reached: int, lateness: int, period: int
) -> Disorder:
    """The events that the least `lateness` would not have waited for. `reached` is how far the
    feed had come when the clock last looked.
    """
    behind = reached - times
    rows = np.flatnonzero((behind > lateness) & (behind <= DEEPEST * period))
    if reached == NEVER or not len(rows):
        return NO_DISORDER
    kind = np.full(len(rows), BEHIND_CLOCK)
    return _rows(kind, times[rows], behind[rows], positive[rows], period)


def _rows(kind: Array, times: Array, behind: Array, positive: Array, period: int) -> Disorder:
    """Those in time, which most are, take fewer keys to count."""
    (kinds, stamped), group = group_rows([kind, times // period])
    counts = np.stack([np.bincount(group), np.bincount(group, positive)], axis=1)
    in_time = Disorder(kinds, stamped, stamped, 0 * kinds, counts).take(kinds < BEHIND_PARTITION)
    if not len(late := np.flatnonzero(kind >= BEHIND_PARTITION)):
        return in_time
    times, behind = times[late], behind[late]
    depth = np.ceil(BINS_AN_OCTAVE * np.log2(behind / period)).astype(np.int64)
    counts = np.stack([np.ones(len(late)), positive[late]], axis=1)
    rest = Disorder(kind[late], times // period, (times + behind) // period, depth, counts)
    return Disorder.merged([in_time, rest])
