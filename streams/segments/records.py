"""Events as fixed-width records, which can be searched and picked from without decoding them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from monitors.columns import Array, stack
from monitors.events import Events
from monitors.fields import Field

E = TypeVar("E", bound=Events)
PAYLOAD = "payload."
# Payload columns with this prefix, such as the real ids, mean nothing to the join. They may hold
# text. They are stored beside the records, and read only to be moved or sealed.
CARRIED = "carried."
GLANCE = 64  # values, from which a column's unit is guessed before it is checked


@dataclass(frozen=True)
class Column:
    """A value is `base` plus `unit` times what is stored. A unit of 0 means it is stored as is."""

    name: str
    dtype: str
    shape: tuple[int, ...]  # of one row's
    stored: str  # the type in the record, or "" if every value is `base`
    base: int = 0
    unit: int = 0

    def of(self, records: Array) -> Array:
        if not self.stored:
            return np.full((len(records), *self.shape), self.base, self.dtype)
        values = _as_bytes(records[self.name]).copy().view(self.stored).reshape(-1, *self.shape)
        if self.unit:
            values = values.astype(np.int64) * self.unit + self.base
        return values.astype(self.dtype, copy=False)


def _as_bytes(values: Array) -> Array:
    """Each row as one item. numpy copies those many times as fast as rows of a few numbers."""
    return values.view(f"V{values.itemsize * values.shape[1]}")[:, 0] if values.ndim > 1 else values


def record_type(columns: Sequence[Column]) -> np.dtype[np.void]:
    return np.dtype([(each.name, each.stored, each.shape) for each in columns if each.stored])


def to_records(events: Events) -> tuple[list[Column], Array]:
    held = {name: each for name, each in vars(events).items() if isinstance(each, np.ndarray)}
    held |= {PAYLOAD + k: v for k, v in events.payload.items() if not k.startswith(CARRIED)}
    narrowed = [_narrowed(name, values) for name, values in held.items()]
    columns = [column for column, _ in narrowed]
    records = np.empty(len(events), record_type(columns))
    for column, values in narrowed:
        if column.stored:
            stored = np.ascontiguousarray(values, column.stored)
            _as_bytes(records[column.name])[:] = _as_bytes(stored)
    return columns, records


def from_records(kind: type[E], columns: Sequence[Column], records: Array) -> E:
    held = {each.name: each.of(records) for each in columns}
    payload = {k.removeprefix(PAYLOAD): held.pop(k) for k in list(held) if k.startswith(PAYLOAD)}
    return kind(**held, payload=payload)


def carried_by(events: Events) -> dict[str, Array]:
    return {name: each for name, each in events.payload.items() if name.startswith(CARRIED)}


def together(tables: Sequence[E], fields: Sequence[Field]) -> E:
    """Concatenate, keeping the `fields` and all that is carried."""
    rows = type(tables[0]).gather(tables, fields)
    if len(filled := [table for table in tables if len(table)]) > 1:
        kinds = {name: each.dtype for t in filled for name, each in carried_by(t).items()}
        for name, kind in kinds.items():
            absent = np.nan if kind.kind == "f" else None
            own = (table.payload.get(name) for table in filled)
            parts = zip(filled, own, strict=True)
            rows.payload[name] = stack(
                [np.full(len(table), absent) if each is None else each for table, each in parts]
            )
    return rows


def _narrowed(name: str, values: Array) -> tuple[Column, Array]:
    """Whole numbers take as few bytes as their range needs: times in milliseconds, four."""
    described = name, values.dtype.str, values.shape[1:]
    if not values.size:
        return Column(*described, ""), values
    if values.dtype == np.uint64 or not (_whole(values[:GLANCE]) and _whole(values)):
        return Column(*described, values.dtype.str), values
    base = int(values.min())
    if not (span := int(values.max()) - base):
        return Column(*described, "", base), values
    offsets, unit = values.astype(np.int64) - base, 1
    if span >> 8 and (guess := int(np.gcd.reduce(offsets[:GLANCE].ravel(), initial=span))) > 1:
        scaled = offsets // guess
        if (scaled * guess == offsets).all():
            offsets, unit = scaled, guess
    return Column(*described, np.min_scalar_type(span // unit).str, base, unit), offsets


def _whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return True
    return bool((np.abs(values) < 2**53).all() and (np.rint(values) == values).all())
