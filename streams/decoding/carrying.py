"""What events carry for the archive: real ids, other fields, and where Kafka has them.

None of it means anything to the join.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa

from monitors.columns import Array
from monitors.events import Predictions
from monitors.fields import Payload
from streams.config.model import Model
from streams.decoding.decode import Decoded, Rows
from streams.decoding.kinds import Feature
from streams.decoding.values import Column, id_texts, read_categories
from streams.segments.records import CARRIED
from streams.store.state import State

ID, VERSION = f"{CARRIED}id", f"{CARRIED}version"
FIELD, NUMBER = f"{CARRIED}field.", f"{CARRIED}number."  # and then its path
# An event's origin: its partition, its message's offset, and its place in that message. They are
# floats, so that an event with none has NaN.
ORIGIN = SOURCE, OFFSET, PART = tuple(f"{CARRIED}{name}" for name in ("source", "offset", "part"))


def kept_paths(model: Model) -> list[str]:
    """The fields that are kept as they were written, beside the id and the version."""
    parts = model.predictions.fields.id
    paths = dict.fromkeys([*(parts if len(parts) > 1 else ()), *model.attributes])
    return [path for path in paths if path not in model.archive.omit]


def kept_features(model: Model) -> list[str]:
    return [path for path in model.features if path not in model.archive.omit]


def kept_out(model: Model) -> set[str]:
    """What `archive.omit` forbids to carry. Events from before it did may have those columns."""
    omit = {*model.archive.omit}
    names = {prefix + path for path in omit for prefix in (FIELD, NUMBER)}
    return names | {ID} if omit & {*model.predictions.fields.id} else names


def features_in(payload: Payload, paths: Iterable[str]) -> dict[str, Feature]:
    written = {path: payload.get(FIELD + path) for path in paths}
    return {
        path: Feature(
            payload.get(NUMBER + path), None if text is None else pa.array(text, pa.string())
        )
        for path, text in written.items()
    }


def with_texts(decoded: Decoded, rows: Rows, model: Model) -> Decoded:
    if not isinstance(decoded.events, Predictions):
        return decoded
    mapped = model.predictions.fields
    carried = {FIELD + path: _texts(rows.columns[path]) for path in kept_paths(model)}
    for path in kept_features(model):
        feature = decoded.features[path]
        if feature.numbers is not None:
            carried[NUMBER + path] = feature.numbers
        if feature.text is not None and FIELD + path not in carried:
            carried[FIELD + path] = _texts(feature.text)
    if ID not in kept_out(model):
        carried[ID] = _ids([rows.columns[path] for path in mapped.id])
    if mapped.version:
        carried[VERSION] = _texts(rows.columns[mapped.version])
    return _with(decoded, carried)


def carrying(decoded: Decoded, rows: Rows, state: State, sources: Array, offsets: Array) -> Decoded:
    """For live events, given each row's `source_code` and offset. A business outcome leaves its
    predictions to its model.
    """
    if state.archive is None or (state.parent and isinstance(decoded.events, Predictions)):
        return decoded
    origin = sources, offsets, np.zeros(rows.count) if rows.part is None else rows.part
    carried = {name: each.astype(float) for name, each in zip(ORIGIN, origin, strict=True)}
    return _with(with_texts(decoded, rows, state.model), carried)


def source_code(source: str) -> int:
    return zlib.crc32(source.encode())


def _with(decoded: Decoded, carried: Payload) -> Decoded:
    events = decoded.events
    return replace(decoded, events=replace(events, payload=events.payload | carried))


def _texts(column: Column) -> Array:
    found = read_categories(column)
    texts: Array = np.array(found.values, object)[found.index]
    return texts


def _ids(columns: Sequence[Column]) -> Array:
    """An id of several parts is a JSON array."""
    parts: list[Array] = [id_texts(each).to_numpy(zero_copy_only=False) for each in columns]
    if len(parts) == 1:
        return parts[0]
    return np.array([msgspec.json.encode(own).decode() for own in zip(*parts, strict=True)], object)
