"""The labels that join each prediction, from which its task makes one."""

from dataclasses import dataclass

import numpy as np

from monitors.columns import Array


@dataclass(frozen=True)
class Matches:
    """Each prediction's labels are runs of `order`. A later run may begin inside an earlier."""

    order: Array  # the labels' rows by id and time, and then by what they say
    runs: list[tuple[Array, Array]]  # where each prediction's begins, and where it stops

    def take(self, predictions: Array) -> "Matches":
        return Matches(self.order, [(a[predictions], b[predictions]) for a, b in self.runs])

    def among(self, kept: Array) -> "Matches":
        """Of the labels that are `kept`, which goes by their place in `order`."""
        place = np.append(0, np.cumsum(kept))
        return Matches(self.order[kept], [(place[first], place[stop]) for first, stop in self.runs])

    def latest(self) -> Array:
        """The row of each prediction's last label, or -1."""
        found = np.full(len(self.runs[0][0]), -1)
        for first, stop in self.runs:
            some = np.flatnonzero(stop > first)
            found[some] = self.order[stop[some] - 1]
        return found

    def earliest(self, wanted: Array) -> Array:
        """The row of each prediction's first label of those that are `wanted`, or -1."""
        wanted = wanted[self.order]
        places = np.append(np.flatnonzero(wanted), len(wanted))
        wanted_before = np.append(0, np.cumsum(wanted))
        found = np.full(len(self.runs[0][0]), -1)
        for first, stop in reversed(self.runs):
            place = places[wanted_before[first]]
            some = np.flatnonzero(place < stop)
            found[some] = self.order[place[some]]
        return found

    def sums(self, values: Array) -> Array:
        """A value of each label, added up for each prediction."""
        values = values[self.order]
        total, reached = np.zeros(len(self.runs[0][0])), np.zeros(1, np.int64)
        for first, stop in self.runs:
            first = np.maximum(first, reached)
            sizes, reached = np.maximum(stop - first, 0), stop
            total += _run_sums(values, first, sizes)
        return total


def _run_sums(values: Array, first: Array, sizes: Array) -> Array:
    """The sum of each run, from blocks of 1, 2, 4... values, so that overlapping runs share the
    work. A difference of running totals would lose small values that follow a huge one.
    """
    total, first, blocks, width = np.zeros(len(first)), first.copy(), values, 1
    while width <= sizes.max(initial=0):
        taking = np.flatnonzero(sizes & width)
        total[taking] += blocks[first[taking]]
        first[taking] += width
        blocks, width = blocks[:-width] + blocks[width:], 2 * width
    return total
