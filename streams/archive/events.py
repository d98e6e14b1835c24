"""Every event that a model has taken in, as Parquet by kind and day.

Joined rows lack the labels that were replaced, came late or fell outside the horizon, so a rebuild
starts from these. An event is written before it leaves Redis, and so may be written twice. Its
origin in Kafka tells such a copy from an event that was really sent twice.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

import numpy as np
import pyarrow as pa

from monitors.columns import Array, run_starts
from monitors.events import Labels, Predictions
from monitors.fields import RETRACTED, REVISION
from monitors.times import DAY, iso, microseconds
from streams.archive import keeping
from streams.archive.columns import kept_fields
from streams.archive.files import (
    ID_HASH,
    TIMES,
    Files,
    from_column,
    hash_column,
    hashes_in,
    new_name,
    times_in,
    to_column,
)
from streams.archive.tombstones import Tombstones
from streams.config.model import Model
from streams.decoding.carrying import (
    FIELD,
    NUMBER,
    OFFSET,
    ORIGIN,
    PART,
    SOURCE,
    VERSION,
    features_in,
    kept_out,
)
from streams.decoding.decode import Decoded
from streams.decoding.kinds import Feature
from streams.decoding.values import Categories, read_categories
from streams.segments.in_archive import InArchive
from streams.segments.records import CARRIED
from streams.store.state import State

E = TypeVar("E", Predictions, Labels)
FOLDER = "events"
KEPT = -1.0  # the offset of an event that came from here
PART_BITS = 18  # room for a row's place in its message
SMALL_BYTES, MERGED_BYTES = 2 << 20, 8 << 20  # files under the one are merged, up to the other
# An event without one of these takes its default, so the figures are wrong, and not just fewer.
DECISIVE = ("censored", "decision", "weight")
# Before the name of a column that `archive.omit` has kept out, which is then one of nulls. The live
# figures counted such a field, unlike one that wasn't mapped yet.
OMITTED = "omitted."
Days = dict[int, list[str]]  # the files' paths, by the start of their day


def keep(state: State, events: E) -> E:
    """Write the events, if there is an archive. Returns them without their origins."""
    offset = events.payload.get(OFFSET, np.full(len(events), np.nan))
    if len(events) and (state.parent is None or isinstance(events, Labels)):
        # In a rolling restart, a worker with no archive may have recorded them, or be this one.
        lacking = np.isnan(offset) if state.archive else offset != KEPT
        if lacking.any() and (state.archive or keeping.is_on(state)):
            keeping.note_lacking(state, int(events.time[lacking].max()))
        if state.archive and (new := offset >= 0).any():
            InArchive(state).check()
            _write(state, events if new.all() else events.take(new))
    return replace(events, payload={k: v for k, v in events.payload.items() if k not in ORIGIN})


def days(files: Files, kind: str) -> Days:
    found = defaultdict(list)
    for path in files.under(f"{FOLDER}/{kind}"):
        if path.endswith(".parquet"):
            day = datetime.fromisoformat(path.split("/")[2]).replace(tzinfo=UTC)
            found[microseconds(day)].append(path)
    return dict(found)


def read(files: Files, paths: list[str], forgotten: Tombstones) -> Iterator[pa.Table]:
    """Each event of one day's files once. Only their origins are held all at a time."""
    origins = [_origins(table) for path in paths for table in files.tables(path, _IDENTITY)]
    first, done = _first(np.concatenate([np.zeros((0, 2), np.uint64), *origins])), 0
    del origins
    for path in paths:
        for table in files.tables(path):
            yield forgotten.without(table.filter(first[done : done + len(table)]))
            done += len(table)


def before(table: pa.Table, offsets: dict[int, int]) -> pa.Table:
    """The events that lie before their partitions' offsets, which are by `source_code`."""
    codes, index = np.unique(table[SOURCE].to_numpy(), return_inverse=True)
    ends = np.array([offsets.get(code, 0) for code in codes.tolist()], np.int64)
    return table.filter(table[OFFSET].to_numpy() < ends[index])


def missing(table: pa.Table, kind: str, model: Model) -> set[str]:
    """The fields that the model's figures need, and that these events were kept without."""
    corrections = (REVISION, RETRACTED)  # a label from before those were mapped needs neither
    wanted = {each.name: each.name for each in model.mapped(kind) if each not in corrections}
    if kind == "predictions":
        wanted |= {FIELD + path: path for path in _lacking(table.column_names, model.attributes)}
        wanted |= {VERSION: "version"} if model.predictions.fields.version else {}
    return {wanted[name] for name in wanted.keys() - {*table.column_names}}


def omitted(table: pa.Table, model: Model) -> tuple[set[str], set[str]]:
    """The model's fields that `archive.omit` kept out of these predictions: those that are
    decisive, and the others.
    """
    out = {name.removeprefix(OMITTED) for name in table.column_names if name.startswith(OMITTED)}
    mapped = out & {each.name for each in model.mapped("predictions")}
    paths = {path for path in (*model.attributes, *model.features) if FIELD + path in out}
    return mapped & {*DECISIVE}, mapped - {*DECISIVE} | paths


def missing_features(table: pa.Table, model: Model) -> set[str]:
    return {*_lacking(table.column_names, model.features)}


def features(table: pa.Table, paths: Sequence[str]) -> dict[str, Feature]:
    names = {prefix + path for path in paths for prefix in (FIELD, NUMBER)}
    return features_in({n: from_column(table[n]) for n in names & {*table.column_names}}, paths)


def _lacking(columns: Iterable[str], paths: Sequence[str]) -> list[str]:
    names = {*columns}
    return [path for path in paths if not {FIELD + path, NUMBER + path} & names]


def decoded(table: pa.Table, kind: str, state: State) -> Decoded:
    """As if they were read now under the present settings, as far as their fields were kept."""
    model, count = state.model, len(table)
    wanted = {each.name for each in model.mapped(kind)}
    if state.parent is None:
        wanted |= {name for name in table.column_names if name.startswith(CARRIED)}
        wanted -= {*ORIGIN, *kept_out(model)}
    payload = {name: from_column(table[name]) for name in table.column_names if name in wanted}
    payload[OFFSET] = np.full(count, KEPT)
    time, ids, valid = times_in(table), hashes_in(table), np.ones(count, bool)
    if kind == "labels":
        return Decoded(Labels(time, ids, payload=payload), valid, ~valid, [])

    def categories(text: pa.Array | None) -> Categories:
        if text is None:
            return Categories([None], np.zeros(count, np.int64))
        return read_categories(text)

    written, unkept = (
        features(table, model.attributes),
        _lacking(table.column_names, model.features),
    )
    version = table[VERSION].combine_chunks() if VERSION in table.column_names else None
    return Decoded(
        Predictions(time, ids, np.zeros((count, 0), np.uint16), payload=payload),
        *(valid, ~valid, []),
        attributes={path: categories(each.as_kind("text")) for path, each in written.items()},
        versions=categories(version) if model.predictions.fields.version else None,
        features=features(table, [p for p in model.features if p not in unkept]),
    )


def compact(files: Files, forgotten: Tombstones, alive: Callable[[], None]) -> None:
    """Merge each day's small files. One that is cut short leaves copies, which do no harm."""
    small = defaultdict(list)
    for path, found in files.under(FOLDER).items():
        if found.size < SMALL_BYTES and path.endswith(".parquet"):
            small[path.rpartition("/")[0]].append((path, found.size))
    for folder, own in small.items():
        groups = np.cumsum([size for _, size in own]) // MERGED_BYTES
        for number in np.unique(groups):
            if len(rows := np.flatnonzero(groups == number)) > 1:
                _merge(files, folder, [own[row][0] for row in rows], forgotten, alive)


def _merge(
    files: Files, folder: str, paths: list[str], forgotten: Tombstones, alive: Callable[[], None]
) -> None:
    alike: defaultdict[tuple[str, ...], dict[str, pa.Table]] = defaultdict(dict)
    for path in paths:
        if (table := files.table(path)) is not None:
            alike[tuple(sorted(table.column_names))][path] = table
        alive()
    for tables in (each for each in alike.values() if len(each) > 1):
        merged = pa.concat_tables(tables.values(), promote_options="permissive")
        merged = merged.filter(_first(_origins(merged)))
        files.put_table(new_name(folder), forgotten.without(merged))
        for path in tables:
            files.delete(path)
            alive()


def _write(state: State, events: Predictions | Labels) -> None:
    kind, payload, out = "labels", events.payload, set[str]()
    if isinstance(events, Predictions):
        kind, kept = "predictions", {each.name for each in kept_fields(state.model)}
        payload = {k: v for k, v in payload.items() if k in kept or k.startswith(CARRIED)}
        out = {each.name for each in state.task.prediction_fields if each.mapped(events)} - kept
        out |= {FIELD + path for path in _lacking(payload, state.model.archive.omit)}
    table = pa.table(
        {"time": pa.array(events.time, TIMES), ID_HASH: hash_column(events.id)}
        | {k: to_column(v.astype(np.int64) if k in ORIGIN else v) for k, v in payload.items()}
        | {OMITTED + name: pa.nulls(len(events)) for name in sorted(out)}
    )
    files, day = Files(state), events.time // DAY
    order = np.argsort(day, kind="stable")
    for rows in np.split(order, np.flatnonzero(run_starts(day[order]))[1:]):
        folder = f"{FOLDER}/{kind}/{iso(int(day[rows[0]]) * DAY)[:10]}"
        files.put_table(new_name(folder), table.take(rows))


_IDENTITY = [ID_HASH, *ORIGIN]


def _origins(table: pa.Table) -> Array:
    source, offset, part = (table[k].to_numpy().astype(np.uint64) for k in (SOURCE, OFFSET, PART))
    return np.column_stack([hashes_in(table)[:, 0] ^ source, offset << np.uint64(PART_BITS) | part])


def _first(origins: Array) -> Array:
    order, first = np.lexsort(origins.T), np.zeros(len(origins), bool)
    first[order] = run_starts(*origins[order].T)
    return first
