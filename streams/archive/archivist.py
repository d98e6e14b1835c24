"""A worker's care of one model's archive."""

import logging
from collections.abc import Callable

from monitors.times import DAY, NEVER, SECOND
from streams.archive import announced, checkpoint, events, joined, keeping
from streams.archive.arranging import Arranger, oldest_kept
from streams.archive.checkpoint import Checkpoint
from streams.archive.files import STAGED, DamagedFileError, Files
from streams.archive.restating import restate
from streams.archive.tombstones import Tombstones
from streams.segments.in_archive import InArchive
from streams.store.codec import pack
from streams.store.records import Head
from streams.store.state import State, load
from streams.wall_clock import WallClock

log = logging.getLogger("hindwatch")
CHECKPOINT_EVERY = 30 * SECOND  # at most, while only the offsets move
REST = 50  # times the CPU time of a restatement, before the next. So a trickle takes 2% of a core
RESTATED_AT = "restated at"  # a field of the state: the late events at the last restatement
ABANDONED = DAY  # the age of a staged file that no shard notes, at which its pass is surely over


class Archivist:
    def __init__(self) -> None:
        self._last: Checkpoint | None = None
        self._saved_at = NEVER
        self._decided: object = None  # what the last checkpoint reflects
        self._announced: object = None
        self._arranged: object = None
        self._arranger = Arranger()
        # The late events, and RESTATED_AT, when there was last nothing more to restate.
        self._tried: tuple[int, int] = 0, 0
        self._rested_at = NEVER

    def keep_up(self, state: State, now: int, alive: Callable[[], None]) -> None:
        """Before triggers are sent, so that their rows are there, and again after."""
        if state.archive is None:
            return
        stored = state.read("state", ["head", "declaration", *announced.CURSORS])
        head = load(stored, "head", Head)
        joined.publish(state, head.decided, alive)
        if (arranged := (head.decided, head.late.windows, state.model)) != self._arranged:
            self._arranger.arrange(state, head.decided, alive)
            self._arranged = arranged
        step = state.rules.steps.at(max(head.as_of, 0))
        decided = head.decided, step, head.acks, stored.get("declaration")
        if decided != self._decided or self._due(state, now):
            self._last = checkpoint.save(state, self._last)
            self._saved_at, self._decided = now, decided
        cursors = [stored.get(name) for name in announced.CURSORS]
        told = head.triggers, head.incidents.events, cursors, sorted(state.read("outbox"))
        if told != self._announced:
            InArchive(state).check()
            announced.save(state)
            self._announced = told

    def take_in_late(self, state: State, clock: WallClock, alive: Callable[[], None]) -> bool:
        """Whether windows were restated."""
        if state.archive is None or state.parent or clock.now() < self._rested_at:
            return False
        stored = state.read("state", ["head", RESTATED_AT])
        head = load(stored, "head", Head)
        late, restated_at = head.late.events, load(stored, RESTATED_AT, int)
        if (late, restated_at) == self._tried:
            return False
        if any(each.sealed != head.decided for each in state.progress()):
            return False  # some may be for a window that is sealed, and has yet to be decided
        began = clock.thread_time()
        try:
            change = restate(state, alive)
        except DamagedFileError as error:
            log.error("%s", error)
            change = None
        restated = False
        if change is None:
            self._tried = late, restated_at
        else:
            change.put["state", RESTATED_AT] = pack(late)
            if restated := state.commit(change):
                self._tried = late, late
        self._rested_at = clock.now() + int((clock.thread_time() - began) * REST * SECOND)
        return restated

    def close(self, state: State) -> None:
        """So that a rebuild needs nothing of Kafka that this worker has read."""
        if state.archive and self._last:
            checkpoint.save(state, self._last)
            announced.save(state)

    def _due(self, state: State, now: int) -> bool:
        if now < self._saved_at + CHECKPOINT_EVERY:
            return False
        self._saved_at = now
        return self._last is None or self._last.positions != state.positions()


def tidy(state: State, now: int, alive: Callable[[], None]) -> None:
    """Delete the events that have expired and what was abandoned, and merge small files."""
    InArchive(state).check()
    files = Files(state)
    _expire(state, files, alive)
    staged = files.under(STAGED)
    noted = {path for shard in state.read_shards(joined.HASH) for path in shard}
    for path, found in staged.items():
        if path not in noted and found.mtime_ns // 1000 < now - ABANDONED:
            files.delete(path)
    try:
        events.compact(files, Tombstones.stored(files), alive)
    except DamagedFileError as error:
        log.error("%s", error)


def _expire(state: State, files: Files, alive: Callable[[], None]) -> None:
    if (oldest := oldest_kept(state, state.get("head", Head).decided)) == NEVER:
        return
    # A label may be stamped up to a day before its prediction.
    ends = {"predictions": oldest, "labels": oldest - DAY}
    expired = {
        paths[0].rpartition("/")[0]: day + DAY - 1
        for kind, end in ends.items()
        for day, paths in events.days(files, kind).items()
        if day + DAY <= end
    }
    if expired:
        keeping.note_lacking(state, max(expired.values()))
        checkpoint.save(state)
    for folder in expired:
        files.delete_folder(folder)
        alive()
