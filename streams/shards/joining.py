"""The join of a shard's pending events, for the ids that have news.

It brings the counts of open windows up to date, tells the early labels that the clock has passed,
seals what has matured and drops the segments that nothing needs any more, all in one change.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from monitors.columns import Array, run_starts
from monitors.events import Labels, Predictions, first_seen, named
from monitors.fields import WEIGHT
from monitors.join import open_windows
from monitors.join.corrections import corrected
from monitors.join.counts import Counts
from monitors.join.late import LateEvents
from monitors.join.marks import marks_of
from monitors.join.maturity import Resolved, resolve
from monitors.join.open_windows import NONE_OPEN
from monitors.join.standing import NEW, restated
from monitors.summaries.early import NO_EARLY_LABELS, EarlyLabels, Period
from monitors.summaries.summary import Summary
from monitors.times import NEVER
from streams.engine import early, incomplete
from streams.engine.codes import names_to_seal
from streams.engine.sealed import field_of
from streams.segments.known_ids import KnownIds
from streams.segments.segment import STANDING, Segment
from streams.shards import borrowing, pacing
from streams.shards.feeds import Noting
from streams.shards.gathering import UNSEEN, Gathered, Gathering, News, Passing, Source
from streams.shards.remembering import Remembering
from streams.shards.sealing import Keep, Sealing
from streams.shards.shard import FRESH, PROVISIONAL, Shard, revised
from streams.store.codec import pack
from streams.store.records import Inventory, Plan, Progress

# Predictions, times the cells that each counts in, or else one window. It bounds a change's size.
SEALED_AT_ONCE = 8_000_000
EARLY_APART = 8  # ranges of ids, past which their early labels are added up


class Join:
    """All rows must be filed. `lenders` are the model's shards, if this is an outcome's."""

    def __init__(
        self,
        shard: Shard,
        lenders: list[Shard],
        plan: Plan,
        now: int,
        keep: Keep | None,
        known: KnownIds,
    ) -> None:
        self.shard, self.lenders, self.plan, self.now = shard, lenders, plan, now
        self.state, self.rules, self.task = shard.state, shard.state.rules, shard.state.task
        self.before, self.inventory, self.manifest = shard.progress, shard.inventory, shard.begin()
        self.clock = max(plan.clock, self.before.clock)
        self.steps = pacing.steps_between(self.inventory.told, self.clock, self.state)
        self.sources = [Source(self.manifest, self.inventory.seen)]
        lent = [each.begin() for each in lenders]
        self.seal = self._seal([each for own in (self.manifest, *lent) for each in own.segments])
        self.moved = self.clock > self.inventory.told or self.seal > self.before.sealed
        self.names = names_to_seal(self.state, self.seal)
        self.sources += [borrowing.source(each, shard, self.names) for each in lent]
        self.basis = self._basis()
        self.recount = self.basis != self.inventory.basis or len(lenders) > 1
        candidate = self.before.label_times.candidate
        self.gathering = Gathering(self.sources, self._news(), candidate, keep is not None, known)
        self.sealing = Sealing(self.state, self.manifest.change, keep)
        self.after, self.marks, self.thinned = self.before, np.zeros(0, np.int64), False
        self.stood, self.stands = NONE_OPEN, NONE_OPEN
        self.early: list[EarlyLabels] = []
        self.late: list[LateEvents] = []
        self.remembering, self.noting = Remembering(shard, self.seal), Noting(shard)

    def run(self, alive: Callable[[float], None]) -> bool:
        """False if another worker was quicker. `alive` hears of each share that is done."""
        for found in self.gathering.ranges():
            self._join(found)
            alive(found.share)
        self._store_sealed(alive)
        self.remembering.store(self.manifest.change)
        self.noting.store(self.manifest.change)
        progress, inventory = self._store_rest()
        borrowing.lend_bare(self.manifest, inventory.kept_from, self.seal, alive)
        return self.shard.commit(self.manifest, revised(progress), inventory)

    def _seal(self, segments: Sequence[Segment]) -> int:
        """As far as the plan says, or as one change should go."""
        sealed, seal, rows = self.before.sealed, max(self.plan.seal, self.before.sealed), 0
        maturing = (s for s in segments if not s.labels and s.last >= sealed and s.first < seal)
        windows, model = self.rules.windows, self.state.model
        cells = (1 + len(model.groupings)) * (2 if model.predictions.fields.version else 1)
        for segment in sorted(maturing, key=lambda each: each.first):
            if (rows := rows + cells * segment.rows) > SEALED_AT_ONCE and not self.state.replaying:
                return min(seal, windows.end(windows.at(max(segment.first, sealed))))
        return seal

    def _basis(self) -> str:
        """What the stored counts rest on besides the events. A change has all counted anew."""
        segments = (each for source in self.sources for each in source.manifest.segments)
        recoded = self.lenders or any(each.uncoded for each in segments)
        codes = (len(self.names.cohorts), len(self.names.versions)) if recoded else ()
        lent = [each.slot for each in self.lenders]
        thresholds = self.rules.threshold, self.rules.past_thresholds
        return str(zlib.crc32(repr((codes, lent, thresholds, self.clock > NEVER)).encode()))

    def _news(self) -> News:
        """Open windows are timed as of the clock's step. When that moves, all that came in the last
        one has news, as have predictions that were ahead of the clock.
        """
        told, predictions, labels = self.inventory.told, Passing(0, 0), Passing(0, 0)
        if self.moved:
            after = self.rules.steps.floor(told) - 1 if self.steps and told > NEVER else told
            until = -NEVER if self.steps else self.clock
            predictions = Passing(min(after, self.before.newest), until)
            labels = Passing(after, self.clock)
        return News(self.recount, self.before.sealed, self.seal, predictions, labels)

    def _join(self, found: Gathered) -> None:
        self._note_times(found.label_times)
        predictions, labels = self.gathering.tables(found)
        if not len(predictions) and not len(labels):
            return
        predictions, standing = self._as_counted(predictions), STANDING.of(labels)
        if not self.recount:
            seen = predictions.take(~UNSEEN.of(predictions) & (predictions.time >= self.seal))
            if len(seen):
                stood = self._resolve(seen, labels.take(standing != NEW))
                self.stood = open_windows.added(
                    [self.stood, self._open(stood, self.inventory.told)]
                )
        stands = self._resolve(predictions, labels)
        known = _known(predictions, stands.predictions)
        del predictions
        self.stands = open_windows.added([self.stands, self._open(stands, self.clock)])
        first = first_seen(stands.predictions, self.after.first_seen)
        self.after = replace(self.after, first_seen=first)
        self._restate(found, stands, labels)
        if self.state.needs == "all":
            self._tell(stands, labels, known)
        self.noting.add_predictions(stands, ~known)
        self.remembering.add(stands, found.scored_later)
        maturing = np.flatnonzero(stands.predictions.time < self.seal)
        self.sealing.add(stands.predictions, stands.joined, maturing, found.share)

    def _as_counted(self, predictions: Predictions) -> Predictions:
        predictions, sample = named(predictions, self.names), self.state.model.sample
        if sample == 1:
            return predictions
        # So that amounts and the confusion table are those of all ids.
        weights = {WEIGHT.name: WEIGHT.of(predictions) / sample}
        return replace(predictions, payload=predictions.payload | weights)

    def _resolve(self, predictions: Predictions, labels: Labels) -> Resolved:
        return resolve(predictions, labels, self.task, self.rules, self.names)

    def _open(self, found: Resolved, clock: int) -> Summary:
        predictions, joined = found.predictions, found.joined
        if not (pending := predictions.time >= self.seal).all():
            predictions, joined = predictions.take(pending), joined.take(pending)
        return open_windows.counted(predictions, joined, clock, self.task, self.rules)

    def _restate(self, gathered: Gathered, found: Resolved, labels: Labels) -> None:
        """Note what the labels have joined, and what the new ones do to sealed windows."""
        before = STANDING.of(labels)
        standing, counts = restated(labels, before, found.matched)
        self.gathering.restate(gathered, standing)
        self.noting.add_labels(labels.time, before, standing)
        if len(rows := np.flatnonzero((before == NEW) & (labels.column("floor") > NEVER))):
            alone = ~found.matched[rows]
            late, joined = self.remembering.late(labels.take(rows), found.reach[rows], alone)
            self.late.append(late)
            counts += Counts(late=joined)
        self.after = replace(self.after, final=self.after.final + counts)

    def _tell(self, found: Resolved, labels: Labels, known: Array) -> None:
        """Of what the clock has passed, and of what has come behind it."""
        told, time, new = self.inventory.told, found.predictions.time, STANDING.of(labels) == NEW
        if self.inventory.moved:  # to other segments, in which every prediction is unseen
            known = time <= self.before.newest
        before = None
        if (new & (labels.time <= told)).any():
            before = corrected(found.uncorrected.among(~new[found.uncorrected.order]), labels)
        if not (self.clock > told or before or (~known & (time <= told)).any()):
            return
        own = found.predictions, found.joined, found.matches, labels
        period = Period(told, self.clock, known, before)
        self.early.append(self.task.early_labels(*own, period, self.rules))
        if len(self.early) > EARLY_APART:
            self.early = [EarlyLabels.concat(self.early).condensed(self.rules)]
        newest = int(time[time <= self.clock].max(initial=self.after.newest))
        self.after = replace(self.after, newest=newest)

    def _note_times(self, found: list[Array]) -> None:
        """All label times are at hand now, where intake has only marks."""
        times = np.concatenate([self.marks, *found])
        seen = self.after.label_times.update(times, self.before.bound, self.now)
        self.marks, thinned = marks_of(times, seen.candidate, self.state.model.lateness, self.now)
        self.after, self.thinned = replace(self.after, label_times=seen), self.thinned or thinned

    def _store_sealed(self, alive: Callable[[float], None]) -> None:
        self.inventory = borrowing.with_losses(self.inventory, self.lenders, self.before.sealed)
        windows, sealed = self.rules.windows, Counts()
        expected = {
            window: count
            for damage in self.inventory.damaged
            for window, count in damage.predictions.items()
            if self.before.sealed <= windows.start(window) < self.seal
        }
        for summary in self.sealing.summaries(expected):
            self.manifest.change.put["sealed", field_of(summary, windows)] = pack(summary)
            sealed += open_windows.totals(summary)
            alive(0)
        self.after = replace(self.after, final=self.after.final + sealed)

    def _store_rest(self) -> tuple[Progress, Inventory]:
        before, change, rules = self.before, self.manifest.change, self.rules
        whole = NONE_OPEN if self.recount else self.shard.summary(PROVISIONAL)
        whole = open_windows.since(whole, self.seal, rules)
        provisional = open_windows.updated(whole, self.stood, self.stands, self.steps, rules)
        change.put["state", PROVISIONAL] = pack(provisional)
        change.drop.append(("state", FRESH))
        late = LateEvents.merged(self.late)
        change.put.update(incomplete.noted(self.state, self.shard.number, late))
        told = EarlyLabels.concat([NO_EARLY_LABELS, *self.early])
        heard = max(self.clock, before.heard + 1) if self.moved or len(told) else before.heard
        change.put.update(early.stored(told, before.heard, heard, rules))
        progress = replace(
            self.after,
            clock=self.clock,
            sealed=self.seal,
            pending=open_windows.totals(provisional),
            late=before.late + late.events,
            heard=heard,
        )
        inventory = replace(
            self._drop_expired(),
            seen=self.inventory.serial,
            borrowed=self.lenders[0].inventory.serial if self.lenders else 0,
            told=self.clock,
            basis=self.basis,
            declaration=max(self.plan.declaration, self.inventory.declaration),
            marks=self.marks.tolist(),
            thinned=self.thinned,
            joined_at=self.now,
            unjoined=0,
            cells=len(provisional.cells),
            stale=False,
            moved=False,
            damaged=[each for each in self.inventory.damaged if each.last >= self.shard.dropped],
        )
        return progress, inventory

    def _drop_expired(self) -> Inventory:
        for segment in self.gathering.restated():
            self.manifest.update(segment)
        kept_from = max(self.inventory.kept_from, borrowing.needed_from(self.shard, self.seal))
        for segment in self.manifest.segments:
            if segment.reach < (self.seal if segment.labels else kept_from):
                self.manifest.remove(segment)
        held = sum(each.rows for each in self.gathering.held if each.reach >= self.seal)
        return replace(self.inventory, kept_from=kept_from, held=held)


def _known(gathered: Predictions, distinct: Predictions) -> Array:
    """Which of the `distinct` ones an earlier join had, if only as a duplicate."""
    unseen = UNSEEN.of(gathered)
    if len(gathered) == len(distinct) or unseen.all() or not unseen.any():
        return ~UNSEEN.of(distinct)
    keys = [*gathered.id.T, gathered.time, gathered.column("version")]
    order = np.lexsort([unseen, *keys[::-1]])
    return np.asarray(~unseen[order[run_starts(*(key[order] for key in keys))]])
