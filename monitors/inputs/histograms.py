"""Many small histograms in one table. They merge to the same result in any order.

A number's key is its 32 bits, turned so that keys sort as the numbers do. While a histogram has
over MOST_BINS keys, its keys lose their last bit. So few distinct values are kept exactly, and
many are kept as finely as their spread allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitors.columns import Array, Table, run_starts, sort_in_place
from monitors.summaries.histogram import differing_bits, shift_to_fit

MOST_BINS = 256
KEY_BITS = 32
SIGN = np.uint32(1 << 31)


@dataclass(frozen=True)
class Counted(Table):
    """How often each key came, in each of some numbered series. It is in their order."""

    series: Array
    key: Array
    count: Array

    @classmethod
    def summed(cls, parts: Sequence["Counted"]) -> "Counted":
        return _runs(*_in_order(parts))

    def among(self, series: Array) -> "Counted":
        return self.take(np.isin(self.series, series))

    def totals(self, series: Array) -> Array:
        running = np.append(0, self.count.cumsum())
        first, stop = (np.searchsorted(self.series, series, side) for side in ("left", "right"))
        return np.asarray(running[stop] - running[first])

    def counts(self, series: Array, keys: Array) -> Array:
        """For each series, how often each of its row of keys came."""
        row, found = self.last_up_to(series, keys)
        found &= np.append(self.key, 0)[row] == keys
        return np.asarray(np.append(self.count, 0)[row] * found)

    def last_up_to(self, series: Array, keys: Array) -> tuple[Array, Array]:
        """For each series and each of its row of keys, its last row with no greater key, and
        whether it has one.
        """
        first, stop = (
            np.searchsorted(self.series, series, side)[:, None] for side in ("left", "right")
        )
        held = np.searchsorted(self.series, self.series) << KEY_BITS | self.key
        row = np.searchsorted(held, first << KEY_BITS | keys, "right") - 1
        return row, (row >= first) & (row < stop)

    def commonest(self, most: int) -> "Counted":
        """So many keys of each series at the most."""
        order = np.lexsort((-self.count, self.series))
        rank = np.arange(len(self)) - np.searchsorted(self.series, self.series)
        return self.take(np.sort(order[rank < most]))


NOTHING = Counted(np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.int64))


@dataclass(frozen=True)
class Histograms:
    bins: Counted
    coarse: Counted  # for each series that has lost bits: how many, as its count

    @classmethod
    def of(cls, names: Array, place: Array, numbers: Array) -> "Histograms":
        """Each number is of the series at its `place` among the sorted `names`."""
        packed, finite = place << KEY_BITS | _key(numbers), np.isfinite(numbers)
        packed = packed if finite.all() else packed.take(np.flatnonzero(finite))
        sort_in_place(packed)
        return _bounded(names, packed, None, np.zeros(len(names), np.int64))

    @classmethod
    def merged(cls, parts: Sequence["Histograms"]) -> "Histograms":
        names, packed, counts = _in_order([each.bins for each in parts])
        coarse = Counted.concat([NOTHING, *(each.coarse for each in parts)])
        lost = np.zeros(len(names), np.int64)
        np.maximum.at(lost, np.searchsorted(names, coarse.series), coarse.count)
        return _bounded(names, packed, counts, lost)

    def quantiles(self, series: Array, shares: Sequence[float]) -> Array:
        """A row for each series. Within a bin the numbers are taken to be evenly spread."""
        if not len(self.bins):
            return np.full((len(series), len(shares)), np.nan)
        totals, running = self.bins.totals(series)[:, None], self._running
        rank = running[np.searchsorted(self.bins.series, series)][:, None] + totals * shares
        row = (np.searchsorted(running, rank) - 1).clip(0, len(self.bins) - 1)
        low, high = self.edges
        inside = (rank - running[row]) / self.bins.count[row]
        return np.where(totals > 0, low[row] + inside * (high - low)[row], np.nan)

    def up_to(self, series: Array, limits: Array) -> Array:
        """How many of each series' numbers are at most each of its row of limits."""
        if not len(self.bins):
            return np.zeros(limits.shape)
        row, found = self.bins.last_up_to(series, _key(limits.astype(np.float32)))
        first = np.searchsorted(self.bins.series, series[:, None])
        low, high = (each[row] for each in self.edges)
        cut = found & (high > np.maximum(limits, low))
        inside = np.divide(limits - low, high - low, out=np.ones(limits.shape), where=cut)
        passed = self._running[row] + inside.clip(0) * self.bins.count[row] - self._running[first]
        return np.where(found, passed, 0)

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """The least and the greatest number that each bin may hold."""
        width = (1 << self.coarse.totals(self.bins.series)) - 1
        return _number(self.bins.key), _number(self.bins.key | width)

    @cached_property
    def _running(self) -> Array:
        return np.append(0, self.bins.count.cumsum())


NO_HISTOGRAMS = Histograms(NOTHING, NOTHING)


def _key(numbers: Array) -> Array:
    bits = (numbers + np.float32(0)).view(np.uint32)  # no -0
    keys: Array = bits ^ ((bits.view(np.int32) >> 31).view(np.uint32) | SIGN)
    return keys


def _number(keys: Array) -> Array:
    keys = keys.astype(np.uint32)
    numbers = np.where(keys & SIGN, keys ^ SIGN, ~keys).view(np.float32)
    return np.where(np.abs(numbers) < np.finfo(np.float32).tiny, 0, numbers).astype(float)


def _in_order(parts: Sequence[Counted]) -> tuple[Array, Array, Array]:
    """The series' names. Then for each row its series' place and its key in one, and its count."""
    rows = Counted.concat([NOTHING, *parts])
    firsts = np.flatnonzero(run_starts(rows.series))
    names, place = np.unique(rows.series[firsts], return_inverse=True)
    packed = np.repeat(place << KEY_BITS, np.diff(firsts, append=len(rows))) | rows.key
    order = np.argsort(packed, kind="stable")
    return names, packed.take(order), rows.count.take(order)


def _bounded(names: Array, packed: Array, counts: Array | None, lost: Array) -> Histograms:
    """`packed` has a series' place and a key, in order."""
    if not len(packed):
        return NO_HISTOGRAMS
    sizes = np.diff(packed.searchsorted(np.arange(len(names) + 1) << KEY_BITS))
    differ = differing_bits(sizes, packed.view(np.uint64))
    lost = np.maximum(lost, shift_to_fit(sizes, differ, np.full(len(names), MOST_BINS)))
    shift = np.repeat(lost, sizes)
    coarse = Counted(names, np.zeros(len(names), np.uint32), lost).take(lost > 0)
    return Histograms(_runs(names, packed >> shift << shift, counts), coarse)


def _runs(names: Array, packed: Array, counts: Array | None) -> Counted:
    if not len(packed):
        return NOTHING
    starts = np.flatnonzero(run_starts(packed))
    sizes = np.diff(starts, append=len(packed))
    totals = sizes if counts is None else np.add.reduceat(counts, starts)
    packed = packed.take(starts)
    return Counted(names.take(packed >> KEY_BITS), packed.astype(np.uint32), totals)
