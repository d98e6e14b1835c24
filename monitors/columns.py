"""Tables of numpy columns, and the few grouped operations that the engine is made of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

Array = np.ndarray[Any, Any]
FLOAT_BITS = 61  # whole numbers of so many bits can be sorted as floats


def optional(absent: Any) -> Any:
    """A column that may be left out, and then reads as `absent` in every row."""
    return field(default=None, metadata={"absent": absent})


@dataclass(frozen=True)
class Table:
    """Equally long columns. The first is never left out."""

    def __len__(self) -> int:
        return len(getattr(self, self.__match_args__[0]))  # type: ignore[misc]

    def column(self, name: str) -> Array:
        values: Array | None = getattr(self, name)
        if values is None:
            return np.full(len(self), self.__dataclass_fields__[name].metadata["absent"])
        return values

    def take(self, rows: Array | slice) -> Self:
        if isinstance(rows, slice):
            return replace(self, **{name: values[rows] for name, values in self._held().items()})
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return replace(self, **{k: v.take(rows, axis=0) for k, v in self._held().items()})

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        tables = [table for table in tables if len(table)] or tables[:1]
        if len(tables) == 1:
            return tables[0]
        return cls(**cls._stacked(tables))

    @classmethod
    def _stacked(cls, tables: Sequence[Self]) -> dict[str, Any]:
        names = {name for table in tables for name in table._held()}
        return {name: stack([table.column(name) for table in tables]) for name in names}

    def _held(self) -> dict[str, Array]:
        return {name: held for name, held in vars(self).items() if isinstance(held, np.ndarray)}


def stack(parts: list[Array]) -> Array:
    """Concatenate. Matrices of unequal width are padded with zeros."""
    if parts[0].ndim == 2:
        width = max(part.shape[1] for part in parts)
        parts = [
            part if part.shape[1] == width else np.pad(part, ((0, 0), (0, width - part.shape[1])))
            for part in parts
        ]
    return np.concatenate(parts)


def run_starts(*keys: Array) -> Array:
    """True at each row where any of the sorted `keys` differs from the row before."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def sum_by(group: Array, values: Array, groups: int) -> Array:
    """Sum a column or a matrix by group, adding in row order."""
    if values.ndim == 1:
        return np.bincount(group, values, groups).astype(float, copy=False)
    return np.stack([sum_by(group, column, groups) for column in values.T], axis=1)


def sort_in_place(numbers: Array) -> None:
    """Whole numbers of up to FLOAT_BITS bits, held in 64. Read as floats they have the same order,
    and are sorted in two thirds of the time. The next bit keeps them from being denormal.
    """
    numbers |= 1 << FLOAT_BITS
    numbers.view(float).sort()
    numbers ^= 1 << FLOAT_BITS


def key_order(key: Array) -> Array:
    """The row order by a key. Of hashes and the like, the leading bits are sorted with the row's
    number behind them, which leaves little to mend. argsort takes over twice as long.
    """
    if key.dtype != np.uint64 or len(key) < 1_024:
        return np.argsort(key)
    packed, row_bits = key - key.min(), len(key).bit_length()
    lost = max(int(packed.max()).bit_length() + row_bits - FLOAT_BITS, 0)
    packed >>= np.uint64(lost)
    packed <<= np.uint64(row_bits)
    packed |= np.arange(len(key), dtype=np.uint64)
    sort_in_place(packed)
    packed &= np.uint64((1 << row_bits) - 1)
    order: Array = packed.view(np.int64)
    if lost and ((nearly := key.take(order))[1:] < nearly[:-1]).any():
        order = order.take(np.argsort(nearly, kind="stable"))
    return order


def order_by(group: Array, key: Array) -> Array:
    """The row order by `group`, a small index, then by `key`. Thrice as fast as lexsort."""
    order = key_order(key)
    return order.take(group_order(group.take(order)))


def merge_order(group: Array, key: Array) -> Array:
    """The same, in a third of the time if the rows are a few runs that have that order already."""
    bits = np.uint64(max(int(group.max(initial=0)).bit_length(), 1))
    order = np.argsort(group.view(np.uint64) << np.uint64(64) - bits | key >> bits, kind="stable")
    in_order = key.take(order)
    falls = np.flatnonzero(
        in_order[1:] < in_order[:-1]
    )  # within a group, only in the bits that were lost
    return order_by(group, key) if (group[order[falls]] == group[order[falls + 1]]).any() else order


def group_order(group: Array) -> Array:
    """The stable order by a small index. numpy radix-sorts types of up to 16 bits."""
    most = int(group.max(initial=0))
    order = np.argsort(group.astype(np.uint16 if most >> 8 else np.uint8), kind="stable")
    if most >> 16:
        order = order.take(np.argsort((group >> 16).astype(np.uint16).take(order), kind="stable"))
    return order


def ranges(starts: Array, sizes: Array) -> Array:
    """The concatenation of `range(start, start + size)` for each pair."""
    rows: Array = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
    return rows


def ratio(numerator: Array | float, denominator: Array) -> Array:
    """The quotient, or NaN where the denominator is not positive: undefined is never 0."""
    quotient: Array = numerator / np.where(denominator > 0, denominator, np.nan)
    return quotient


def group_rows(keys: Sequence[Array]) -> tuple[list[Array], Array]:
    """The distinct combinations of some integer keys, sorted, and each row's place among them."""
    if not len(keys[0]):
        return list(keys), np.zeros(0, np.int64)
    lowest = [key.min() for key in keys]
    shape = [int(key.max() - low) + 1 for key, low in zip(keys, lowest, strict=True)]
    if math.prod(shape) >> 63:
        raise ValueError("the keys have too many combinations")
    flat = (keys[0] - lowest[0]).astype(np.int64, copy=False)
    for key, low, size in zip(keys[1:], lowest[1:], shape[1:], strict=True):
        if size > 1:
            flat *= size
            flat += (key - low if low else key).astype(np.int64, copy=False)
    if math.prod(shape) <= 4 * len(flat):  # few enough to count, which is quicker than a sort
        used = np.zeros(math.prod(shape), bool)
        used[flat] = True
        distinct = np.flatnonzero(used)
        group = flat if len(distinct) == len(used) else (np.cumsum(used) - 1).take(flat)
    else:
        order = key_order(flat.view(np.uint64))
        starts = run_starts(in_order := flat.take(order))
        distinct, group = in_order[starts], np.empty(len(flat), np.int64)
        group[order] = np.cumsum(starts) - 1
    found = np.unravel_index(distinct, shape)
    return [key + low for key, low in zip(found, lowest, strict=True)], group


def alike(keys: Sequence[Array]) -> tuple[Array, Array]:
    """One row for each combination of some integer keys, and each row's place among those. Sums
    by several of the keys then take one pass over the rows. If the combinations could be as many
    as the rows, each row stands alone.
    """
    every = np.arange(len(keys[0]))
    if not len(every) or math.prod(int(np.ptp(key)) + 1 for key in keys) > len(every):
        return every, every
    found, group = group_rows(keys)
    rows = np.empty(len(found[0]), np.int64)
    rows[group] = every
    return rows, group


def reduce_rows(keys: Sequence[Array], values: Array) -> tuple[list[Array], Array]:
    """The distinct combinations of some integer keys, and the values' sums for each."""
    found, group = group_rows(keys)
    return found, sum_by(group, values, len(found[0]))
