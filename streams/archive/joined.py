"""The joined rows of mature windows, in one Parquet file for each window.

Sealing stages its rows, and notes the files in its own change, so those of a pass that was not
committed never count. Once every shard has sealed a window, its parts become one file, whose name
is the window's. A Redis that rolls back seals the window again, and that replaces the file.

People train on `joined/` as it lies, so an incomplete window's file is kept apart from it.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa

from monitors.columns import run_starts
from monitors.events import Predictions
from monitors.join.joined import Joined
from monitors.times import iso, microseconds
from streams.archive import doubted, kinds
from streams.archive.columns import PARTITION, conformed, schema_of, table_of
from streams.archive.files import INCOMPLETE, JOINED, STAGED, DamagedFileError, Files, new_name
from streams.archive.keeping import FIELD, Keeping
from streams.archive.tombstones import Tombstones
from streams.segments.in_archive import InArchive
from streams.store.codec import pack, unpack
from streams.store.state import State
from streams.store.store import Change

log = logging.getLogger("hindwatch")
HASH = "staged"  # of a shard: the start of each staged file's window, by the file's path
FOLDERS = JOINED, INCOMPLETE


class _LostPartError(Exception):
    pass


def stage(state: State, predictions: Predictions, joined: Joined, change: Change) -> None:
    if state.archive is None:  # other workers may have one, whose files then lack these rows
        if put := doubted.noted(state, joined.window[run_starts(joined.window)]):
            state.commit(Change(state.slot, put=put))
        return
    files, starts = Files(state), np.flatnonzero(run_starts(joined.window)).tolist()
    for first, stop in zip(starts, [*starts[1:], len(joined)], strict=True):
        rows, path = slice(first, stop), new_name(STAGED)
        files.put_table(path, rows_of(state, predictions.take(rows), joined.take(rows)))
        change.put[HASH, path] = pack(state.rules.windows.start(int(joined.window[first])))


def rows_of(state: State, predictions: Predictions, joined: Joined) -> pa.Table:
    return table_of(predictions, joined, state.model, state.rules, kinds.settle(state, predictions))


def publish(state: State, decided: int, alive: Callable[[], None] = lambda: None) -> set[int]:
    """Put the windows before `decided` in place. Returns the starts of those that are new."""
    parts: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)
    for slot, noted in zip(state.shards, state.read_shards(HASH), strict=True):
        for path, stored in noted.items():
            if (start := unpack(stored, int)) < decided:
                parts[start].append((slot, path))
    incomplete = {start for start in doubted.starts(state) if start < decided}
    if not parts and not incomplete:
        return set()
    InArchive(state).check()
    files = Files(state)
    forgotten = Tombstones.stored(files)
    for start, own in sorted(parts.items()):
        # Once it is published, the parts that are still noted may be only some of them.
        if start >= state.get(FIELD, Keeping).published:
            folder = INCOMPLETE if start in incomplete else JOINED
            _gather(state, start, folder, [path for _, path in own], forgotten, alive)
            state.update(FIELD, Keeping, _published(start + 1))
        for _, path in own:
            files.delete(path)
        state.store.commit([Change(slot, drop=[(HASH, path)]) for slot, path in own])
    for start in incomplete:
        if files.exists(path_of(start)):
            files.place(path_of(start), path_of(start, INCOMPLETE))
            _withdraw(files, path_of(start))
        doubted.clear(state, start)
        alive()
    return set(parts)


def restate(files: Files, start: int, rows: pa.Table) -> None:
    files.put_table(path_of(start), rows)
    _withdraw_from_other(files, start, JOINED)


def widen(state: State, path: str, alive: Callable[[], None]) -> None:
    """pandas gives a folder the columns of its first file. So that one gets any that have been
    added since, have had their first values, or have gone from numbers to text.
    """
    files, wanted = Files(state), schema_of(state.model, kinds.stored(state))
    if (own := files.schema(path)) is None:
        return
    fields = {each.name: each for each in own}
    fields |= {
        f.name: f
        for f in wanted
        if f.name not in fields or fields[f.name].type == pa.null() or f.type == pa.string()
    }
    if (schema := pa.schema(fields.values())) == own:
        return
    forgotten = Tombstones.stored(files)

    def tables() -> Iterator[pa.Table]:
        for table in files.tables(path):
            yield conformed(forgotten.without(table), schema)
            alive()

    files.put_tables(path, schema, tables())


def path_of(start: int, folder: str = JOINED) -> str:
    """
    >>> path_of(0)
    'joined/window=19700101T000000Z/rows.parquet'
    """
    return f"{folder}/{PARTITION}={iso(start).replace('-', '').replace(':', '')}/rows.parquet"


def published(files: Files, folder: str = JOINED) -> dict[int, str]:
    """Each window's path, by its start, in order."""
    paths = (path for path in files.under(folder) if path.endswith("/rows.parquet"))
    return {microseconds(datetime.fromisoformat(_name(path))): path for path in paths}


def withdraw(files: Files, start: int) -> None:
    """The window, whole or not."""
    for path in filter(files.exists, (path_of(start, folder) for folder in FOLDERS)):
        _withdraw(files, path)


def withdraw_all(files: Files, going: Callable[[int], bool], alive: Callable[[], None]) -> None:
    """The windows with such starts, whole or not."""
    for folder in FOLDERS:
        for start, path in published(files, folder).items():
            if going(start):
                _withdraw(files, path)
                alive()


def _withdraw_from_other(files: Files, start: int, folder: str) -> None:
    if files.exists(other := path_of(start, INCOMPLETE if folder == JOINED else JOINED)):
        _withdraw(files, other)


def _withdraw(files: Files, path: str) -> None:
    files.delete_folder(path.rpartition("/")[0])


def _name(path: str) -> str:
    return path.split("/")[1].removeprefix(f"{PARTITION}=")


def _published(until: int) -> Callable[[Keeping], Keeping]:
    return lambda old: replace(old, published=max(old.published, until))


def _gather(
    state: State,
    start: int,
    folder: str,
    paths: list[str],
    forgotten: Tombstones,
    alive: Callable[[], None],
) -> None:
    files, schema = Files(state), schema_of(state.model, kinds.stored(state))

    def tables() -> Iterator[pa.Table]:
        for path in paths:
            if (table := files.table(path)) is None:
                raise _LostPartError
            yield conformed(forgotten.without(table), schema)
            alive()

    try:
        if len(paths) == 1:  # which takes an object store half the requests
            files.put_table(path_of(start, folder), next(tables()))
        else:
            files.put_tables(path_of(start, folder), schema, tables())
        _withdraw_from_other(files, start, folder)
    except (_LostPartError, DamagedFileError):
        # Parts are deleted once gathered, and a Redis that rolled back may still note them.
        if not any(files.exists(path_of(start, each)) for each in FOLDERS):
            log.error(
                "The archive has lost joined rows of %s from %s. `hindwatch rebuild` restores them",
                *(state.name, iso(start)),
            )
