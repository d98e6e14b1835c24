"""The sums that are kept of a cell's rows, and the adding up of cells that have the same key."""

import math
from dataclasses import dataclass

import numpy as np

from monitors.columns import Array, Table, run_starts, sum_by

VARIED = np.float32(np.inf)


@dataclass(frozen=True)
class Moments(Table):
    """A row for each cell, and in most a column for each field."""

    rows: Array
    levels: Array  # the sums of the score, and of each decision
    squares: Array  # of the score
    missing: Array  # null or unreadable
    sized: Array  # numbers that aren't 0
    magnitude: Array  # the sum of their binary exponents
    constant: Array  # the only value. NaN if there is none, and VARIED if there are several

    def summed(self, cell: Array, cells: int) -> "Moments":
        """Add each row to its cell."""
        constant = np.full((self.constant.shape[1], cells), np.nan, np.float32)
        for found, column in zip(constant, self.constant.T, strict=True):
            own, values = cell, column
            if (absent := np.isnan(column)).any():
                own, values = (each.take(np.flatnonzero(~absent)) for each in (cell, column))
            found[own] = values
            found[own.take(np.flatnonzero(found.take(own) != values))] = VARIED
        rows, missing, sized, magnitude = (
            _counted(cell, each, cells)
            for each in (self.rows, self.missing, self.sized, self.magnitude)
        )
        levels, squares = (sum_by(cell, each, cells) for each in (self.levels, self.squares))
        return Moments(rows, levels, squares, missing, sized, magnitude, constant.T)

    def by(self, keys: Array) -> tuple[Array, "Moments"]:
        """The distinct keys, and their rows' sums."""
        if _are_tidy(keys):
            return keys, self
        distinct, cell = _distinct(keys)
        if len(distinct) == len(keys):
            return distinct, self.take(_inverse(cell))
        return distinct, self.summed(cell, len(distinct))


def added_up(keys: Array, counts: Array) -> tuple[Array, Array]:
    if _are_tidy(keys):
        return keys, narrowed(counts)
    distinct, place = _distinct(keys)
    return distinct, _counted(place, counts, len(distinct))


def _are_tidy(keys: Array) -> bool:
    return bool((keys[1:] > keys[:-1]).all())


def _distinct(keys: Array) -> tuple[Array, Array]:
    """With each key's place among them. The keys come in sorted runs, which suits this sort."""
    order, place = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    starts = run_starts(in_order := keys.take(order))
    place[order] = np.cumsum(starts) - 1
    return in_order.compress(starts), place


def _inverse(places: Array) -> Array:
    rows = np.empty(len(places), np.int64)
    rows[places] = np.arange(len(places))
    return rows


def _counted(cell: Array, counts: Array, cells: int) -> Array:
    """Add up each cell's rows. Many columns hold nothing, such as those of missing values."""
    columns = counts.reshape(len(counts), math.prod(counts.shape[1:])).T
    sums = np.zeros((len(columns), cells), np.int64)
    for n in np.flatnonzero(columns.any(axis=1)):
        sums[n] = np.bincount(cell, columns[n], cells)
    return narrowed(sums).T.reshape(cells, *counts.shape[1:])


def narrowed(counts: Array) -> Array:
    """Thin traffic has about a cell for each row, so a count must not take eight bytes."""
    most = int(counts.max(initial=0))
    return counts.astype(np.min_scalar_type(most) if most < 1 << 32 else np.int64, copy=False)
