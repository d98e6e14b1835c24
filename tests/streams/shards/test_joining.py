"""Joining only the ids that have news gives what joining everything does."""

from dataclasses import replace

import numpy as np
import pytest

from monitors.cohorts import Names
from monitors.columns import reduce_rows
from monitors.events import NO_LABELS, NO_PREDICTIONS, Labels, Predictions
from monitors.join import maturity
from monitors.join.counts import Counts
from monitors.summaries.delays import COUNT, Timing
from monitors.summaries.early import NO_EARLY_LABELS, EarlyLabels
from monitors.summaries.summary import Summary, merge
from monitors.tasks.binary.early import PREDICTIONS
from monitors.times import DAY, HOUR, MINUTE, NEVER
from streams.engine.evaluate import Manner, evaluate
from streams.engine.record import delivery
from streams.segments import segment
from streams.segments.known_ids import KnownIds
from streams.shards import gathering, intake, joining, pacing, sealing
from streams.shards.shard import PROVISIONAL, Shard
from streams.store.codec import unpack
from streams.store.memory_store import MemoryStore
from streams.store.records import Plan
from streams.store.state import State
from streams.store.store import Change
from tests import full_pass
from tests.rig import Rig, day, model, row

START = 20_000 * DAY


@pytest.fixture
def tiny(monkeypatch):
    """So that a few hundred events fill many blocks, ranges and runs, and joins are put off."""
    sizes = {
        segment: {"BLOCK_ROWS": 8},
        gathering: {"RANGE_ROWS": 60, "CROWDED": 100},
        intake: {"FILED_FROM": 30},
        joining: {"EARLY_APART": 1},
        pacing: {"FREE_ROWS": 0, "ROWS_AN_EVENT": 4, "ROWS_A_CELL": 0},
        sealing: {"RUN_ROWS": 30, "WAITING_BYTES": 1_500, "SUMMED_AT_ONCE": 10},
    }
    for module, own in sizes.items():
        for name, value in own.items():
            monkeypatch.setattr(module, name, value)


def untidy_batch(rng, now, ids):
    """Ids repeat, times tie and fall on midnight, and events come early and late."""

    def events(count, days_back):
        ago = rng.integers(-4, 4 * days_back, count) * 6 * HOUR * (rng.random(count) < 0.4)
        time = now // (6 * HOUR) * 6 * HOUR - ago + rng.choice([0, 3, 6, 200], count) * MINUTE
        return time, ids[rng.integers(len(ids), size=count)]

    count, judged = rng.integers(40, size=2)
    scored = {"score": rng.integers(5, size=count) / 4, "weight": rng.choice([1, 0.3], count)}
    predictions = Predictions(
        *events(count, 10),
        rng.integers(1, 3, (count, 1)).astype(np.uint16),
        rng.integers(2, 4, count).astype(np.uint32),
        payload=scored,
    )
    said = {"label": rng.random(judged) < 0.5, "retracted": rng.random(judged) < 0.1}
    return predictions, Labels(*events(judged, 3), payload=said)


class Oracle:
    def __init__(self, state):
        self.state, self.marks, self.final = state, full_pass.Marks(NEVER, NEVER), Counts()
        self.predictions, self.labels, self.new = NO_PREDICTIONS, NO_LABELS, 0
        self.mature, self.early, self.late = [], [], 0
        self.unseen, self.repeated = 0, set()

    def receive(self, predictions, labels):
        task, rules = self.state.task, self.state.rules
        *rows, counts, late = maturity.receive(predictions, labels, self.marks.seal, task, rules)
        self.predictions = Predictions.gather([self.predictions, rows[0]], task.prediction_fields)
        self.labels = Labels.gather([self.labels, rows[1]], task.label_fields)
        self.final, self.new = self.final + counts, self.new + len(labels)
        self.late, self.unseen = self.late + late.events, self.unseen + len(rows[0])

    def join(self, plan):
        state, after = self.state, full_pass.Marks(plan.clock, plan.seal)
        rows = self.predictions, self.labels, self.unseen, self.new, self.repeated
        found = full_pass.evaluate(*rows, self.marks, after, state.task, state.rules, state.names())
        self.predictions = self.predictions.take(found.live_predictions)
        self.labels, self.new = self.labels.take(found.live_labels), 0
        self.marks, self.final = after, self.final + found.final
        self.mature += [found.mature] if len(found.mature.cells) else []
        self.early.append(found.early)
        self.late, self.unseen = self.late + found.late, 0
        self.repeated |= found.repeated
        return found


def assert_same_summary(found, expected):
    assert found.cells.tolist() == expected.cells.tolist()
    for name, sums in expected.sums.items():
        assert found.sums[name] == pytest.approx(sums), name
    timing = expected.part(Timing)
    if timing := timing and timing.take(timing.sums[:, COUNT] > 0):
        for name, column in vars(timing).items():
            assert getattr(found.part(Timing), name) == pytest.approx(column), name


def told(parts):
    labels = EarlyLabels.concat([NO_EARLY_LABELS, *parts])
    tallies, sample = labels.tallies, labels.sample
    keys, sums = reduce_rows([tallies.made, tallies.came, tallies.place], tallies.sums)
    cases = sorted(zip(sample.key.tolist(), sample.came.tolist(), strict=True))
    return np.stack(keys).tolist(), sums.round(9).tolist(), cases


def test_early_labels_of_a_join_do_not_grow_with_its_ranges_of_ids(tiny):
    state = State(MemoryStore(), "m", model(labels={"horizon": "8d"}, shards=1))
    ids = np.random.default_rng(0).integers(2**64, size=(900, 2), dtype=np.uint64)
    scored = {"score": np.full(900, 0.5)}
    rows = Predictions(np.full(900, START), ids, np.zeros((900, 0), np.uint16), payload=scored)
    state.commit(Change(state.shards[0], put={("inbox", "0"): delivery(rows, Counts())}))
    assert evaluate(state, 0, Plan(START + DAY), now=0)
    [stored] = state.read_shards("positives")
    [tallies] = (unpack(each, EarlyLabels).tallies for each in stored.values())
    assert tallies.sums[:, PREDICTIONS].tolist() == [900]


@pytest.mark.parametrize("seed", range(6))
def test_every_join_leaves_what_the_full_pass_does(tiny, seed):
    rng = np.random.default_rng(seed)
    labels = {"horizon": "8d", "missing": ["unknown", "negative"][seed % 2]}
    chosen = model(labels=labels, shards=1, window=["1d", "6h", "1w"][seed % 3])
    state = State(MemoryStore(), "m", chosen)
    names = Names((("", "all"), ("shop", "a"), ("shop", "b")), ("all", "(other)", "1", "2"))
    state.update("names", Names, lambda _: names)
    ids = rng.integers(2**64, size=([40, 400][seed // 3], 2), dtype=np.uint64)
    oracle, plan, joins, manner = Oracle(state), Plan(), 0, Manner(known=KnownIds())
    for turn in range(50):
        now = START + turn * 9 * HOUR
        oracle.receive(*(batch := untidy_batch(rng, now, ids)))
        put = {("inbox", str(n)): delivery(rows, Counts()) for n, rows in enumerate(batch)}
        state.commit(Change(state.shards[0], put=put))
        if rng.random() < 0.7:
            clock = max(plan.clock, now - int(rng.integers(2 * DAY)))
            plan = replace(plan, clock=clock, seal=maturity.sealable(clock, now, state.rules))
        assert evaluate(state, 0, plan, now=0, manner=manner)
        shard = Shard(state, 0)
        if not shard.inventory.stale and shard.inventory.told == plan.clock:
            expected, joins = oracle.join(plan), joins + 1
            assert_same_summary(shard.summary(PROVISIONAL), expected.provisional)
            assert shard.progress.final + shard.progress.pending == oracle.final + expected.pending
            assert shard.progress.late == oracle.late
    assert 10 < joins < 45
    [sealed], [early] = state.read_shards("sealed"), state.read_shards("positives")
    found = merge([unpack(each, Summary) for each in sealed.values()])
    assert_same_summary(found, merge(oracle.mature))
    assert told(unpack(each, EarlyLabels) for each in early.values()) == told(oracle.early)


class Metered(MemoryStore):
    segment_bytes = 0

    def read(self, reads):
        found = super().read(reads)
        for read, stored in zip(reads, found, strict=True):
            self.segment_bytes += sum(map(len, stored.values())) * (read.hash == "segments")
        return found


def test_between_steps_counts_and_the_clock_move_on_with_no_pending_event_read(monkeypatch):
    def events(first, stop):
        return [
            {"id": n, "time": day(0, minutes=n), "score": 0.5, "label": n % 2}
            for n in range(first, stop)
        ]

    rig = Rig(Metered(), shards=1, labels={"horizon": "30d", "lateness": "1h"})
    rig.send(events(0, 600), events(0, 600)).settle()
    for name in ("FREE_ROWS", "ROWS_A_SECOND"):
        monkeypatch.setattr(pacing, name, 0)
    rig.state.store.segment_bytes = 0
    report = rig.send(events(600, 610), events(600, 610)).settle().report()
    assert (report["counts"]["predictions"], report["metrics"][0]["predictions"]) == (610, 610)
    assert report["as_of"] == "2025-01-06T09:09:00Z"  # an hour before the newest label
    assert (report["counts"]["labelled"], rig.state.store.segment_bytes) == (600, 0)
    assert rig.advance(day(0, hours=10))["counts"]["labelled"] == 610


def test_a_join_reads_again_only_the_segments_that_have_ids_with_news():
    def events(made, came, label=0):
        return [
            {"id": f"{made}-{n}", "time": day(came, minutes=n + 1), "score": 0.5, "label": label}
            for n in range(100)
        ]

    rig, read = Rig(Metered(), shards=1, labels={"horizon": "30d", "lateness": "1h"}), []
    for today in range(24):
        rig.state.store.segment_bytes = 0
        rig.send(events(today, today), events(today, today)).advance(day(today + 1))
        read.append(rig.state.store.segment_bytes)
    assert read[-1] <= 1.1 * read[5]
    rig.send([], events(2, 24, label=1))
    report = rig.advance(day(60))
    assert (report["counts"]["unmatched"], row(report)["tp"]) == (0, 100)


def test_known_ids_keep_to_their_room_and_give_it_back_as_segments_expire():
    state, known = State(MemoryStore(), "m", model(shards=1)), KnownIds(room=300)
    rng, rooms = np.random.default_rng(0), []
    for today in range(12):
        ids = rng.integers(2**64, size=(100 * (today < 6), 2), dtype=np.uint64)
        rows = Labels(
            np.full(len(ids), START + today * DAY + 1), ids, payload={"label": ids[:, 0] > 0}
        )
        state.commit(Change(state.shards[0], put={("inbox", "0"): delivery(rows, Counts())}))
        clock = START + (today + 1) * DAY
        plan = Plan(clock, clock - 4 * DAY, bound=clock)
        assert evaluate(state, 0, plan, now=clock, manner=Manner(known=known))
        rooms.append(known.room)
    assert (min(rooms), rooms[-1]) == (300 - 2 * 140, 300)
