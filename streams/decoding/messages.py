"""JSON messages, as columns of the fields that are mapped."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from operator import iadd
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from streams.decoding.decode import Rows
from streams.decoding.paths import find_column, outer_keys
from streams.decoding.typed import as_floats
from streams.decoding.values import Column
from streams.errors import UnreadableError

LARGEST_EVENT = 16 << 20  # bytes; Kafka's own default limit is 1 MB
EXACT_FLOATS = 2**53
PARSED_AT_ONCE = 1_024  # messages: so few that their Python objects stay in the processor's cache


def parse(
    messages: Sequence[bytes | None],
    paths: Sequence[str],
    texts: Collection[str] = (),
    features: Collection[str] = (),
) -> Rows:
    """Those paths among `texts` that hold nothing but text come as Arrow columns. So do the
    `features` that hold nothing but text, or nothing but numbers.
    """
    parts: dict[str, list[Column]] = {path: [] for path in paths}
    broken: dict[int, tuple[str, str]] = {}
    for start in range(0, len(messages), PARSED_AT_ONCE):
        rows = _parse(messages[start : start + PARSED_AT_ONCE], paths)
        broken |= {start + row: why for row, why in rows.broken.items()}
        for path, values in rows.columns.items():
            packing = _texts if path in texts else _feature if path in features else None
            parts[path].append(packing(values) if packing else values)
    return Rows(len(messages), {path: _whole(own) for path, own in parts.items()}, broken)


def _texts(values: list[Any]) -> Column:
    with suppress(pa.ArrowTypeError, UnicodeError):
        return pa.array(values, pa.string(), from_pandas=False)
    return values


def _feature(values: list[Any]) -> Column:
    """A whole number too long for a float stays as it is, since it may turn out to be a code."""
    if (numbers := as_floats(values)) is None:
        return _texts(values)
    if (np.abs(numbers) >= EXACT_FLOATS).any():
        return values
    return pa.Array.from_buffers(pa.float64(), len(numbers), [None, pa.py_buffer(numbers)])


def _whole(parts: list[Column]) -> Column:
    kinds = {None if isinstance(part, list) else part.type for part in parts}
    if len(kinds) == 1 and None not in kinds:
        return pa.concat_arrays(parts)
    whole: list[Any] = []
    for part in parts:
        whole += part if isinstance(part, list) else part.to_pylist()
    return whole


def _parse(messages: Sequence[bytes | None], paths: Sequence[str]) -> Rows:
    """Each message is parsed alone, so that a bad one spoils no other."""
    keys = tuple(dict.fromkeys(key for path in paths for key in outer_keys(path)))
    decoder = _decoder(keys)
    broken: dict[int, tuple[str, str]] = {}
    events: list[Any] = []
    rest = iter(messages)
    if sum(map(len, filter(None, messages))) > LARGEST_EVENT:
        rest = (None if len(message or b"") > LARGEST_EVENT else message for message in messages)
    while len(events) < len(messages):
        try:
            events.extend(map(decoder.decode, rest))  # type: ignore[arg-type]
        except (ValueError, TypeError, RecursionError):
            try:
                found = an_object(_lenient(within_limit(messages[len(events)])))
            except UnreadableError as error:
                broken[len(events)], found = error.args, {}
            events.append(decoder.type(*map(found.get, keys)))

    cells: list[Any] = reduce(iadd, map(msgspec.structs.astuple, events), [])

    def column(key: str) -> list[Any]:
        return cells[keys.index(key) :: len(keys)]

    return Rows(len(messages), {path: find_column(column, path) for path in paths}, broken)


@lru_cache
def _decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    names = {f"f{i}": key for i, key in enumerate(keys)}
    fields = [(name, Any, None) for name in names]
    return msgspec.json.Decoder(msgspec.defstruct("Event", fields, rename=names, gc=False))


def within_limit(message: bytes | None) -> bytes:
    if message is None:
        raise UnreadableError("tombstone", "the record has no value")
    if len(message) > LARGEST_EVENT:
        raise UnreadableError(
            "too_large", f"it has {len(message):,} bytes, and the limit is {LARGEST_EVENT:,}"
        )
    return message


def document(message: bytes | None) -> Any:
    message = within_limit(message)
    try:
        return msgspec.json.decode(message)
    except (ValueError, RecursionError):
        return _lenient(message)


def _lenient(message: bytes) -> Any:
    """Reads what strict JSON lacks: Python's NaN, a byte-order mark, and half of a cut emoji."""
    try:
        return json.loads(message)
    except RecursionError:
        raise UnreadableError("too_deep", "the JSON is nested too deeply") from None
    except ValueError as error:
        hint = "; if it has a schema, set `registry`" if message[:1] == b"\0" else ""
        raise UnreadableError("not_json", f"not JSON: {error}{hint}") from None


def an_object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        hint = "; read an array's rows with fields like *.id" if isinstance(value, list) else ""
        raise UnreadableError("not_an_object", f"the JSON is not an object{hint}")
    return value
