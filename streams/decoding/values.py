"""What an id, a time, a number or a class means. Events and files are both read here.

Each reader takes a column: JSON values from events, or an Arrow array of any type from a table.
A typed value reads as its text would. A reader converts the column in one call where it can, and
else value by value, with the same result.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128_digest

from monitors.columns import Array
from monitors.times import NEVER, from_wall
from streams.decoding.dates import (
    EARLIEST,
    LATEST,
    NUMBER,
    epoch_times,
    iso_time,
    one_time,
    plausible,
)
from streams.decoding.spellings import CURRENCY, NO_VALUE, Dates, Decimal, plain_number, sure_number
from streams.decoding.typed import (
    as_floats,
    column_text,
    filled,
    trimmed,
    unwrapped,
    without_blanks,
)
from streams.decoding.typed import as_text as as_text

Column: TypeAlias = list[Any] | pa.Array
EMPTY, UNKNOWN = -1, -2  # beside the classes 0 and 1
NULL = type(None)
HASHED_AT_ONCE = 2048  # ids: so few that their Python objects stay in the processor's cache
TRIED_FIRST = 32  # values, before their whole column: a cast that fails is slow
MICROSECONDS = {"s": 10**6, "ms": 1000, "us": 1}


@dataclass(frozen=True)
class Categories:
    """A column of text: its distinct values, and each row's place among them."""

    values: list[str | None]
    index: Array


@lru_cache(maxsize=4_096)
def spelling(text: str) -> str:
    """One form for the ways that a class is written.

    >>> spelling(" TRUE"), spelling("1.0")
    ('true', '1')
    """
    return re.sub(r"^(-?\d+)\.0+$", r"\1", (tidy(text.strip()) or "").casefold())


def tidy(text: str | None) -> str | None:
    """One form for texts that look alike: no spaces around, and accents joined to their letters."""
    return text and unicodedata.normalize("NFC", text.strip(" ") or text)


def is_text(column: Column) -> bool:
    """Whether any of its values may be text, and so have a notation."""
    return str in set(map(type, column)) if isinstance(column, list) else column.type == pa.string()


def in_iso(column: Column, dates: Dates | None) -> Column:
    if not dates or (not isinstance(column, list) and pa.types.is_temporal(column.type)):
        return column
    return respelled(column, lambda text: iso_time(text, dates))


def with_points(column: Column, decimal: Decimal | None) -> Column:
    """A typed or JSON number has a point, whatever texts have."""
    if not decimal or not is_text(column):
        return column
    if isinstance(column, list):
        return [plain_number(v, decimal) if isinstance(v, str) else v for v in column]
    return respelled(column, lambda text: plain_number(text, decimal))


def respelled(column: Column, change: Callable[[str], str]) -> pa.Array:
    """The column as text, with each distinct value changed."""
    found = read_categories(column)
    return pa.array([v and change(v.strip()) for v in found.values], pa.string()).take(found.index)


def read_categories(column: Column) -> Categories:
    column = _of_one_type(column) if isinstance(column, list) else unwrapped(column)
    if pa.types.is_nested(column.type):
        column = texts(column)
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    return Categories(texts(encoded.dictionary).to_pylist(), encoded.indices.to_numpy())


def read_classes(column: Column, classes: Mapping[str, bool]) -> Array:
    """1 or 0 for a value in `classes`, EMPTY for any spelling of no value, and else UNKNOWN."""
    found = read_categories(column)
    keys = (spelling(value or "") for value in found.values)
    read = [classes[k] if k and k in classes else EMPTY if k in NO_VALUE else UNKNOWN for k in keys]
    return np.array(read, np.int8)[found.index]


def id_texts(column: Column) -> pa.Array:
    """Ids as they are compared: the number 7 and the text " 7" are the same."""
    return filled(trimmed(texts(column, scalars=True)), "")


def read_ids(columns: Sequence[Column]) -> tuple[Array, Array]:
    """Each id's 128-bit hash, and whether the row has an id at all."""
    parts = [id_texts(column) for column in columns]
    present = np.logical_and.reduce([pc.binary_length(part).to_numpy() > 0 for part in parts])
    joined, *more = (part.view(pa.binary()) for part in parts)
    if more:  # no UTF-8 text holds the byte 0xff, so joined parts can't be taken for other parts
        joined = pc.binary_join_element_wise(joined, *more, b"\xff")
    runs = (joined[n : n + HASHED_AT_ONCE] for n in range(0, len(joined), HASHED_AT_ONCE))
    digests = b"".join(b"".join(map(xxh3_128_digest, run.to_pylist())) for run in runs)
    return np.frombuffer(digests, "<u8").reshape(-1, 2), present


def read_numbers(column: Column) -> tuple[Array, Array]:
    """Each finite number, else NaN; and whether the value was empty, or said that it has none."""
    if (typed := _typed_numbers(column)) is not None:
        return np.where(np.isinf(typed), np.nan, typed), np.isnan(typed)
    text = trimmed(texts(column))
    if (parsed := plain_numbers(text)) is None:
        parsed = _numbers_among(text)
    numbers = np.array(parsed.to_numpy(zero_copy_only=False))
    empty = np.zeros(len(numbers), bool)
    if len(rest := np.flatnonzero(np.isnan(numbers))):
        found = read_categories(text.take(rest))
        words = [value or "" for value in found.values]
        empty[rest] = np.array([word.casefold() in NO_VALUE for word in words])[found.index]
        bare = pc.replace_substring_regex(pa.array(words, pa.string()), CURRENCY.pattern, "")
        lettered = pc.match_substring_regex(bare, "[A-DF-Za-df-z]").to_pylist()  # so no number
        spelt = (None if no else sure_number(w) for w, no in zip(words, lettered, strict=True))
        signed = _numbers_among(pa.array(spelt, pa.string()))
        numbers[rest] = signed.to_numpy(zero_copy_only=False)[found.index]
    return np.where(np.isinf(numbers), np.nan, numbers), empty


def plain_numbers(text: pa.Array) -> pa.Array | None:
    """The numbers, if each text is blank or is a number as programs write it."""
    with suppress(pa.ArrowInvalid):
        return _cast(without_blanks(text), pa.float64())
    return None


def _numbers_among(text: pa.Array) -> pa.Array:
    valid = pc.match_substring_regex(text, f"^{NUMBER.pattern}$")
    return pc.if_else(valid, text, None).cast(pa.float64())


def _typed_numbers(column: Column) -> Array | None:
    """Floats of 32 bits and decimals are left to their text: only that makes 0.7 exactly 0.7."""
    if isinstance(column, list):
        return as_floats(column)
    if pa.types.is_integer((column := unwrapped(column)).type) or column.type == pa.float64():
        return np.asarray(column.to_numpy(zero_copy_only=False), float)
    return None


def read_times(column: Column, zone: tzinfo) -> Array:
    """Each time in microseconds, or NEVER. A time without a zone is in `zone`."""
    column = column if isinstance(column, list) else unwrapped(column)
    times, local = _whole_column(column) or _each_value(column, zone)
    times[(times < EARLIEST) | (times >= LATEST)] = NEVER
    local &= times > NEVER
    if local.any():
        times[local] = from_wall(times[local], zone)
    return times


def _whole_column(column: Column) -> tuple[Array, Array] | None:
    """The times, and which lack a zone, if all the values are in one form."""
    if isinstance(column, list):
        if (kinds := set(map(type, column))) in ({int}, {float}):
            with suppress(OverflowError):
                return _of_epochs(pa.array(np.array(column, np.int64 if kinds == {int} else float)))
    elif pa.types.is_timestamp(column.type):
        return _of_timestamps(column)
    elif pa.types.is_date(column.type):
        return _of_timestamps(column.cast(pa.timestamp("ms")))
    elif column.type in (pa.int32(), pa.int64(), pa.float64()):
        return _of_epochs(column)
    text = without_blanks(texts(column))
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            return _of_timestamps(_cast(text, pa.timestamp("ns", zone)))
    for pattern, kind in ((r"^\d{1,19}$", pa.int64()), (r"^\d{1,15}(\.\d+)?$", pa.float64())):
        if pc.all(pc.match_substring_regex(text, pattern)).as_py():
            with suppress(pa.ArrowInvalid):
                return _of_epochs(text.cast(kind))
    return None


def _of_timestamps(column: pa.Array) -> tuple[Array, Array]:
    counts = filled(column.view(pa.int64()), 0).to_numpy()
    if column.type.unit == "ns":
        times = counts // 1000
    else:
        scale = MICROSECONDS[column.type.unit]
        times = counts.clip(-LATEST // scale, LATEST // scale) * scale
    if column.null_count:
        times[column.is_null().to_numpy(zero_copy_only=False)] = NEVER
    return times, np.full(len(times), column.type.tz is None)


def _of_epochs(column: pa.Array) -> tuple[Array, Array]:
    """A number that is no epoch time may still be a compact date."""
    times, local = epoch_times(filled(column, 0).to_numpy()), np.zeros(len(column), bool)
    if (other := ~plausible(times)).any():
        times[other], local[other] = _each_value(column.filter(other), UTC)
    return times, local


def _each_value(column: Column, zone: tzinfo) -> tuple[Array, Array]:
    found = read_categories(column)
    each = [one_time((value or "").strip(), zone) for value in found.values]
    read = np.array(each, np.int64).reshape(-1, 2)
    return read[found.index, 0], read[found.index, 1] > 0


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array:
    if len(text) > 10 * TRIED_FIRST:
        text[:TRIED_FIRST].cast(kind)
    return text.cast(kind)


def texts(column: Column, scalars: bool = False) -> pa.Array:
    """The column as text. With `scalars`, anything but text or a number is null."""
    if not isinstance(column, list):
        if scalars and pa.types.is_nested(column.type):
            return pa.nulls(len(column), pa.string())
        return column_text(column)
    return column_text(_of_one_type(column, scalars))


def _of_one_type(column: list[Any], scalars: bool = False) -> pa.Array:
    """Whole numbers if all are, and else text."""
    kinds = set(map(type, column)) - {NULL}
    with suppress(OverflowError, UnicodeError):
        if kinds <= {str}:
            return pa.array(column, pa.string())
        if kinds == {int}:
            return pa.array(column, pa.int64(), from_pandas=False)
    each = (None if scalars and isinstance(v, bool | list | dict) else as_text(v) for v in column)
    return pa.array([text and text.encode(errors="backslashreplace") for text in each], pa.string())
