"""Joins sealed windows again from the archive's events, once some of theirs have come late.

Their figures, the spans and the joined rows are replaced. The policies don't judge them again.
"""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitors.cohorts import window_of
from monitors.events import NO_LABELS, NO_PREDICTIONS, Labels, Predictions, named
from monitors.fields import WEIGHT
from monitors.join.joined import Joined
from monitors.join.late import LateEvents
from monitors.join.maturity import resolve
from monitors.slices.pairs import Crossings
from monitors.slots.census import NOT_YET, Census
from monitors.summaries import spans
from monitors.summaries.spans import History
from monitors.summaries.summary import Summary
from monitors.times import DAY, NEVER
from streams.archive import checkpoint, events, joined, keeping
from streams.archive.arranging import oldest_kept
from streams.archive.files import DamagedFileError, Files, hashes_in, times_in
from streams.archive.keeping import Keeping
from streams.archive.tombstones import Tombstones
from streams.engine import incomplete, retention
from streams.engine.codes import names_to_seal
from streams.engine.record import admit, sampled
from streams.engine.slots import Slotting
from streams.segments.records import together
from streams.shards.sealing import Sealing
from streams.slices import kept as pairs
from streams.store.codec import pack, unpack
from streams.store.records import Closed, Head
from streams.store.state import State, load
from streams.store.store import Change

log = logging.getLogger("hindwatch")
# Of the files that one restatement may read. The predictions are held in memory, and the labels
# only pass through. More is left to `hindwatch rebuild`.
MOST_BYTES = {"predictions": 24 << 20, "labels": 256 << 20}


class _NotKeptError(Exception):
    """One of a day's files lacks a field that the figures need, or is damaged."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


def restate(state: State, alive: Callable[[], None]) -> Change | None:
    """What to commit, if anything. The late events that it can't take in leave their windows as
    they are.
    """
    stored = state.read("state", ["head", "history", "late", incomplete.RESTATED])
    late, done = (incomplete.table(stored, name) for name in ("late", incomplete.RESTATED))
    crowded = any(each.crowded < NOT_YET for each in state.get("census", Census).intakes.values())
    if crowded or not len(new := late.since(done)):  # slots are given out once, in order
        return None
    checkpoint.save(state)  # which writes the late events that are still in Redis
    job = _Restatement(state, stored, alive)
    while (first := job.first_window(new)) is not None:
        try:
            job.join_again(first)
        except _NotKeptError as error:  # so it begins after that day
            job.unusable.update(error.paths)
            continue
        job.change.put["state", incomplete.RESTATED] = pack(_taken(done, new, first))
        return job.change
    return None


def _taken(done: LateEvents, new: LateEvents, first: int) -> LateEvents:
    """Events that may belong on either side of `first` are still owed to the windows before it."""
    met = new.take(new.last >= first)
    cut = met.take(met.first < first)
    owed = LateEvents(cut.first, np.full(len(cut), first - 1), -cut.counts)
    return LateEvents.merged([done, met, owed])


class _Restatement:
    def __init__(self, state: State, stored: dict[str, bytes], alive: Callable[[], None]) -> None:
        self.state, self.alive, self.files = state, alive, Files(state)
        self.head, self.windows = load(stored, "head", Head), state.rules.windows
        self.history = unpack(stored["history"], History) if "history" in stored else None
        self.runs = sorted(map(int, state.store.fields([state.hash("windows")])[0]))
        self.change = Change(state.slot, {("state", "head"): stored.get("head")})
        self.forgotten = Tombstones.stored(self.files)
        self.days = {kind: events.days(self.files, kind) for kind in MOST_BYTES}
        self.sizes = {path: each.size for path, each in self.files.under(events.FOLDER).items()}
        self.unusable: set[str] = set()  # paths

    def first_window(self, new: LateEvents) -> int | None:
        """It restates from there to the last that is sealed: from the first late window that it
        can. A window that is already added into the total needs all the others.
        """
        history, oldest = self.history, int(new.first.min())
        starts = range(min(oldest, history.first) if history else oldest, int(new.last.max()) + 1)
        earliest = starts.start + bisect_left(
            starts, True, key=lambda first: self._is_kept(first) and self._fits(first)
        )
        if earliest not in starts:
            return None
        first = max(earliest, int(new.first[new.last >= earliest].min()))
        if history and earliest <= history.first < first <= history.merged_until:
            return history.first
        return first

    def join_again(self, first: int) -> None:
        state, put = self.state, self.change.put
        predictions = self._predictions(first)
        labels = self._labels(first, predictions)
        names = names_to_seal(state, self.head.decided)
        found = resolve(named(predictions, names), labels, state.task, state.rules, names)
        rows: dict[int, list[pa.Table]] = {}

        def keep(_: State, scored: Predictions, said: Joined, __: Change) -> None:
            for window in np.unique(said.window).tolist():
                own = said.window == window
                table = joined.rows_of(state, scored.take(own), said.take(own))
                rows.setdefault(window, []).append(table)

        sealing, slotting = Sealing(state, self.change, keep), Slotting(state)
        sealing.add(found.predictions, found.joined, np.arange(len(found.joined)), 1)
        mature = [slotting.close(each, put, []) for each in sealing.summaries({})]
        oldest = oldest_kept(state, self.head.decided)  # events outlast their rows for a while
        for window, tables in rows.items():
            if (start := self.windows.start(window)) >= oldest:
                table = pa.concat_tables(tables, promote_options="default")
                joined.restate(self.files, start, table)
            self.alive()
        replaced, doubted = self._withdraw(first)
        for each in mature:
            figures, differences = incomplete.measured(state, each), state.task.differences(each)
            put["windows", str(each.windows()[0])] = pack(Closed(figures, NEVER, differences))
            pairs.add(state, each, put, self.change.drop)
        spanned = [slotting.for_spans(each.without(Crossings)) for each in mature]
        self._add_to_spans(first, spanned, doubted)
        self.change.drop[:] = [each for each in self.change.drop if each not in put]
        kept = self.head.kept - replaced + len(rows)
        put["state", "head"] = pack(replace(self.head, kept=kept, stale=True, revisions=""))

    def _is_kept(self, first: int) -> bool:
        state = self.state
        lacking = max(state.get(keeping.FIELD, Keeping).lacks_until, self.head.lost_until)
        trimmed = state.retain is not None and self.head.kept >= state.retain
        if self.windows.start(first) <= lacking or (trimmed and first < self.runs[0]):
            return False
        days = (day for kind in self.days for day in self._paths(kind, first))
        return all(map(self.unusable.isdisjoint, days))

    def _fits(self, first: int) -> bool:
        return all(
            sum(self.sizes.get(path, 0) for day in self._paths(kind, first) for path in day) <= most
            for kind, most in MOST_BYTES.items()
        )

    def _paths(self, kind: str, first: int) -> list[list[str]]:
        start, end = self.windows.start(first), self.head.decided
        if kind == "labels":  # one may be stamped up to a day before its prediction
            start, end = start - DAY, end + self.state.rules.horizon
        return [paths for day, paths in self.days[kind].items() if start - DAY < day < end]

    def _tables(self, kind: str, first: int) -> Iterator[pa.Table]:
        for paths in self._paths(kind, first):
            try:
                for table in events.read(self.files, paths, self.forgotten):
                    self.alive()
                    if events.missing(table, kind, self.state.model):
                        raise _NotKeptError(paths)
                    yield table
            except DamagedFileError as error:
                log.error("%s", error)
                raise _NotKeptError(paths) from None

    def _predictions(self, first: int) -> Predictions:
        state, found = self.state, [NO_PREDICTIONS]
        for table in self._tables("predictions", first):
            time = times_in(table)
            table = table.filter((time >= self.windows.start(first)) & (time < self.head.decided))
            if len(table):
                rows = admit(state, events.decoded(table, "predictions", state))
                assert isinstance(rows, Predictions)
                found.append(rows.take(sampled(rows, np.arange(len(rows)), state)))
        rows = together(found, state.task.prediction_fields)
        if state.model.sample == 1:
            return rows
        weights = {WEIGHT.name: WEIGHT.of(rows) / state.model.sample}
        return replace(rows, payload=rows.payload | weights)

    def _labels(self, first: int, predictions: Predictions) -> Labels:
        found, ids = [NO_LABELS], pa.array(predictions.id[:, 0])
        for table in self._tables("labels", first):
            wanted = pc.is_in(pa.array(hashes_in(table)[:, 0]), ids)
            rows = events.decoded(table.filter(wanted), "labels", self.state).events
            assert isinstance(rows, Labels)
            found.append(rows)
        return together(found, self.state.task.label_fields)

    def _withdraw(self, first: int) -> tuple[int, list[int]]:
        """Drop the figures from that window on. Returns how many windows those were, and which of
        them were incomplete.
        """
        count, doubted = 0, list[int]()
        names = self.runs[max(int(np.searchsorted(self.runs, first)) - 1, 0) :]
        for name, stored in self.state.read("windows", list(map(str, names))).items():
            closed = unpack(stored, Closed)
            window = window_of(closed.figures.cells)
            count += len(np.unique(window[window >= first]))
            doubted += [each for each in closed.late if each >= first]
            if (window >= first).all():
                self.change.drop.append(("windows", name))
            elif (window >= first).any():
                rest = retention.rest(closed, closed.figures.take(window < first))
                late = [each for each in closed.late if each < first]
                self.change.put["windows", name] = pack(replace(rest, late=late))
        return count, doubted

    def _add_to_spans(self, first: int, mature: list[Summary], doubted: list[int]) -> None:
        past = history = self.history if self.history and self.history.first < first else None
        if past:
            # What is added up can't be taken apart, so the total goes on lacking those windows.
            lacking = past.merged_late or sum(each <= past.merged_until for each in doubted)
            since = max(first, past.merged_until + 1)
            recent = past.recent.take(window_of(past.recent.cells) < since)
            history = replace(past, recent=recent, merged_late=lacking)
            mature = [each.take(window_of(each.cells) >= since) for each in mature]
        for each in (each for each in mature if len(each.cells)):
            history = spans.extend(history, each, self.state.rules)
        if history:  # the delays of those windows are in the curve already
            curve = past.curve if past else history.curve
            self.change.put["state", "history"] = pack(replace(history, curve=curve))
