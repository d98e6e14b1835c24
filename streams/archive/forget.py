"""Erases some ids' rows from a model's archive and its pending events, while workers run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa

from monitors.columns import Array
from monitors.events import Predictions
from monitors.join.counts import Counts
from monitors.times import DAY
from streams.archive import events, tombstones
from streams.archive.files import ID_HASH, INCOMPLETE, JOINED, STAGED, Files
from streams.archive.tombstones import Tombstones
from streams.config.model import Model
from streams.decoding.values import read_ids
from streams.errors import InputError, UnavailableError
from streams.segments.in_archive import MARK, SUFFIX, InArchive
from streams.segments.manifest import DamagedError, Manifest, Piece
from streams.segments.records import record_type
from streams.segments.segment import Segment
from streams.shards import upkeep
from streams.shards.intake import take_in
from streams.shards.shard import Shard
from streams.store.codec import unpack
from streams.store.records import Plan
from streams.store.state import State
from streams.wall_clock import WallClock
from streams.worker.leases import Held, lease

PAUSE = 0.1  # seconds between tries for a lease


def hashes_of(ids: list[str], model: Model) -> Array:
    parts = model.predictions.fields.id
    columns = [ids] if len(parts) == 1 else zip(*(_parts(each, parts) for each in ids), strict=True)
    return read_ids([list(each) for each in columns])[0]


def _parts(text: str, paths: tuple[str, ...]) -> list[str | int]:
    with suppress(msgspec.DecodeError):
        if len(found := msgspec.json.decode(text, type=list[str | int])) == len(paths):
            return found
    example = msgspec.json.encode(paths).decode()
    raise InputError(f"{text} is no id of this model; write its parts as in '{example}'")


def forget(model: State, ids: Array, clock: WallClock) -> dict[str, int]:
    """Returns how many rows of each sort were erased. If it is cut short, it can be run again."""
    files = Files(model)
    for state in model.family:
        if state.get(MARK, str):
            InArchive(state).check()
        if state.layout.token or state.layout.target:
            raise UnavailableError(
                "Redis", f"{state.name} is moving to other shards; try again soon"
            )
    # An event may be stamped up to a day ahead.
    gone = Tombstones(ids, np.full(len(ids), clock.now() + DAY))
    erased = dict.fromkeys(("joined", "pending", "events"), 0)
    with _taken(model, "forget", clock) as held:
        # Whatever takes events in, or gathers or merges files, from now on leaves these ids out.
        with _taken(model, "archive", clock, held.renew), _taken(model, "decide", clock):
            tombstones.add(model, gone)
        for state in model.family:
            for number in range(len(state.shards)) if state.read("state", ["meaning"]) else ():
                erased["pending"] += _from_shard(state, number, gone, clock, held.renew)
        for state in model.family:
            _from_unlisted(state, gone, held.renew)
            erased["events"] += _from_folder(Files(state), events.FOLDER, gone, held.renew)
        _from_folder(files, STAGED, gone, held.renew)
        # In the order in which a file moves, and with the lease of whoever would move it.
        for folder in (JOINED, INCOMPLETE):
            for path, found in _holding(files, folder, gone, held.renew):
                with _taken(model, "decide", clock, held.renew) as deciding:
                    if _from_file(files, path, gone, _both(held.renew, deciding.renew)):
                        erased["joined"] += found
    return erased


@contextmanager
def _taken(
    state: State, task: str, clock: WallClock, alive: Callable[[], None] = lambda: None
) -> Iterator[Held]:
    while True:
        with lease(state, task, clock) as held:
            if held:
                yield held
                return
        alive()
        time.sleep(PAUSE)


def _both(one: Callable[[], None], other: Callable[[], None]) -> Callable[[], None]:
    def both() -> None:
        one()
        other()

    return both


def _from_folder(files: Files, folder: str, gone: Tombstones, alive: Callable[[], None]) -> int:
    paths = _holding(files, folder, gone, alive)
    return sum(found for path, found in paths if _from_file(files, path, gone, alive))


def _holding(
    files: Files, folder: str, gone: Tombstones, alive: Callable[[], None]
) -> Iterator[tuple[str, int]]:
    """The files with some of the rows, and how many."""
    for path in (each for each in files.under(folder) if each.endswith(".parquet")):
        found = sum(int(gone.among(each).sum()) for each in files.tables(path, [ID_HASH, "time"]))
        if found:
            yield path, found
        alive()


def _from_file(files: Files, path: str, gone: Tombstones, alive: Callable[[], None]) -> bool:
    """False if it is no longer there."""

    def kept() -> Iterator[pa.Table]:
        for table in files.tables(path):
            yield gone.without(table)
            alive()

    if (first := next(files.tables(path), None)) is not None:
        files.put_tables(path, first.schema, kept())
    return first is not None


def _from_shard(
    state: State, number: int, gone: Tombstones, clock: WallClock, alive: Callable[[], None]
) -> int:
    with _taken(state.parent or state, f"evaluate {number}", clock, alive) as held:
        both = _both(alive, held.renew)
        while True:
            shard = Shard(state, number)
            if shard.closed or shard.of_format_1:
                raise UnavailableError("Redis", f"{state.name} is being moved; try again soon")
            try:
                filed = take_in(shard, Plan(), clock.now(), lambda *_: True)
                if filed and (erased := _rewrite(shard, gone, both)) is not None:
                    return erased
            except DamagedError as error:
                upkeep.write_off(Shard(state, number), error.segment)


def _rewrite(shard: Shard, gone: Tombstones, alive: Callable[[], None]) -> int | None:
    """None if a pass came between. The open windows are counted anew at the next join."""
    manifest, erased, uncounted = shard.begin(), 0, 0
    for segment in manifest.segments:
        if any(_holds(piece, gone) for piece in manifest.read([segment])):
            rows = manifest.whole([segment])
            covered = gone.cover(rows.id, rows.time)
            manifest.remove(segment)
            manifest.add(rows.take(~covered))
            erased += int(covered.sum())
            if isinstance(rows, Predictions) and shard.state.parent is None:
                uncounted += int((covered & (rows.time >= shard.progress.sealed)).sum())
        alive()
    progress = replace(shard.progress, final=shard.progress.final + Counts(received=-uncounted))
    inventory = shard.inventory
    if erased or shard.state.parent:  # which borrows its model's predictions
        inventory = replace(inventory, basis="", moved=True)
    return erased if shard.commit(manifest, progress, inventory) else None


def _holds(piece: Piece, gone: Tombstones) -> bool:
    return bool(gone.cover(piece.column("id"), piece.column("time")).any())


def _from_unlisted(state: State, gone: Tombstones, alive: Callable[[], None]) -> None:
    """Segments that were merged or dropped stay for a week, in case Redis rolls back."""
    files = Files(state)
    paths = {
        each.base_name.removesuffix(SUFFIX): path for path, each in files.under("pending").items()
    }
    # A pass that has written one of those, and has yet to list it, is refused by this commit.
    for number in range(len(state.shards)) if state.read("state", ["meaning"]) else ():
        while not (shard := Shard(state, number)).commit(
            shard.begin(), shard.progress, shard.inventory
        ):
            alive()
    listed = {each.name for slot in state.shards for each in Manifest(state, slot).segments}
    for path in (paths[name] for name in paths.keys() - listed):
        if (data := files.get(path)) is not None and _may_hold(data, gone):
            files.delete(path)
        alive()


def _may_hold(data: bytes, gone: Tombstones) -> bool:
    """One whose write was cut short can't be searched."""
    size = int.from_bytes(data[-8:], "little")
    try:
        segment = unpack(data[-8 - size : -8], Segment)
    except (IndexError, ValueError, InputError):
        return True
    records = np.frombuffer(data, record_type(segment.columns), segment.rows)
    return _holds(Piece(segment, 0, records), gone)
