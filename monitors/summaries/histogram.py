"""Score histograms that merge, one for each cell, and the AUC that they give.

A bin is the leading bits of a score, so bins are finest where floats are: near 0 and near 1.
A cell starts with every bit and drops trailing ones until its bins fit. That depends only
on the scores that the cell holds, so merging in any order gives the same histogram.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from monitors.columns import Array, merge_order, order_by, ranges, ratio, sum_by

NEGATIVE, POSITIVE = 0, 1
HALF = np.float64(0.5).view(np.uint64)
UNIT = 2.0**62  # a whole class, as an integer
SIGN = np.uint64(1 << 63)


def bin_limits(rarer_class: Array) -> Array:
    """AUC's error falls as bins times the root of the rarer class, so few positives get more."""
    return np.clip(65_536 / np.sqrt(np.maximum(rarer_class, 1)), 4_096, 32_768).astype(np.int64)


def score_keys(scores: Array, probability: bool) -> Array:
    """Unsigned integers in the order of the scores."""
    bits = (scores + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
    if probability:
        return np.where(scores > 0.5, HALF + HALF - (1 - scores).view(np.uint64), bits)
    return np.where(scores < 0, ~bits, bits | SIGN)


@dataclass(frozen=True)
class Histogram:
    # For each cell:
    sizes: Array  # how many bins it has
    shift: Array  # how many trailing bits its keys have lost
    # For each bin, in order of cell and score:
    key: Array  # its score's, or if it has several, their leading bits
    weight: Array  # a column for each class
    square: Array  # the same for squared weights, which give the variances
    mixed: Array  # whether it holds several scores

    @classmethod
    def of_rows(cls, cell: Array, key: Array, weight: Array, square: Array, limits: Array) -> Self:
        """Gather rows, in any order, into at most `limits` bins for each cell."""
        order, exact = order_by(cell, key), np.zeros(len(limits), np.int64)
        counts = np.bincount(cell, minlength=len(limits))
        bins, found = _Bins.of(counts, key.take(order), exact, limits, None)
        return cls._filled(found, bins, order, weight, square)

    @classmethod
    def _filled(
        cls, found: "_Bins", in_order: Array, order: Array, weight: Array, square: Array
    ) -> Self:
        """`in_order` has the bins of the rows in that `order`. They are added up in their own."""
        bins = np.empty(len(order), np.int64)
        bins[order] = in_order
        weights = sum_by(bins, weight, len(found.key))
        alike = np.array_equal(weight, square)  # as with no weights and no repeated ids
        squares = weights if alike else sum_by(bins, square, len(found.key))
        return cls(found.sizes, found.shift, found.key, weights, squares, found.mixed)

    @classmethod
    def of_sorted(
        cls, cell: Array, key: Array, positive: Array, weight: Array, square: Array, limits: Array
    ) -> Self:
        """The same, of rows that are in order of cell and key, and each of one class."""
        counts = np.diff(np.searchsorted(cell, np.arange(len(limits) + 1)))
        bins, found = _Bins.of(counts, key, np.zeros(len(limits), np.int64), limits, None)
        entry, count = bins + len(found.key) * positive, len(found.key)
        sums = (sum_by(entry, each, 2 * count).reshape(2, -1).T for each in (weight, square))
        return cls(found.sizes, found.shift, found.key, next(sums), next(sums), found.mixed)

    @classmethod
    def merge(cls, parts: Sequence[Self], group: Array, limits: Array) -> Self:
        """Merge the parts' cells, taken in a row, into the cells that `group` names."""
        sizes, shifts, key, weight, square, mixed = (
            np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)
        )
        if np.array_equal(group, np.arange(len(limits))) and (sizes <= limits).all():
            return cls(sizes, shifts, key, weight, square, mixed)  # windows put in a row
        shift = np.zeros(len(limits), np.int64)
        np.maximum.at(shift, group, shifts)
        order = merge_order(np.repeat(group, sizes), key)
        counts = np.bincount(group, sizes, len(limits)).astype(np.int64)
        bins, found = _Bins.of(counts, key.take(order), shift, limits, mixed.take(order))
        return cls._filled(found, bins, order, weight, square)

    def take(self, cells: Array) -> Self:
        starts, sizes = self._starts[cells], self.sizes[cells]
        held = (self.key, self.weight, self.square, self.mixed)
        if len(cells) and (np.diff(cells) == 1).all():  # as whole windows are, which saves a copy
            columns = (column[starts[0] : starts[0] + sizes.sum()] for column in held)
        else:
            bins = ranges(starts, sizes)
            columns = (column.take(bins, axis=0) for column in held)
        return type(self)(sizes, self.shift[cells], *columns)

    def cells(self) -> Array:
        """The cell of each bin."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def totals(self, values: Array) -> Array:
        """Sum a value of each bin over each cell."""
        totals, filled = np.zeros((len(self.sizes), *values.shape[1:])), self.sizes > 0
        totals[filled] = np.add.reduceat(values, self._starts[filled], axis=0)
        return totals

    @cached_property
    def weights(self) -> Array:
        """Each cell's, with a column for each class."""
        return self.totals(self.weight)

    @cached_property
    def _starts(self) -> Array:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    def scores(self, probability: bool) -> Array:
        """The score in the middle of each bin."""
        lost = self.each_bin(self.shift.astype(np.uint64))
        key: Array = (self.key >> lost << lost) + (np.uint64(1) << lost >> np.uint64(1))
        if probability:
            above = 1 - (HALF + HALF - np.minimum(key, HALF + HALF)).view(np.float64)
            return np.where(key > HALF, above, key.view(np.float64))
        return np.where(key >= SIGN, key ^ SIGN, ~key).view(np.float64)

    def each_bin(self, values: Array) -> Array:
        """A value of each cell, for each of its bins."""
        return np.repeat(values, self.sizes, axis=0)

    @cached_property
    def shares(self) -> list[tuple[Array, Array]]:
        """For each class, the share of its cell's that is in each bin, and that is below it."""
        return [self._shares(NEGATIVE), self._shares(POSITIVE)]

    def _shares(self, of_class: int) -> tuple[Array, Array]:
        # Shares are added up as integers, so that no cell's rounding reaches the next.
        totals, filled = self.weights[:, of_class], self.sizes > 0
        whole = self.each_bin(np.where(totals > 0, totals, np.inf))
        share = np.rint(self.weight[:, of_class] / whole * UNIT).astype(np.int64)
        below = np.cumsum(share) - share  # it may wrap around, which the difference undoes
        below -= np.repeat(below[self._starts[filled]], self.sizes[filled])
        return share * (1 / UNIT), below * (1 / UNIT)

    @cached_property
    def auc(self) -> tuple[Array, Array]:
        """Each cell's AUC, and each class's share of its variance, before any correction.

        DeLong's method (1988), with weights. Scores in one bin count as tied.
        """
        totals, (negatives, positives) = self.weights, self.shares
        # The share of the other class that a case in each bin is ranked rightly against.
        placements = 1 - (positives[1] + positives[0] / 2), negatives[1] + negatives[0] / 2
        won = self.totals(self.weight[:, POSITIVE] * placements[POSITIVE])
        auc = ratio(won, totals[:, POSITIVE] * (totals[:, NEGATIVE] > 0)).round(13)
        mean = self.each_bin(auc)
        spread = [
            self.totals(self.square[:, n] * (placement - mean) ** 2)
            for n, placement in enumerate(placements)
        ]
        return auc, ratio(np.stack(spread, axis=1), totals**2)


@dataclass(frozen=True)
class _Bins:
    """A histogram without its weights."""

    sizes: Array
    shift: Array
    key: Array
    mixed: Array

    @classmethod
    def of(
        cls, counts: Array, key: Array, shift: Array, limits: Array, mixed: Array | None
    ) -> tuple[Array, Self]:
        """Of each cell's sorted keys, of which it has `counts`. Also gives each key's bin."""
        firsts, differ = np.cumsum(counts) - counts, differing_bits(counts, key)
        shift = np.maximum(shift, shift_to_fit(counts, differ, limits))
        starts = differ >= np.repeat(np.uint64(1) << shift.astype(np.uint64), counts)
        starts[firsts[counts > 0]] = True
        first = np.flatnonzero(starts)
        rows = np.diff(first, append=len(key))
        bins, lowest = np.repeat(np.arange(len(first)), rows), key.take(first)
        several = lowest != key.take(first + rows - 1)
        if mixed is not None:
            several[bins.take(np.flatnonzero(mixed))] = True
        sizes = np.diff(np.searchsorted(first, firsts), append=len(first))
        lost = np.repeat(shift.astype(np.uint64), sizes) * several
        return bins, cls(sizes, shift, lowest >> lost << lost, several)


def differing_bits(counts: Array, key: Array) -> Array:
    """Between each key and the one before it in its cell. The cells have `counts` keys."""
    differ = np.zeros(len(key), np.uint64)
    np.bitwise_xor(key[1:], key[:-1], out=differ[1:])
    differ[(np.cumsum(counts) - counts)[counts > 0]] = 0
    return differ


def shift_to_fit(counts: Array, differ: Array, limits: Array) -> Array:
    """The fewest trailing bits to drop from each cell's sorted keys to leave `limits` bins."""
    shift, crowded = np.zeros(len(limits), np.int64), counts > limits
    if crowded.any():
        # Neighbours share a bin once their highest differing bit is dropped, which a float's
        # exponent gives. Clearing the bit below it keeps the conversion from rounding up.
        highest = (differ & ~(differ >> np.uint64(1))).view(np.int64).astype(float)
        bits = (highest.view(np.uint64) >> np.uint64(52)).view(np.int64)
        bits.clip(1022, 1086, out=bits)
        bits += np.repeat(np.cumsum(crowded) * crowded * 65 - 1022, counts)
        merged = np.bincount(bits, minlength=(crowded.sum() + 1) * 65).reshape(-1, 65)[1:]
        bins = 1 + merged.sum(axis=1, keepdims=True) - np.cumsum(merged, axis=1)
        shift[crowded] = np.argmax(bins <= limits[crowded, None], axis=1)
    return shift
